/** Turns an error into bounded text that holds the server's words and none of the caller's. */

import { tryParseObject } from "../json/parse.ts";
import { isExactNumber, isJsonObject, type Json, type JsonObject } from "../json/value.ts";
import type { Call, ReportedError } from "./types.ts";

/** No pattern sees more than this, which bounds the cost of any reply. */
export const READ_LIMIT = 4_000;
const PARSE_LIMIT = 65_536;
const MOST_LEAVES = 200;

/** What SDKs put before an error, none of which says anything about its cause. */
const WRAPPER =
  /^[^\w{["'<`(]*(?:MCP error -?\d+:|(?:Mcp|Protocol|Tool|Value)?Error:|<tool_use_error>|Error (?:executing|calling) tool:? ['"]?([\w.:/-]{1,128}?)['"]?:(?=\s)|Tool ['"]?([\w.:/-]{1,128})['"]? execution failed:|Tool execution (?:failed|error):|calling "tools\/call":)\s*/i;

const STACK_FRAME = /^[ \t]+(?:at \S.*|File ".*(?:\n {4}.*){0,2})$/gm;

/** Quoted text is usually data. After "returned" or "error" it is an upstream error, and stays. */
const QUOTED_VALUE =
  /(?<=^|\w )(?<!\b(?:returned|(?:failed|responded) with|error|exception|message|says|said|status|reason|response|code|limit|run) )(['"`])[^\n]{0,200}?\1(?!\w)/gi;

/** Keeps both ends, since a traceback names its cause last. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const tail = Math.floor(limit / 4);
  return `${text.slice(0, limit - tail - 3)} … ${text.slice(-tail)}`.toWellFormed();
}

export function parseSmallObject(text: string): JsonObject | undefined {
  return text.length <= PARSE_LIMIT && /^\s*\{/.test(text) ? tryParseObject(text, 32) : undefined;
}

/** One `key: value` line for each leaf. Keys of null and false say nothing, and are left out. */
export function flatten(value: Json | undefined): string {
  return leaves(value).map(([key, leaf]) => key ? `${key}: ${leaf}` : leaf).join("\n");
}

export function leaves(root: Json | undefined): [key: string, leaf: string][] {
  const found: [string, string][] = [];
  let visits = MOST_LEAVES * 5;
  const visit = (key: string, value: Json | undefined, depth: number): void => {
    if (value === undefined || value === null || value === false) return;
    if (typeof value !== "object" || isExactNumber(value)) {
      const leaf = typeof value === "string" ? clip(value, READ_LIMIT) : JSON.stringify(value);
      found.push([key.slice(0, 64), leaf]);
      return;
    }
    const names = Array.isArray(value) ? undefined : Object.keys(value);
    const count = (names ?? value as Json[]).length;
    for (let index = 0; index < count; index++) {
      // The mark shows that there was more, so that no proof rests on part of an error.
      if (depth >= 8 || visits-- <= 0 || found.length >= MOST_LEAVES) {
        return void found.push(["…", "…"]);
      }
      if (names) visit(names[index], (value as JsonObject)[names[index]], depth + 1);
      else visit(key, (value as Json[])[index], depth + 1);
    }
  };
  visit("", root, 0);
  return found;
}

/** Any one of these phrases, starting at a word's start. */
export function anyOf(...phrases: RegExp[]): RegExp {
  return new RegExp(`(?<![a-z0-9])(?:${phrases.map((phrase) => phrase.source).join("|")})`);
}

export function quotedRpcCode(text: string): number | null {
  const match = /(?:\berror|\bcode"?)[:= (]{1,3}(-32\d{3})\b/i.exec(text.slice(0, READ_LIMIT));
  return match ? Number(match[1]) : null;
}

export interface Wording extends ReportedError {
  /** The message with the SDK's wrappers taken off its front, otherwise as it came. */
  lead: string;
  /** The tool that a wrapper named. */
  wrapperTool?: string;
  /**
   * `rpcCode`, or the code that SDK v1 puts first in the text. A code later in the text is from
   * another call.
   */
  ownCode?: number;
  /**
   * The message and its structured detail in lower case, with `snake_case` and `CamelCase` split,
   * and without stack frames, URLs, paths, quoted values or echoed arguments.
   */
  prose: string;
}

export function readWording(reported: ReportedError, call: Call): Wording {
  const parsed = parseSmallObject(reported.text);
  let lead = clip(mainMessage(parsed) ?? reported.text, READ_LIMIT).trim();
  let wrapperTool: string | undefined;
  for (let match; (match = WRAPPER.exec(lead));) {
    wrapperTool ??= match[1] ?? match[2];
    lead = lead.slice(match[0].length);
  }
  const parts = [parsed ? flatten(parsed) : lead, flatten(reported.detail)];
  const whole = clip([...new Set(parts)].join("\n"), READ_LIMIT).replace(STACK_FRAME, "");
  const own = withoutEchoes(whole, call).replace(/\bhttps?:\/\/[^\s"'<>)]*[^\s"'<>):.,]/g, "<url>");
  const prose = own
    .replace(QUOTED_VALUE, "<value>")
    .replace(/(?<=^|[\s:(])(?:[A-Z]:\\|~?\.{0,2}\/)[\w.@\\/-]+/g, "<path>")
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[_ \t*]+/g, " ")
    .replaceAll("’", "'")
    .toLowerCase()
    .replace(/\bcan(?:'t| not)\b/g, "cannot")
    .replaceAll("n't ", " not ")
    .trim();
  const opening = /^(?:Error: )?MCP error (-\d{5})\b/i.exec(reported.text);
  const ownCode = reported.rpcCode ?? (opening ? Number(opening[1]) : undefined);
  return { ...reported, lead, wrapperTool, ownCode, prose };
}

function mainMessage(object: JsonObject | undefined): string | undefined {
  if (!object) return undefined;
  const inner = isJsonObject(object.error) ? object.error.message : undefined;
  return [inner, object.message, object.error, object.detail].find((part) =>
    typeof part === "string"
  );
}

/** A search for "rate limit exceeded" that fails must not read as a rate limit. */
export function withoutEchoes(text: string, call: Call): string {
  const values = leaves(call.arguments).map(([, leaf]) => leaf);
  // A one-word name such as "search" is also plain English, so only a compound one is taken out.
  const echoes = [...values, ...(/[_.-]|[a-z][A-Z]/.test(call.tool) ? [call.tool] : [])]
    .filter((echo) => echo.length >= 4 && /[a-z]/i.test(echo) && text.includes(echo))
    .sort((a, b) => b.length - a.length);
  return echoes.reduce((rest, echo) =>
    rest.replaceAll(echo, (match, at: number) => {
      const inWord = /\w/.test(rest[at - 1] ?? "") || /\w/.test(rest[at + match.length] ?? "");
      return inWord ? match : "<…>";
    }), text);
}
