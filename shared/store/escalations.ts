/** Reads an escalation with what resuming needs, and closes those for which nothing runs. */

import { parseJson } from "../core/json/parse.ts";
import type { Json } from "../core/json/value.ts";
import type { Caller } from "../http/authenticate.ts";
import { callFunction, type Store } from "./client.ts";
import { jsonbText } from "./loggable.ts";
import { type Refused, throwIfRefused } from "./refusals.ts";
import { idOrNothing, type RunKind } from "./rows.ts";
import { type EscalationSummary, type Resolution, resolutionRow } from "./runs.ts";

/** A run's input, whole and unmasked. */
export interface Payload {
  request: Json;
  /** The latest state, where it differs from the request's. */
  state: Json | undefined;
}

export interface StoredEscalation extends EscalationSummary {
  run_id: string;
  status: "open" | "resolved" | "superseded";
  kind: RunKind;
  /** The run's caller; null for a backend. */
  owner: string | null;
  /** Null unless it was asked for and the escalation is open. */
  payload: Payload | null;
}

type Read = Omit<StoredEscalation, "payload"> & { request: string | null; state: string | null };

/** Null where there is none that this caller may see. It counts as one of their requests. */
export async function readEscalation(
  store: Store,
  id: string,
  reader: { caller: Caller; perMinute: number; withPayload: boolean },
): Promise<StoredEscalation | null> {
  const read = await callFunction<{ escalation?: Read } | Refused>(store, "retry_read_escalation", {
    escalation_id: idOrNothing(id),
    caller: reader.caller.userId ?? undefined,
    per_minute: reader.perMinute,
    with_payload: reader.withPayload,
  });
  throwIfRefused<{ escalation?: Read }>(read);
  if (!read.escalation) return null;
  const { request, state, ...escalation } = read.escalation;
  const payload = request === null
    ? null
    : { request: parseJson(request), state: state === null ? undefined : parseJson(state) };
  return { ...escalation, payload };
}

/** Refuses with `already_resolved` where somebody else was first. */
export async function claimEscalation(store: Store, resolution: Resolution): Promise<void> {
  const runId = await callFunction<string | null>(store, "retry_claim_escalation", {
    resolution: jsonbText(resolutionRow(resolution)),
  });
  if (!runId) throwIfRefused({ refusal: "already_resolved" });
}

/** Returns the ids that it closed. It counts as one of the caller's requests. */
export async function abortEscalations(
  store: Store,
  closing: { ids: string[]; note?: string | null },
  caller: Caller,
  perMinute: number,
): Promise<string[]> {
  const aborted = await callFunction<{ closed: string[] } | Refused>(
    store,
    "retry_abort_escalations",
    { closing: jsonbText(closing), caller: caller.userId ?? undefined, per_minute: perMinute },
  );
  throwIfRefused(aborted);
  return aborted.closed;
}
