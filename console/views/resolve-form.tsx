/** @jsxImportSource preact */
/** The form that resolves an escalation. What runs again is checked first, and shown if need be. */

import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { MASK } from "../../shared/core/json/mask.ts";
import type { Json, JsonObject } from "../../shared/core/json/value.ts";
import { type Choice, isCut, latestInput, likelyChoice, offeredChoices } from "../choices.ts";
import {
  type Decision,
  type Preview,
  previewResolution,
  readInputs,
  resolveEscalation,
} from "../data/escalations.ts";
import { type Answer, NoAnswer } from "../data/functions.ts";
import type { Escalation, Run } from "../data/run.ts";
import { useSession } from "../data/session.ts";
import { parseTyped } from "../format.ts";
import { hasRowPerLine, selectRow } from "../row-lines.ts";
import { ActionButton, Focused } from "../ui/action.tsx";
import { asText, Code, Diff } from "../ui/code.tsx";
import { Checkbox, Editor, Form, Input, type Values } from "../ui/form.tsx";
import { useKept } from "../ui/kept.ts";
import { Loaded, reloadAll, useLoad } from "../ui/load.tsx";
import { Notice } from "../ui/parts.tsx";
import { isClean, PresentProblems, PreviewView, saysTheSame } from "./preview.tsx";
import { useEdits, useResolving, useUnanswered } from "./unapplied.tsx";

interface Props {
  run: Run;
  escalation: Escalation;
  onResolved(answer: { result: Answer | null }): void;
}

/** A preview holds only for the choice and the text that it was made of. */
type Check = { chosen: string; text: string; preview: Preview };

export function ResolveForm({ run, escalation, onResolved }: Props): VNode {
  const session = useSession();
  const { id, proposal } = escalation;
  const action = useResolving(id);
  const load = useLoad(() => readInputs(session, id), [id]);
  const inputs: JsonObject = load.state === "ready" ? load.value : {};
  const offered = offeredChoices(run, escalation, session.userId);
  const [chosen, setChosen] = useKept(`choice ${id}`, likelyChoice(run, escalation));
  const [edits, setEdits] = useEdits(id);
  const [check, setCheck] = useKept<Check | null>(`check ${id}`, null);
  const [, setUnanswered] = useUnanswered(id);
  const unused = offered.filter(([name]) => name !== chosen && name in edits);
  const choice = offered.find(([name]) => name === chosen)?.[1];
  const field = choice?.input;
  const start = inputs[chosen];
  const text = edits[chosen] ?? (start === undefined ? "" : (field?.print ?? asText)(start));
  const lastCheck = check?.chosen === chosen ? check : undefined;
  const preview = lastCheck?.text === text ? lastCheck.preview : undefined;
  const editor = useRef<HTMLDivElement>(null);
  const onShowRow = field?.print && hasRowPerLine(text)
    ? (row: number) => selectRow(editor.current!.querySelector("textarea")!, row)
    : undefined;
  const mayRepeat = run.mayHaveRun && choice?.runs;

  function decision(): Decision {
    if (!field) return { action: chosen };
    if (load.state !== "ready") throw new Error("The input has not loaded, so nothing was run.");
    return { action: chosen, input: field.isText ? text : parseTyped(field.label, text) };
  }

  async function runCheck(): Promise<Preview> {
    const preview = await previewResolution(session, id, decision()).catch((cause) => {
      // Somebody else may have resolved it.
      reloadAll();
      throw cause;
    });
    setCheck({ chosen, text, preview });
    return preview;
  }

  async function resolve({ note }: Values): Promise<void> {
    setEdits({ ...edits, ...note && { note } });
    if (choice?.runs) {
      // The server's schema or the rules may have changed since the check that the person has read.
      const fresh = await runCheck();
      if (!isClean(fresh) && !(preview && saysTheSame(preview, fresh))) return;
    }
    const resolution = { ...decision(), note: note || undefined };
    const resolved = await resolveEscalation(session, id, resolution).catch((cause) => {
      if (cause instanceof NoAnswer) setUnanswered(chosen);
      throw cause;
    }).finally(reloadAll);
    onResolved(resolved);
    setEdits(Object.fromEntries(unused.map(([name]) => [name, edits[name]])));
    if (resolved.result?.error && !resolved.result.waiting) {
      action.reportIfLeft(resolved.result.error);
    }
  }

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
      {chosen in edits && (
        <button
          type="button"
          class="quiet"
          onClick={() => {
            const { [chosen]: _, ...others } = edits;
            if (confirm("Discard what you typed?")) setEdits(others);
          }}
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
      <Choices offered={offered} chosen={chosen} onChoose={setChosen} />
      {choice &&
        unused.map(([name, { label }]) => (
          <Notice
            key={name}
            tone="warning"
            title={`This choice ignores your edit under “${label}”`}
          >
            To use both, resolve with that edit first. What it leaves is escalated again.
          </Notice>
        ))}
      {chosen === "manual_fix" && proposal !== null && (
        <Proposal
          before={latestInput(run)}
          proposal={proposal}
          onTake={() => setEdits({ ...edits, manual_fix: asText(proposal) })}
        />
      )}
      {field && (
        <Loaded load={load}>
          {() => (
            <div ref={editor}>
              <Editor
                label={field.label}
                hint={hintFor(field, text)}
                value={text}
                onInput={(value) => setEdits({ ...edits, [chosen]: value })}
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
        <Checkbox key={chosen} required label="I checked, and the first call did not take effect" />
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
