/** Values that stand under another name than the declared one. */

import { getOwn, type Json, jsonEqual, type JsonObject, setOwn } from "../../json/value.ts";
import { preview } from "../../schema/node.ts";
import { below } from "../journal.ts";
import { type Draft, type ObjectRule, type Session, undeclaredKeys } from "../site.ts";
import { OMISSION_RULES } from "./optionals.ts";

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
function meaningUnder(
  target: string,
  value: Json,
  rule: ObjectRule,
  draft: Draft,
  session: Session,
) {
  const slot = draft.slot.property(target, session.budget);
  const site = { slot, at: below(draft.at, target), holder: draft.object };
  // A wrong format casts doubt on a synonym, but not on a respelling.
  const mended = session.foresee(site, value, rule.rescues ? "ignored" : "checked");
  if (mended !== undefined || draft.slot.required.has(target)) return mended;
  return OMISSION_RULES.some((rule) => !rule.lossy && rule.saysNothing(value, slot))
    ? null
    : undefined;
}

/** Renames each undeclared key that stands for one declared key. Returns those that could not be. */
function rename(
  rule: ObjectRule,
  draft: Draft,
  session: Session,
  targetsOf: (key: string) => readonly string[],
): Map<string, string> {
  const { object, slot } = draft;
  const claims = new Map<string, string[]>();
  const refused = new Map<string, string>();
  for (const key of undeclaredKeys(draft, session)) {
    const targets = draft.contested?.has(key) ? [] : targetsOf(key);
    if (targets.length > 1) refused.set(key, targets[0]);
    else if (targets.length === 0) continue;
    else if (claims.has(targets[0])) claims.get(targets[0])!.push(key);
    else claims.set(targets[0], [key]);
  }
  const names = new Map<string, string | null>();
  for (const [target, keys] of claims) {
    const present = getOwn(object, target);
    const values = [...present === undefined ? [] : [present], ...keys.map((key) => object[key])];
    const meanings = values.map((value) => meaningUnder(target, value, rule, draft, session));
    if (!meanings.every((meaning) => meaning !== undefined && jsonEqual(meaning, meanings[0]))) {
      for (const key of keys) refused.set(key, target);
    } else if (present === undefined || slot.extras === "forbidden") {
      keys.forEach((key, index) => {
        names.set(key, index === 0 && present === undefined ? target : null);
        session.journal.push({ kind: "fix", at: below(draft.at, key), rule, detail: target });
      });
    }
  }
  for (const key of refused.keys()) (draft.contested ??= new Set()).add(key);
  draft.object = renamed(object, names);
  return refused;
}

function isMissing({ slot, object }: Draft, key: string): boolean {
  return slot.required.has(key) && !Object.hasOwn(object, key);
}

export const keySpelling: ObjectRule = {
  name: "key-spelling",
  describe: (target) => `Renamed the key to ${preview(target)}, as the schema spells it`,
  rescues: true,
  apply(draft, session) {
    const { slot, at } = draft;
    const refused = rename(this, draft, session, (key) => {
      const targets = slot.keys.respellings(key);
      return slot.extras !== "allowed" || targets.some((name) => isMissing(draft, name))
        ? targets
        : [];
    });
    for (const [key, detail] of refused) {
      const actual = draft.object[key];
      session.journal.push({ kind: "stranded", at: below(at, key), detail, actual });
    }
  },
};

export const keySynonym: ObjectRule = {
  name: "key-synonym",
  describe: (target) => `Renamed the key to ${preview(target)}, the schema's word for it`,
  weak: true,
  apply(draft, session) {
    const { slot } = draft;
    // Only a call that would fail is worth a synonym.
    const isClosed = slot.extras === "forbidden";
    if (!isClosed && ![...slot.required].some((key) => isMissing(draft, key))) return;
    rename(this, draft, session, (key) => {
      session.budget.spend(100);
      const targets = slot.keys.synonyms(key);
      return isClosed || targets.some((name) => isMissing(draft, name)) ? targets : [];
    });
  },
};
