/** @jsxImportSource preact */
/** The first step in a resumed run's timeline: what the person changed. */

import type { VNode } from "preact";
import { type Json, jsonEqual } from "../../shared/core/json/value.ts";
import { latestInput, member, subjectIn } from "../choices.ts";
import type { Run } from "../data/run.ts";
import { Diff } from "../ui/code.tsx";

const rowsIn = (input: Json): Json => member(input, "sample_data") ?? null;

function changeOf(run: Run, parent: NonNullable<Run["parent"]>): VNode {
  if (parent.action === "resend") return <p class="muted">Nothing: the call was repeated.</p>;
  if (parent.action === "skip_problematic") {
    return <p class="muted">Rows that fail are left out.</p>;
  }
  const isSource = parent.action === "correct_source";
  if (isSource && run.kind === "classification") {
    return <p class="muted">The document, which the log does not hold.</p>;
  }
  const [before, after] = isSource
    ? [rowsIn(parent.input), rowsIn(run.input)]
    : [latestInput(parent), subjectIn(run, run.input)];
  return jsonEqual(before, after)
    ? <p class="muted">The log shows no difference, but it cuts long values and masks secrets.</p>
    : <Diff before={before} after={after} />;
}

export function ChangeFromParent({ run }: { run: Run }): VNode | null {
  if (!run.parent) return null;
  return (
    <li>
      <h3>What the person changed</h3>
      {changeOf(run, run.parent)}
    </li>
  );
}
