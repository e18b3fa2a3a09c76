/** `retry-runs`: a run's state and answer, replies to one that waits, and the queues' worker. */

import { deliverDue, testWebhook } from "../alerts/deliver.ts";
import { examine } from "../doctor/examine.ts";
import { resetBreaker, testServer } from "../doctor/server-health.ts";
import { parseFields, readJsonObject } from "../http/body.ts";
import type { RequestContext } from "../http/handler.ts";
import { Refusal } from "../http/refusal.ts";
import { createHandler, type Handler } from "../http/router.ts";
import { createRations } from "../runtime/ration.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { pollQueue } from "../store/waits.ts";
import { type InternalTool, ToolService } from "../tools/mod.ts";
import { lookAt, type Standing, viewOf, WaitingRuns } from "./runs.ts";
import { inputRequestSchema } from "./schemas.ts";
import { wakeDue } from "./wake.ts";

/** For a hosted worker. Together these take under a second of CPU, even as its first work. */
const MOST_WOKEN = 30;
const MOST_DELIVERED = 30;

const respond = (run: Standing): Response => Response.json(viewOf(run));

export function createRunsHandler(
  runtime: Runtime,
  internalTools: readonly InternalTool[] = [],
): Handler {
  const tools = new ToolService(runtime, internalTools);
  const runs = new WaitingRuns(tools);
  const runRation = createRations(runtime, MOST_WOKEN);
  const alertRation = createRations(runtime, MOST_DELIVERED);

  async function wake(_: Request, context: RequestContext): Promise<Response> {
    if (context.caller.userId !== null) {
      throw new Refusal("forbidden", "Only a backend may wake runs. Send the secret key.");
    }
    const isDue = await pollQueue(runtime.store) > 0;
    // A waker has only a few requests open at once, so the answer must not wait for a slow webhook.
    if (isDue) runtime.keepAlive(deliverDue(context, alertRation()));
    const done = isDue ? await wakeDue(context, tools, runRation()) : { woken: 0, more: false };
    return Response.json({ success: true, ...done });
  }

  return createHandler(runtime, {
    "/wake": { POST: wake },
    "/doctor": { POST: async (_, context) => Response.json(await examine(context)) },
    "/servers/:name/test": {
      POST: async (_, context, { name }) => Response.json(await testServer(context, name)),
    },
    "/servers/:name/breaker": {
      async DELETE(_, context, { name }) {
        await resetBreaker(context, name);
        return Response.json({ success: true });
      },
    },
    "/webhooks/:id/test": {
      POST: async (_, context, { id }) => Response.json(await testWebhook(context, id)),
    },
    "/:id": { GET: async (_, context, { id }) => respond(await lookAt(context, id, true)) },
    "/:id/input": {
      async POST(request, context, { id }) {
        const body = await readJsonObject(request, runtime.settings);
        const run = await lookAt(context, id, true);
        const { action, content, id: waitId } = parseFields(inputRequestSchema, body);
        const reply = { action, content: content ?? undefined };
        return respond(await runs.answer(context, run, reply, { waitId: waitId ?? undefined }));
      },
    },
    "/:id/cancel": {
      async POST(_, context, { id }) {
        await lookAt(context, id, true);
        return respond(await runs.cancel(context, id));
      },
    },
  });
}
