/** When a call pauses, how it goes on, and how it ends if it never does. Pure. */

import type { Failure } from "../diagnosis/mod.ts";
import { toPointer } from "../json/pointer.ts";
import { type JsonObject, objectOf } from "../json/value.ts";
import type { Fix } from "../loop/fix.ts";
import { escalate, type Pause, STOP, type Waiting } from "../loop/loop.ts";
import { declined } from "./failures.ts";
import { refuse } from "./prepare.ts";
import { type Asking, askingIn } from "./questions.ts";
import type { Task } from "./source.ts";
import { type CallState, done, FRESH_LIST, mayPause, type Moment, NEXT_ATTEMPT } from "./state.ts";
import { nextLookAt } from "./task.ts";

/** What ends a pause. `goOn` is false where the user said no. */
export type Resumption = { goOn: boolean; content?: JsonObject };

const LONGEST_GAP_MS = 300_000;
/** A wait in the request must leave time for the send that follows it. */
const SHARE_OF_TIME_TO_WAIT = 0.5;

const pause = (waiting: Waiting): Pause => ({ kind: "pause", waiting });

export function fitsInRequest(until: number, { now, deadline }: Moment): boolean {
  return until - now <= (deadline - now) * SHARE_OF_TIME_TO_WAIT;
}

/** Pauses until `earliest` at least. The gaps grow, so that a day holds a few hundred attempts. */
export function pauseForTime(call: CallState, earliest: number, moment: Moment): CallState {
  const ceiling = Math.min(moment.backoffMs * 2 ** call.attempts.length, LONGEST_GAP_MS);
  const gap = Math.round(ceiling * (1 + call.draws.jitter) / 2);
  return { ...call, step: pause({ for: "time", until: Math.max(earliest, moment.now + gap) }) };
}

/** For a call that is known, before its send, to meet an open breaker or a server's stated wait. */
export function holdBack(call: CallState, obstacle: Failure, moment: Moment): CallState {
  if (call.step.kind === "done") return call;
  const until = moment.now + (obstacle.retryAfterMs ?? 0);
  const refused = refuse(call, obstacle);
  if (mayPause(moment, "time")) return pauseForTime(refused, until, moment);
  const isWorthWait = ["rate_limited", "transient"].includes(obstacle.code);
  const waits = call.request.retry && isWorthWait && fitsInRequest(until, moment);
  return waits ? { ...refused, step: { kind: "wait", until } } : refused;
}

/** Undefined where the request's time is over and the call cannot pause. */
export function awaitTask(before: CallState, task: Task, moment: Moment): CallState | undefined {
  const call = { ...before, task };
  const until = nextLookAt(task, moment.now);
  // If the run can pause, do so well before the deadline, so that the caller can still tell its
  // user.
  const isLate = mayPause(moment, "task")
    ? !fitsInRequest(until, moment)
    : until >= moment.deadline;
  if (!isLate && !mayPause(moment, "time")) return { ...call, step: { kind: "wait", until } };
  return mayPause(moment, "task") ? { ...call, step: pause({ for: "task", until }) } : undefined;
}

/** Pauses for the next open question, or continues with the answers once none is left. */
export function ask(call: CallState, asking: Asking): CallState {
  const { kind, open: [next], responses, requestState } = asking;
  if (next) return { ...call, asking, step: pause({ for: "input", question: next.question }) };
  const replies = kind === "request" ? { inputResponses: responses, requestState } : call.replies;
  const step = call.task ? { kind: "poll" } as const : NEXT_ATTEMPT;
  return { ...call, asking: undefined, replies, step };
}

/** For a call whose last attempt asked something. Undefined where nobody can be asked. */
export function askUser(call: CallState, moment: Moment): CallState | undefined {
  const { failure, data = null } = call.attempts.at(-1)?.report ?? {};
  const asking = failure && askingIn(failure, data, call.target.definition);
  if (!asking || !mayPause(moment, asking.kind === "follow_up" ? "follow_up" : "input")) return;
  // Each round waits for a person, so it needs no limit of its own.
  if (asking.open.length > 0) return ask({ ...call, excused: call.excused + 1 }, asking);
  const mayTryAgain = call.attempts.length - call.excused <= call.target.policy.maxRetries;
  return mayTryAgain ? ask(call, asking) : undefined;
}

function withArguments(call: CallState, content: JsonObject): CallState {
  const fixes = Object.keys(content).map((key): Fix => ({
    rule: "answer",
    path: toPointer([key]),
    description: "The user gave this value, in answer to the tool's question.",
    lossy: false,
    fixed_by: "person",
  }));
  const state = { ...call.state, arguments: { ...objectOf(call.state.arguments), ...content } };
  return { ...call, state, fixes };
}

function afterAnswer(call: CallState, asking: Asking, { goOn, content }: Resumption): CallState {
  // Only a `request` question can carry a decline to the server. For the other kinds the call ends
  // here.
  if (!goOn && asking.kind !== "request") return refuse(call, declined());
  const [{ key, question }, ...open] = asking.open;
  const response: JsonObject = goOn
    ? { action: "accept", ...question.schema && { content: content ?? {} } }
    : { action: "decline" };
  const answered = asking.kind === "follow_up" ? withArguments(call, content ?? {}) : call;
  return ask(answered, { ...asking, open, responses: { ...asking.responses, [key]: response } });
}

export function resume(call: CallState, waiting: Waiting, resumption: Resumption): CallState {
  switch (waiting.for) {
    case "approval":
      if (!resumption.goOn) return refuse(call, declined());
      return { ...call, approved: call.state, step: FRESH_LIST };
    case "input":
      return afterAnswer(call, call.asking!, resumption);
    case "task":
      return { ...call, step: { kind: "poll" } };
    case "time":
    case "connection":
      return { ...call, refusal: undefined, step: NEXT_ATTEMPT };
  }
}

/** Ends a call that will not go on: it was cancelled, or has waited as long as it may. */
export function giveUp(call: CallState, why: NonNullable<CallState["gaveUp"]>): CallState {
  const isUnknown = call.task !== undefined && !call.target.policy.repeatable;
  const late = escalate(isUnknown ? "outcome_unknown" : "deadline");
  return { ...call, gaveUp: why, step: done(why === "cancelled" ? STOP : late) };
}
