/** Deliveries to webhooks: taking those that are due, and noting how each attempt went. */

import { Refusal } from "../http/refusal.ts";
import { callFunction, type Store } from "./client.ts";
import { type Refused, throwIfRefused } from "./refusals.ts";
import { idOrNothing } from "./rows.ts";

interface OfRun {
  run_id: string;
  user_id: string | null;
  server: string | null;
  tool: string | null;
  code: string | null;
}

/** The ids are those of the first escalation that it counts. */
interface OpenedEscalations extends OfRun {
  escalation_id: string;
  kind: string;
  reason: string;
  fingerprint: string | null;
  count: number;
}

export type Alert =
  | { event: "escalation.opened"; data: OpenedEscalations }
  | { event: "run.finished"; data: OfRun & { status: string; success: boolean } }
  | { event: "server.down" | "server.up"; data: { server: string } }
  | { event: "webhook.test"; data: { webhook_id: string } };

/** One attempt, which this worker alone may now make. `url` and `secret` are not filled in yet. */
export type Delivery = Alert & {
  id: string;
  attempt: number;
  url: string;
  secret: string;
  happened_at: string;
};

/** The delivery has arrived where `error` is null. */
export interface DeliveryOutcome {
  http_status: number | null;
  error: string | null;
  unset_secrets?: string[];
}

/** `more` is true where events are still to be turned into deliveries. */
export function claimDeliveries(store: Store): Promise<{ deliveries: Delivery[]; more: boolean }> {
  return callFunction(store, "retry_claim_deliveries", undefined as never);
}

export function endDelivery(
  store: Store,
  { id, attempt }: Delivery,
  { http_status, error }: DeliveryOutcome,
): Promise<void> {
  return callFunction(store, "retry_end_delivery", {
    wanted: id,
    attempt,
    http_status: http_status ?? undefined,
    error: error ?? undefined,
  });
}

/** It counts as one of the user's requests. `canWake` says whether real alerts would go out. */
export async function beginTestDelivery(
  store: Store,
  webhookId: string,
  userId: string | null,
  perMinute: number,
): Promise<{ delivery: Delivery; canWake: boolean }> {
  type Begun = { is_allowed: boolean; delivery: Delivery | null; can_wake: boolean };
  const begun = await callFunction<Begun | Refused>(store, "retry_begin_test_delivery", {
    webhook: idOrNothing(webhookId),
    caller: userId ?? undefined,
    per_minute: perMinute,
  });
  throwIfRefused<Begun>(begun);
  if (!begun.is_allowed) {
    throw new Refusal("forbidden", "Only an operator or a backend may test a webhook.");
  }
  if (!begun.delivery) throw new Refusal("unknown_webhook", "There is no such webhook.");
  return { delivery: begun.delivery, canWake: begun.can_wake };
}
