/** Runs that wait: reading one, replying to it, and taking it up again. */

import type { FailureCode } from "../core/diagnosis/mod.ts";
import { parseJson } from "../core/json/parse.ts";
import type { JsonObject } from "../core/json/value.ts";
import type { Caller } from "../http/authenticate.ts";
import { callFunction, type Store } from "./client.ts";
import { type Refused, throwIfRefused } from "./refusals.ts";
import { idOrNothing } from "./rows.ts";
import type { ServerConfig } from "./servers.ts";

export const RUN_STATUSES = [
  "running",
  "waiting",
  "succeeded",
  "recovered",
  "failed",
  "escalated",
] as const;

/** `cancel` ends the run. The others answer its question. */
export type Reply = { action: "accept" | "decline" | "cancel"; content?: JsonObject };

/** A wait that a server has stated, and that is not over. A null tool is the whole server. */
export type RememberedWait = {
  tool: string | null;
  credential: string;
  code: FailureCode;
  wait_ms: number;
};

export interface RunRecord {
  run_id: string;
  status: typeof RUN_STATUSES[number];
  code: string | null;
  error: string | null;
  owner: string | null;
  server: string | null;
  tool: string | null;
  /** Masked and cut. */
  waiting: JsonObject | null;
  /** JSON text. Until the run has ended, this is the answer that it last paused with. */
  answer: string | null;
  /** Whether the run is durable or has waited, and has not ended. */
  may_wait: boolean;
  child_run_id: string | null;
}

/** A run that this worker alone may now take on. */
export interface Claimed {
  run_id: string;
  claim: number;
  user_id: string | null;
  as_user: boolean;
  server: string;
  tool: string;
  /** How many are in the log. */
  attempts: number;
  /** These three are JSON text. */
  request: string;
  snapshot: string;
  reply: string | null;
  is_expired: boolean;
  is_probe?: boolean;
  config: ServerConfig | Refused;
  stated_waits: RememberedWait[];
}

export const replyIn = (text: string | null): Reply | undefined =>
  text === null ? undefined : parseJson(text) as Reply;

/** Null where there is none that this caller may see. With `perMinute` it counts as a request. */
export async function readRun(
  store: Store,
  id: string,
  caller: Caller,
  perMinute?: number,
): Promise<RunRecord | null> {
  const read = await callFunction<{ run?: RunRecord } | Refused>(store, "retry_read_run", {
    wanted: idOrNothing(id),
    caller: caller.userId ?? undefined,
    as_user: caller.personalToken,
    per_minute: perMinute,
  });
  throwIfRefused<{ run?: RunRecord }>(read);
  return read.run ?? null;
}

/** Undefined where a worker holds the run, and will act on the reply. Only one reply is taken. */
export async function replyToRun(
  store: Store,
  wait: { runId: string; id: string },
  reply: Reply,
  timeLeftMs: number,
): Promise<Claimed | undefined> {
  const taken = await callFunction<{ claimed?: Claimed } | Refused>(store, "retry_reply_to_run", {
    wanted: wait.runId,
    waiting_id: wait.id,
    reply: JSON.stringify(reply),
    time_left_ms: Math.ceil(timeLeftMs),
  });
  throwIfRefused<{ claimed?: Claimed }>(taken);
  return taken.claimed;
}

/** For the worker that holds a question open. Once it gives up, no reply is taken any more. */
export async function takeReply(
  store: Store,
  run: { id: string; claim: number },
  isGivingUp: boolean,
): Promise<Reply | undefined> {
  const args = { wanted: run.id, claim: run.claim, giving_up: isGivingUp };
  return replyIn(await callFunction<string | null>(store, "retry_take_reply", args));
}

/** From the first lane after `afterLane` that has any due. `lane` is null past the last one. */
export function claimDue(
  store: Store,
  wanted: { afterLane: string; most: number; timeLeftMs: number; breakerOpenMs: number },
): Promise<{ lane: string | null; runs: Claimed[] }> {
  return callFunction(store, "retry_claim_due", {
    after_lane: wanted.afterLane,
    most: wanted.most,
    time_left_ms: Math.ceil(wanted.timeLeftMs),
    breaker_open_ms: wanted.breakerOpenMs,
  });
}

/** Tells the database that a waker is alive. Returns how many messages are due, up to a limit. */
export function pollQueue(store: Store): Promise<number> {
  return callFunction<number>(store, "retry_poll_queue", undefined as never);
}
