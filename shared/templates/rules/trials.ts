/** Chooses a remedy for each failing expression, by trying the remedies on the rows' values. */

import { toSegments, valueAt } from "../../core/json/pointer.ts";
import { cloneJson, type Json, jsonEqual, objectOf, setOwn } from "../../core/json/value.ts";
import { fieldKind } from "../../shipping/fields.ts";
import type { Assessment, Assessor, RowResult } from "../assess.ts";
import { namingRows } from "../feedback.ts";
import { Rejection } from "../filters.ts";
import type { Finding } from "../issues.ts";
import type { Leaf } from "../render/assemble.ts";
import { isBlank, type Site, textOf } from "../render/pieces.ts";
import { addFilter, delimiters, type Edit, fixByRule } from "./edit.ts";
import { REMEDIES, type Remedy } from "./remedies.ts";

/** With `ignoresBadRows`, a remedy may change or reject valid values in rows that fail anyway. */
export type Leeway = { allowLossy: boolean; ignoresBadRows: boolean };

/** One value that an expression gave. `at` is the index of its row. */
type Use = { at: number; row: RowResult; path: string; leaf: Leaf; finding?: Finding };
/** `changed` holds the rows that the remedy changes; `trials` those values that will be checked. */
type Candidate = { remedy: Remedy; changed: Set<number>; trials: Map<Use, Json>; mended: number };

/** How many different values are checked before a remedy is judged. */
const MOST_TRIALS = 200;

/** Returns undefined if the remedy would reject or change a valid value. */
function propose(remedy: Remedy, uses: Use[], { ignoresBadRows }: Leeway): Candidate | undefined {
  const candidate: Candidate = { remedy, changed: new Set(), trials: new Map(), mended: 0 };
  const tried = new Set<string>();
  for (const use of uses) {
    const { row, leaf, finding } = use;
    const result = remedy.apply(leaf.slot?.value ?? null, row);
    const isUsable = result !== undefined && !(result instanceof Rejection);
    const value = isUsable && leaf.quoted && remedy.filter ? textOf(result) : result as Json;
    const trimmed = !finding && typeof leaf.value === "string" ? leaf.value.trim() : leaf.value;
    if (jsonEqual(value, leaf.value) || jsonEqual(value, trimmed)) continue;
    const counts = finding || !ignoresBadRows || row.findings.length === 0;
    if (!finding && counts && !(isUsable && remedy.renames)) return undefined;
    if (!isUsable) continue;
    candidate.changed.add(use.at);
    const key = `${!finding} ${textOf(value)}`;
    if (!counts || tried.has(key) || (finding && tried.size >= MOST_TRIALS)) continue;
    tried.add(key);
    candidate.trials.set(use, value);
  }
  return candidate.trials.size > 0 ? candidate : undefined;
}

/** Tries one candidate of each expression at once, so that a wide row is checked only once. */
function tryTogether(candidates: Candidate[], assessor: Assessor): void {
  const trials = candidates.flatMap((candidate) =>
    [...candidate.trials].map(([use, value]) => ({ candidate, value, ...use }))
  );
  for (const [row, inRow] of Map.groupBy(trials, ({ row }) => row)) {
    if (assessor.isOverBudget) return;
    const output = cloneJson(row.output ?? null);
    for (const { path, value } of inRow) {
      const holder = valueAt(output, path.slice(0, path.lastIndexOf("/"))) as Record<string, Json>;
      setOwn(holder, toSegments(path).at(-1) ?? "", value);
    }
    const failing = new Set(assessor.check(output).map(({ path }) => path));
    for (const { candidate, path, finding } of inRow) {
      if (finding && !failing.has(path)) candidate.mended++;
      if (!finding && failing.has(path)) candidate.mended = -Infinity;
    }
  }
}

/** Every value of each expression that gave a failing one. */
function usesOfFailingSites(rows: RowResult[]): Map<Site, Use[]> {
  const sites = rows.flatMap(({ leaves, findings }) =>
    findings.flatMap(({ path }) => (path && leaves.get(path)?.slot?.site) || [])
  );
  const uses = new Map(sites.filter(({ line }) => line).map((site) => [site, [] as Use[]]));
  for (const [at, row] of rows.entries()) {
    const findings = new Map(row.findings.map((finding) => [finding.path, finding]));
    for (const [path, leaf] of row.leaves) {
      if (!leaf.slot || isBlank(leaf.slot.value) || leaf.value === undefined) continue;
      uses.get(leaf.slot.site)?.push({ at, row, path, leaf, finding: findings.get(path) });
    }
  }
  return uses;
}

function editFor(template: string, site: Site, path: string, best: Candidate): Edit[] {
  const { rule, filter, lossy } = best.remedy;
  if (filter) {
    const edit = addFilter(site, path, rule, filter);
    return [lossy ? { ...edit, fix: namingRows({ ...edit.fix, lossy }, best.changed) } : edit];
  }
  const [before, after] = delimiters(template, site);
  if (!before.startsWith('"') || !after.endsWith('"')) return [];
  const text = before.slice(1) + site.source + after.slice(0, -1);
  const fix = fixByRule(rule, path, `Removed the quotes around ${site.source}`);
  return [{ start: site.start - before.length, end: site.end + after.length, text, fix }];
}

export function filterEdits(assessment: Assessment, assessor: Assessor, leeway: Leeway): Edit[] {
  const { template, rows } = assessment;
  const contests = [...usesOfFailingSites(rows)].map(([site, uses]) => {
    // Keep one case for each schema rule: too long and wrong type need different remedies.
    const byRule = new Map(uses.map((use) => [use.finding?.rule, use]));
    const cases = [...byRule.values()].flatMap(({ finding, leaf, path }) =>
      finding
        ? { finding, leaf, rows, schema: objectOf(finding.schema), kind: fieldKind(path) }
        : []
    );
    const remedies = REMEDIES.flatMap((remedyFor) => cases.flatMap((at) => remedyFor(at) || []))
      .filter(({ lossy }) => leeway.allowLossy || !lossy);
    const candidates = [...new Map(remedies.map((remedy) => [remedy.filter, remedy])).values()]
      .flatMap((remedy) => {
        assessor.spend(uses.length * 100);
        return (!assessor.isOverBudget && propose(remedy, uses, leeway)) || [];
      });
    return { site, path: cases[0]?.finding.path, candidates };
  });
  for (let round = 0; contests.some(({ candidates }) => candidates[round]); round++) {
    tryTogether(contests.flatMap(({ candidates }) => candidates[round] ?? []), assessor);
  }
  const isLossy = ({ remedy }: Candidate) => Number(remedy.lossy ?? false);
  return contests.flatMap(({ site, path, candidates }) => {
    const [best] = candidates.filter(({ mended }) => mended > 0)
      .sort((a, b) => isLossy(a) - isLossy(b) || b.mended - a.mended);
    return best ? editFor(template, site, path, best) : [];
  });
}
