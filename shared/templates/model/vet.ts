/**
 * Judges a model's template by what it does: each value that it gives must follow from the value
 * that the template before it gave, on the real rows and on rows made to expose hidden constants.
 */

import { isWithin } from "../../json/pointer.ts";
import { getOwn, type Json, jsonEqual, type JsonObject } from "../../json/value.ts";
import type { Fix } from "../../loop/fix.ts";
import type { Assessment, Assessor, RowResult } from "../assess.ts";
import { type FieldKind, fieldKind, fold } from "../fields.ts";
import { usesZip } from "../filters.ts";
import type { Leaf } from "../render/assemble.ts";
import { isBlank, textOf } from "../render/pieces.ts";
import { probeRows } from "./probes.ts";
import { relate, type Relation } from "./relation.ts";

export type Verdict =
  | { kind: "accepted"; fixes: Fix[] }
  /** `reason` completes "The correction ...". */
  | { kind: "refused"; path: string; reason: string };

/** What a correction does to one path. */
type Effect = { severity: "exact" | "lossy" | "refused"; does: string };

const exact = (does: string): Effect => ({ severity: "exact", does });
const lossy = (does: string): Effect => ({ severity: "lossy", does });
const refused = (does: string): Effect => ({ severity: "refused", does });
const RANK = { exact: 0, lossy: 1, refused: 2 };

const EFFECTS: Record<Relation, Effect | undefined> = {
  same: undefined,
  reformatted: exact("reformats the value"),
  converted: lossy("converts the value, assuming its unit or notation"),
  rounded: lossy("rounds the value"),
  cut: lossy("cuts the value"),
  garbled: refused("cuts a code or a number, which makes it another one"),
  other: refused("puts a constant or another column's value in place of a mapped one"),
};
const CONSTANT = refused("turns a mapped value into a constant");
const DEFAULT = lossy("supplies a value that the row does not have");
const STEPS_PER_COMPARISON = 400;
const MOST_FIXES = 50;

const columnsOf = (
  leaf: Leaf,
): string[] => [...new Set(leaf.sites.flatMap((site) => site.columns))];
const hasValue = (leaf?: Leaf): leaf is Leaf & { value: Json } => !isBlank(leaf?.value);
const squeeze = (text: string): string => text.replace(/\s+/g, "");

class Comparison {
  readonly effects = new Map<string, Effect>();
  readonly #kinds = new Map<string, FieldKind | undefined>();
  readonly #oldText: string;
  readonly #oldWords: string;

  constructor(private readonly old: Assessment, private readonly assessor: Assessor) {
    this.#oldText = squeeze(old.template);
    this.#oldWords = fold(old.template);
  }

  note(path: string, effect?: Effect): void {
    const earlier = this.effects.get(path);
    if (effect && (!earlier || RANK[effect.severity] > RANK[earlier.severity])) {
      this.effects.set(path, effect);
    }
  }

