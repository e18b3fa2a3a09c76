/** Values that stand under another name than the declared one. */

import { getOwn, type Json, jsonEqual, type JsonObject, setOwn } from "../../json/value.ts";
import { preview } from "../../schema/node.ts";
import { below, type Rule } from "../journal.ts";
import { spelling, wordsOf } from "../names.ts";
import { type Draft, type ObjectRule, type RuleContext } from "../site.ts";
import { omissionOf } from "./optionals.ts";

/** A copy with the keys renamed in place; a key renamed to `null` is left out. */
export function renamed(object: JsonObject, names: ReadonlyMap<string, string | null>): JsonObject {
  if (names.size === 0) return object;
  const copy: JsonObject = {};
  for (const key of Object.keys(object)) {
    const name = names.get(key);
    if (name !== null) setOwn(copy, name ?? key, object[key]);
  }
  return copy;
}

/** What the value would become under the declared key: `null` where it would be left out. */
function valueUnder(target: string, value: Json, rule: Rule, draft: Draft): Json | undefined {
  const { context } = draft;
  const slot = draft.slot.property(target, context.budget);
  const site = { slot, at: below(draft.at, target), holder: draft.object };
  // A value in the wrong format suggests that a synonym is wrong, but casts no doubt on a
  // respelling.
  const mended = context.tryRepair(site, value, rule.rescues ? "ignored" : "checked");
  if (mended !== undefined || draft.slot.requires(target)) return mended;
  const omission = omissionOf(value, site, context.options);
  return omission && !omission.lossy ? null : undefined;
}

/** Renames each undeclared key that stands for one declared key. Returns those that could not be. */
export function rename(
  rule: ObjectRule,
  draft: Draft,
  targetsOf: (key: string) => readonly string[],
): Map<string, string> {
  const { object, slot } = draft;
  const claims = new Map<string, string[]>();
  const refused = new Map<string, string>();
  for (const key of draft.uncontested) {
    const targets = targetsOf(key);
    if (targets.length > 1) refused.set(key, targets[0]);
    else if (targets.length === 0) continue;
    else if (claims.has(targets[0])) claims.get(targets[0])!.push(key);
    else claims.set(targets[0], [key]);
  }
  if (claims.size + refused.size === 0) return refused;
  const names = new Map<string, string | null>();
  for (const [target, keys] of claims) {
    const present = getOwn(object, target);
    const values = [...present === undefined ? [] : [present], ...keys.map((key) => object[key])];
    const meanings = values.map((value) => valueUnder(target, value, rule, draft));
    if (!meanings.every((meaning) => meaning !== undefined && jsonEqual(meaning, meanings[0]))) {
      for (const key of keys) refused.set(key, target);
    } else if (present === undefined || slot.extras === "forbidden" || meanings[0] === null) {
      keys.forEach((key, index) => {
        names.set(key, index === 0 && present === undefined ? target : null);
        draft.recordFix(rule, key, target);
      });
    }
  }
  for (const key of refused.keys()) draft.contest(key);
  draft.object = renamed(object, names);
  return refused;
}

export function isMissing({ slot, object }: Draft, key: string): boolean {
  return slot.requires(key) && !Object.hasOwn(object, key);
}

/**
 * For renames that are less sure than a respelling. Where the call would pass as it is, they are
 * made only if no key stays unknown: a `mode: "append"` may change what `content` means.
 */
export function renameIfSafe(
  rule: ObjectRule,
  draft: Draft,
  targetsOf: (key: string) => readonly string[],
): void {
  const { slot: { extras }, undeclared, missing } = draft;
  if (undeclared.length === 0 || (extras === "allowed" && missing.length === 0)) return;
  const targets = new Map<string, readonly string[]>();
  for (const key of draft.uncontested) {
    // A blank under a guessed name would only hide that a required value is missing.
    const names = targetsOf(key).filter((name) =>
      draft.object[key] !== "" || !isMissing(draft, name)
    );
    if (names.length > 0) targets.set(key, names);
  }
  if (targets.size === 0) return;
  const mayFillOptional = extras === "forbidden" ||
    (extras === "dropped" && undeclared.every((key) => targets.get(key)?.length === 1));
  rename(rule, draft, (key) => {
    const names = targets.get(key) ?? [];
    return mayFillOptional || names.some((name) => isMissing(draft, name)) ? names : [];
  });
}

export const keySpelling: ObjectRule = {
  name: "key-spelling",
  describe: (target) => `Renamed the key to ${preview(target)}, as the schema spells it`,
  rescues: true,
  apply(draft) {
    const { slot } = draft;
    if (!draft.undeclared.some((key) => slot.keys.respellings(key).length > 0)) return;
    const refused = rename(this, draft, (key) => {
      const targets = slot.keys.respellings(key);
      const fillsGap = targets.some((name) => isMissing(draft, name));
      return slot.extras !== "allowed" || fillsGap ? targets : [];
    });
    for (const [key, target] of refused) draft.recordConflict(key, target);
  },
};

/** Whether the other keys or the description show that two usual synonyms differ here. */
function differHere(
  key: string,
  target: string,
  draft: Draft,
  { budget, options }: RuleContext,
): boolean {
  const words = [...wordsOf(key), ...wordsOf(target)];
  const value = draft.object[key];
  // A glob is no path, and several `labels` are not one `label`.
  if (typeof value === "string" && !draft.slot.requires(target)) {
    if (
      words.includes("path") ? value.includes("*") : key === `${target}s` && value.includes(",")
    ) return true;
  }
  // Beside an edit, a `message` may explain it, and is not the new text.
  if (
    key === "message" && /update|edit/i.test(options.tool ?? "") && !/message/i.test(options.tool!)
  ) return true;
  // In a tool that takes a file, `message` is the commit message, not the file's `content`.
  if (words.includes("message") && words.includes("content")) {
    return [...draft.slot.declared].some((name) => /path|file/i.test(name));
  }
  if (words.includes("pattern") && words.some((word) => word.startsWith("regex"))) {
    return /glob|wildcard/i.test(draft.slot.property(target, budget).description);
  }
  // A `state` may be Texas, unless it is one of the choices of `status`.
  if (words.includes("state") && words.includes("status")) {
    return !draft.slot.property(target, budget).choices;
  }
  // A `dir` beside a `name` is only part of the path.
  const isPart = (other: string) =>
    other !== key && !draft.slot.declared.has(other) && typeof draft.object[other] === "string" &&
    /^(?:(?:sub)?(?:dir|directory|folder)|(?:file)?name|pattern|glob|ext|extension)$/.test(
      spelling(other),
    );
  return words.includes("path") && Object.keys(draft.object).some(isPart);
}

export const keySynonym: ObjectRule = {
  name: "key-synonym",
  describe: (target) => `Renamed the key to ${preview(target)}, the schema's word for it`,
  weak: true,
  apply(draft, context) {
    renameIfSafe(this, draft, (key) => {
      context.budget.spend(100);
      const targets = draft.slot.keys.synonyms(key);
      if (targets.length !== 1) return targets;
      context.budget.spend(10 * (draft.undeclared.length + draft.slot.declared.size));
      return differHere(key, targets[0], draft, context) ? [] : targets;
    });
  },
};
