/** What a model or a person changed in a call's arguments. Pure. */

import { toPointer, toSegments, valueAt } from "../json/pointer.ts";
import {
  canonicalJson,
  isJsonObject,
  type Json,
  jsonEqual,
  type JsonObject,
} from "../json/value.ts";

export type Change =
  /** `kept` where the value also stays at `from`; `certain` unless another place held it too. */
  | { kind: "move"; from: string; path: string; value: Json; kept: boolean; certain: boolean }
  | { kind: "add" | "remove"; path: string; value: Json }
  | { kind: "replace"; path: string; before: Json; value: Json };

/**
 * Each leaf's pointer repeats its parent keys, so the pointers can be far larger than the
 * arguments.
 */
const MOST_POINTER_CHARACTERS = 500_000;

/** Each scalar and empty container, by its pointer. Null where they are too many to compare. */
function leavesOf(root: Json): Map<string, Json> | null {
  const leaves = new Map<string, Json>();
  let budget = MOST_POINTER_CHARACTERS;
  function visit(value: Json, pointer: string): boolean {
    budget -= pointer.length;
    if (budget < 0) return false;
    const members = Array.isArray(value) || isJsonObject(value) ? Object.entries(value) : [];
    if (members.length === 0 && pointer !== "") leaves.set(pointer, value);
    return members.every(([key, member]) => visit(member, pointer + toPointer([key])));
  }
  return visit(root, "") ? leaves : null;
}

type Comparison = (from: string, to: string) => boolean;

/** Whether one place in `before` and one in `after` hold the same. Each place is read once. */
function comparison(before: JsonObject, after: JsonObject): Comparison {
  const ids = new Map<string, number>();
  const known = new Map<Json | undefined, number>();
  function outline(value: Json | undefined): unknown {
    if (Array.isArray(value)) return value.map(idOf);
    if (!isJsonObject(value)) return value;
    return Object.fromEntries(Object.keys(value).map((key) => [key, idOf(value[key])]));
  }
  function idOf(value: Json | undefined): number | undefined {
    if (!known.has(value)) {
      const text = canonicalJson(outline(value));
      const id = ids.get(text) ?? ids.size;
      ids.set(text, id);
      known.set(value, id);
    }
    return known.get(value);
  }
  return (from, to) => idOf(valueAt(before, from)) === idOf(valueAt(after, to));
}

/** Widens a leaf's move to the largest value that moved whole: `/a/0` to `/b/0` is `/a` to `/b`. */
function widen(from: string, to: string, isSame: Comparison): [string, string] {
  const [source, target] = [toSegments(from), toSegments(to)];
  while (source.length > 1 && target.length > 1 && source.pop() === target.pop()) {
    const [outerFrom, outerTo] = [toPointer(source), toPointer(target)];
    if (!isSame(outerFrom, outerTo)) break;
    [from, to] = [outerFrom, outerTo];
  }
  return [from, to];
}

/** `Map.groupBy`, which Node 20 lacks. */
function groupBy(
  paths: Iterable<string>,
  groupOf: (path: string) => string,
): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const path of paths) {
    const group = groupOf(path);
    if (!groups.get(group)?.push(path)) groups.set(group, [path]);
  }
  return groups;
}

/** Looks up, by its group, the first of `paths` that is still in the set. */
function firstByGroup(
  paths: ReadonlySet<string>,
  groupOf: (path: string) => string,
): (group: string) => string | undefined {
  const stacks = groupBy([...paths].reverse(), groupOf);
  return (group) => {
    const stack = stacks.get(group) ?? [];
    while (stack.length > 0 && !paths.has(stack[stack.length - 1])) stack.pop();
    return stack.at(-1);
  };
}

/** Null where the arguments are too large to compare. */
export function changesBetween(before: JsonObject, after: JsonObject): Change[] | null {
  const [old, fresh] = [leavesOf(before), leavesOf(after)];
  if (!old || !fresh) return null;
  const stays = (path: string): boolean => jsonEqual(old.get(path), fresh.get(path));
  const textAt = (path: string): string => canonicalJson(old.get(path));
  const holders = groupBy(old.keys(), textAt);
  const lastKey = (path: string): string => path.slice(path.lastIndexOf("/"));
  // An empty container that was filled has not gone.
  const gone = new Set(
    [...old.keys()].filter((path) =>
      !fresh.has(path) && !(typeof old.get(path) === "object" && old.get(path) !== null &&
        valueAt(after, path) !== undefined)
    ),
  );
  const goneUnderKey = firstByGroup(gone, (path) => textAt(path) + lastKey(path));
  const goneAnywhere = firstByGroup(gone, textAt);
  const staying = firstByGroup(new Set([...old.keys()].filter(stays)), textAt);
  const isSame = comparison(before, after);
  const changes = new Map<string, Change>();

  for (const [path, value] of fresh) {
    if (stays(path)) continue;
    const previous = old.get(path);
    if (previous !== undefined) {
      changes.set(path, { kind: "replace", path, before: previous, value });
      continue;
    }
    const text = canonicalJson(value);
    // Only text is distinctive enough to tell a copy from a coincidence.
    const source = goneUnderKey(text + lastKey(path)) ?? goneAnywhere(text) ??
      (typeof value === "string" && value !== "" ? staying(text) : undefined);
    if (source === undefined) {
      changes.set(path, { kind: "add", path, value });
      continue;
    }
    const kept = !gone.delete(source);
    const [from, to] = widen(source, path, isSame);
    const moved = valueAt(after, to) ?? null;
    changes.set(to, {
      kind: "move",
      from,
      path: to,
      value: moved,
      kept,
      certain: holders.get(text)?.length === 1,
    });
  }
  const removals = [...gone].map((path): Change => ({
    kind: "remove",
    path,
    value: old.get(path) ?? null,
  }));
  return [...changes.values(), ...removals];
}

export function describeChange(change: Change): string {
  if (change.kind === "move") {
    return `${change.kept ? "Copied" : "Moved"} the value of ${change.from} to ${change.path}.`;
  }
  const verb = { add: "Added", remove: "Removed", replace: "Changed" }[change.kind];
  return `${verb} ${change.path}.`;
}
