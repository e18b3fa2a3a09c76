/** Reads the answer off a call that is done, or has paused. Pure. */

import type { Executed, Failure } from "../diagnosis/mod.ts";
import type { Json, JsonObject } from "../json/value.ts";
import { type Ending, STOP } from "../loop/loop.ts";
import { highest, requiresRetry, situationOf } from "./decide.ts";
import { type Decider, serverErrorOf } from "./failures.ts";
import { hintsFor } from "./hints.ts";
import type { Rulebook } from "./rulebook.ts";
import type { CallState, Halt } from "./state.ts";
import { repairFor } from "./target.ts";

export type CallConclusion = {
  ending: Ending;
  code: string | null;
  error: string | null;
  requires_retry: boolean;
  data: JsonObject | null;
  arguments: Json;
  suggested_arguments: JsonObject | null;
  warnings: string[];
  /** Only a failure has these, and `read_only`. */
  hints?: string[];
  metadata: {
    mcp_error_code: number | null;
    retry_reason: string | null;
    retry_after_ms: number | null;
    executed: Executed;
    read_only?: boolean;
    decided_by: Decider;
    confidence: number;
    suggested_fix: string | null;
  };
};

const WHY_HALTED: Record<Halt["halt"], string> = {
  circuit_open: "The server's breaker is open, so it was not retried.",
  budget: "The server's retry budget for this minute is spent, so it was not retried.",
  swept: "The run outlasted its deadline, so it was not retried.",
  store: "The database could not store the next attempt, so it was not made.",
  held: "The write guard holds this tool, so it was not retried.",
  no_wait: "The run could not be kept waiting.",
};

const TASK_GOES_ON =
  "The server did not confirm that its task is cancelled, so that may still run.";

function suggestArguments(
  call: CallState,
  failure: Failure,
  rulebook: Rulebook,
): JsonObject | null {
  const sent = call.attempts.at(-1)?.state.arguments;
  const serverError = sent === undefined ? undefined : serverErrorOf(failure);
  const repair = repairFor(call.target, sent ?? call.request.arguments, rulebook, serverError);
  return repair.status === "repaired" ? repair.arguments : null;
}

function suggestFix({ target: { meant }, answers }: CallState, { code }: Failure): string | null {
  if (code === "unknown_tool" && meant) return `Call ${JSON.stringify(meant)}.`;
  return answers.at(-1)?.analysis?.suggestedFix ?? null;
}

/**
 * The code and error for a call that is waiting or has given up waiting, which no failure
 * describes.
 */
function standingOf(
  { step, gaveUp, task, taskGoesOn, asking }: CallState,
  failure: Failure | null,
): { code: string; error: string } | undefined {
  const doubt = taskGoesOn ? ` ${TASK_GOES_ON}` : "";
  if (gaveUp === "cancelled") return { code: "cancelled", error: `The run was cancelled.${doubt}` };
  if (step.kind !== "pause" && !gaveUp) return undefined;
  const waiting = step.kind === "pause" ? step.waiting : undefined;
  const question = waiting?.for === "input" ? waiting.question : asking?.open[0].question;
  const { code, message }: { code: string; message: string } = question
    ? { code: "needs_input", message: question.message }
    : task
    ? {
      code: "in_progress",
      message: gaveUp ? "Its task had not ended." : "The server is running the call as a task.",
    }
    : waiting?.for === "approval" || (gaveUp && !failure)
    ? { code: "needs_input", message: "The call needs the user's approval." }
    : failure ?? { code: "transient", message: "The call could not be sent yet." };
  return { code, error: gaveUp ? `The run may not wait any longer. ${message}${doubt}` : message };
}

export function concludeCall(call: CallState, rulebook: Rulebook): CallConclusion {
  const { step, attempts, refusal, halt, proposal } = call;
  const ending = step.kind === "done" ? step.ending : STOP;
  const last = attempts.at(-1);
  const failure = refusal ?? last?.report.failure ?? null;
  const standing = standingOf(call, failure);
  const executed = highest(last?.report.executed ?? "no", call.task ? "maybe" : "no");
  const hasStopped = failure !== null && ending.kind === "stop" && !standing;
  const error = standing?.error ?? failure?.message;
  const reasons = failure && [
    failure.reason,
    halt && WHY_HALTED[halt.halt],
    proposal && `The model's proposal was not used: ${proposal.why}.`,
  ];
  const unknownOutcome = ending.kind === "escalate" && ending.reason === "outcome_unknown";
  const args = last?.state.arguments ?? call.request.arguments;
  return {
    ending,
    code: standing?.code ?? failure?.code ?? null,
    error: error === undefined ? null : error + (unknownOutcome ? " (The tool may have run.)" : ""),
    requires_retry: hasStopped &&
      requiresRetry(situationOf(call.target, { executed, unanswered: false }, failure)),
    data: attempts.findLast(({ report }) => report.data)?.report.data ?? null,
    arguments: args,
    suggested_arguments: hasStopped && failure.code === "invalid_arguments"
      ? suggestArguments(call, failure, rulebook)
      : null,
    warnings: call.warnings,
    hints: failure ? hintsFor(call.target, args, failure, rulebook) : undefined,
    metadata: {
      mcp_error_code: failure?.mcpErrorCode ?? null,
      retry_reason: reasons?.filter(Boolean).join(" ") ?? null,
      retry_after_ms: halt?.wait_ms ?? failure?.retryAfterMs ?? null,
      executed,
      read_only: failure || standing ? call.target.policy.readOnly : undefined,
      decided_by: refusal || !last ? "rules" : last.report.decidedBy,
      confidence: failure?.confidence ?? 1,
      suggested_fix: failure && suggestFix(call, failure),
    },
  };
}
