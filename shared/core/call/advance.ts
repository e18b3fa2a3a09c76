/** Builds a call's first state, and each next state from the result of the current step. Pure. */

import type { Exchange } from "../diagnosis/evidence.ts";
import { jsonEqual } from "../json/value.ts";
import { STOP } from "../loop/loop.ts";
import { afterAccountNews } from "./account.ts";
import { afterExchange, afterRecall, afterRelisting, classifyByModel } from "./attempt.ts";
import { connectionFailure, unknownTool } from "./failures.ts";
import { fixByModel } from "./fix.ts";
import type { Remembered } from "./kind.ts";
import { analysisOf, withAnswer } from "./model-repair/advice.ts";
import { pauseForTime, resume, type Resumption } from "./pauses.ts";
import { afterPoll, followTask } from "./polling.ts";
import { prepare, prepareByModel, refuse } from "./prepare.ts";
import type { Rulebook } from "./rulebook.ts";
import type { Listing } from "./source.ts";
import { done, FRESH_LIST, mayAskModel, mayPause, NEXT_ATTEMPT } from "./state.ts";
import type { CallRequest, CallState, Halt, ModelStep, Moment, Step } from "./state.ts";
import { findTarget } from "./target.ts";
import { taskIn } from "./task.ts";

export type StepResult =
  | { kind: "listed"; listing: Listing }
  | { kind: "stored"; halt: Halt | null }
  | { kind: "sent"; exchange: Exchange; durationMs: number }
  | { kind: "polled"; exchange: Exchange }
  | { kind: "recalled"; remembered: Remembered | null }
  /** Null where the model was slow or failed. The rules' verdict then stands. */
  | { kind: "model_replied"; text: string | null }
  | { kind: "waited" }
  | { kind: "resumed" } & Resumption;

export function startCall(
  request: CallRequest,
  rulebook: Rulebook,
  random: () => number,
): CallState {
  const { tool, arguments: args, retry, context } = request;
  const call: CallState = {
    step: request.needsFreshList ? FRESH_LIST : NEXT_ATTEMPT,
    request: { tool, arguments: args, retry, context },
    draws: { arm: random(), jitter: random() },
    target: findTarget(tool, null, rulebook),
    state: { tool, arguments: args },
    fixes: [],
    attempts: [],
    listIsCurrent: false,
    warnings: [],
    faults: [],
    answers: [],
    excused: 0,
    // A copy that adds a field is far slower than one that changes it, so all are here from the start.
    preparedFor: undefined,
    approved: undefined,
    refusal: undefined,
    halt: undefined,
    task: undefined,
    asking: undefined,
    replies: undefined,
    gaveUp: undefined,
    taught: undefined,
    proposal: undefined,
  };
  const isDenied = call.target.policy.mode === "deny";
  return isDenied ? refuse(call, unknownTool(rulebook.serverName, tool)) : call;
}

function afterStoring(call: CallState, step: Step, moment: Moment): CallState {
  if (moment.cancelled && call.attempts.length > 0) return { ...call, step: done(STOP) };
  const awaitsApproval = step.kind === "send" && call.target.policy.needsApproval &&
    mayPause(moment, "approval") && !jsonEqual(call.approved, call.state);
  return { ...call, step: awaitsApproval ? { kind: "pause", waiting: { for: "approval" } } : step };
}

/** Every reason to halt is temporary except the write guard's, so the call pauses if it can. */
function afterHalt(call: CallState, halt: Halt, next: Step, moment: Moment): CallState {
  if (halt.halt === "held" || !mayPause(moment, "time")) return { ...call, halt, step: done(STOP) };
  const wanted = next.kind === "wait" ? next.until : 0;
  return pauseForTime(call, Math.max(wanted, moment.now + (halt.wait_ms ?? 0)), moment);
}

function afterWaiting(call: CallState, { cancelled }: Moment): CallState {
  if (call.task) return { ...call, step: { kind: "poll" } };
  if (cancelled) return { ...call, step: done(STOP) };
  return { ...call, refusal: undefined, step: NEXT_ATTEMPT };
}

function afterFailedListing(call: CallState, exchange: Exchange, moment: Moment): CallState {
  if (exchange.account?.state !== "needed") {
    return afterExchange(call, { exchange, durationMs: 0 }, moment);
  }
  const refused = refuse(call, connectionFailure(exchange, moment.now));
  return afterAccountNews(refused, moment) ?? refused;
}

function afterModel(call: CallState, step: ModelStep, moment: Moment): CallState {
  if (step.to === "prepare") return prepareByModel(call, step, moment.rulebook);
  return step.to === "fix" ? fixByModel(call, step, moment) : classifyByModel(call, step, moment);
}

function apply(call: CallState, result: StepResult, moment: Moment): CallState {
  const { step } = call;
  if (step.kind === "list_tools" && result.kind === "listed") {
    const { listing } = result;
    if (listing.ok) return prepare(call, listing, moment.rulebook);
    return afterFailedListing(call, listing.exchange, moment);
  }
  if (step.kind === "store" && result.kind === "stored") {
    const { halt } = result;
    return halt ? afterHalt(call, halt, step.then, moment) : afterStoring(call, step.then, moment);
  }
  if (step.kind === "send" && result.kind === "sent") {
    const { exchange, durationMs } = result;
    const task = moment.followsTasks && taskIn(exchange, moment.now);
    if (task) return followTask({ ...call, replies: undefined }, task, moment);
    return afterExchange(call, { exchange, durationMs }, moment);
  }
  if (step.kind === "poll" && result.kind === "polled") {
    return afterPoll(call, result.exchange, moment);
  }
  if (step.kind === "relist_tools" && result.kind === "listed") {
    return afterRelisting(call, step, result.listing, moment);
  }
  if (step.kind === "recall" && result.kind === "recalled") {
    return afterRecall(call, step.judged, result.remembered, moment);
  }
  if (step.kind === "ask_model" && result.kind === "model_replied") {
    const answered = withAnswer(call, step.problem, result.text);
    if (step.to === "classify") return classifyByModel(answered, step, moment, true);
    return afterModel(answered, step, moment);
  }
  if (step.kind === "wait" && result.kind === "waited") return afterWaiting(call, moment);
  if (step.kind === "pause" && result.kind === "resumed") return resume(call, step.waiting, result);
  throw new Error(`A call whose next step is ${step.kind} cannot be told ${result.kind}.`);
}

export function advance(before: CallState, result: StepResult, moment: Moment): CallState {
  let call = apply(before, result, moment);
  // Skip the `ask_model` step if no model may be asked, or it has already answered this question.
  while (
    call.step.kind === "ask_model" &&
    (!mayAskModel(call, moment) || analysisOf(call, call.step.problem) !== undefined)
  ) call = afterModel(call, call.step, moment);
  return call;
}
