/** @jsxImportSource preact */
/** What the checks and rules make of an escalation's input, before anything runs. */

import type { VNode } from "preact";
import { type Json, jsonEqual } from "../../shared/core/json/value.ts";
import { type Preview, previewResolution } from "../data/escalations.ts";
import { useSession } from "../data/session.ts";
import { count, plural } from "../format.ts";
import { Diff, Fixes } from "../ui/code.tsx";
import { useLoad } from "../ui/load.tsx";
import { Notice } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";

type Problem = Preview["problems"][number];

const FIRST_PROBLEMS = 10;
const PLACES = [["row", "Row"], ["line", "Line"]] as const;

/** Whether the input would be used as typed, with nothing to say about it. */
export function isClean({ passes, problems, fixes, warnings }: Preview): boolean {
  return passes && problems.length + fixes.length + warnings.length === 0;
}

/** Whether two checks agree. Their messages are not compared, since one may name a time or an id. */
export function saysTheSame(one: Preview, other: Preview): boolean {
  const gist = (
    { passes, after, problems, warnings }: Preview,
  ): Json => [passes, after, problems.map(({ path }) => path), warnings.length];
  return jsonEqual(gist(one), gist(other));
}

const describe = ({ message, path, row }: Problem): VNode => (
  <>
    {message} {row === undefined && !message.includes(path) && <code class="muted">{path}</code>}
  </>
);

/** `onShowRow` is given only while the editor holds a template's rows, and selects one of them. */
type ShowRow = { onShowRow?(row: number): void };

function Problems({ preview, onShowRow }: { preview: Preview } & ShowRow): VNode | null {
  const { problems, omitted_problems: omitted } = preview;
  if (problems.length === 0) return null;
  const places = PLACES.filter(([key]) => problems[0][key] !== undefined)
    .map(([key, label]): Column<Problem> => ({ label, role: "number", cell: (one) => one[key] }));
  const columns: Column<Problem>[] = [...places, {
    label: "Problem",
    role: "main",
    cell: describe,
  }];
  if (onShowRow && places.length > 0) {
    const cell = ({ row = 0 }: Problem) => (
      <button type="button" onClick={() => onShowRow(row)}>Edit row {row}</button>
    );
    columns.push({ label: "Action", role: "actions", cell });
  }
  return (
    <section class="stack tight">
      <h3>{plural(problems.length + omitted, "problem")}</h3>
      <div>
        <Table rows={problems} columns={columns} first={FIRST_PROBLEMS} empty={null} />
      </div>
      {omitted > 0 && <p class="muted">{count(omitted)} more appear as you correct these.</p>}
    </section>
  );
}

/** All the problems of the input as it was last tried, where the run's message names only one. */
export function PresentProblems(
  { id, input, onShowRow }: { id: string; input: Json } & ShowRow,
): VNode | null {
  const session = useSession();
  const load = useLoad(() => previewResolution(session, id, { action: "manual_fix", input }), [id]);
  if (load.state === "ready") return <Problems preview={load.value} onShowRow={onShowRow} />;
  if (load.state === "failed") return <p class="muted">No more can be listed: {load.error}</p>;
  return <p class="loading" role="status">Looking for all its problems…</p>;
}

function verdictOf(preview: Preview): VNode {
  if (isClean(preview)) {
    return <Notice tone="good" title="No problems, and no rule would change it" />;
  }
  if (!preview.passes) {
    return (
      <Notice tone="danger" title="Nothing has run yet: this would not go through">
        If you go on anyway, it is retried or repaired like any run, and may be escalated again.
      </Notice>
    );
  }
  const title = preview.fixes.length > 0 ? "rules would change this" : "read this first";
  return <Notice tone="warning" title={`Nothing has run yet: ${title}`} />;
}

export function PreviewView(
  { preview, isStale, onShowRow }: { preview: Preview; isStale: boolean } & ShowRow,
): VNode {
  const { fixes, warnings, before, after } = preview;
  return (
    <div class="stack tight">
      {isStale
        ? <Notice tone="neutral" title="You have edited it since this check" />
        : verdictOf(preview)}
      <Fixes fixes={fixes} />
      {!jsonEqual(before, after) && <Diff before={before} after={after} />}
      <Problems preview={preview} onShowRow={onShowRow} />
      {warnings.map((warning) => <p key={warning} class="muted">{warning}</p>)}
    </div>
  );
}
