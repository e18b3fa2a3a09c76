/** After a send: judges what came back, records the attempt, and decides what follows. Pure. */

import type { Evidence, Exchange } from "../diagnosis/evidence.ts";
import { diagnose, type Failure, SURE } from "../diagnosis/mod.ts";
import { RPC } from "../diagnosis/types.ts";
import { tryParseJson } from "../json/parse.ts";
import { isJsonObject, type JsonObject, objectOf } from "../json/value.ts";
import { afterCheck, type Decision, escalate, STOP, withAttempt } from "../loop/loop.ts";
import { compileLeniently } from "../schema/mod.ts";
import { afterAccountNews } from "./account.ts";
import {
  decideAfterFailure,
  highest,
  isOutcomeUnknown,
  isSafe,
  situationOf,
  wasTurnedAway,
} from "./decide.ts";
import { connectionFailure, leftUnanswered, withAccountNews } from "./failures.ts";
import { fixByRules } from "./fix.ts";
import { kindOf } from "./grouping.ts";
import type { Remembered } from "./kind.ts";
import { analysisOf } from "./model-repair/advice.ts";
import { askUser, fitsInRequest, pauseForTime } from "./pauses.ts";
import type { Listing } from "./source.ts";
import { armOf, done, limitsOf, mayAskModel, mayPause } from "./state.ts";
import type { CallState, Judged, ModelStep, Moment, SendReport, Step } from "./state.ts";
import { blocks, findTarget, type Target } from "./target.ts";

const ACCEPT: Decision = { kind: "accept" };
/** A timer may fire a little before the clock has reached its time. */
const TIMER_SLACK_MS = 50;

const WHY_REMEMBERED = {
  operator: "An operator set this class for failures of this kind.",
  model: "A model gave this class to an earlier failure of this kind.",
};

function isAnswer(evidence: Evidence): boolean {
  if (evidence.type !== "http") {
    return evidence.type === "result" || evidence.type === "jsonrpc_error";
  }
  const reply = tryParseJson(evidence.body);
  return isJsonObject(reply) && reply.jsonrpc !== undefined && reply.error !== undefined;
}

function failsOwnCheck({ schema }: Target, args: JsonObject): boolean {
  const compiled = schema && compileLeniently(schema);
  return Boolean(compiled?.ok && blocks(compiled.schema.check(args)));
}

function failureIn(
  { target, state }: CallState,
  exchange: Exchange,
  failsSchema: boolean,
  { now, rulebook: { signatures } }: Moment,
): Failure | null {
  if (exchange.phase === "connect") return connectionFailure(exchange, now);
  const diagnosis = diagnose(exchange, {
    tool: target.definition.name,
    arguments: objectOf(state.arguments),
    listed: target.listed,
    errorEnvelopes: target.policy.errorEnvelopes,
    failsSchema,
    signatures,
    now,
  });
  if (diagnosis.ok) return null;
  return exchange.account ? withAccountNews(diagnosis, exchange.account) : diagnosis;
}

/**
 * A server is `down` only if the call's content cannot be the cause: the handshake or tool list
 * failed, or the server was unreachable.
 */
function healthOf(
  { target: { policy } }: CallState,
  { phase, evidence }: Exchange,
  failure: Failure | null,
  { now, deadline }: Moment,
): SendReport["health"] {
  if (["unfinished", "interrupted", "withheld"].includes(evidence.type)) return undefined;
  if (!failure?.transport) return "up";
  const cause = evidence.type === "network" && evidence.cause;
  if (phase === "call") return cause === "unreachable" ? "down" : "failing";
  if (cause !== "timeout") return "down";
  // The timeout may not be the server's fault: the caller's upload may have used up the request's
  // time, or this tool's policy may set a short timeout.
  if (now + TIMER_SLACK_MS >= deadline) return undefined;
  return policy.timeoutMs === null ? "down" : "failing";
}

