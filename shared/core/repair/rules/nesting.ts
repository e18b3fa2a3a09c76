/** Keys that sit one level away from where the schema has them. */

import { getOwn, isJsonObject, jsonEqual, type JsonObject, setOwn } from "../../json/value.ts";
import { preview } from "../../schema/node.ts";
import { inverts, selects, spelling } from "../names.ts";
import type { Draft, ObjectRule, RuleContext } from "../site.ts";
import type { Slot } from "../slot.ts";
import { renamed } from "./keys.ts";
import { asksForTrial } from "./unknown.ts";
import { declares, ENVELOPE, isWrapperName, objectSlot, soleForm } from "./wrappers.ts";

export function hasPlaceFor(slot: Slot, key: string): boolean {
  return declares(slot, key) || slot.keys.synonyms(key).length === 1;
}

/** The slot of an item, where the list is absent and the call's stray keys are all one item's. */
function onlyItemSlot(draft: Draft, key: string, { budget }: RuleContext): Slot | undefined {
  if (Object.hasOwn(draft.object, key)) return undefined;
  const list = soleForm(draft.slot.property(key, budget), "array", budget);
  const item = list && soleForm(list.item(0, budget), "object", budget);
  return item && draft.undeclared.every((name) => hasPlaceFor(item, name)) ? item : undefined;
}

type Move = { key: string; into: string };

/** Whether moving keys into `name` could change their meaning, say from values to a filter. */
function changesMeaning(name: string, inner: Slot, { slot, object }: Draft): boolean {
  if (selects(name)) return true;
  if (isWrapperName(name) || slot.declared.size === 1) return false;
  // Among several parameters, this object is meant only if the call has one of its required keys.
  const isRequired = (key: string) => inner.requires(key);
  return !Object.keys(object).some((key) =>
    !slot.declared.has(key) &&
    [key, ...inner.keys.respellings(key), ...inner.keys.synonyms(key)].some(isRequired)
  );
}

/** Carries out the moves that overwrite nothing. */
function nest(rule: ObjectRule, moves: readonly Move[], draft: Draft): void {
  const filled = new Map<string, JsonObject>();
  const moved = new Map<string, null>();
  for (const { key, into } of moves) {
    const existing = getOwn(draft.object, into) ?? {};
    if (!isJsonObject(existing)) continue;
    const target = filled.get(into) ?? { ...existing };
    filled.set(into, target);
    if (Object.hasOwn(target, key)) continue;
    setOwn(target, key, draft.object[key]);
    moved.set(key, null);
    draft.recordFix(rule, key, into);
  }
  if (moved.size === 0) return;
  const object = renamed(draft.object, moved);
  for (const [into, target] of filled) setOwn(object, into, target);
  draft.object = object;
}

