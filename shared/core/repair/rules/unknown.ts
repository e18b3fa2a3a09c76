/** Undeclared keys that no other rule could place, and those that ask for a trial run. */

import { type Json, objectOf } from "../../json/value.ts";
import { preview } from "../../schema/node.ts";
import { below, type Rule } from "../journal.ts";
import { remembering, spelling } from "../names.ts";
import type { Draft, ObjectRule } from "../site.ts";
import { rename, renamed } from "./keys.ts";
import { isBlank } from "./optionals.ts";
import { booleanOf } from "./scalars.ts";
import { isWrapperName } from "./wrappers.ts";

/** These always mean that nothing is to be changed. */
const DRY_RUN =
  /^(?:is)?(?:dry|simulat(?:e|ion)|whatif|noop|pretend|(?:check|validate|preview|plan|diff)(?=only|mode))(?:run)?(?:only|mode)?$/;

/** These usually do. As a tool's own switch, `preview` may instead show a link's preview. */
const LIKELY_DRY_RUN = /^(?:is)?(?:preview(?:changes|diff)?|test|trial)(?:run|only|mode)?$/;
const REAL_RUN = /^(?:apply|execute|commit|persist|write|save)(?:changes)?$/;

/** What a client or its prompt adds to every call. */
const PLUMBING =
  /^(?:tool(?:call|use)id|chatinput|taskprogress|randomstring|dummy|placeholder|thoughts?|reasoning|rationale|explanation)$/;

function namesTrial(name: string): boolean {
  return DRY_RUN.test(spelling(name)) || LIKELY_DRY_RUN.test(spelling(name));
}

/** The test of whether a key's value asks for a trial run. */
const trialTestOf = remembering((key): (value: Json) => boolean => {
  const name = spelling(key);
  // Kubernetes turns `dryRun` on with "All".
  if (DRY_RUN.test(name)) return (value) => !isBlank(value) && booleanOf(value) !== false;
  if (LIKELY_DRY_RUN.test(name)) return (value) => booleanOf(value) === true;
  if (REAL_RUN.test(name)) return (value) => booleanOf(value) === false;
  if (isWrapperName(key)) {
    return (value) => Object.entries(objectOf(value)).some((entry) => asksForTrial(...entry));
  }
  return (value) => name.endsWith("mode") && typeof value === "string" && namesTrial(value);
});

export const asksForTrial = (key: string, value: Json): boolean => trialTestOf(key)(value);

/**
 * Undeclared keys that ask for a dry run. In a free-form object such keys are data, and do not
 * count.
 */
function trialKeys({ slot, at, undeclared, object, context }: Draft): string[] {
  const holdsData = slot.extras === "allowed" && (at !== undefined || slot.declared.size === 0);
  if (holdsData || context.options.readOnly) return [];
  return undeclared.filter((key) => asksForTrial(key, object[key]));
}

function ownSwitches({ slot, context: { budget } }: Draft): string[] {
  budget.spend(10 * slot.declared.size);
  return [...slot.declared].filter((name) =>
    DRY_RUN.test(spelling(name)) ||
    (namesTrial(name) &&
      /\bdry.?run|\bwithout (?:actually )?(?:apply|writ|sav|mak|chang|execut)/i
        .test(slot.property(name, budget).description))
  );
}

export const trialSwitch: ObjectRule = {
  name: "trial-switch",
  describe: (target) => `Renamed the key to ${preview(target)}, the tool's switch for a trial run`,
  rescues: true,
  apply(draft) {
    const trials = trialKeys(draft);
    if (trials.length === 0) return;
    const keys = new Set(trials.filter(namesTrial));
    const switches = ownSwitches(draft);
    rename(this, draft, (key) => keys.has(key) ? switches : []);
  },
};

function drop(rule: Rule, draft: Draft, keys: readonly string[]): void {
  for (const key of keys) draft.recordFix(rule, key);
  draft.object = renamed(draft.object, new Map(keys.map((key) => [key, null])));
}

export const dropForbiddenKey: ObjectRule = {
  name: "drop-forbidden-key",
  describe: () => "Dropped a key that the schema forbids, and that was blank or the client's own",
  lossy: true,
  apply(draft) {
    if (draft.slot.extras !== "forbidden" || draft.missing.length > 0) return;
    const keys = draft.uncontested;
    const isPlumbing = (key: string) => key === "_meta" || PLUMBING.test(spelling(key));
    // n8n adds its chat's `sessionId` and `action`. Without its other keys, they may be filters.
    const isChat = keys.includes("toolCallId") || keys.includes("chatInput");
    const echoesSchema = draft.slot.declared.size === 0 && draft.object.type === "object";
    const saysNothing = (key: string) =>
      isBlank(draft.object[key]) || isPlumbing(key) || (echoesSchema && key === "type") ||
      (isChat && (key === "sessionId" || key === "action"));
    drop(this, draft, keys.filter(saysNothing));
  },
};

const DROPPED_BY_POLICY: Rule = {
  name: "drop-unknown-key",
  describe: () => "Dropped a key that the schema does not declare, as the tool's policy asks",
  lossy: true,
  rescues: true,
};

/** Warns of, refuses or drops what is left once every rule has run. */
export function settleUnknownKeys(draft: Draft): void {
  const { slot, at, context: { journal, options: { unknownKeys } } } = draft;
  const trials = trialKeys(draft);
  const isOn = (name: string) => draft.object[name] === true;
  const isUnmet = trials.length > 0 && !ownSwitches(draft).some(isOn);
  for (const key of isUnmet ? trials : []) {
    draft.contest(key);
    journal.push({ kind: "refused", why: "trial", at: below(at, key) });
  }
  if (slot.extras === "allowed") return;
  // While a key is missing, an unknown one may hold its value.
  if (unknownKeys === "drop" && draft.missing.length === 0) {
    drop(DROPPED_BY_POLICY, draft, draft.uncontested);
  }
  if (slot.extras === "forbidden") return;
  for (const key of draft.undeclared) {
    if (isUnmet && asksForTrial(key, draft.object[key])) continue;
    journal.push(
      unknownKeys === "refuse"
        ? { kind: "refused", why: "policy", at: below(at, key) }
        : { kind: "undeclared", at: below(at, key) },
    );
  }
}
