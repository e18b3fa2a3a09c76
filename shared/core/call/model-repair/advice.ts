/** Stores a model's answers for one call, and applies those that the guard allows. Pure. */

import { type Failure, maskFailure, SURE } from "../../diagnosis/mod.ts";
import { canonicalJson, jsonEqual, type JsonObject } from "../../json/value.ts";
import type { Fix } from "../../loop/fix.ts";
import { declaredKeys } from "../declared.ts";
import type { Rulebook } from "../rulebook.ts";
import type { CallState, Problem } from "../state.ts";
import { repairFor, staysInvalid } from "../target.ts";
import { judge } from "./guard.ts";
import { asksForClass, namedPaths } from "./prompt.ts";
import { redact, withoutSecrets } from "./redaction.ts";
import { type Analysis, readAnalysis } from "./reply.ts";

function questionOf(call: CallState, { arguments: args, failure }: Problem): string {
  const kind = asksForClass(call) ? maskFailure(failure.message) : failure.code === "needs_input";
  return canonicalJson([call.target.definition.name, args, kind]);
}

/** Undefined where the model has not been asked this; null where it gave nothing usable. */
export function analysisOf(call: CallState, problem: Problem): Analysis | null | undefined {
  if (call.answers.length === 0) return undefined;
  const question = questionOf(call, problem);
  return call.answers.find((answer) => answer.question === question)?.analysis;
}

const RETRIED = ["invalid_arguments", "needs_input", "transient", "rate_limited"];

/**
 * Whether the model's class replaces the rules' guess. It must be at least as confident as the
 * rules, or `SURE` for a class that leads to a retry.
 */
function overrules({ code, confidence = SURE }: Analysis, guess: Failure): boolean {
  // Models answer `tool_failure` when they do not understand, so it never replaces a specific
  // class.
  if (!code || (code === "tool_failure" && guess.code !== code)) return false;
  return confidence >= (RETRIED.includes(code) ? SURE : guess.confidence);
}

export function withAnswer(call: CallState, problem: Problem, text: string | null): CallState {
  const declared = declaredKeys(call.target.definition.inputSchema, "");
  const read = text === null ? null : readAnalysis(text, problem.arguments, declared);
  const analysis = read && {
    ...read,
    code: overrules(read, problem.failure) ? read.code : undefined,
    arguments: read.arguments && redact(problem.arguments).restore(read.arguments),
  };
  return { ...call, answers: [...call.answers, { question: questionOf(call, problem), analysis }] };
}

/** `repair` is there if the model offered valid arguments that the guard allows. */
export function withModelRepair(
  call: CallState,
  problem: Problem,
  rulebook: Rulebook,
): { call: CallState; repair?: { arguments: JsonObject; fixes: Fix[] } } {
  const { target, request: { context = "" } } = call;
  const offered = analysisOf(call, problem)?.arguments;
  if (!offered || jsonEqual(offered, problem.arguments)) {
    return { call: { ...call, proposal: undefined } };
  }
  const answering = problem.failure.code === "needs_input";
  const checked = repairFor(target, offered, rulebook);
  const judgement = judge(problem.arguments, offered, {
    named: namedPaths(problem, target),
    readOnly: target.policy.readOnly,
    schema: target.schema,
    context,
    answering,
    settled: checked.status === "undecodable" ? undefined : checked.arguments,
  });
  if (!judgement.allowed || checked.status === "undecodable" || staysInvalid(checked)) {
    const why = judgement.allowed ? "it does not fit the tool's schema" : judgement.why;
    const proposal = { arguments: withoutSecrets(offered, problem.arguments), why };
    return { call: { ...call, proposal } };
  }
  const taught = call.taught ?? (answering ? undefined : problem.arguments);
  return {
    call: { ...call, taught, warnings: checked.warnings, proposal: undefined },
    repair: { arguments: checked.arguments, fixes: [...judgement.fixes, ...checked.fixes] },
  };
}
