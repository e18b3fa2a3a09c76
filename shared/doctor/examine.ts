/** The checks of `mulligan doctor` that need the functions' own secrets and network. */

import { testWebhook } from "../alerts/deliver.ts";
import type { RequestContext } from "../http/handler.ts";
import { Refusal } from "../http/refusal.ts";
import { createModel } from "../model/mod.ts";
import { inspect } from "../store/inspection.ts";
import { listServers } from "../store/servers.ts";
import { INTERNAL_SERVER } from "../tools/internal.ts";
import { judgeEncryptionKey, judgeErasure } from "./accounts.ts";
import {
  type DoctorAnswer,
  failure,
  fixForUnsetSecrets,
  hasFailed,
  ok,
  type Verdict,
  warning,
} from "./finding.ts";
import { checkAnswer, checkToolCall } from "./model.ts";
import { type Check, perform } from "./perform.ts";
import { judgeQueue, judgeSweep } from "./schedules.ts";
import { checkServer } from "./servers.ts";

type NamedCheck = [name: string, run: Check];

async function checkWebhook(context: RequestContext, id: string): Promise<Verdict> {
  const { error, unset_secrets: unset } = await testWebhook(context, id);
  if (error === null) return ok("It took a test alert.");
  const fix = fixForUnsetSecrets(unset) ??
    "Check its url, and that it and the receiver have the same signing key.";
  return failure(error, fix);
}

function modelChecks(context: RequestContext): NamedCheck[] {
  const names = context.runtime.settings.model;
  const model = createModel(context.runtime);
  if (!names || !model) {
    const message = "None is set, so chat is refused and only rules repair calls.";
    return [[
      "model",
      () => warning(message, "To use one, set OPENAI_API_KEY or OPENAI_BASE_URL."),
    ]];
  }
  const chat: NamedCheck = [`model ${names.chatModel}`, () => checkToolCall(model, context)];
  if (names.repairModel === names.chatModel) return [chat];
  return [chat, [`repair model ${names.repairModel}`, () => checkAnswer(model, context, "repair")]];
}

export async function examine(context: RequestContext): Promise<DoctorAnswer> {
  const { runtime, runtime: { store, settings }, caller } = context;
  if (caller.userId !== null) {
    throw new Refusal("forbidden", "Only a backend may check the project. Send the secret key.");
  }
  const [found, listed] = await Promise.all([inspect(store), listServers(store, caller)]);
  const servers = listed.filter(({ server }) => server.name !== INTERNAL_SERVER);
  const checks: NamedCheck[] = [
    ["sweep", () => judgeSweep(found)],
    ["queue", () => judgeQueue(found, settings)],
    ["erasure", () => judgeErasure(found)],
    ["encryption key", () => judgeEncryptionKey(found, servers, settings)],
    ...servers.map((
      one,
    ): NamedCheck => [`server ${one.server.name}`, () => checkServer(runtime, one)]),
    ...modelChecks(context),
    // A webhook's URL may be a credential, so it goes by its id.
    ...found.webhooks.map((id): NamedCheck => [`webhook ${id}`, () => checkWebhook(context, id)]),
  ];

  const findings = await Promise.all(
    checks.map(async ([check, run]) => ({ check, ...await perform(runtime, run) })),
  );
  return { success: !findings.some(hasFailed), findings };
}
