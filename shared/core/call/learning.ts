/** Turns a successful repair into stored rules, which hold names and schema values but no data. */

import { maskText, maskValues, MOST_SECRETS } from "../json/mask.ts";
import { isWithin, toSegments, valueAt } from "../json/pointer.ts";
import { isJsonObject, jsonEqual, type JsonObject } from "../json/value.ts";
import { issuesFromServerError } from "../repair/mod.ts";
import type { SchemaIssue } from "../schema/mod.ts";
import { type Change, changesBetween } from "./changes.ts";
import { declaredChoices, isDeclared, mayBeRead } from "./declared.ts";
import { serverErrorOf } from "./failures.ts";
import { shiftOfMeaning } from "./model-repair/meaning.ts";
import type { RuleRow } from "./rulebook.ts";
import type { CallAttempt, CallState } from "./state.ts";
import type { Target } from "./target.ts";
import { leavesOf } from "./write-guard.ts";

type Lesson = Pick<RuleRow, "from_path" | "to_path" | "from_value" | "to_value">;

/**
 * What one call showed about the stored rules, which all but `learned` name by id. A rule is
 * `doubted` where the server rejected the call and blamed nothing in it.
 */
export type Lessons = { used: string[]; retired: string[]; doubted: string[]; learned: Lesson[] };

/** A word such as `searchValue` or `line2`; never an id, an address or a phrase. */
const IDENTIFIER = /^(?!.*\d{3})[A-Za-z_][\w-]{0,39}$/;
/** A word such as `urgent` or `IN_PROGRESS`. Mixed case or digits may be a name or an id. */
const CHOICE = /^(?:[a-z][a-z_-]{0,23}|[A-Z][A-Z_-]{0,23})$/;
const MOST_LESSONS = 10;

const isIdentifierPath = (path: string): boolean =>
  toSegments(path).every((segment) => IDENTIFIER.test(segment) && maskText(segment) === segment);

function lessonOf(change: Change, { schema, policy }: Target): Lesson | null {
  if (!isIdentifierPath(change.path)) return null;
  if (change.kind === "move") {
    const { from, path, kept, certain, value } = change;
    if (!certain || !isIdentifierPath(from) || !mayBeRead(schema, path)) return null;
    if (shiftOfMeaning(change)) return null;
    // Below a declared map, a key is the user's data however much it looks like a name.
    const top = `/${toSegments(from)[0]}`;
    if (from !== top && isDeclared(schema, top) && !isDeclared(schema, from)) {
      const parent = from.slice(0, from.lastIndexOf("/"));
      if (!path.startsWith(`${parent}/`) || !isDeclared(schema, path)) return null;
    }
    // On a write, a move that was right once may be wrong the next time, if the tool also reads the
    // key that the value came from, or if the value is a switch.
    const readsSource = kept ? mayBeRead(schema, from) : isDeclared(schema, from);
    if (!policy.readOnly && (readsSource || typeof value === "boolean")) return null;
    return { from_path: from, to_path: path, from_value: null, to_value: null };
  }
  if (change.kind !== "replace") return null;
  const { path, before, value } = change;
  const choices = declaredChoices(schema, path);
  const isChoice = (candidate: typeof value): boolean =>
    choices.some((one) => jsonEqual(one, candidate));
  const isMapping = typeof before === "string" && CHOICE.test(before) &&
    maskText(before) === before &&
    typeof value !== "object" &&
    !isChoice(before) && isChoice(value);
  return isMapping
    ? { from_path: path, to_path: null, from_value: before, to_value: String(value) }
    : null;
}

export function learnFrom(before: JsonObject, after: JsonObject, target: Target): Lesson[] {
  // As a pattern, such a name would reach other tools.
  if (target.definition.name.includes("*")) return [];
  const changes = changesBetween(before, after) ?? [];
  return changes.flatMap((change) => lessonOf(change, target) ?? []).slice(0, MOST_LESSONS);
}

/**
 * Whether an issue shows that a rule is wrong. A move can be wrong only about its two keys, not the
 * value; a mapping only about the value that it produced.
 */
function refutes({ path, keyword }: SchemaIssue, rule: RuleRow, sent: JsonObject): boolean {
  if (rule.from_value !== null) {
    return ["enum", "type"].includes(keyword) && isWithin(path, rule.from_path) &&
      String(valueAt(sent, path)) === String(rule.to_value);
  }
  if (keyword === "required") return path === rule.from_path && valueAt(sent, path) === undefined;
  return keyword === "additionalProperties" && isWithin(rule.to_path ?? "", path);
}

/** What a rejection says of the learned rules that shaped the call. */
function judgeRules(
  { state: { arguments: sent }, fixes, report: { failure } }: CallAttempt,
  rules: RuleRow[],
): { id: string; isRefuted: boolean }[] {
  const applied = rules.filter(({ id, source }) =>
    source === "learned" && fixes.some((fix) => fix.rule_id === id)
  );
  if (applied.length === 0 || failure?.code !== "invalid_arguments" || !isJsonObject(sent)) {
    return [];
  }
  // Servers quote values, so a caller's phrase could pass for the server's own complaint.
  const { message, data } = serverErrorOf(failure);
  const phrases = leavesOf(sent).filter((leaf) => /\s/.test(leaf)).slice(0, MOST_SECRETS)
    .flatMap((phrase) => [phrase, JSON.stringify(phrase).slice(1, -1)]);
  const issues = issuesFromServerError({ message: maskValues(message, phrases), data }, sent);
  return applied.flatMap((rule) => {
    const isRefuted = issues.some((issue) => refutes(issue, rule, sent));
    return isRefuted || issues.length === 0 ? { id: rule.id!, isRefuted } : [];
  });
}

/** Undefined where there is nothing to write, as for a call that was right the first time. */
export function lessonsOf(call: CallState): Lessons | undefined {
  const { attempts, target, taught, listIsCurrent } = call;
  const used = attempts.flatMap(({ fixes }) => fixes.flatMap((fix) => fix.rule_id ?? []));
  const judged = attempts.flatMap((attempt) => judgeRules(attempt, target.rules));
  const retired = judged.filter(({ isRefuted }) => isRefuted).map(({ id }) => id);
  if (listIsCurrent) retired.push(...target.outdatedRules);
  const doubted = judged.map(({ id }) => id);
  // After several repairs, learn only the overall change from the first faulty arguments to those
  // that worked.
  const worked = attempts.find(({ report }) => !report.failure)?.state.arguments;
  const learned = taught && isJsonObject(worked) ? learnFrom(taught, worked, target) : [];
  const isEmpty = used.length + retired.length + learned.length === 0;
  return isEmpty ? undefined : { used, retired, doubted, learned };
}
