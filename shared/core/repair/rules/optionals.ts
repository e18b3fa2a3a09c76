/** Leaves out optional keys whose value is empty, and fills in required keys with a default. */

import { cloneJson, isJsonObject, type Json, jsonEqual, setOwn } from "../../json/value.ts";
import { typeOf } from "../../schema/node.ts";
import type { Rule } from "../journal.ts";
import { selects, wordsOf } from "../names.ts";
import { type Draft, keyOf, type MendOptions, type ObjectRule, type Site } from "../site.ts";
import type { Slot } from "../slot.ts";
import { hasLeak } from "./markup.ts";

/** Leaves out an optional key whose value does not fit and says nothing. */
export type OmissionRule = Rule & { saysNothing(value: Json, slot: Slot): boolean };

/** Where an empty value clears a field, leaving the key out would keep the field instead. */
const EMPTY_CLEARS =
  /\b(?:null|empty|blank)\b[^.]{0,40}\b(?:clear|remove|unset|unassign|reset|delete)|\b(?:clear|remove|unset|unassign|reset)[^.]{0,40}\b(?:null|empty|blank)\b/i;

/** Where a missing key means "delete all", leaving out an empty one could destroy data. */
const DESTROYS_ALL =
  /\b(?:delet|remov|purg|clear|kill|cancel)\w*[^.]{0,20}\b(?:all|every\w*)\b|\b(?:all|every\w*)\b[^.]{0,40}\b(?:deleted|removed|purged|cleared|killed|cancell?ed)\b/i;

/** Searching a description is slow, and its answer never changes. */
const emptinessBySlot = new WeakMap<Slot, boolean>();

function emptinessMatters(slot: Slot): boolean {
  if (!emptinessBySlot.has(slot)) {
    emptinessBySlot.set(
      slot,
      EMPTY_CLEARS.test(slot.description) || DESTROYS_ALL.test(slot.description),
    );
  }
  return emptinessBySlot.get(slot)!;
}

function listsChoices(slot: Slot): boolean {
  return slot.choices !== undefined ||
    (slot.union?.owner[slot.union.keyword] ?? []).some((branch) =>
      branch.choices ?? branch.ref?.choices
    );
}

/** Among choices, "None" may mean "none of these", while leaving it out picks the default. */
export function isNullWord(value: Json, slot: Slot): boolean {
  return typeof value === "string" &&
    (/^(?:null|NULL|undefined)$/.test(value) || (value === "None" && !listsChoices(slot)));
}

function isEmptyContainer(value: Json): boolean {
  return (Array.isArray(value) || isJsonObject(value)) && Object.keys(value).length === 0;
}

export function isBlank(value: Json): boolean {
  return typeof value === "string"
    ? value.trim() === ""
    : value === null || isEmptyContainer(value);
}

export const OMISSION_RULES: readonly OmissionRule[] = [
  {
    name: "empty-optional",
    describe: () => "Left out an optional key whose value was null or empty",
    saysNothing: (value, slot) =>
      (value === null || isNullWord(value, slot) ||
        (typeof value === "string" && value.trim() === "") ||
        (isEmptyContainer(value) && !slot.takes("array") && !slot.takes("object"))) &&
      !emptinessMatters(slot),
  },
  {
    name: "default-optional",
    describe: () =>
      "Left out an optional key whose value was its default, which the schema rejects",
    saysNothing: (value, slot) => typeOf(value) !== "null" && jsonEqual(value, slot.default),
  },
  {
    // `ids: []` selects nothing, while no `ids` may select everything.
    name: "empty-filter",
    describe: () => "Left out an optional list or object that was empty",
    lossy: true,
    saysNothing: isEmptyContainer,
  },
];

/**
 * Words in the names of destructive or bulk tools, where any key but a boolean may limit what is
 * affected.
 */
const SWEEPS =
  /^(?:delete|remove|purge|clear|wipe|prune|clean|cleanup|drop|destroy|kill|stop|cancel|revoke|reset|archive|trash|expunge|empty|terminate|restart|bulk|many)$/;
const CHANGES = /^(?:update|set|edit|replace|move|mark|send)$/;
const CHANGES_NOTHING_OLD = /^(?:create|add|insert|get|list|search|find|read|fetch)$/;

const NAMES_TARGETS =
  /^(?:id|ids|uuid|names|keys|files|paths|targets?|only|pattern|glob)$|(?:[_-]id|[a-z]I[dD])s$/;

/**
 * Whether leaving out this blank key could make a write act on everything, rather than on nothing.
 */
function narrowsWrite(site: Site, { tool = "", destructive }: MendOptions): boolean {
  const isNamed = (verbs: RegExp) => wordsOf(tool).some((word) => verbs.test(word));
  if (destructive || isNamed(SWEEPS)) return !site.slot.takes("boolean");
  if (isNamed(CHANGES_NOTHING_OLD) && !isNamed(CHANGES)) return false;
  for (let at = site.at; at; at = at.parent) if (selects(String(at.key))) return true;
  return NAMES_TARGETS.test(keyOf(site));
}

/** The rule by which an optional value may be left out, should it not fit. */
export function omissionOf(value: Json, site: Site, options: MendOptions): Rule | undefined {
  const rule = OMISSION_RULES.find((rule) => rule.saysNothing(value, site.slot));
  if (!rule || options.readOnly) return rule;
  return rule.lossy || narrowsWrite(site, options) ? undefined : rule;
}

/**
 * The only allowed value of a key such as `type`. A `confirm` is never filled in: the caller must
 * give it.
 */
function constantOf(key: string, { choices }: Slot, { slot }: Draft): Json | undefined {
  // In a union, this key selects the branch, so filling it in would be a guess.
  if (choices?.length !== 1 || slot.parent) return undefined;
  return /^(?:type|kind|version|jsonrpc)$/.test(wordsOf(key).at(-1) ?? "") ? choices[0] : undefined;
}

export const requiredDefault: ObjectRule = {
  name: "required-default",
  describe: () => "Gave a required key the default, or the only value, that the schema declares",
  weak: true,
  apply(draft, context) {
    const { missing } = draft;
    // The value that was meant may stand under another name, or be buried in markup.
    if (missing.length === 0 || draft.undeclared.length > 0) return;
    let filled: typeof draft.object | undefined;
    for (const key of missing) {
      const slot = draft.slot.property(key, context.budget);
      const value = slot.default === undefined ? constantOf(key, slot, draft) : slot.default;
      if (value === undefined || !context.fits(slot, value)) continue;
      if (!filled && Object.values(draft.object).some(hasLeak)) return;
      context.budget.spend(JSON.stringify(value).length * 4);
      setOwn(filled ??= { ...draft.object }, key, cloneJson(value));
      draft.recordFix(this, key);
    }
    draft.object = filled ?? draft.object;
  },
};