/** `ruling` takes the place of the usual decision. */
function endAttempt(
  before: CallState,
  report: SendReport,
  durationMs: number,
  moment: Moment,
  ruling?: Decision,
): CallState {
  const call = { ...before, attempts: withAttempt(before, report, durationMs), fixes: [] };
  const made = call.attempts.length;
  const { failure, data, timedOut } = report;
  const situation = failure && situationOf(call.target, report, failure);
  const mended = situation && isSafe(situation) && afterAccountNews(call, moment);
  if (mended) return mended;
  const isDurable = mayPause(moment, "time");
  const wanted = ruling ?? (situation
    ? decideAfterFailure(situation, made, {
      retry: call.request.retry,
      canAnswer: mayAskModel(call, moment) && Boolean(call.request.context),
      isDurable,
      backoffMs: moment.backoffMs,
      jitter: call.draws.jitter,
      now: moment.now,
    })
    : ACCEPT);
  // Attempts that met an outage or a limit do not count, or a long wait would leave none for
  // repairs.
  const waits = isDurable && wanted.kind === "fix" ? call.attempts.filter(wasTurnedAway).length : 0;
  const next = afterCheck(wanted, made - Math.max(waits - call.excused, 0), limitsOf(call, moment));

  // A model may answer a tool's own follow-up question from the user's words, but not an
  // elicitation.
  const isForModel = next.kind === "fix" && data?.resultType !== "input_required" &&
    failure?.mcpErrorCode !== RPC.urlElicitation;
  const asked = !ruling && failure?.code === "needs_input" && isSafe(situation!) && !isForModel &&
    askUser(call, moment);
  if (asked) return asked;
  // Timeouts still count as attempts, or a tool that is merely slow would be restarted all day.
  if (isDurable && wanted.kind === "wait" && !timedOut && call.target.policy.maxRetries > 0) {
    const waitsHere = next.kind === "wait" && call.excused === 0 &&
      fitsInRequest(wanted.until, moment);
    if (!waitsHere) return pauseForTime({ ...call, excused: made }, wanted.until, moment);
  }
  if (next.kind === "fix") return fixByRules(call, moment);
  if (next.kind === "pause") return { ...call, step: next };
  return { ...call, step: next.kind === "wait" ? { kind: "store", then: next } : done(next) };
}

/**
 * Ends a successful attempt. For a failed one, a remembered class is looked up first, since it may
 * replace the rules' class.
 */
function conclude(
  call: CallState,
  { exchange, durationMs }: { exchange: Exchange; durationMs: number },
  failure: Failure | null,
  moment: Moment,
): CallState {
  const { phase, evidence } = exchange;
  const report: SendReport = {
    failure,
    data: evidence.type === "result" ? evidence.result : null,
    unanswered: phase === "call" && !isAnswer(evidence),
    timedOut: phase === "call" && evidence.type === "network" && evidence.cause === "timeout",
    executed: highest(call.attempts.at(-1)?.report.executed ?? "no", failure?.executed ?? "yes"),
    decidedBy: "rules",
    health: healthOf(call, exchange, failure, moment),
  };
  // An account failure is known for certain, so no remembered class replaces it.
  if (!failure || failure.account) return endAttempt(call, report, durationMs, moment);
  if (exchange.unansweredQuestion !== undefined && !report.unanswered) {
    return endAttempt(call, report, durationMs, moment, STOP);
  }
  const schemaFingerprint = moment.rulebook.fingerprint?.(call.target.definition.inputSchema);
  const failed = { ...report, failure, kind: kindOf(call, failure, phase), schemaFingerprint };
  return { ...call, step: { kind: "recall", judged: { report: failed, exchange, durationMs } } };
}

/** Ends the attempt under another class. What is known of whether the tool ran stays as it is. */
function reclassify(
  call: CallState,
  { report, exchange, durationMs }: Judged,
  verdict: Pick<Failure, "code" | "confidence" | "reason">,
  source: Pick<SendReport, "decidedBy" | "isNewClass" | "kind">,
  moment: Moment,
): CallState {
  // The rules parse a stated wait only for classes that lead to a wait, so pass them the new class.
  const rulebook = { ...moment.rulebook, signatures: [{ code: verdict.code, pattern: /^/ }] };
  const { retryAfterMs = null } = failureIn(call, exchange, false, { ...moment, rulebook }) ?? {};
  const failure = { ...report.failure, ...verdict, retryAfterMs };
  const wasUnknown = isOutcomeUnknown(situationOf(call.target, report, report.failure));
  const ruling = wasUnknown ? escalate("outcome_unknown") : undefined;
  return endAttempt(call, { ...report, ...source, failure }, durationMs, moment, ruling);
}

