/** Walks the arguments beside their schema, and tries the rules wherever the two disagree. */

import { type Json, jsonEqual, type JsonObject, setOwn } from "../json/value.ts";
import { likelyBranches } from "../schema/branches.ts";
import type { Budget } from "../schema/budget.ts";
import { Evaluator } from "../schema/evaluate.ts";
import type { SchemaIssue } from "../schema/issues.ts";
import { type SchemaNode, typeOf } from "../schema/node.ts";
import { below, type Entry, MOST_LISTED, Tally } from "./journal.ts";
import { renamed } from "./rules/keys.ts";
import { BURIED_KEY_RULES, KEY_RULES, LAST_RULES, VALUE_RULES } from "./rules/mod.ts";
import { omissionOf } from "./rules/optionals.ts";
import { isSecret } from "./rules/text.ts";
import { settleUnknownKeys } from "./rules/unknown.ts";
import { selfWrapper } from "./rules/wrappers.ts";
import {
  Draft,
  KEY_STEPS,
  type MendOptions,
  type ObjectRule,
  type RuleContext,
  type Site,
  type ValueRule,
} from "./site.ts";
import { Slot } from "./slot.ts";

const MOST_CONVERSIONS = 4;
const FEW_FAULTS = 10;
const VISIT_STEPS = 10;
const RULE_STEPS = 60;

/** A value that passes is still looked at if it holds keys that the server may drop. */
type Fit = "passes" | "undeclared-keys" | "fails";

/** One possible repair of a value. Its journal entries are recorded only if it is chosen. */
type Candidate = { value: Json; entries: Entry[]; complete: boolean };

/** Lower is better: a warning or a conflict outweighs a lossy fix, which outweighs a weak one. */
function penaltyOf({ entries }: Candidate): number {
  let penalty = 0;
  for (const entry of entries) {
    if (entry.kind !== "fix") penalty += 1e6;
    else penalty += entry.rule.lossy ? 1e3 : entry.rule.weak ? 1 : 0;
  }
  return penalty;
}

/** Arguments, and the issues that their schema found in them. */
type Checked = { args: JsonObject; faults: readonly SchemaIssue[] };

const rulesByTypes: ValueRule[][] = [];

/** Most rules cannot apply to a given fault, and calling each to learn that is slow. */
function valueRulesFor(slot: Slot, isContainer: boolean): readonly ValueRule[] {
  return rulesByTypes[2 * slot.typeBits + Number(isContainer)] ??= VALUE_RULES.filter((rule) =>
    (!rule.gives || slot.takes(rule.gives)) && (isContainer || !rule.opens)
  );
}

export class Mender implements RuleContext {
  readonly journal: Entry[] = [];
  readonly budget: Budget;
  readonly #evaluator: Evaluator;

  /** `checked` is an earlier check's result, which saves checking the valid values again. */
  constructor(readonly options: MendOptions, readonly checked?: Checked) {
    this.budget = options.budget;
    this.#evaluator = new Evaluator(this.budget);
  }

  fits(slot: Slot, value: Json, evaluator = this.#evaluator): boolean {
    return slot.nodes.every((node) => evaluator.passes(node, value));
  }

  tryRepair(site: Site, given: Json, formats = "checked"): Json | undefined {
    const { value, complete } = this.#attempt(site, site.slot, given, 0);
    const failsFormatAlone = () =>
      typeof value === "string" && this.fits(site.slot, value, this.#evaluator.lax);
    return complete || (formats === "ignored" && failsFormatAlone()) ? value : undefined;
  }

  #fitOf(schema: Slot | SchemaNode, value: Json): Fit {
    const evaluator = this.#evaluator;
    const undeclaredBefore = evaluator.undeclaredKeys;
    const node = schema instanceof Slot ? schema.plain : schema;
    if (!(node ? evaluator.passes(node, value) : this.fits(schema as Slot, value))) return "fails";
    return evaluator.undeclaredKeys === undeclaredBefore ? "passes" : "undeclared-keys";
  }

