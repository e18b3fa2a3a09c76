/** Finds the one object that a model's raw text stands for, or says why there is none. */

import { tryParseJson } from "../../json/parse.ts";
import { isJsonObject, type Json, jsonEqual, type JsonObject } from "../../json/value.ts";
import type { Fix } from "../../loop/fix.ts";
import {
  CUT_OFF,
  type IsText,
  readKeywordArguments,
  readLiteral,
  type Undecodable,
  undecodable,
} from "./literal.ts";
import { parseStrictly } from "./strict.ts";

export type Decoding =
  | { ok: true; arguments: JsonObject; fixes: Fix[] }
  /** `bare` is the text or the list that stood in place of an object. */
  | Undecodable & { bare?: Json };

export const DEFAULT_MAX_DEPTH = 64;

export const DECODING_RULES = {
  "no-arguments": "Read empty arguments as an empty object",
  "double-encoded": "Decoded arguments that were encoded twice",
  "surrounding-text": "Removed a code fence or text from around the arguments",
  "literal-syntax": "Read a Python or JavaScript literal as JSON",
  "loose-json":
    "Read JSON with a stray or missing comma, a comment, a stray line break or doubled braces",
  "backslashes": "Read backslashes that JSON does not allow",
  "repeated-object": "Kept one of several copies of the arguments",
  "listed-object": "Took the arguments out of a list of one",
} as const;

type RuleName = keyof typeof DECODING_RULES;
type Found = { ok: true; value: Json } | Undecodable;

