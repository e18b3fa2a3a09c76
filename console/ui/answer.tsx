/** @jsxImportSource preact */
/** What a function answered for one run. */

import type { VNode } from "preact";
import type { Answer } from "../data/functions.ts";
import { plural } from "../format.ts";
import { href } from "../routes.ts";
import { REASONS } from "../wording.ts";
import { Code, Fixes } from "./code.tsx";
import { Notice } from "./parts.tsx";

function headline({ success, escalation, code, attempts }: Answer): string {
  if (escalation) return `Escalated: ${REASONS[escalation.reason].label.toLowerCase()}`;
  if (!success) return `Failed: ${code}`;
  return attempts > 1 ? `Succeeded after ${plural(attempts, "attempt")}` : "Succeeded";
}

export function AnswerView({ answer, prefix = "" }: { answer: Answer; prefix?: string }): VNode {
  const { success, escalation, run_id: runId } = answer;
  const link = escalation
    ? <a class="button" href={href(`escalations/${escalation.id}`)}>Resolve it</a>
    : runId && <a class="button" href={href(`runs/${runId}`)}>See the run</a>;
  return (
    <div class="stack tight">
      <Notice
        tone={success ? "good" : escalation ? "warning" : "danger"}
        title={prefix + headline(answer)}
        action={link}
      >
        {answer.error}
      </Notice>
      <Fixes fixes={answer.fixes} />
      {answer.warnings?.map((warning) => <p key={warning} class="muted">Warning: {warning}</p>)}
      <details>
        <summary>The whole answer</summary>
        <Code value={answer} />
      </details>
    </div>
  );
}
