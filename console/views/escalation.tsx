/** @jsxImportSource preact */
/** One escalation: why a person is needed, and what became of it. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Answer } from "../data/functions.ts";
import type { Escalation, Run } from "../data/run.ts";
import { href } from "../routes.ts";
import { Focused } from "../ui/action.tsx";
import { AnswerView } from "../ui/answer.tsx";
import { Card, Facts, Notice, When, Who } from "../ui/parts.tsx";
import { REASONS, RESOLUTIONS, ROW_COUNTING } from "../wording.ts";
import { ResolveForm } from "./resolve-form.tsx";
import { Unapplied } from "./unapplied.tsx";

interface Props {
  run: Run;
  escalation: Escalation;
}

export function EscalationCard({ run, escalation }: Props): VNode {
  const [resolved, setResolved] = useState<{ result: Answer | null }>();
  const isOpen = escalation.status === "open" && !resolved;
  const { label, advice } = REASONS[escalation.reason];
  const back = <a class="button" href={href("escalations")}>Back to the list</a>;
  return (
    <Card title={label} hint={isOpen && advice}>
      <div class="padded stack">
        <p class="error">{escalation.message}</p>
        {run.kind === "template" && <p class="muted">{ROW_COUNTING}</p>}
        {isOpen && <ResolveForm run={run} escalation={escalation} onResolved={setResolved} />}
        {!isOpen && !resolved && <Unapplied escalation={escalation} />}
        {escalation.status !== "open" && <Resolution escalation={escalation} />}
        {resolved && (
          <Focused>
            {resolved.result
              ? <AnswerView answer={resolved.result} />
              : <Notice tone="good" title="Resolved" action={back}>Nothing more was run.</Notice>}
          </Focused>
        )}
      </div>
    </Card>
  );
}

function Resolution({ escalation }: { escalation: Escalation }): VNode {
  const { action, note, resolved_at: at, resolved_by: by } = escalation;
  return (
    <Facts
      facts={{
        Resolution: action ? RESOLUTIONS[action] : "Superseded by a later outcome",
        By: action && <Who id={by} />,
        When: at && <When at={at} />,
        Note: note,
      }}
    />
  );
}
