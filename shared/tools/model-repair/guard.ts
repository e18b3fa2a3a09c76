/**
 * Bounds what a model may do to a call. Pure. The model has read the server's error text, which
 * anyone may have written, so nothing here trusts its reasons: only the changes themselves count.
 */

import { isWithin } from "../../json/pointer.ts";
import { isExactNumber, type Json, type JsonObject } from "../../json/value.ts";
import type { Fix } from "../../loop/fix.ts";
import { type Change, changesBetween, describeChange } from "../changes.ts";
import { isDeclared, mayBeRead } from "../declared.ts";

export interface Bounds {
  /** The paths that the failure names. */
  named: readonly string[];
  readOnly: boolean;
  schema: Json | undefined;
  /** What the user asked for. */
  context: string;
  /** For a follow-up question, which names no path: any missing value may be added. */
  answering: boolean;
}

export type Judgement = { allowed: true; fixes: Fix[] } | { allowed: false; why: string };

/** As a whole: `555` does not stand in `555-0134`, nor `ann@example.co` in `ann@example.com`. */
function standsIn(context: string, value: Json): boolean {
  if (typeof value !== "string" && typeof value !== "number" && !isExactNumber(value)) return false;
  const text = isExactNumber(value) ? value.rawJSON : String(value);
  if (text.trim() === "") return false;
  for (let at = context.indexOf(text); at >= 0; at = context.indexOf(text, at + 1)) {
    const before = context.slice(Math.max(0, at - 2), at);
    const after = context.slice(at + text.length, at + text.length + 2);
    const continuesBefore = /[\p{L}\p{N}_][.@/+:,-]?$|[-+/]$/u.test(before);
    if (!continuesBefore && !/^[.@/+:,-]?[\p{L}\p{N}_]|^\//u.test(after)) return true;
  }
  return false;
}

/** Leaves out first items, so that a lone value may move into a list. */
const itemIndexes = (path: string): string => path.match(/\/[1-9]\d*(?=\/|$)/g)?.join("") ?? "";

/** Why a change is not allowed; null if it is. */
function objection(change: Change, bounds: Bounds): string | null {
  const { readOnly, schema, context, answering } = bounds;
  const isNamed = (path: string): boolean => bounds.named.some((named) => isWithin(path, named));
  const serverReadsIt = mayBeRead(schema, change.path);
  const mayFill = isNamed(change.path) || (answering && serverReadsIt);
  const unnamed = (path: string): string => `it changes ${path}, which the failure does not name`;

  if (change.kind === "move") {
    if (!mayFill && !(isNamed(change.from) && isDeclared(schema, change.path))) {
      return unnamed(change.path);
    }
    // Taking a value from a key that the tool reads changes more than the failure asked for.
    if (!change.kept && isDeclared(schema, change.from) && !isNamed(change.from)) {
      return unnamed(change.from);
    }
    if (readOnly) return null;
    if (new Set([change.from, change.path].map(itemIndexes)).size > 1) {
      return `it changes the place of ${change.from} in its list`;
    }
    // A switch means what its key says, so moving `dry_run` is as bad as dropping it.
    if (typeof change.value === "boolean") return `it moves the switch ${change.from}`;
    return serverReadsIt || change.kept ? null : `it moves ${change.from} to an undeclared key`;
  }
  if (change.kind === "add") {
    if (!mayFill) return unnamed(change.path);
    const mayInvent = readOnly && !answering;
    return mayInvent || standsIn(context, change.value)
      ? null
      : `its value for ${change.path} does not stand in the context`;
  }
  if (!isNamed(change.path)) return unnamed(change.path);
  return readOnly ? null : `it ${change.kind}s ${change.path} on a tool that is not read-only`;
}

export function judge(before: JsonObject, after: JsonObject, bounds: Bounds): Judgement {
  const changes = changesBetween(before, after);
  if (changes.length === 0) return { allowed: false, why: "it changes nothing" };
  for (const change of changes) {
    const why = objection(change, bounds);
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
