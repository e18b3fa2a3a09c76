/** Opens, checkpoints and closes runs. Each is one round trip. */

import type { FailureRecord } from "../core/call/failures.ts";
import type { Lessons } from "../core/call/learning.ts";
import type { RuleRow } from "../core/call/rulebook.ts";
import type { Halt, SendReport } from "../core/call/state.ts";
import type { StatedWait } from "../core/call/stated-wait.ts";
import type { Executed } from "../core/diagnosis/mod.ts";
import type { Json, JsonObject } from "../core/json/value.ts";
import type { EscalationReason } from "../core/loop/loop.ts";
import { callFunction, type Store } from "./client.ts";
import { jsonbText, loggable } from "./loggable.ts";
import { refusalOf, type Refused, throwIfRefused } from "./refusals.ts";
import {
  type AttemptRecord,
  failureFingerprint,
  failureRow,
  logRow,
  logText,
  type Row,
  type RowScope,
} from "./rows.ts";
import type { ServerConfig } from "./servers.ts";
import type { RememberedWait } from "./waits.ts";

export const ACTIONS = [
  "manual_fix",
  "correct_source",
  "skip_problematic",
  "resend",
  "accept",
  "abort",
] as const;
export type Action = typeof ACTIONS[number];

export type EscalationSummary = { id: string; reason: EscalationReason; options: Action[] };

export interface Resolution {
  escalationId: string;
  action: Action;
  note?: string;
  /** Null for a backend. */
  resolvedBy: string | null;
}

export interface Usage {
  modelCalls: number;
  inputTokens: number;
  outputTokens: number;
}

/** What an attempt showed of its server. `untested` hands back an unused probe. */
export type Health = SendReport["health"] | "untested";

export interface StoredLessons extends Lessons {
  /** The tool and schema that the learned rules hold for. */
  scope: Pick<RuleRow, "tool_pattern" | "schema_fingerprint">;
  /** Whom they serve until an operator approves them; null for a backend. */
  userIds: (string | null)[];
}

export interface StoredRun extends RowScope {
  id: string;
  breakerOpenMs: number;
}

/** What holds for a run from its first wait to its end. */
export type WaitTerms = {
  as_user: boolean;
  is_guarded: boolean;
  expires_in_ms: number;
  most_waits: number;
};

export interface Opening {
  userId: string | null;
  /** True takes any operator rights from the user. */
  asUser?: boolean;
  /** With `asUser`: the hash of a personal token that must still be valid. */
  tokenHash?: string;
  conversationId?: string;
  /** All that resuming needs; kept whole. */
  request: Json;
  /** What the log shows as the run's input. */
  input: Json;
  /** The first state to be checked, where it differs from the request's. */
  state?: Json;
  /** What the log shows of `state`. */
  pendingInput?: Json;
  repeatable?: boolean;
  timeLeftMs: number;
  /** Absent where the request has been counted already. */
  perMinute?: number;
  idempotency?: { key: string; fingerprint: string };
  resolves?: Resolution;
  durable?: { terms: WaitTerms; snapshot: object };
}

export type BreakerVerdict = { probe?: true; wait_ms?: number };
export type Abandoned = {
  run_id: string;
  attempts: number;
  message: string;
  escalation: EscalationSummary;
};
export type Opened =
  | {
    config?: ServerConfig;
    breaker?: BreakerVerdict;
    stated_waits?: RememberedWait[] | null;
    follows_escalation?: boolean;
  }
  | { replay: string }
  | { abandoned: Abandoned };

export interface Pausing {
  answer: { code: string | null; error: string | null; waiting: JsonObject };
  executed: Executed;
  /** Absent where only a reply ends the wait. */
  dueInMs?: number;
  /** Whether the worker stays, to hold a server's question open. */
  isHeld: boolean;
  terms: WaitTerms;
}

export interface Checkpoint {
  attemptCount: number;
  /** Those not yet stored. */
  attempts: AttemptRecord[];
  state?: Json;
  /** What the log shows of `state`. */
  pendingInput?: Json;
  repeatable?: boolean;
  health?: Health;
  spendsBudget?: boolean;
  statedWait?: StatedWait & { credential: string };
  /** These are for a run that is durable or has waited. `claim` is this worker's right to it. */
  claim?: number;
  snapshot?: object;
  credential?: string;
  pause?: Pausing;
}

export interface Closing extends Pick<Checkpoint, "statedWait" | "claim"> {
  status: "succeeded" | "recovered" | "failed" | "escalated";
  code: string | null;
  error: string | null;
  /** Completes "Succeeded, but ...". */
  caveat?: string;
  executed?: Executed;
  attemptCount: number;
  /** Those not yet stored. */
  attempts: AttemptRecord[];
  /** All that the run met, the last one last. */
  failures: FailureRecord[];
  arm: "rules" | "model";
  usage: Usage;
  durationMs: number;
  escalation: EscalationSummary | null;
  proposal?: Json;
  health?: Health;
  lessons?: StoredLessons;
  /** Kept for replay under the run's idempotency key. */
  answer?: unknown;
  /** Whether `answer` is also kept for `retry-runs`. */
  keepsAnswer?: boolean;
}

export function resolutionRow(resolution: Resolution): Row<"retry_escalations"> {
  return {
    id: resolution.escalationId,
    action: resolution.action,
    note: resolution.note ?? null,
    resolved_by: resolution.resolvedBy,
  };
}