export const addWrapper: ObjectRule = {
  name: "add-wrapper",
  describe: (wrapper) => `Moved the key into ${preview(wrapper)}, where the schema has it`,
  weak: true,
  apply(draft, context) {
    const { slot, object } = draft;
    const keys = draft.uncontested;
    if (keys.length === 0 || (slot.extras !== "forbidden" && slot.required.length === 0)) return;
    context.budget.spend(10 * slot.declared.size);
    const homes: { name: string; inner: Slot }[] = [];
    for (const name of slot.containerKeys(context.budget)) {
      const inner = objectSlot(draft, name, context) ?? onlyItemSlot(draft, name, context);
      if (inner) homes.push({ name, inner });
    }
    if (homes.length === 0) return;
    context.budget.spend(10 * homes.length * Object.keys(object).length);
    const doubtful = new Set(homes.filter(({ name, inner }) => changesMeaning(name, inner, draft)));
    // A tool that calls other tools takes their arguments, whatever they are named.
    const callsTools = slot.declared.has("tool") || declares(slot, "tool_name") ||
      /(?:call|invoke|execute|use|run).?tool|tool.?(?:call|invoke)/i.test(
        context.options.tool ?? "",
      );
    // Such a key may already hold the inner tool's arguments, or be meant for the outer tool.
    const isForOuter = (key: string) =>
      ENVELOPE.test(spelling(key)) || (isWrapperName(key) && isJsonObject(object[key])) ||
      asksForTrial(key, object[key]);
    const passesOn = ({ name, inner }: { name: string; inner: Slot }) =>
      inner.declared.size === 0 && ENVELOPE.test(spelling(name)) &&
      (slot.declared.size === 1 ||
        (callsTools && !Object.hasOwn(object, name) && !keys.some(isForOuter)));
    const moves = keys.flatMap((key): Move[] => {
      const mayBeOuter = slot.keys.synonyms(key).length > 0;
      const takers = homes.filter((home) =>
        declares(home.inner, key) ||
        (!mayBeOuter && (hasPlaceFor(home.inner, key) || passesOn(home)))
      );
      if (takers.length !== 1) return [];
      const [{ name, inner }] = takers;
      const held = getOwn(object, name);
      const isWanted = held === undefined
        ? slot.requires(name) || passesOn(takers[0])
        : inner.requires(key);
      const isRefused = slot.extras === "forbidden" && isWrapperName(name);
      // A bare `id` or `name` need not be that of the `owner` or `parent`.
      const isVague = !isWrapperName(name) && slot.declared.size > 1 &&
        /^(?:id|name|type)$/.test(key);
      if (!(isWanted || isRefused) || isVague || inverts(name)) return [];
      if (!doubtful.has(takers[0])) return [{ key, into: name }];
      draft.contest(key);
      return [];
    });
    nest(this, moves, draft);
  },
};

export const emptyWrapper: ObjectRule = {
  name: "empty-wrapper",
  describe: () => "Put a call without arguments into the wrapper that the schema requires",
  weak: true,
  apply(draft, context) {
    const [key] = draft.slot.required;
    if (draft.slot.declared.size !== 1 || Object.keys(draft.object).length > 0) return;
    if (key === undefined || !(ENVELOPE.test(spelling(key)) || key === "request")) return;
    const inner = objectSlot(draft, key, context);
    if (!inner?.declared.size || !context.fits(inner, {})) return;
    draft.object = { [key]: {} };
    draft.recordFix(this, key);
  },
};

export const liftKey: ObjectRule = {
  name: "lift-key",
  describe: (key) => `Moved ${preview(key)} up a level, where the schema has it`,
  weak: true,
  apply(draft, context) {
    const { missing, object, slot } = draft;
    if (missing.length !== 1 || slot.containerKeys(context.budget).length === 0) return;
    const key = missing[0];
    const holders = slot.containerKeys(context.budget).flatMap((name) => {
      const held = getOwn(object, name);
      // Any other object may describe another entity, whose `name` or `email` is its own.
      const mayHold = Array.isArray(held)
        ? /^(?:edits|changes|replacements)$/.test(name)
        : isWrapperName(name);
      if (held === undefined || !mayHold || selects(name)) return [];
      const items = Array.isArray(held) ? held : [held];
      context.budget.spend(10 * items.length);
      const member = slot.property(name, context.budget);
      const inner = Array.isArray(held) ? member.item(0, context.budget) : member;
      const isStray = inner.extras !== "allowed" && !hasPlaceFor(inner, key);
      const values = items.map((item) => isJsonObject(item) ? getOwn(item, key) : undefined);
      const agree = values[0] !== undefined && values.every((one) => jsonEqual(one, values[0]));
      return isStray && agree ? [{ name, items, value: values[0]! }] : [];
    });
    if (holders.length !== 1) return;
    const [{ name, items, value }] = holders;
    const rest = items.map((item) => renamed(item as JsonObject, new Map([[key, null]])));
    draft.object = {
      ...object,
      [name]: Array.isArray(object[name]) ? rest : rest[0],
      [key]: value,
    };
    draft.recordFix(this, name, key);
  },
};
