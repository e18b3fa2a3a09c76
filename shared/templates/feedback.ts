/** Issues as text: for a person, and numbered for a model. */

import type { Json } from "../core/json/value.ts";
import type { Fix } from "../core/loop/fix.ts";
import type { RowError } from "./contract.ts";
import { headline, type Issue } from "./issues.ts";

const MOST_SHOWN = 10;
const ROWS_SHOWN = 5;

function shown(actual: Json): string {
  if (actual === null) return "nothing";
  if (typeof actual !== "string") return JSON.stringify(actual);
  // A row's line break must not start what looks like a line of the report.
  return `'${actual.replace(/\p{Cc}/gu, (char) => JSON.stringify(char).slice(1, -1))}'`;
}

const detail = (issue: Issue): string =>
  `${headline(issue)}\n  Expected: ${issue.expected}\n  Got: ${shown(issue.actual)}`;

function rest(issues: Issue[]): string[] {
  return issues.length > MOST_SHOWN ? [`...and ${issues.length - MOST_SHOWN} more`] : [];
}

export function rowList(rows: number[]): string {
  const more = rows.length > ROWS_SHOWN ? ` and ${rows.length - ROWS_SHOWN} more` : "";
  return `${rows.length === 1 ? "row" : "rows"} ${rows.slice(0, ROWS_SHOWN).join(", ")}${more}`;
}

/** A lossy fix says in which rows it loses something, and lists them all in `rows`. */
export function namingRows(fix: Fix, touched: Iterable<number>): Fix {
  const rows = [...touched].sort((a, b) => a - b);
  const where = rows.length > 0 ? `in ${rowList(rows)}` : "in none of these rows";
  return { ...fix, description: `${fix.description}, ${where}`, rows };
}

export function numbered(issues: Issue[]): string {
  const entries = issues.slice(0, MOST_SHOWN).map((issue, at) =>
    `${at + 1}. ${detail(issue)}\n  In: ${rowList(issue.rows)}\n  Suggestion: ${issue.suggestion}`
  );
  return [...entries, ...rest(issues)].join("\n");
}

export function sentenceOn(error: RowError, where = ""): string {
  return `${headline(error)}${where}: expected ${error.expected}, got ${shown(error.actual)}`;
}

/** One sentence on the first issue. */
export function summary(issues: Issue[]): string {
  const [first] = issues;
  const more = issues.length > 1 ? ` (and ${issues.length - 1} more)` : "";
  const where = first.rule === "syntax" ? "" : ` in ${rowList(first.rows)}`;
  return `${sentenceOn(first, where)}${more}.`;
}

const OPTIONS_TEXT = `Options:
  1. correct_source: correct the source data and try again
  2. manual_fix: correct the template yourself
  3. skip_problematic: skip the rows that fail
  4. abort: cancel`;

const CLOSINGS = {
  correcting: "Attempting correction...",
  escalated: `The template could not be corrected automatically.\n${OPTIONS_TEXT}`,
  skipped: "The rows that fail were skipped.",
  stopped: "No further attempt was made.",
};
export type NextStep = keyof typeof CLOSINGS;

export function feedback(issues: Issue[], attempt: number, most: number, next: NextStep): string {
  const count = `(attempt ${attempt} of ${most})`;
  if (issues.length === 0) return `Template validation passed ${count}`;
  const errors = issues.slice(0, MOST_SHOWN).map((issue) => `Error: ${detail(issue)}`);
  return [`Template validation failed ${count}`, ...errors, ...rest(issues), "", CLOSINGS[next]]
    .join("\n");
}
