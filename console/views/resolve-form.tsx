/** @jsxImportSource preact */
/** The form that resolves an escalation. What runs again is checked first, and shown if need be. */

import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { MASK } from "../../shared/core/json/mask.ts";
import type { Json } from "../../shared/core/json/value.ts";
import { type Choice, isCut, latestInput } from "../choices.ts";
import type { Preview } from "../data/escalations.ts";
import { hasRowPerLine, selectRow } from "../row-lines.ts";
import { ActionButton, Focused } from "../ui/action.tsx";
import { asText, Code, Diff } from "../ui/code.tsx";
import { Checkbox, Editor, Form, Input } from "../ui/form.tsx";
import { Loaded } from "../ui/load.tsx";
import { Notice } from "../ui/parts.tsx";
import { isClean, PresentProblems, PreviewView } from "./preview.tsx";
import { type Resolving, useResolution } from "./resolution.ts";

export function ResolveForm(props: Resolving): VNode {
  const { run, escalation: { id, proposal } } = props;
  const { action, load, inputs, choices, choice, unused, draft, ...steps } = useResolution(props);
  const { lastCheck, preview, runCheck, resolve } = steps;
  const field = choice?.input;
  const editor = useRef<HTMLDivElement>(null);
  const onShowRow = field?.print && hasRowPerLine(draft.text)
    ? (row: number) => selectRow(editor.current!.querySelector("textarea")!, row)
    : undefined;
  const mayRepeat = run.mayHaveRun && choice?.runs;

  const buttons = (
    <>
      <button type="submit" class={mayRepeat ? "danger" : "primary"}>
        {action.isBusy ? "Working…" : mayRepeat ? "Send it a second time" : submitLabel(preview)}
      </button>
      {choice?.runs && (
        <ActionButton action={action} work={async () => void await runCheck()}>
          Check only
        </ActionButton>
      )}
      {draft.isEdited && (
        <button
          type="button"
          class="quiet"
          onClick={() => confirm("Discard what you typed?") && draft.discard()}
        >
          Discard my edit
        </button>
      )}
    </>
  );
  return (
    <Form action={action} onSubmit={resolve} buttons={buttons}>
      {run.mayHaveRun && (
        <>
          <Notice tone="danger" title="This write may have run">
            If it did, sending it again does it twice: a second message, charge or record. Mulligan
            cannot undo that.
          </Notice>
          <Code value={inputs.manual_fix ?? latestInput(run)} />
        </>
      )}
      {!run.mayHaveRun && inputs.manual_fix !== undefined && (
        <div hidden={lastCheck !== undefined}>
          <PresentProblems id={id} input={inputs.manual_fix} onShowRow={onShowRow} />
        </div>
      )}
      <Choices {...choices} />
      {choice &&
        unused.map(([name, { label }]) => (
          <Notice
            key={name}
            tone="warning"
            title={`This choice ignores your edit under “${label}”`}
          >
            {choice.runs && run.kind !== "tool_call" &&
              "To use both, resolve with that edit first. What it leaves is escalated again."}
          </Notice>
        ))}
      {choices.chosen === "manual_fix" && proposal !== null && (
        <Proposal
          before={latestInput(run)}
          proposal={proposal}
          onTake={() => draft.edit(asText(proposal))}
        />
      )}
      {field && (
        <Loaded load={load}>
          {() => (
            <div ref={editor}>
              <Editor
                label={field.label}
                hint={hintFor(field, draft.text)}
                value={draft.text}
                onInput={draft.edit}
              />
            </div>
          )}
        </Loaded>
      )}
      {lastCheck && (
        <Focused key={lastCheck.text}>
          <PreviewView preview={lastCheck.preview} isStale={!preview} onShowRow={onShowRow} />
        </Focused>
      )}
      {mayRepeat && (
        <Checkbox
          key={choices.chosen}
          required
          label="I checked, and the first call did not take effect"
        />
      )}
      <Input label="Note (optional)" name="note" spellcheck autocomplete="off" />
    </Form>
  );
}

function submitLabel(preview: Preview | undefined): string {
  if (!preview || isClean(preview)) return "Resolve";
  return preview.passes ? "Confirm and resolve" : "Resolve anyway";
}

function hintFor({ isText }: NonNullable<Choice["input"]>, text: string): string {
  return [
    !isText && "JSON.",
    "If rules would change it, you see that first.",
    text.includes("[masked") && "Leave a [masked] mark as it is to keep the secret behind it.",
  ].filter(Boolean).join(" ");
}

function Choices(
  { offered, chosen, onChoose }: {
    offered: [string, Choice][];
    chosen: string;
    onChoose(name: string): void;
  },
): VNode {
  return (
    <fieldset class="choices">
      <legend>What should happen?</legend>
      {offered.map(([name, { label, detail }]) => (
        <label key={name}>
          <input
            type="radio"
            name="action"
            required
            checked={name === chosen}
            onChange={() => onChoose(name)}
          />
          <strong>{label}</strong>
          <small>{detail}</small>
        </label>
      ))}
    </fieldset>
  );
}

/** Only the log holds a proposal, so what it has cut or masked within text cannot be put back. */
function Proposal(
  { before, proposal, onTake }: { before: Json; proposal: Json; onTake(): void },
): VNode {
  return (
    <div class="stack tight">
      <h3>The model's proposal, which Mulligan did not take</h3>
      <Diff before={before} after={proposal} />
      {isCut(proposal) || (typeof proposal === "string" && proposal.includes(MASK))
        ? (
          <p class="muted">
            The log has cut or masked part of it. Copy what you want of it into the editor.
          </p>
        )
        : (
          <div class="buttons">
            <button type="button" onClick={onTake}>Start from the proposal</button>
          </div>
        )}
    </div>
  );
}
