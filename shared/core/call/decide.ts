/** What follows a tool call's attempt. Pure. */

import type { Executed, Failure } from "../diagnosis/mod.ts";
import type { Decision, Wait } from "../loop/loop.ts";
import type { SendReport } from "./state.ts";
import type { Target } from "./target.ts";

/** A failure, with all else that decides whether it is tried again. */
export interface Situation {
  failure: Failure;
  /** For the whole run so far. */
  executed: Executed;
  repeatable: boolean;
  /** The call went out, and no readable reply to it came back. */
  unanswered: boolean;
  /** For an unknown tool: the one that its name must mean. */
  meant?: string;
}

export interface Options {
  retry: boolean;
  /** Whether a model and the user's context are there to answer a follow-up question. */
  canAnswer: boolean;
  /** Whether the call can pause, and so wait out a limit of any length. */
  isDurable: boolean;
  backoffMs: number;
  /** From 0 to 1. */
  jitter: number;
  now: number;
}

const LONGEST_BACKOFF_MS = 10_000;
const CERTAINTY: Executed[] = ["no", "maybe", "yes"];

export function highest(a: Executed, b: Executed): Executed {
  return CERTAINTY.indexOf(a) > CERTAINTY.indexOf(b) ? a : b;
}

export function situationOf(
  { policy: { repeatable }, meant }: Target,
  { executed, unanswered }: Pick<SendReport, "executed" | "unanswered">,
  failure: Failure,
): Situation {
  return { failure, executed, unanswered, repeatable, meant };
}

export const isSafe = ({ executed, repeatable }: Situation): boolean =>
  executed === "no" || repeatable;

/**
 * Whether an attempt met an outage or a limit, which is no evidence that its arguments were wrong.
 */
export const wasTurnedAway = ({ report: { failure } }: { report: SendReport }): boolean =>
  ["transient", "rate_limited", "quota"].includes(failure?.code ?? "");

function isWorthRetry({ failure, meant }: Situation): boolean {
  if (failure.code === "unknown_tool") return meant !== undefined;
  if (failure.code === "rate_limited") return failure.retryAfterMs !== null;
  return ["invalid_arguments", "needs_input", "transient", "circuit_open"].includes(failure.code);
}

export function requiresRetry(situation: Situation): boolean {
  return isWorthRetry(situation) && isSafe(situation);
}

export function isOutcomeUnknown(situation: Situation): boolean {
  const { failure: { code }, unanswered } = situation;
  return !isSafe(situation) && (code === "transient" || (code === "tool_failure" && unanswered));
}

function waitMs(failure: Failure, attempt: number, { backoffMs, jitter }: Options): number {
  // Callers that were all told the same wait should not all come back at once.
  if (failure.retryAfterMs !== null) return failure.retryAfterMs + Math.round(backoffMs * jitter);
  if (failure.sessionLost && attempt === 1) return 0;
  const ceiling = Math.min(backoffMs * 2 ** (attempt - 1), LONGEST_BACKOFF_MS);
  return Math.round(ceiling * (1 + jitter) / 2);
}

export function decideAfterFailure(
  situation: Situation,
  attempt: number,
  options: Options,
): Decision | Wait {
  const { failure } = situation;
  if (isOutcomeUnknown(situation)) return { kind: "escalate", reason: "outcome_unknown" };
  const willPass = options.isDurable && isSafe(situation) &&
    (failure.code === "rate_limited" ||
      (failure.code === "quota" && failure.retryAfterMs !== null));
  if (!options.retry || !(willPass || requiresRetry(situation))) return { kind: "stop" };
  if (failure.code === "needs_input") return { kind: options.canAnswer ? "fix" : "stop" };
  if (failure.code === "invalid_arguments" || failure.code === "unknown_tool") {
    return { kind: "fix" };
  }
  return { kind: "wait", until: options.now + waitMs(failure, attempt, options) };
}