  compare(row: JsonObject, before: RowResult, after: RowResult, isProbe: boolean): void {
    if (!isProbe && before.findings.length === 0 && after.findings.length > 0) {
      this.note(after.findings[0].path, refused("breaks a row that passed"));
    }
    if (after.output === undefined) {
      if (!isProbe && before.output !== undefined) {
        this.note("", refused("gives no JSON for a row"));
      }
      return;
    }
    const left = [...before.leaves].filter(([path, leaf]) =>
      hasValue(leaf) && !hasValue(after.leaves.get(path)) && !after.leaves.get(path)?.fault
    );
    const moved = new Set<string>();
    for (const [path, leaf] of after.leaves) {
      if (!hasValue(leaf)) continue;
      const was = before.leaves.get(path);
      if (hasValue(was) && jsonEqual(was.value, leaf.value)) continue;
      this.assessor.spend(
        STEPS_PER_COMPARISON + left.length * 100 + textOf(leaf.value).length * 10,
      );
      if (this.assessor.isSpent) return this.note("", refused("takes too much work to verify"));
      // A made-up row that fails would reach no label.
      if (isProbe && after.findings.some((finding) => finding.path === path)) continue;
      const origin = was
        ? undefined
        : left.find(([, from]) => this.#follows(from, leaf, path, after));
      if (origin) moved.add(origin[0]);
      const effect = this.#judge(row, path, was ?? origin?.[1], leaf, before, after);
      const isOnlyRisk = isProbe && effect === EFFECTS.garbled;
      this.note(path, isOnlyRisk ? EFFECTS.cut : effect ?? exact("moves the value here"));
    }
    for (const [path] of isProbe ? [] : left) {
      if (moved.has(path)) continue;
      const isUnwanted = before.findings.some((finding) =>
        /^(additionalProperties|unevaluatedProperties)$/.test(finding.rule) &&
        isWithin(path, finding.path)
      );
      this.note(
        path,
        isUnwanted ? lossy("drops a key that the schema forbids") : refused("drops a value"),
      );
    }
  }

  #kind(path: string): FieldKind | undefined {
    if (!this.#kinds.has(path)) this.#kinds.set(path, fieldKind(path));
    return this.#kinds.get(path);
  }

  #relate(before: Json, after: Json, path: string, { leaves }: RowResult): Relation {
    const kind = this.#kind(path);
    const isAbroad = kind === "postal" &&
      [...leaves].some(([at, { value }]) => this.#kind(at) === "country" && !usesZip(value));
    return relate(before, after, kind, isAbroad);
  }

  #follows(from: Leaf, to: Leaf & { value: Json }, path: string, row: RowResult): boolean {
    return columnsOf(from).every((column) => columnsOf(to).includes(column)) &&
      this.#relate(from.value ?? null, to.value, path, row) !== "other";
  }