  /** The value, repaired as far as rules reach. A caller that knows `fit` saves a check. */
  mend(site: Site, value: Json, conversions = 0, fit = this.#fitOf(site.slot, value)): Json {
    this.budget.spend(VISIT_STEPS);
    const { slot } = site;
    if (fit === "passes") return value;
    if (fit === "fails" && this.options.customRules?.length) {
      const converted = this.#convert(this.options.customRules, site, value, conversions);
      if (converted !== value) return converted;
    }
    if (slot.union) return this.#choose(site, value, conversions);

    const mark = this.journal.length;
    const type = typeOf(value);
    const isWantedContainer = (type === "object" || type === "array") && slot.takes(type);
    if (!isWantedContainer || this.#isListInList(slot, value)) {
      if (value === null) return value;
      const isContainer = typeof value === "object";
      const converted = this.#convert(valueRulesFor(slot, isContainer), site, value, conversions);
      if (converted === value || isContainer || !isSecret(site)) return converted;
      this.journal.length = mark;
      return value;
    }
    const mended = Array.isArray(value)
      ? this.#array(site, value)
      : this.#object(site, value as JsonObject);
    const conditioned = slot.conditioned(mended, this.#evaluator);
    if (!conditioned) return mended;
    // The second pass records warnings and conflicts afresh, so only the fixes are kept.
    this.#restore(this.journal.splice(mark).filter((entry) => entry.kind === "fix"));
    return this.mend({ ...site, slot: conditioned }, mended, conversions);
  }

  /** Detects `[["a", "b"]]` where the schema's items can be neither lists nor JSON text. */
  #isListInList(slot: Slot, value: Json): boolean {
    if (!Array.isArray(value) || value.length !== 1 || !Array.isArray(value[0])) return false;
    const item = slot.item(0, this.budget);
    return !item.takes("array") && !/json|separated/i.test(item.description);
  }

