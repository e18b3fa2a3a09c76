/** @jsxImportSource preact */
/** One escalation: why a person is needed, and the form that resolves it. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { MASK } from "../../shared/core/json/mask.ts";
import {
  type Choice,
  holdsCutValue,
  latestInput,
  likelyChoice,
  offeredChoices,
} from "../choices.ts";
import { type Answer, resolveEscalation } from "../data/functions.ts";
import type { Escalation, Run } from "../data/run.ts";
import { useSession } from "../data/session.ts";
import { parseTyped } from "../format.ts";
import { href } from "../routes.ts";
import { Focused } from "../ui/action.tsx";
import { AnswerView } from "../ui/answer.tsx";
import { asText, Code, Diff } from "../ui/code.tsx";
import { Checkbox, Editor, Form, Input, type Values } from "../ui/form.tsx";
import { useKept } from "../ui/kept.ts";
import { reloadAll } from "../ui/load.tsx";
import { Card, Facts, Notice, When, Who } from "../ui/parts.tsx";
import { REASONS, RESOLUTIONS, ROWS_IN_MESSAGES } from "../wording.ts";
import { Unapplied, useEdits, useResolving } from "./unapplied.tsx";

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
        {run.kind === "template" && <p class="muted">{ROWS_IN_MESSAGES}</p>}
        {isOpen && <Resolve run={run} escalation={escalation} onResolved={setResolved} />}
        {!isOpen && !resolved && <Unapplied id={escalation.id} />}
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

function Resolve(
  { run, escalation, onResolved }: Props & { onResolved(answer: { result: Answer | null }): void },
): VNode {
  const session = useSession();
  const action = useResolving(escalation.id);
  const offered = offeredChoices(run, escalation, session.userId);
  const [chosen, setChosen] = useKept(`choice ${escalation.id}`, likelyChoice(run, escalation));
  const [edits, setEdits] = useEdits(escalation.id);
  const choice = offered.find(([name]) => name === chosen)?.[1];
  const start = choice?.input?.start?.(run);
  const text = edits[chosen] ?? (start === undefined ? "" : asText(start));
  const mayRepeat = run.mayHaveRun && choice?.sends;

  async function resolve({ note }: Values): Promise<void> {
    const field = choice?.input;
    const input = field && (field.format === "json" ? parseTyped(field.label, text) : text);
    const resolution = { action: chosen, input, note: note || undefined };
    onResolved(await resolveEscalation(session, escalation.id, resolution).finally(reloadAll));
    setEdits({});
  }

  const submit = (
    <button type="submit" class={mayRepeat ? "danger" : "primary"}>
      {action.isBusy ? "Resolving…" : mayRepeat ? "Send it a second time" : "Resolve"}
    </button>
  );
  return (
    <Form action={action} onSubmit={resolve} buttons={submit}>
      {run.mayHaveRun && (
        <Notice tone="danger" title="This write may have run">
          If it did, sending it again does it twice: a second message, charge or record. Mulligan
          cannot undo that.
        </Notice>
      )}
      {run.mayHaveRun && <Code value={latestInput(run)} />}
      <fieldset class="choices">
        <legend>What should happen?</legend>
        {offered.map(([name, { label, detail }]) => (
          <label key={name}>
            <input
              type="radio"
              name="action"
              required
              checked={name === chosen}
              onChange={() => setChosen(name)}
            />
            <strong>{label}</strong>
            <small>{detail}</small>
          </label>
        ))}
      </fieldset>
      {chosen === "manual_fix" && escalation.proposal !== null && (
        <div class="stack tight">
          <h3>The model's proposal, which Mulligan did not take</h3>
          <Diff before={latestInput(run)} after={escalation.proposal} />
          <div class="buttons">
            <button
              type="button"
              onClick={() => setEdits({ ...edits, manual_fix: asText(escalation.proposal) })}
            >
              Start from the proposal
            </button>
          </div>
        </div>
      )}
      {choice?.input && (
        <Editor
          label={choice.input.label}
          hint={hintFor(choice.input, text)}
          value={text}
          onInput={(value) => setEdits({ ...edits, [chosen]: value })}
        />
      )}
      {mayRepeat && (
        <Checkbox key={chosen} required label="I checked, and the first call did not take effect" />
      )}
      <Input label="Note (optional)" name="note" spellcheck autocomplete="off" />
    </Form>
  );
}

function hintFor({ format, example }: NonNullable<Choice["input"]>, text: string): string {
  return [
    format === "json" ? "JSON, sent as typed." : "Sent as typed.",
    example && `The log does not hold it, so paste it whole: ${example}`,
    text.includes(MASK) && `Leave ${MASK} as it is to keep the real value.`,
    holdsCutValue(text) &&
    "The log cut a value short (…): leave it as it is to keep it whole, or replace all of it.",
  ].filter(Boolean).join(" ");
}
