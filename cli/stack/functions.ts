/** The five Edge Functions, wired as their `index.ts` files wire them, each loaded on first use. */

import type { Runtime } from "../../shared/runtime/runtime.ts";

export type Handler = (request: Request) => Promise<Response>;

const loadInternalTools = async () =>
  (await import("../../supabase/functions/_shared/internal-tools.ts")).internalTools;

const FUNCTIONS: Record<string, (runtime: Runtime) => Promise<Handler>> = {
  "mcp-execute": async (runtime) =>
    (await import("../../shared/tools/handler.ts"))
      .createMcpExecuteHandler(runtime, await loadInternalTools()),
  "chat": async (runtime) =>
    (await import("../../shared/chat/handler.ts"))
      .createChatHandler(runtime, await loadInternalTools()),
  "verify-classification": async (runtime) =>
    (await import("../../shared/classification/handler.ts")).createClassificationHandler(runtime),
  "correct-template": async (runtime) =>
    (await import("../../shared/templates/handler.ts")).createTemplateHandler(runtime),
  "escalations": async (runtime) =>
    (await import("../../shared/escalations/handler.ts"))
      .createEscalationsHandler(runtime, await loadInternalTools()),
};

export function createFunctions(runtime: Runtime): Map<string, Handler> {
  return new Map(
    Object.entries(FUNCTIONS).map(([name, load]) => {
      let handler: Promise<Handler> | undefined;
      return [name, async (request) => (await (handler ??= load(runtime)))(request)];
    }),
  );
}