/** An operator's class always holds. A model's, old or new, counts only where the rules are unsure. */
export function afterRecall(
  call: CallState,
  judged: Judged,
  remembered: Remembered | null,
  moment: Moment,
): CallState {
  const { report, report: { failure }, exchange, durationMs } = judged;
  // A run assigned to rules only (see `model_share`) ignores even a remembered model answer, which
  // would skew the comparison between runs with and without the model.
  const isForModel = failure.confidence < SURE && exchange.phase === "call" &&
    armOf(call, moment.hasModel) === "model" &&
    !isOutcomeUnknown(situationOf(call.target, report, failure));
  if (remembered && (remembered.by === "operator" || isForModel)) {
    const { by, code, confidence, fingerprint } = remembered;
    const source = { decidedBy: by, kind: { ...report.kind, fingerprint } };
    const verdict = { code, confidence, reason: WHY_REMEMBERED[by] };
    return reclassify(call, judged, verdict, source, moment);
  }
  if (!isForModel) return endAttempt(call, report, durationMs, moment);
  const problem = { arguments: objectOf(call.state.arguments), failure, issues: [] };
  return { ...call, step: { kind: "ask_model", to: "classify", problem, judged } };
}

export function afterExchange(
  call: CallState,
  sent: { exchange: Exchange; durationMs: number },
  moment: Moment,
): CallState {
  const { unansweredQuestion: question, evidence } = sent.exchange;
  // The tool's question was cancelled, so whatever it returned is not what the caller asked for.
  if (question !== undefined && isAnswer(evidence)) {
    return conclude(call, sent, leftUnanswered(question), moment);
  }
  const failure = failureIn(call, sent.exchange, false, moment);
  // Failing our schema check counts as evidence that the tool never ran, so the schema must be
  // fresh.
  const blamesCall = failure !== null && sent.exchange.phase === "call" &&
    (failure.code === "invalid_arguments" || failure.code === "unknown_tool" ||
      (!failure.transport && failsOwnCheck(call.target, objectOf(call.state.arguments))));
  // Without `retry` the caller resends, and relies on our answer that the tool is repeatable.
  const { repeatable, trustsHints } = call.target.policy;
  const restsOnHint = failure?.executed === "maybe" && failure.code === "transient" &&
    !call.request.retry && repeatable && trustsHints;
  if (blamesCall || restsOnHint) return { ...call, step: { kind: "relist_tools", ...sent } };
  return conclude(call, sent, failure, moment);
}

export function afterRelisting(
  before: CallState,
  sent: Step & { kind: "relist_tools" },
  listing: Listing,
  moment: Moment,
): CallState {
  const uninformed = failureIn(before, sent.exchange, false, moment);
  if (!listing.ok) return conclude(before, sent, uninformed, moment);
  const target = findTarget(before.state.tool, listing.tools, moment.rulebook);
  const call = { ...before, target, listIsCurrent: true };
  const failsSchema = failsOwnCheck(target, objectOf(call.state.arguments));
  const failure = failureIn(call, sent.exchange, failsSchema, moment) ?? uninformed;
  return conclude(call, sent, failure, moment);
}

/** `isNewClass` is false where the answer was given to an earlier question about these arguments. */
export function classifyByModel(
  call: CallState,
  { problem, judged }: ModelStep & { to: "classify" },
  moment: Moment,
  isNewClass = false,
): CallState {
  const analysis = analysisOf(call, problem);
  if (!analysis?.code) return endAttempt(call, judged.report, judged.durationMs, moment);
  const { code, confidence = SURE, reasoning: reason = problem.failure.reason } = analysis;
  const source = { decidedBy: "model", isNewClass } as const;
  return reclassify(call, judged, { code, confidence, reason }, source, moment);
}
