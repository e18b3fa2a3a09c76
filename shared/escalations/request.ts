/** Finds the open escalation that a request is about, and reads the decision in its body. */

import type { z } from "zod";
import type { Json, JsonObject } from "../core/json/value.ts";
import { parseFields } from "../http/body.ts";
import type { RequestContext } from "../http/handler.ts";
import { Refusal } from "../http/refusal.ts";
import type { RunContext } from "../runs/run.ts";
import { type Payload, readEscalation, type StoredEscalation } from "../store/escalations.ts";
import { refuseTrialFields } from "../tools/request.ts";
import { type Resumption, TAKES_INPUT } from "./actions.ts";
import { restoreInput } from "./restore.ts";
import { resolveRequestSchema } from "./schemas.ts";
import { holdsMark, SecretMarks } from "./secret-marks.ts";

/** Counts as one of the caller's requests. */
export async function openEscalation(
  { runtime: { store, settings }, caller }: RequestContext,
  id: string,
  withPayload: boolean,
): Promise<StoredEscalation> {
  const perMinute = settings.requestsPerMinute;
  const escalation = await readEscalation(store, id, { caller, perMinute, withPayload });
  if (!escalation) throw new Refusal("unknown_escalation", "There is no such escalation.");
  if (escalation.status !== "open") {
    throw new Refusal("already_resolved", `This escalation is already ${escalation.status}.`);
  }
  return escalation;
}

export function payloadOf({ payload }: StoredEscalation): Payload {
  if (payload) return payload;
  throw new Refusal("bad_request", "The run's input is no longer stored, so it cannot run again.");
}

/** A child run and its preview act as the first caller, and gain none of the resolver's access. */
export function asOwner(context: RequestContext, { owner }: StoredEscalation): RunContext {
  return { ...context, caller: { userId: owner }, admitted: true };
}

export function readDecision(
  body: JsonObject,
  { options }: StoredEscalation,
): z.output<typeof resolveRequestSchema> {
  if (!options.some((option) => option === body.action)) {
    const fitting = options.join(", ");
    throw new Refusal("bad_request", `Bad request at /action: this escalation takes ${fitting}.`);
  }
  refuseTrialFields(body);
  const decision = parseFields(resolveRequestSchema, body);
  const { action, input } = decision;
  // Ignoring an input would send the old arguments when the person meant the new ones.
  if (TAKES_INPUT.includes(action) !== (input != null)) {
    const rule = input == null ? "needs an input" : "takes no input";
    throw new Refusal("bad_request", `Bad request at /input: ${action} ${rule}.`);
  }
  return decision;
}

export async function marksFor({ editable }: Resumption, payload: Payload): Promise<SecretMarks> {
  return new SecretMarks(await editable?.(payload) ?? null);
}

/** A person's edit, with whatever was hidden from them put back. */
export async function realInput(
  resumption: Resumption,
  payload: Payload,
  edited: Json | undefined,
): Promise<Json | undefined> {
  if (edited == null) return undefined;
  const input = holdsMark(edited) ? (await marksFor(resumption, payload)).reveal(edited) : edited;
  return resumption.logged ? restoreInput(input, await resumption.logged(payload)) : input;
}
