/** Closes an escalation, with or without a child run. */

import type { z } from "zod";
import type { JsonObject } from "../core/json/value.ts";
import type { RequestContext } from "../http/handler.ts";
import { Refusal } from "../http/refusal.ts";
import type { RunAnswer } from "../runs/answer.ts";
import { claimEscalation } from "../store/escalations.ts";
import type { Resolution } from "../store/runs.ts";
import type { Resumptions } from "./actions.ts";
import { asOwner, openEscalation, payloadOf, readDecision, realInput } from "./request.ts";
import type { resolveAnswerSchema } from "./schemas.ts";

export type ResolveAnswer = Omit<z.output<typeof resolveAnswerSchema>, "result"> & {
  result: RunAnswer | null;
};

export async function resolveEscalation(
  context: RequestContext,
  resumptions: Resumptions,
  id: string,
  body: JsonObject,
): Promise<ResolveAnswer> {
  const resolvedBy = context.caller.userId;
  const mayRun = body.action !== "accept" && body.action !== "abort";
  const escalation = await openEscalation(context, id, mayRun);
  const { run_id, reason, options, kind, owner } = escalation;
  const { action, input, note } = readDecision(body, escalation);
  // A user may not approve their own work. A backend may, as it is responsible for its own reviews.
  if (kind === "classification" && action === "accept" && owner !== null && resolvedBy === owner) {
    throw new Refusal("forbidden", "A run's owner cannot accept their own classification.");
  }

  const resolves: Resolution = {
    escalationId: escalation.id,
    action,
    note: note ?? undefined,
    resolvedBy,
  };
  const resumption = resumptions[kind][action];
  let result: RunAnswer | null = null;
  if (resumption) {
    const payload = payloadOf(escalation);
    const real = await realInput(resumption, payload, input);
    result = await resumption.resume({ ...asOwner(context, escalation), resolves }, payload, real);
  } else await claimEscalation(context.runtime.store, resolves);

  context.runtime.log("info", "resolved", { run_id, action, child_run_id: result?.run_id });
  return {
    success: result?.success ?? true,
    code: result?.code ?? null,
    error: result?.error ?? null,
    escalation: {
      id: escalation.id,
      run_id,
      reason,
      options,
      status: "resolved",
      action,
      note: note ?? null,
      resolved_by: resolvedBy,
    },
    result,
  };
}
