import { parseFields, readJsonObject } from "../http/body.ts";
import { createHandler, type Handler } from "../http/router.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { abortEscalations } from "../store/escalations.ts";
import type { InternalTool } from "../tools/mod.ts";
import { refuseTrialFields } from "../tools/request.ts";
import { createResumptions } from "./actions.ts";
import { previewResolution, readInputs } from "./editing.ts";
import { resolveEscalation } from "./resolve.ts";
import { abortRequestSchema } from "./schemas.ts";

export function createEscalationsHandler(
  runtime: Runtime,
  internalTools: readonly InternalTool[] = [],
): Handler {
  const { store, settings } = runtime;
  const resumptions = createResumptions(runtime, internalTools);
  return createHandler(runtime, {
    "/abort": {
      async POST(request, { caller }) {
        const body = await readJsonObject(request, settings);
        refuseTrialFields(body);
        const closing = parseFields(abortRequestSchema, body);
        const closed = await abortEscalations(store, closing, caller, settings.requestsPerMinute);
        runtime.log("info", "aborted", { escalations: closed.length });
        return Response.json({ success: true, closed });
      },
    },
    "/:id/inputs": {
      GET: async (_, context, { id }) => Response.json(await readInputs(context, resumptions, id)),
    },
    "/:id/preview": {
      async POST(request, context, { id }) {
        const body = await readJsonObject(request, settings);
        return Response.json(await previewResolution(context, resumptions, id, body));
      },
    },
    "/:id/resolve": {
      async POST(request, context, { id }) {
        const body = await readJsonObject(request, settings);
        return Response.json(await resolveEscalation(context, resumptions, id, body));
      },
    },
  });
}