  #judge(
    row: JsonObject,
    path: string,
    was: Leaf | undefined,
    leaf: Leaf & { value: Json },
    before: RowResult,
    after: RowResult,
  ): Effect | undefined {
    const columns = columnsOf(leaf);
    const oldColumns = was ? columnsOf(was) : before.output ? [] : this.#writtenFor(path);
    const real = oldColumns.filter((column) => this.assessor.known.has(column));
    if (hasValue(was)) {
      const relation = this.#relate(was.value, leaf.value, path, after);
      if (real.length > 0 && columns.length === 0 && relation !== "reformatted") return CONSTANT;
      if (relation !== "other" || was.sites.length > 0) return EFFECTS[relation];
      const wasWrong = before.findings.some((finding) => finding.path === path);
      return wasWrong ? lossy("replaces a constant") : refused("changes a constant that was valid");
    }
    if (real.length > 0 && columns.length === 0) {
      return real.every((column) => isBlank(getOwn(row, column))) && was ? DEFAULT : CONSTANT;
    }
    const filled = columns.filter((column) => !isBlank(getOwn(row, column)));
    if (real.length > 0 && filled.length > 0 && !filled.some((column) => real.includes(column))) {
      return refused("swaps in another column");
    }
    // What the author wrote, in a template that gave no JSON to compare with.
    if (!before.output && this.#isAsWritten(leaf)) return exact("");
    return this.#trace(filled.map((column) => [column, row[column]]), path, leaf, after, was);
  }

  /** Explains a value that has no earlier one by the cells that feed it. */
  #trace(
    cells: [string, Json][],
    path: string,
    leaf: Leaf & { value: Json },
    row: RowResult,
    was?: Leaf,
  ): Effect {
    if (cells.length === 0) {
      return leaf.sites.length && !columnsOf(leaf).length ? EFFECTS.other! : DEFAULT;
    }
    const values = cells.flatMap(([, cell]) => scalarsIn(cell));
    const names = cells.map(([column]) => column).join(" and ");
    const relations = values.slice(0, 100).map((value) =>
      this.#relate(value, leaf.value, path, row)
    );
    const rest = values.slice(0, 100).reduce<string>(
      (text, value) => text.replace(fold(textOf(value)), ""),
      fold(textOf(leaf.value)),
    );
    const isWhole = relations.includes("same") || relations.includes("reformatted") ||
      (values.length > 1 && rest === "");
    if (!isWhole) return EFFECTS[relations.find((one) => one !== "other") ?? "other"]!;
    const isPartial = was?.fault?.rule === "missing_value";
    return isPartial
      ? lossy("leaves out a part that is missing")
      : exact(`takes the value from ${names}`);
  }

  #isAsWritten({ sites, value }: Leaf & { value: Json }): boolean {
    if (sites.length === 0) return this.#oldWords.includes(fold(textOf(value)));
    return sites.every(({ source }) => this.#oldText.includes(`{{${squeeze(source)}`));
  }

  /** The columns that stand after a path's key in a template that cannot be rendered. */
  #writtenFor(path: string): string[] {
    const key = path.split("/").findLast((segment) => !/^\d+$/.test(segment));
    const [, ...values] = this.old.template.split(`"${key}"`);
    const written = values.map((value) => value.split(/"\s*:/)[0].replace(/"[^"]*$/, "")).join(" ");
    return columnsNamedIn(written, this.assessor.known);
  }
}

function scalarsIn(value: Json): Json[] {
  if (value === null) return [];
  const isScalar = typeof value !== "object" || "rawJSON" in value;
  return isScalar ? [value] : Object.values(value).flatMap(scalarsIn);
}

/** For a template that does not parse: the columns whose names stand in its tags. */
function columnsNamedIn(template: string, known: ReadonlySet<string>): string[] {
  const names = template.split("{{").slice(1).flatMap((tag) => {
    const [, quoted, bare] = /^[-\s]*(?:row\[["']([^"']*)|(?:row\.)?([\p{L}\w]+))/u.exec(tag) ?? [];
    return quoted ?? bare ?? [];
  });
  return [...new Set(names)].filter((name) => known.has(name));
}

export function vet(
  old: Assessment,
  next: Assessment,
  assessor: Assessor,
  allowLossy: boolean,
): Verdict {
  const refusal = (path: string, reason: string): Verdict => ({ kind: "refused", path, reason });
  if (next.rows.every(({ output }) => output === undefined)) return refusal("", "gives no JSON");

  const comparison = new Comparison(old, assessor);
  assessor.rows.forEach((row, at) => comparison.compare(row, old.rows[at], next.rows[at], false));
  const probes = probeRows(assessor.rows, next);
  const [before, after] = [old, next].map(({ template }) => assessor.assess(template, probes).rows);
  probes.forEach((row, at) => comparison.compare(row, before[at], after[at], true));
  if (assessor.isSpent) return refusal("", "takes too much work to verify");

  const effects = [...comparison.effects].filter(([, { does }]) => does);
  for (const [path, { severity, does }] of effects) {
    if (severity === "refused") return refusal(path, does);
  }
  const read = old.sites.length ? old.columns : columnsNamedIn(old.template, assessor.known);
  const dropsKey = effects.some(([, { does }]) => does.startsWith("drops"));
  const unread = read.find((column) =>
    assessor.known.has(column) && !next.columns.includes(column)
  );
  if (unread && !dropsKey) return refusal("", `no longer reads the column ${unread}`);
  const loss = effects.find(([, { severity }]) => severity === "lossy");
  if (loss && !allowLossy) return refusal(loss[0], `${loss[1].does}, and allow_lossy is false`);

  effects.sort(([, a], [, b]) => RANK[b.severity] - RANK[a.severity]);
  if (effects.length === 0) effects.push(["", exact("rewrites the template")]);
  const fixes = effects.slice(0, MOST_FIXES).map(([path, { severity, does }]): Fix => ({
    rule: "model_correction",
    path,
    description: `The model's template ${does}`,
    lossy: severity === "lossy",
    fixed_by: "model",
  }));
  return { kind: "accepted", fixes };
}
