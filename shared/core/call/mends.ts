/**
 * Decides whether a successful call corrects a failed one, or is an unrelated use of the same tool.
 * Pure.
 */

import { isWithin, toPointer, valueAt } from "../json/pointer.ts";
import { isJsonObject, type Json, jsonEqual, type JsonObject } from "../json/value.ts";
import { issuesFromServerError } from "../repair/mod.ts";
import type { SchemaIssue } from "../schema/mod.ts";
import type { Rulebook } from "./rulebook.ts";
import { repairFor, staysInvalid, type Target } from "./target.ts";
import { leavesOf } from "./write-guard.ts";

const WORD = /[\p{L}\p{N}]+/gu;

/** Text that cannot be decoded is compared by its words. The last one may have been cut off. */
function keepsWords(text: string, good: JsonObject): boolean {
  const wordsOf = (json: string): string[] => json.replace(/\\[nrt]/g, " ").match(WORD) ?? [];
  const kept = new Set(wordsOf(JSON.stringify(good)));
  const words = wordsOf(text);
  const last = words.pop() ?? "";
  return words.every((word) => kept.has(word)) && [...kept].some((word) => word.startsWith(last));
}

/** A handwritten error counts only if it names one key: "failed to parse text" does not blame `to`. */
function blamedBy(error: string, args: JsonObject): Pick<SchemaIssue, "path" | "keyword">[] {
  const issues = issuesFromServerError({ message: error }, args);
  if (issues.length > 0) return issues;
  const words = new Set(error.match(/[\w-]+/g));
  const named = Object.keys(args).filter((key) => words.has(key));
  return named.length === 1 ? [{ path: toPointer(named), keyword: "invalid" }] : [];
}

/** Whether `good` keeps each value of the failed call, in place or moved, unless it was at fault. */
export function mends(
  failed: { arguments: Json; error: string },
  good: JsonObject,
  target: Target,
  rulebook: Pick<Rulebook, "maxDepth" | "valueRules">,
): boolean {
  const repair = repairFor(target, failed.arguments, rulebook);
  if (repair.status === "undecodable") {
    return typeof failed.arguments === "string" && keepsWords(failed.arguments, good);
  }
  const { arguments: before, issues } = staysInvalid(repair)
    ? repair.partial
    : { arguments: repair.arguments, issues: blamedBy(failed.error, repair.arguments) };
  const [had, kept] = [new Set(leavesOf(before)), new Set(leavesOf(good))];
  const addsValue = [...kept].some((leaf) => !had.has(leaf));
  // A correction may drop an unknown key, but not while it adds a new value: `recipient: ann`
  // followed by `to: bob` is a different request.
  const faulty = issues.filter(({ path, keyword }) =>
    path !== "" && !(addsValue && keyword === "additionalProperties")
  );

  function isKept(value: Json, path: string): boolean {
    const now = valueAt(good, path);
    if (jsonEqual(now, value) || faulty.some((issue) => isWithin(path, issue.path))) return true;
    if (!isJsonObject(value) && !Array.isArray(value)) {
      return now === undefined && kept.has(leavesOf(value)[0]);
    }
    return Object.entries(value).every(([key, member]) => isKept(member, path + toPointer([key])));
  }
  return isKept(before, "");
}