  #restore(entries: readonly Entry[]): void {
    this.budget.spend(entries.length);
    for (const entry of entries) this.journal.push(entry);
  }

  /** A format that fails deep inside a list or an object does not undo its repair. */
  #isComplete(slot: Slot, value: Json, mark: number): boolean {
    const evaluator = typeof value === "object" ? this.#evaluator.lax : this.#evaluator;
    return this.fits(slot, value, evaluator) &&
      !this.journal.slice(mark).some(({ kind }) => kind === "conflict");
  }

  #attempt(site: Site, through: Slot, given: Json, conversions: number): Candidate {
    if (through !== site.slot) this.budget.spend(RULE_STEPS);
    const mark = this.journal.length;
    const value = this.mend({ ...site, slot: through }, given, conversions);
    const complete = this.#isComplete(through, value, mark) &&
      (through === site.slot || this.#isComplete(site.slot, value, mark));
    return { value, complete, entries: this.journal.splice(mark) };
  }

  #convert(rules: readonly ValueRule[], site: Site, value: Json, conversions: number): Json {
    if (conversions === MOST_CONVERSIONS) return value;
    this.budget.spend(RULE_STEPS + (typeof value === "string" ? value.length : 0));
    const mark = this.journal.length;
    for (const rule of rules) {
      if (rule.lossy && !this.options.readOnly) continue;
      const proposals = rule.propose(value, site, this);
      // Rules return lists of many kinds, which makes even an empty loop over one slow.
      if (proposals.length === 0) continue;
      for (const proposal of proposals) {
        const detail = rule.lossy ? JSON.stringify(proposal) : "";
        this.journal.push({ kind: "fix", at: site.at, rule, detail });
        const fit = this.#fitOf(site.slot, proposal);
        if (fit === "passes") return proposal;
        const mended = this.mend(site, proposal, conversions + 1, fit);
        if (rule.certain && site.slot.takes(typeOf(proposal))) return mended;
        const evaluator = rule.certain ? this.#evaluator.lax : this.#evaluator;
        if (this.fits(site.slot, mended, evaluator)) return mended;
        this.journal.length = mark;
      }
    }
    return value;
  }

  /** Tries each branch of a union, and repairs only if one result is better than all others. */
  #choose(site: Site, value: Json, conversions: number): Json {
    const { slot } = site;
    const branches = slot.union!.owner[slot.union!.keyword]!;
    this.budget.spend(RULE_STEPS + VISIT_STEPS * branches.length);
    const alternatives = slot.alternatives(this.budget);
    const likely = new Set(likelyBranches(branches, value, this.budget));
    const attemptAll = (wanted: boolean) =>
      alternatives.filter((_, index) => likely.has(branches[index]) === wanted)
        .map((alternative) => this.#attempt(site, alternative, value, conversions));

    const native = attemptAll(true);
    let candidates = native.filter(({ complete }) => complete);
    if (this.fits(slot, value)) {
      // A valid value is changed only to save a key that the server would otherwise drop.
      const conflicting = native.find(({ entries }) =>
        entries.some(({ kind }) => kind === "conflict" || kind === "refused")
      );
      const keepsOrRespells = (candidate: Candidate) =>
        candidate.value === value ||
        candidate.entries.some((entry) => entry.kind === "fix" && entry.rule.rescues);
      candidates = candidates.filter(keepsOrRespells);
      if (conflicting && candidates.every((candidate) => penaltyOf(candidate) >= 1e6)) {
        candidates = [conflicting];
      }
    } else if (candidates.length === 0) {
      const converted = attemptAll(false);
      candidates = converted.filter(({ complete }) => complete);
      const begun = [...native, ...converted].filter((candidate) => candidate.value !== value);
      if (candidates.length === 0 && begun.length === 1) candidates = begun;
    }
    const fewest = candidates.reduce((least, one) => Math.min(least, penaltyOf(one)), Infinity);
    const best = candidates.filter((candidate) => penaltyOf(candidate) === fewest);
    const chosen = best.find((candidate) => candidate.value === value) ??
      (best.every((candidate) => jsonEqual(candidate.value, best[0].value)) ? best[0] : undefined);
    if (!chosen) return this.#undecided(best, value);
    this.#restore(chosen.entries);
    return chosen.value;
  }

  /** A tie means no repair. A misspelled key then blocks the call, or the server would drop it. */
  #undecided(candidates: readonly Candidate[], value: Json): Json {
    const rescue = candidates[0]?.entries.find((entry) =>
      entry.kind === "fix" && entry.rule.rescues
    );
    if (rescue?.kind === "fix") {
      this.journal.push({ kind: "conflict", at: rescue.at, detail: rescue.detail, actual: value });
    }
    return value;
  }

  #array({ slot, at }: Site, array: Json[]): Json[] {
    let copy: Json[] | undefined;
    let tally: Tally | undefined;
    const start = this.journal.length;
    const list = slot.parts.some((part) => part.prefixItems) ? undefined : array;
    for (let index = 0; index < array.length; index++) {
      const site = { slot: slot.item(index, this.budget), at: below(at, index), list };
      const mark = this.journal.length;
      const item = this.mend(site, array[index]);
      if (item === array[index]) continue;
      (copy ??= [...array])[index] = item;
      if (mark - start < MOST_LISTED) continue;
      for (const entry of this.journal.splice(mark)) {
        if (entry.kind === "fix") (tally ??= new Tally()).add(entry);
        else this.journal.push(entry);
      }
    }
    if (tally) this.#restore(tally.sums);
    return copy ?? array;
  }

  #apply(rules: readonly ObjectRule[], draft: Draft): void {
    for (const rule of rules) if (this.options.readOnly || !rule.lossy) rule.apply(draft, this);
  }

  /** The issues from the earlier check, if they are for this object and are known to be complete. */
  #knownFaults({ slot, at }: Site, object: JsonObject): readonly SchemaIssue[] | undefined {
    if (at || object !== this.checked?.args || slot.parent) return undefined;
    const { faults } = this.checked;
    return slot.plain?.composed === false && faults.length < FEW_FAULTS ? faults : undefined;
  }

  #object(site: Site, object: JsonObject): JsonObject {
    const size = Object.keys(object).length;
    this.budget.spend(site.slot.required.length + (size > 1_000 ? KEY_STEPS : VISIT_STEPS) * size);
    const draft = new Draft(site, object, this);
    const isInPlace = draft.undeclared.length + draft.missing.length === 0 && !selfWrapper(draft);
    if (isInPlace) return this.#members(draft);
    this.budget.spend(KEY_STEPS * Math.max(size, 1));
    this.#apply(draft.undeclared.length > 0 ? KEY_RULES : BURIED_KEY_RULES, draft);
    draft.object = this.#members(draft);
    this.#apply(LAST_RULES, draft);
    if (draft.undeclared.length > 0) settleUnknownKeys(draft);
    return draft.object;
  }

  #members(draft: Draft): JsonObject {
    const { slot, at, object } = draft;
    let copy: JsonObject | undefined;
    let omitted: Map<string, null> | undefined;
    const keys = Object.keys(object);
    const values = Object.values(object);
    const faults = this.#knownFaults(draft, object);
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index];
      const given = values[index];
      if (faults && typeof given !== "object" && !faults.some(({ actual }) => actual === given)) {
        continue;
      }
      // Most members of a faulty object are fine, so they are checked before their slot is fetched.
      const node = slot.plain?.properties?.get(key);
      const fit = node && this.#fitOf(node, given);
      if (fit === "passes") continue;
      const member = node ? Slot.of([node], this.budget) : slot.property(key, this.budget);
      const site = { slot: member, at: below(at, key), holder: object };
      const mark = this.journal.length;
      const value = this.mend(site, given, 0, fit);
      const omission = (node || slot.declared.has(key)) && omissionOf(given, site, this.options);
      const fails = value === given && fit === "fails";
      // Keep a blank object that has unknown keys beside it: they may be its misplaced members.
      const isScattered = omission && member.declared.size > 0 && draft.undeclared.length > 0;
      if (omission && !isScattered && !slot.requires(key) && (fails || !this.fits(member, value))) {
        this.journal.length = mark;
        draft.recordFix(omission, key);
        (omitted ??= new Map()).set(key, null);
      } else if (value !== given) setOwn(copy ??= { ...object }, key, value);
    }
    return omitted ? renamed(copy ?? object, omitted) : copy ?? object;
  }
}
