/** One tool call as a plain JSON value, which can be stored after any step and restored anywhere. */

import type { Exchange } from "../diagnosis/evidence.ts";
import type { Executed, Failure } from "../diagnosis/mod.ts";
import type { Json, JsonObject } from "../json/value.ts";
import type { Fix } from "../loop/fix.ts";
import type { Attempt, Ending, Limits, Pause, Progress, Wait, Waiting } from "../loop/loop.ts";
import type { SchemaIssue } from "../schema/mod.ts";
import type { Decider, FailureRecord } from "./failures.ts";
import type { FailureKind } from "./kind.ts";
import type { Analysis } from "./model-repair/reply.ts";
import type { Asking } from "./questions.ts";
import type { Rulebook } from "./rulebook.ts";
import type { Replies, Task, ToolDefinition } from "./source.ts";
import type { Target } from "./target.ts";
import type { Objection } from "./write-guard.ts";

/** `arguments` is an object, or the model's raw text until that has been decoded. */
export type CallInput = { tool: string; arguments: Json };

export interface CallRequest extends CallInput {
  /** False sends the call once, as given. */
  retry: boolean;
  /** What the user asked for, from which a model may take a missing value. */
  context?: string;
  /** Set where a person has seen these arguments, perhaps long ago, as rules had repaired them. */
  needsFreshList?: boolean;
}

/** What came of one attempt. */
export interface SendReport {
  failure: Failure | null;
  /** The server's result, whenever it gave one. */
  data: JsonObject | null;
  /** True where the call went out and no readable reply to it came back. */
  unanswered: boolean;
  timedOut: boolean;
  /** For the whole run so far. */
  executed: Executed;
  decidedBy: Decider;
  kind?: FailureKind;
  /** Of the schema that the tool had when the attempt failed. */
  schemaFingerprint?: string;
  /** The model was asked about this very failure, so its class is one to remember. */
  isNewClass?: boolean;
  /**
   * For the breaker. `failing` may have been caused by this call, and `down` cannot have been.
   * Absent if the attempt showed nothing about the server.
   */
  health?: "up" | "failing" | "down";
}

/** A failed send, as the rules judge it, whose class may yet change. */
export interface Judged {
  report: SendReport & { failure: Failure; kind: FailureKind };
  exchange: Exchange;
  durationMs: number;
}

export type CallAttempt = Attempt<CallInput, SendReport>;

/** What a model is asked about. `issues` come from our own schema check. */
export type Problem = { arguments: JsonObject; failure: Failure; issues: readonly SchemaIssue[] };

/** `fixes` are those that rules made on the way to the problem's arguments. */
export type ModelStep =
  & { kind: "ask_model"; problem: Problem }
  & (
    | { to: "classify"; judged: Judged }
    | { to: "prepare"; fixes: Fix[]; unrepaired: { arguments: JsonObject; fixes: Fix[] } }
    | { to: "fix"; fixes: Fix[] }
  );

/** What a driver must do next. Every attempt begins with `list_tools`. */
export type Step =
  | { kind: "list_tools"; refresh: boolean }
  /** Writes the call down before it is sent, waits, or pauses. The store may halt it instead. */
  | { kind: "store"; then: Step }
  | { kind: "send" }
  /** Looks at the task that the send has started. */
  | { kind: "poll" }
  /** The answer is judged again beside a fresh tool list, since the verdict rests on that list. */
  | { kind: "relist_tools"; exchange: Exchange; durationMs: number }
  /** Looks up the class that is remembered for the failure's kind. */
  | { kind: "recall"; judged: Judged }
  | ModelStep
  | Wait
  | Pause
  | { kind: "done"; ending: Ending };

/** Why the store let no further attempt go out. */
export type Halt = {
  halt: "circuit_open" | "budget" | "swept" | "store" | "held" | "no_wait";
  wait_ms?: number;
  objection?: Objection;
};

export interface CallState extends Progress<CallInput, SendReport> {
  step: Step;
  request: CallRequest;
  /** Random numbers from 0 to 1, drawn at the start so that every step is pure. */
  draws: { arm: number; jitter: number };
  /** Until the server has listed its tools, this is built from the rulebook alone. */
  target: Target;
  /** Whether the tool list behind `target` came from the server during this run. */
  listIsCurrent: boolean;
  warnings: string[];
  /** Faults found before a send, which no attempt holds. */
  faults: FailureRecord[];
  /** The model's answers, by question, so that it is asked each only once. */
  answers: { question: string; analysis: Analysis | null }[];
  /** The list's entry that the rules last prepared the call for; null if it had none. */
  preparedFor?: ToolDefinition | null;
  /** The very call that the user said yes to. */
  approved?: CallInput;
  /** Why the call was not sent, where it ended that way. */
  refusal?: Failure;
  halt?: Halt;
  /** How many attempts do not count against the limit, since a pause has followed them. */
  excused: number;
  task?: Task;
  asking?: Asking;
  /** They go with the next send, or the next look at the task. */
  replies?: Replies;
  gaveUp?: "cancelled" | "expired";
  /** Set where the call has given its task up, and the server has not confirmed its end. */
  taskGoesOn?: true;
  /** The faulty arguments that a model or a person first repaired, to learn a rule from. */
  taught?: JsonObject;
  /** Arguments that the model offered and that could not be used, for a person to judge. */
  proposal?: { arguments: JsonObject; why: string };
}

/** `follow_up` is input that a tool asks for in its own words, which a caller's model may answer. */
export type PauseReason = Waiting["for"] | "follow_up";

/** What a step depends on beyond the call. It is not stored: each driver brings its own. */
export interface CallSetting {
  rulebook: Rulebook;
  deadline: number;
  backoffMs: number;
  hasModel: boolean;
  /** Whether the source can look at a task. */
  followsTasks?: boolean;
  /**
   * The reasons for which this driver can pause a call and resume it later. For others the call
   * goes on or ends.
   */
  pausesFor?: readonly PauseReason[];
}

/**
 * The call's settings, plus the time and whether the caller has gone, as of the step just
 * performed.
 */
export type Moment = CallSetting & Pick<Limits, "now" | "cancelled">;

export const done = (ending: Ending): Step => ({ kind: "done", ending });

export const NEXT_ATTEMPT: Step = { kind: "list_tools", refresh: false };
export const FRESH_LIST: Step = { kind: "list_tools", refresh: true };

/**
 * Calls without `retry` are assigned too, so that the model arm and the rules arm get the same mix
 * of calls.
 */
export function armOf({ draws, target }: CallState, hasModel: boolean): "rules" | "model" {
  return hasModel && draws.arm < target.policy.modelShare ? "model" : "rules";
}

export function mayAskModel(call: CallState, setting: CallSetting): boolean {
  return call.request.retry && armOf(call, setting.hasModel) === "model";
}

export function mayPause({ pausesFor }: CallSetting, reason: PauseReason): boolean {
  return pausesFor?.includes(reason) ?? false;
}

export function limitsOf({ target, excused }: CallState, moment: Moment): Limits {
  const { deadline, now, cancelled } = moment;
  const maxAttempts = target.policy.maxRetries + 1 + excused;
  return { maxAttempts, deadline, now, cancelled, mayPause: mayPause(moment, "time") };
}
