/**
 * Groups failures into kinds, in a way that keeps a caller's own text from creating new kinds.
 * Pure.
 */

import { type Failure, maskFailure } from "../diagnosis/mod.ts";
import { MOST_SECRETS, secretsIn } from "../json/mask.ts";
import { isJsonObject, type Json } from "../json/value.ts";
import { decodeArguments } from "../repair/mod.ts";
import { type FailureRecord, toRecord } from "./failures.ts";
import type { FailureKind } from "./kind.ts";
import type { CallState } from "./state.ts";

const MOST_WORDS = 1_000;

const UNKNOWN_TOOL: FailureKind = {
  code: "unknown_tool",
  pattern: "The server has no tool of that name.",
  anyTool: true,
  takesVerdict: false,
};

/** The keys and strings of the arguments, outermost first. */
function wordsIn(args: Json[]): Set<string> {
  const words = new Set<string>();
  const values = [...args];
  for (const value of values) {
    if (typeof value === "string") words.add(value.trim());
    const keys = isJsonObject(value) ? Object.keys(value).slice(0, MOST_WORDS) : [];
    const members = isJsonObject(value) ? keys.flatMap((key) => [key, value[key]]) : value;
    if (Array.isArray(members)) values.push(...members.slice(0, MOST_WORDS - values.length));
  }
  return words;
}

/**
 * Masks the caller's words in an error. Words that are also in the schema stay, since they
 * distinguish real kinds of failure.
 */
function withoutOwnWords({ request, state, target }: CallState, record: FailureRecord): string {
  const decoded = typeof request.arguments === "string" && decodeArguments(request.arguments);
  const given = decoded && decoded.ok ? decoded.arguments : request.arguments;
  const schema = JSON.stringify(target.definition.inputSchema);
  return [...wordsIn([given, state.arguments, target.listed ? null : state.tool])]
    .filter((word) => record.error.includes(word) && !schema.includes(JSON.stringify(word)))
    .map(maskFailure)
    .filter((word) => /\p{L}{2}/u.test(word.replace(/<\w+>/g, "")))
    .sort((a, b) => b.length - a.length)
    .reduce((pattern, word) => {
      const escaped = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
      return pattern.replace(new RegExp(`(?<![\\w<])${escaped}(?![\\w>])`, "g"), "<value>");
    }, record.pattern);
}

/** The kind of an attempt's failure. A failed handshake or tool list cannot depend on the call. */
export function kindOf(call: CallState, failure: Failure, phase: "connect" | "call"): FailureKind {
  const { request, state, target: { listed }, preparedFor } = call;
  const { code } = failure;
  if (code === "unknown_tool" && !(listed && preparedFor)) return UNKNOWN_TOOL;
  const secrets = secretsIn([request.arguments, state.arguments]).slice(0, MOST_SECRETS);
  const record = toRecord(failure, "rules", secrets);
  const anyTool = phase === "connect" || !listed;
  const pattern = phase === "connect" ? record.pattern : withoutOwnWords(call, record);
  return { code, pattern, anyTool, takesVerdict: true };
}

/** The faults that were found with nothing sent, each with its kind. */
export function faultsOf(call: CallState): FailureRecord[] {
  const { faults, refusal } = call;
  return faults.map((record) => {
    const { code, error } = record;
    if (code === "unknown_tool") return { ...record, kind: UNKNOWN_TOOL };
    // A refusal's message may quote the caller, where its reason does not.
    const pattern = error === refusal?.message ? refusal.reason : withoutOwnWords(call, record);
    const anyTool = code === "circuit_open" || !call.target.listed;
    return { ...record, kind: { code, pattern, anyTool, takesVerdict: false } };
  });
}
