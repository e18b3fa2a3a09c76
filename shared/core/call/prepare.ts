/** Before a send: checks the call against the server's tool list, and repairs it by rule. Pure. */

import type { Failure } from "../diagnosis/mod.ts";
import { canonicalJson, isJsonObject, type JsonObject } from "../json/value.ts";
import type { Fix } from "../loop/fix.ts";
import { type Ending, escalate, STOP } from "../loop/loop.ts";
import { decodeArguments } from "../repair/mod.ts";
import type { SchemaIssue } from "../schema/mod.ts";
import { failsSchema, issuesRecord, toRecord, undecodable, unknownTool } from "./failures.ts";
import { withModelRepair } from "./model-repair/advice.ts";
import type { Rulebook } from "./rulebook.ts";
import type { ToolList } from "./source.ts";
import { type CallState, done, FRESH_LIST, type ModelStep, type Step } from "./state.ts";
import { findTarget, renameFix, repairFor, staysInvalid } from "./target.ts";

const STORE_AND_SEND: Step = { kind: "store", then: { kind: "send" } };

const isAboutUnknownKey = ({ keyword }: SchemaIssue): boolean =>
  ["undeclared", "additionalProperties", "unevaluatedProperties"].includes(keyword);

/** Ends the call with nothing sent. */
export function refuse(call: CallState, refusal: Failure, ending: Ending = STOP): CallState {
  return { ...call, refusal, faults: [...call.faults, toRecord(refusal)], step: done(ending) };
}

function ready(call: CallState, args: JsonObject, fixes: Fix[]): CallState {
  const state = { tool: call.target.definition.name, arguments: args };
  return { ...call, state, fixes: [...call.fixes, ...fixes], step: STORE_AND_SEND };
}

function prepareAsGiven(call: CallState, rulebook: Rulebook): CallState {
  let args = call.state.arguments;
  if (!isJsonObject(args)) {
    const decoded = decodeArguments(String(args), rulebook.maxDepth);
    if (!decoded.ok || decoded.fixes.length > 0) {
      const reason = decoded.ok ? "The arguments are not plain JSON." : decoded.reason;
      return refuse(call, undecodable(reason));
    }
    args = decoded.arguments;
  }
  const repair = repairFor(call.target, args, rulebook);
  const left = repair.status === "invalid" ? repair.partial.issues : [];
  const strayKeys = left.filter(({ keyword }) => keyword === "undeclared");
  if (strayKeys.length > 0 && call.target.policy.unknownKeys === "refuse") {
    return { ...call, refusal: failsSchema(strayKeys), step: done(STOP) };
  }
  const warnings = repair.status === "undecodable" ? [] : [
    ...repair.warnings,
    ...strayKeys.map(({ message }) => `Sent as given, although ${message}.`),
    ...repair.fixes.map((fix) => `Sent as given. With retry: true: ${fix.description}`),
  ];
  return ready({ ...call, warnings }, args, []);
}

function prepareByRules(given: CallState, tools: ToolList, rulebook: Rulebook): CallState {
  const { state: { tool, arguments: args }, request: { retry } } = given;
  const named = findTarget(tool, tools, rulebook);
  const meant = retry && named.policy.mode !== "deny" ? named.meant : undefined;
  const target = meant ? findTarget(meant, tools, rulebook) : named;
  const call = { ...given, target, preparedFor: tools?.get(target.definition.name) ?? null };
  if (target.policy.mode === "deny" || (retry && !target.listed)) {
    return refuse(call, unknownTool(rulebook.serverName, tool));
  }
  if (!retry) return prepareAsGiven(call, rulebook);

  const repair = repairFor(target, args, rulebook);
  if (repair.status === "undecodable") {
    return refuse(call, undecodable(repair.reason), escalate("no_safe_fix"));
  }
  const renamed = meant ? [renameFix(tool, meant)] : [];
  const fixes = [...renamed, ...repair.fixes];
  const isInvalid = staysInvalid(repair);
  const wasFaulty = repair.issues.length > 0 && (isInvalid || repair.fixes.length > 0);
  call.warnings = repair.warnings;
  if (meant) call.faults = [...call.faults, toRecord(unknownTool(rulebook.serverName, tool))];
  if (wasFaulty) call.faults = [...call.faults, issuesRecord(repair.issues)];
  if (!isInvalid) return ready(call, repair.arguments, fixes);

  const { partial } = repair;
  const step: Step = {
    kind: "ask_model",
    to: "prepare",
    problem: { ...partial, failure: failsSchema(partial.issues) },
    fixes: [...renamed, ...partial.fixes],
    unrepaired: { arguments: repair.arguments, fixes },
  };
  return { ...call, step };
}

/**
 * A refusal, a lossy fix, and any change to a write must rest on the server's current list: a key
 * renamed for yesterday's schema may be one that today's server ignores.
 */
function needsCurrentList(before: CallState, prepared: CallState): boolean {
  const { step, target } = prepared;
  if (step.kind !== "store") return true;
  return prepared.fixes.slice(before.fixes.length)
    .some((fix) => !target.policy.readOnly || fix.lossy || fix.rule === "tool_name");
}

export function prepare(
  call: CallState,
  { tools, cached }: { tools: ToolList; cached: boolean },
  rulebook: Rulebook,
): CallState {
  const isResend = (call.attempts.at(-1)?.report.executed ?? "no") !== "no";
  if (cached && isResend && call.target.policy.trustsHints) return { ...call, step: FRESH_LIST };
  // Preparing again for the same schema would undo a repair that the server itself asked for.
  const isPrepared = call.preparedFor !== undefined &&
    canonicalJson(call.preparedFor) === canonicalJson(tools?.get(call.state.tool) ?? null);
  if (isPrepared) return { ...call, step: STORE_AND_SEND };
  const prepared = prepareByRules(call, tools, rulebook);
  if (isResend && !prepared.target.policy.repeatable) {
    return { ...call, target: prepared.target, step: done(escalate("outcome_unknown")) };
  }
  if (!cached) return { ...prepared, listIsCurrent: true };
  return needsCurrentList(call, prepared) ? { ...call, step: FRESH_LIST } : prepared;
}

/** Goes on with arguments that the rules left invalid, once a model has had its say. */
export function prepareByModel(
  asked: CallState,
  { problem, fixes, unrepaired }: ModelStep & { to: "prepare" },
  rulebook: Rulebook,
): CallState {
  const { call, repair } = withModelRepair(asked, problem, rulebook);
  if (repair) return ready(call, repair.arguments, [...fixes, ...repair.fixes]);
  // A read does no harm, so it is sent for the server to judge. But a server may silently ignore an
  // unknown key, such as a filter, and would then return more than was asked for.
  const mayBeSent = call.target.policy.readOnly && !problem.issues.some(isAboutUnknownKey);
  if (mayBeSent) return ready(call, unrepaired.arguments, unrepaired.fixes);
  return { ...call, refusal: problem.failure, step: done(escalate("no_safe_fix")) };
}