export async function openRun(store: Store, run: StoredRun, opening: Opening): Promise<Opened> {
  const row: Row<"retry_runs"> = {
    id: run.id,
    user_id: opening.userId,
    kind: run.kind,
    conversation_id: opening.conversationId,
    server: run.server,
    tool: run.tool,
    input: loggable(opening.input),
    pending_input: opening.pendingInput && loggable(opening.pendingInput),
    repeatable: opening.repeatable ?? false,
    durable: opening.durable && true,
  };
  const name = opening.asUser ? "retry_open_run_as_user" : "retry_open_run";
  const opened = await callFunction<Opened | Refused>(store, name, {
    opening: jsonbText({
      run: row,
      time_left_ms: Math.ceil(opening.timeLeftMs),
      per_minute: opening.perMinute,
      token_hash: opening.tokenHash,
      key: opening.idempotency?.key,
      request_fingerprint: opening.idempotency?.fingerprint,
      resolution: opening.resolves && resolutionRow(opening.resolves),
      terms: opening.durable?.terms,
      snapshot: JSON.stringify(opening.durable?.snapshot),
      breaker_open_ms: run.breakerOpenMs,
    }),
    request: JSON.stringify(opening.request),
    state: JSON.stringify(opening.state),
  });
  throwIfRefused<Opened>(opened, run.server);
  return opened;
}

function statedWaitRow({ statedWait }: Pick<Checkpoint, "statedWait">): object | undefined {
  if (!statedWait) return undefined;
  const { isOwn, waitMs, ...wait } = statedWait;
  return { ...wait, is_own: isOwn, wait_ms: waitMs };
}

function pauseRow(run: StoredRun, { answer, executed, isHeld, dueInMs }: Pausing): object {
  const { id, for: reason, ...details } = answer.waiting;
  return {
    waiting: { ...loggable(details) as JsonObject, id, for: reason },
    tool: run.tool,
    code: answer.code,
    error: answer.error && logText(run, answer.error),
    executed,
    is_held: isHeld,
    due_in_ms: dueInMs && Math.ceil(dueInMs),
  };
}

export async function checkpointRun(
  store: Store,
  run: StoredRun,
  progress: Checkpoint,
): Promise<Halt | null> {
  const { claim, snapshot, pause, statedWait } = progress;
  const args = {
    progress: jsonbText({
      run_id: run.id,
      attempts: progress.attemptCount,
      logs: progress.attempts.map((attempt) => logRow(run, attempt)),
      pending_input: progress.pendingInput && loggable(progress.pendingInput),
      repeatable: progress.repeatable,
      health: progress.health,
      spends_budget: progress.spendsBudget,
      breaker_open_ms: run.breakerOpenMs,
      stated_wait: statedWaitRow(progress),
      claim,
      credential: progress.credential,
      pause: pause && pauseRow(run, pause),
      terms: pause?.terms,
    }),
    state: JSON.stringify(progress.state),
  };
  type Verdict = Partial<Halt & Refused>;
  const { halt, wait_ms, refusal } = claim === undefined && !statedWait
    ? await callFunction<Verdict>(store, "retry_checkpoint_run", args)
    : await callFunction<Verdict>(store, "retry_save_run", {
      ...args,
      snapshot: JSON.stringify(snapshot),
      answer: JSON.stringify(pause?.answer),
    });
  if (!halt) return null;
  const refused = refusal && refusalOf({ refusal });
  return { halt, wait_ms, objection: refused && { code: refused.code, error: refused.message } };
}

export function closingText(run: StoredRun, closing: Closing): string {
  const error = closing.error === null ? null : logText(run, closing.error);
  const { lessons } = closing;
  const lastFailure = closing.failures.at(-1);
  const row: Row<"retry_runs"> = {
    id: run.id,
    tool: run.tool,
    status: closing.status,
    code: closing.code,
    error,
    caveat: closing.caveat,
    executed: closing.executed,
    attempts: closing.attemptCount,
    arm: closing.arm,
    model_calls: closing.usage.modelCalls,
    input_tokens: closing.usage.inputTokens,
    output_tokens: closing.usage.outputTokens,
    duration_ms: Math.round(closing.durationMs),
  };
  const escalation: Row<"retry_escalations"> | null = closing.escalation && {
    ...closing.escalation,
    message: error,
    failure_fingerprint: lastFailure && failureFingerprint(run, lastFailure),
    proposal: loggable(closing.proposal ?? null),
  };
  return jsonbText({
    run: row,
    logs: closing.attempts.map((attempt) => logRow(run, attempt)),
    failures: closing.failures.map((failure) => failureRow(run, failure)),
    escalation,
    health: closing.health,
    lessons: lessons && {
      used: lessons.used,
      retired: lessons.retired,
      doubted: lessons.doubted,
      learned: lessons.learned.map((lesson) => ({ ...lesson, ...lessons.scope })),
      pupils: lessons.userIds,
    },
    stated_wait: statedWaitRow(closing),
    claim: closing.claim,
    keeps_answer: closing.keepsAnswer,
    breaker_open_ms: run.breakerOpenMs,
  });
}

export async function closeRun(store: Store, run: StoredRun, closing: Closing): Promise<void> {
  const isPlain = !closing.keepsAnswer && !closing.statedWait;
  await callFunction(store, isPlain ? "retry_close_run" : "retry_end_run", {
    closing: closingText(run, closing),
    answer: JSON.stringify(closing.answer),
  });
}