const MOST_ENCODINGS = 4;
const MOST_COPIES = 8;
const SHORT_TEXT = 200;
const NOTHING = /^(?:null|None|undefined|)$/;
const OPENING_FENCE = /^```[\w-]*\s*/;
/** A stream that began twice: `{"{"a":1}`. */
const FALSE_START = /^\{\s{0,9}"(?=\{\s{0,9}"\w)/;
const CALL = /^[\w.-]+\((?=\s*\w+\s*=)/;

const NO_OBJECT = undecodable("The arguments are not a JSON object.");

/** Punctuation which shows that text beside the object is more of the arguments, not prose. */
const DATA_BEFORE = /[=\]}[]|["']\s*:|[,(]\s*$/;
const DATA_AFTER = /^[,:"'\d]|[={}]|["']\s*:|\[\s*["'\d]|<(\w{1,60})>[^<]{1,200}<\/\1>|<\/think/;
const LABEL = /^[ \t]*([\w-]+):/gm;
const ARGUMENTS_LABEL =
  /^(?:arg(?:ument)?s|param(?:eter)?s|input|json|call|action|tool|thought|note|explanation|reasoning|observation)$/i;

function isProse(text: string, data: RegExp): boolean {
  const bare = text.replaceAll("[TOOL_CALLS]", "").replace(/\s+/g, " ").trim();
  return !data.test(bare) && [...text.matchAll(LABEL)].every(([, at]) => ARGUMENTS_LABEL.test(at));
}

function isEmptyObject(value: Json): boolean {
  return isJsonObject(value) && Object.keys(value).length === 0;
}

function withoutFence(text: string): string {
  return OPENING_FENCE.test(text)
    ? text.replace(OPENING_FENCE, "").replace(/```$/, "").trim()
    : text;
}

/** Text that was encoded twice and lost its outer quotes: `{\"a\":1}`. */
function unescaped(text: string): Json | undefined {
  return /^[[{][\s[{]{0,40}\\"/.test(text) ? tryParseJson(`"${text}"`) : undefined;
}

/** Reads what follows the first value: copies of it, stray closers or prose. */
function readRest(
  text: string,
  first: Json,
  from: number,
  depth: number,
  used: Set<RuleName>,
): Found {
  let value = first;
  for (let at = from, copies = 0; copies < MOST_COPIES; copies++) {
    const next = text.indexOf("{", at);
    const between = text.slice(at, next < 0 ? undefined : next).trim();
    const harmless = next < 0
      ? between.replace(/^[\s}\])]*(?:[,;]|"")?$/, "")
      : between.replace(/^,$/, "");
    if (!isProse(harmless, DATA_AFTER)) {
      return undecodable("More arguments follow the end of the object, so its extent is unclear.");
    }
    if (between !== "") used.add("surrounding-text");
    if (next < 0) return { ok: true, value };
    const other = readLiteral(text, next, depth);
    if (!other.ok) return other;
    // Streams often open with an empty object before the real one.
    if (isEmptyObject(value)) value = other.value;
    else if (!jsonEqual(value, other.value) && !isEmptyObject(other.value)) {
      return undecodable(
        "The arguments hold two different calls; either one alone would lose the other.",
      );
    }
    used.add("repeated-object");
    other.deviations.forEach((deviation) => used.add(deviation));
    at = other.end;
  }
  return undecodable(`The arguments hold more than ${MOST_COPIES} objects in a row.`);
}

function readText(given: string, depth: number, used: Set<RuleName>, isText?: IsText): Found {
  const text = withoutFence(given).replace(FALSE_START, "");
  if (text !== given) used.add("surrounding-text");
  const strict = parseStrictly(text, depth);
  if (strict !== undefined) return { ok: true, value: strict };
  const inner = unescaped(text);
  if (inner !== undefined) return { ok: true, value: inner };
  const call = CALL.exec(text)?.[0];
  const start = /^(?:["']|\[(?!TOOL_CALLS))/.test(text) ? 0 : text.indexOf("{");
  const lead = text.slice(0, Math.max(start, 0)).replace(/^[\w.-]+\($/, "");
  if (!call && (start < 0 || !isProse(lead, DATA_BEFORE))) {
    return text === "" ? CUT_OFF : NO_OBJECT;
  }
  const first = call
    ? readKeywordArguments(text, call.length, depth)
    : readLiteral(text, start, depth, isText);
  if (!first.ok) return first;
  if (!call && start > 0) used.add("surrounding-text");
  first.deviations.forEach((deviation) => used.add(deviation));
  return readRest(text, first.value, first.end, depth, used);
}

/** Decodes arguments given as text or as any other JSON value. */
export function decodeValue(given: Json, maxDepth: number, isText?: IsText): Decoding {
  const used = new Set<RuleName>();
  let value = given;
  for (let round = 0; typeof value === "string" && round < MOST_ENCODINGS; round++) {
    if (round > 0) used.add("double-encoded");
    const text = value.trim();
    const found: Found = NOTHING.test(text)
      ? { ok: true, value: null }
      : readText(text, maxDepth, used, isText);
    if (!found.ok) return found === NO_OBJECT ? { ...found, bare: text } : found;
    value = found.value;
  }
  const bare = value;
  if (value === null || (Array.isArray(value) && value.length === 0)) {
    used.add("no-arguments");
    value = {};
  } else if (Array.isArray(value) && value.length === 1) {
    used.add("listed-object");
    value = value[0];
  }
  if (!isJsonObject(value)) {
    const hint = Array.isArray(value) ? ", but a list, which may be several calls" : "";
    return { ...undecodable(`The arguments are not a JSON object${hint}.`), bare };
  }
  const fixes = [...used].map((rule): Fix => (
    { rule, path: "", description: DECODING_RULES[rule], lossy: false, fixed_by: "rule" }
  ));
  return { ok: true, arguments: value, fixes };
}

export function decodeArguments(text: string, maxDepth = DEFAULT_MAX_DEPTH): Decoding {
  return decodeValue(text, maxDepth);
}

/** A provider's parser may leave the call's closing markup at the end of the last parameter. */
function withoutCallEnd(text: string): string {
  if (text.startsWith("[") && text.endsWith("]}")) return text.slice(0, -1);
  if (!text.endsWith(">")) return text;
  return text.replace(/(?:<\/(?:parameter|invoke|arg_value)>\s{0,9}){1,3}$/, "").trimEnd();
}

/** The list or object that a string holds, with nothing beside it but a fence or the call's end. */
export function decodeContainer(given: string, maxDepth: number): Json | undefined {
  let value: Json | undefined = given;
  for (let round = 0; typeof value === "string" && round < MOST_ENCODINGS; round++) {
    const text = withoutCallEnd(withoutFence(value.trim()));
    if (!/^["[({]/.test(text) || !/["\])}]/.test(text.slice(-1))) return undefined;
    // A failed `JSON.parse` costs more than reading a short text the slow way.
    value = unescaped(text) ??
      (text.length > SHORT_TEXT ? parseStrictly(text, maxDepth) : undefined);
    if (value !== undefined) continue;
    const literal = readLiteral(text, 0, maxDepth);
    value = literal.ok && literal.end === text.length ? literal.value : undefined;
  }
  return Array.isArray(value) || isJsonObject(value) ? value : undefined;
}
