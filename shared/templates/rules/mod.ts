/** Corrections without a model. */

import type { Fix } from "../../core/loop/fix.ts";
import { isAddressLine } from "../../shipping/fields.ts";
import type { Assessment, Assessor } from "../assess.ts";
import { columnMeantBy, reference } from "../issues.ts";
import { flowFrom, isFlowing } from "../overflow.ts";
import type { Site } from "../render/pieces.ts";
import { addFilter, type Edit, fixByRule } from "./edit.ts";
import { extensionEdits } from "./extensions.ts";
import { filterEdits } from "./trials.ts";

/**
 * One correction can reveal another fault: a ZIP code is checked only once its country reads `US`.
 */
const MOST_PASSES = 12;

/** Corrects `{{ ship_name }}` to the column "Ship Name ", if no other column could be meant. */
function columnEdits({ sites, issues, rows }: Assessment, { known }: Assessor): Edit[] {
  const failing = issues.flatMap(({ path, rows: [row] }) =>
    rows[row].leaves.get(path)?.sites.map((site) => ({ site, path })) ?? []
  );
  return failing.flatMap(({ site, path }) => {
    const { start, source, columns: [column] } = site;
    if (column === undefined || known.has(column) || !sites.includes(site)) return [];
    const meant = columnMeantBy(column, known);
    const written = [reference(column), `row.${column}`, `row['${column}']`, `row["${column}"]`]
      .find((form) => source.startsWith(form) && /^\s*(\||$)/.test(source.slice(form.length)));
    if (meant === undefined || !written) return [];
    const text = reference(meant);
    const fix = fixByRule("column_spelling", path, `Replaced ${written} with ${text}`);
    return { start, end: start + written.length, text, fix };
  });
}

function flowEdits({ rows }: Assessment, { schema }: Assessor): Edit[] {
  const edits = new Map<Site, Edit>();
  for (const { leaves, findings } of rows) {
    for (const { path } of findings) {
      const leaf = leaves.get(path);
      const site = leaf?.sites[0];
      if (!leaf || !site?.line || edits.has(site) || isFlowing(leaf)) continue;
      const runsOn = isAddressLine(path) && flowFrom(path, leaves, schema);
      if (runsOn) edits.set(site, addFilter(site, path, "flow_address"));
    }
  }
  return [...edits.values()];
}

/** Where two edits overlap, the earlier rule's is made, and the other waits for the next pass. */
function nextEdits(assessment: Assessment, assessor: Assessor, allowLossy: boolean): Edit[] {
  const edits = [columnEdits, extensionEdits, flowEdits].flatMap((rule) =>
    rule(assessment, assessor)
  );
  // These edits may make a long value fit, so no lossy filter is added in the same pass.
  allowLossy &&= edits.length === 0;
  // If no filter suits every row, try again and ignore valid values in rows that fail anyway.
  for (const ignoresBadRows of [false, true]) {
    edits.push(...filterEdits(assessment, assessor, { allowLossy, ignoresBadRows }));
    if (edits.length > 0) break;
  }
  let end = 0;
  return edits.sort((a, b) => a.start - b.start)
    .filter((edit) => edit.start >= end && (end = edit.end));
}

/** Applies rules until none is left. A pass that the CPU budget cuts short is dropped. */
export function correctByRule(
  assessment: Assessment,
  assessor: Assessor,
  allowLossy: boolean,
): { assessment: Assessment; fixes: Fix[] } | undefined {
  const fixes = new Set<Fix>();
  for (let pass = 0; pass < MOST_PASSES && !assessor.isOverBudget; pass++) {
    const edits = nextEdits(assessment, assessor, allowLossy);
    if (edits.length === 0) break;
    const next = assessor.assess(edits.reduceRight(
      (template, { start, end, text }) => template.slice(0, start) + text + template.slice(end),
      assessment.template,
    ));
    if (assessor.isOverBudget) break;
    assessment = next;
    for (const { fix } of edits) fixes.add(fix);
  }
  return fixes.size > 0 ? { assessment, fixes: [...fixes] } : undefined;
}
