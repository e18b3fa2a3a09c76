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

/** Each scalar and empty container, by its pointer. */
export function leavesOf(root: Json): Map<string, Json> {
  const leaves = new Map<string, Json>();
  (function visit(value: Json, pointer: string): void {
    const members = Array.isArray(value) || isJsonObject(value) ? Object.entries(value) : [];
    if (members.length === 0 && pointer !== "") leaves.set(pointer, value);
    for (const [key, member] of members) visit(member, pointer + toPointer([key]));
  })(root, "");
  return leaves;
}

/** Widens a leaf's move to the largest value that moved whole: `/a/0` to `/b/0` is `/a` to `/b`. */
function widen(from: string, to: string, before: JsonObject, after: JsonObject): [string, string] {
  const [source, target] = [toSegments(from), toSegments(to)];
  while (source.length > 1 && target.length > 1 && source.pop() === target.pop()) {
    const [outerFrom, outerTo] = [toPointer(source), toPointer(target)];
    if (!jsonEqual(valueAt(before, outerFrom), valueAt(after, outerTo))) break;
    [from, to] = [outerFrom, outerTo];
  }
  return [from, to];
}

export function changesBetween(before: JsonObject, after: JsonObject): Change[] {
  const [old, fresh] = [leavesOf(before), leavesOf(after)];
  const stays = (path: string): boolean => jsonEqual(old.get(path), fresh.get(path));
  const holders = Map.groupBy(old.keys(), (path) => canonicalJson(old.get(path)));
  const lastKey = (path: string): string => path.slice(path.lastIndexOf("/"));
  // An empty container that was filled has not gone.
  const gone = new Set(
    [...old.keys()].filter((path) =>
      !fresh.has(path) && !(typeof old.get(path) === "object" && old.get(path) !== null &&
        valueAt(after, path) !== undefined)
    ),
  );
  const changes = new Map<string, Change>();

  for (const [path, value] of fresh) {
    if (stays(path)) continue;
    const previous = old.get(path);
    if (previous !== undefined) {
      changes.set(path, { kind: "replace", path, before: previous, value });
      continue;
    }
    const places = holders.get(canonicalJson(value)) ?? [];
    const left = places.filter((place) => gone.has(place));
    // Only text is distinctive enough to tell a copy from a coincidence.
    const source = left.find((place) => lastKey(place) === lastKey(path)) ?? left[0] ??
      (typeof value === "string" && value !== "" ? places.find(stays) : undefined);
    if (source === undefined) {
      changes.set(path, { kind: "add", path, value });
      continue;
    }
    const kept = !gone.delete(source);
    const [from, to] = widen(source, path, before, after);
    const moved = valueAt(after, to) ?? null;
    changes.set(to, {
      kind: "move",
      from,
      path: to,
      value: moved,
      kept,
      certain: places.length === 1,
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
