/**
 * Bounds what a model may do to a call. Pure. The model has read the server's error text, which
 * anyone may have written, so nothing here trusts its reasons: only the changes themselves count.
 */

import { MASK } from "../../json/mask.ts";
import { isWithin, toPointer, valueAt } from "../../json/pointer.ts";
import type { Json, JsonObject } from "../../json/value.ts";
import type { Fix } from "../../loop/fix.ts";
import { isBlank } from "../../repair/rules/optionals.ts";
import { type Change, changesBetween, describeChange } from "../changes.ts";
import { declaredChoices, isDeclared, mayBeRead } from "../declared.ts";
import { standsIn } from "./context.ts";
import { shiftOfMeaning } from "./meaning.ts";

export interface Bounds {
  /** The paths that the failure names. */
  named: readonly string[];
  readOnly: boolean;
  schema: Json | undefined;
  /** What the user asked for. */
  context: string;
  /** For a follow-up question, which names no path: any missing value may be added. */
  answering: boolean;
  /** The model's arguments after repair by rule, which may turn `"true"` or `1` into a boolean. */
  settled?: JsonObject;
}

export type Judgement = { allowed: true; fixes: Fix[] } | { allowed: false; why: string };

/** The list indexes in a path. Index 0 is left out, so that a single value may move into a list. */
const itemIndexes = (path: string): string => path.match(/\/[1-9]\d*(?=\/|$)/g)?.join("") ?? "";

const parentOf = (path: string): string => path.slice(0, path.lastIndexOf("/"));

const SWITCH = /^(?:true|false)$/i;

const WILDCARD = /^(?:\.?\*+|%|all|any|both|every\w*)$/i;

/** Whether a filter with this value lets everything through. */
const selectsAll = (value: Json | undefined): boolean =>
  value === undefined || isBlank(value) ||
  [value].flat().some((item) => typeof item === "string" && WILDCARD.test(item));

const isMasked = ({ kind, value }: Change): boolean =>
  (kind === "add" || kind === "replace") && typeof value === "string" && value.includes(MASK);

/** Whether the path, or one above it, is a key that the schema leaves out. */
const isIgnored = (schema: Json | undefined, path: string): boolean =>
  path !== "" && (!mayBeRead(schema, path) || isIgnored(schema, parentOf(path)));

/**
 * A read may also take the user's words in another case, one of a closed set of values, or a part of
 * the text that stood there, as when `"a,b"` becomes a list.
 */
function suitsRead({ path, value }: Change, before: JsonObject, bounds: Bounds): boolean {
  const whole = valueAt(before, parentOf(path));
  return typeof value === "boolean" || declaredChoices(bounds.schema, path).includes(value) ||
    (typeof whole === "string" && typeof value !== "object" && whole.includes(String(value))) ||
    (typeof value === "string" && standsIn(bounds.context.toLowerCase(), value.toLowerCase()));
}

/** Why a change is not allowed; null if it is. */
function objection(
  change: Change,
  before: JsonObject,
  after: JsonObject,
  bounds: Bounds,
): string | null {
  const { readOnly, schema, context, answering } = bounds;
  const isNamed = (path: string): boolean => bounds.named.some((named) => isWithin(path, named));
  const serverReadsIt = mayBeRead(schema, change.path);
  const mayFill = isNamed(change.path) || (answering && serverReadsIt);
  const unnamed = (path: string): string => `it changes ${path}, which the failure does not name`;
  const isSwitch = [change.value, valueAt(bounds.settled ?? {}, change.path)]
    .some((value) =>
      typeof value === "boolean" || (typeof value === "string" && SWITCH.test(value))
    );

  if (isMasked(change)) {
    return `its value for ${change.path} is a masked secret`;
  }
  if (change.kind === "move") {
    // No failure names a key that the tool ignores, but a read that ignores it returns the wrong rows.
    const rescues = readOnly && !isSwitch && isIgnored(schema, change.from);
    if (!mayFill && !((isNamed(change.from) || rescues) && isDeclared(schema, change.path))) {
      return unnamed(change.path);
    }
    // Taking a value from a key that the tool reads changes more than the failure asked for.
    if (!change.kept && isDeclared(schema, change.from) && !isNamed(change.from)) {
      return unnamed(change.from);
    }
    const shift = shiftOfMeaning(change);
    if (shift) return shift;
    // The tool already reads that value as something else, so a copy of it is a guess.
    if (change.kept && isDeclared(schema, change.from)) {
      return `its value for ${change.path} is a copy of ${change.from}`;
    }
    if (readOnly) return null;
    if (new Set([change.from, change.path].map(itemIndexes)).size > 1) {
      return `it changes the place of ${change.from} in its list`;
    }
    // A boolean gets all its meaning from its key, so moving `dry_run` is as bad as dropping it.
    if (isSwitch) return `it moves the switch ${change.from}`;
    return serverReadsIt || change.kept ? null : `it moves ${change.from} to an undeclared key`;
  }
  if (change.kind === "add") {
    if (!mayFill) return unnamed(change.path);
    if (isSwitch && !readOnly) return `it sets the switch ${change.path}`;
    const isGiven = standsIn(context, change.value) ||
      (readOnly && !answering && suitsRead(change, before, bounds));
    return isGiven ? null : `its value for ${change.path} does not stand in the context`;
  }
  if (!isNamed(change.path)) return unnamed(change.path);
  if (!readOnly) return `it ${change.kind}s ${change.path} on a tool that is not read-only`;
  const was = change.kind === "replace" ? change.before : change.value;
  const left = valueAt(bounds.settled ?? after, change.path);
  return selectsAll(left) && !selectsAll(was)
    ? `it drops ${change.path}, so the read may return more than was asked for`
    : null;
}

/**
 * On a read, a number that an ignored key held has moved, although the model parsed it (`limit: "5"`
 * to `max_count: 5`) or left the old key behind. The comparison alone sees a new value there.
 */
function withMovedNumbers(changes: Change[], before: JsonObject, { schema }: Bounds): Change[] {
  const sources = new Map(
    Object.entries(before).filter(([, value]) => typeof value !== "object")
      .map(([key, value]) => [String(value), toPointer([key])]),
  );
  const removed = new Set(changes.filter(({ kind }) => kind === "remove").map(({ path }) => path));
  const traced = changes.map((change): Change => {
    const { kind, path, value } = change;
    const from = kind === "add" && typeof value === "number" && sources.get(String(value));
    if (!from || !isIgnored(schema, from)) return change;
    sources.delete(String(value));
    return { kind: "move", from, path, value, kept: !removed.delete(from), certain: false };
  });
  return traced.filter(({ kind, path }) => kind !== "remove" || removed.has(path));
}

export function judge(before: JsonObject, after: JsonObject, bounds: Bounds): Judgement {
  const found = changesBetween(before, after);
  if (!found) return { allowed: false, why: "it is too large to check" };
  const changes = bounds.readOnly ? withMovedNumbers(found, before, bounds) : found;
  if (changes.length === 0) return { allowed: false, why: "it changes nothing" };
  for (const change of changes) {
    const why = objection(change, before, after, bounds);
    if (why) return { allowed: false, why };
  }
  const fixes = changes.map((change): Fix => ({
    rule: `model_${change.kind}`,
    path: change.path,
    description: describeChange(change),
    lossy: change.kind === "add" ? !standsIn(bounds.context, change.value) : change.kind !== "move",
    fixed_by: "model",
  }));
  return { allowed: true, fixes };
}
