/**
 * Reads a model's analysis in the forms that models give it. Leniency costs nothing here, since the
 * guard judges the arguments by themselves. Pure.
 */

import { FAILURE_CODES, type FailureCode } from "../../diagnosis/mod.ts";
import { getOwn, isJsonObject, type Json, type JsonObject } from "../../json/value.ts";
import { decodeArguments } from "../../repair/mod.ts";

export interface Analysis {
  code?: FailureCode;
  confidence?: number;
  reasoning?: string;
  suggestedFix?: string;
  arguments?: JsonObject;
}

/**
 * A model may not answer `circuit_open` or `unknown_tool`: the breaker and the tool list settle
 * those.
 */
export const CLASSES = FAILURE_CODES.filter((code) =>
  code !== "circuit_open" && code !== "unknown_tool"
);
const FIELDS = ["class", "confidence", "reasoning", "suggested_fix", "arguments"];
const LONGEST_REMARK = 1_000;
const MOST_CANDIDATES = 8;

/** A class counts only with a confidence from 0 to 1, or with none. */
function verdictIn({ class: named, confidence: given }: JsonObject): Analysis {
  const spelled = typeof named === "string" && named.trim().toLowerCase().replace(/[ -]/g, "_");
  const code = CLASSES.find((known) => known === spelled);
  const confidence = typeof given === "string" && given !== "" ? Number(given) : given ?? undefined;
  if (confidence === undefined) return { code };
  const isUsable = code && typeof confidence === "number" && confidence >= 0 && confidence <= 1;
  return isUsable ? { code, confidence } : {};
}

const remarkOf = (text: Json | undefined): string | undefined =>
  typeof text === "string" ? text.slice(0, LONGEST_REMARK) : undefined;

function objectOf(value: Json | undefined): JsonObject | undefined {
  if (typeof value !== "string") return isJsonObject(value) ? value : undefined;
  const decoded = value.includes("{") ? decodeArguments(value) : undefined;
  return decoded?.ok ? decoded.arguments : undefined;
}

/** The outermost stretches of text between matching braces. */
function bracedSpans(text: string): string[] {
  const spans: string[] = [];
  let [depth, start, inString] = [0, 0, false];
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (inString) {
      if (char === "\\") at++;
      else inString = char !== '"';
    } else if (char === '"') inString = depth > 0;
    else if (char === "{" && depth++ === 0) start = at;
    else if (char === "}" && depth > 0 && --depth === 0) spans.push(text.slice(start, at + 1));
  }
  return spans;
}

/** Last first: a model quotes and drafts before it answers. */
function objectsIn(text: string): JsonObject[] {
  const whole = objectOf(text);
  if (whole) return [whole];
  const afterThought = text.replace(/^\s*<(think|thinking)>[^]*?<\/\1>/, "");
  return bracedSpans(afterThought).slice(-MOST_CANDIDATES).reverse()
    .map(objectOf).filter((object) => object !== undefined);
}

/** Models spell out the optional keys that they leave alone. */
function withoutNewNulls(offered: JsonObject, given: Json | undefined): JsonObject {
  const entries = Object.entries(offered).flatMap(([key, value]): [string, Json][] => {
    const before = isJsonObject(given) ? getOwn(given, key) : undefined;
    if (value === null && before === undefined) return [];
    const isEdited = isJsonObject(value) && isJsonObject(before);
    return [[key, isEdited ? withoutNewNulls(value, before) : value]];
  });
  return Object.fromEntries(entries);
}

/** `declared` is the tool's parameters, by which a reply of nothing but arguments is known. */
export function readAnalysis(text: string, given: JsonObject, declared: string[]): Analysis | null {
  const objects = objectsIn(text);
  const has = (keys: string[]) => (object: JsonObject): boolean =>
    keys.some((key) => Object.hasOwn(object, key));
  const reply = objects.find(has(FIELDS)) ?? { arguments: objects.find(has(declared)) ?? null };
  const { code, confidence } = verdictIn(reply);
  const offered = objectOf(reply.arguments);
  const suggestedFix = remarkOf(reply.suggested_fix);
  if (!code && !offered && !suggestedFix) return null;
  return {
    code,
    confidence,
    reasoning: remarkOf(reply.reasoning),
    suggestedFix,
    arguments: offered && withoutNewNulls(offered, given),
  };
}
