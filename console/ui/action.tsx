/** @jsxImportSource preact */
/** The button that starts an action, and what is shown once the action has ended. */

import type { ComponentChildren, VNode } from "preact";
import type { Tone } from "../wording.ts";
import { type Action, useMissedErrors } from "./load.tsx";
import { Notice } from "./parts.tsx";
import { isRepeatClick } from "./repeats.ts";

interface ButtonProps {
  action: Action;
  work(): Promise<void>;
  /** What the person must agree to first. */
  confirmation?: string;
  /** For a screen reader, where several buttons have the same text. */
  label?: string;
  class?: string;
  children: ComponentChildren;
}

export function ActionButton({ action, work, confirmation, label, ...rest }: ButtonProps): VNode {
  function start(event: MouseEvent): void {
    if (isRepeatClick(event) || action.isBusy) return;
    if (!confirmation || confirm(confirmation)) action.run(work);
  }
  // A button that is really disabled would lose the focus.
  return (
    <button
      {...rest}
      type="button"
      aria-label={label}
      aria-disabled={action.isBusy}
      onClick={start}
    />
  );
}

/** A form's main button. `busy` is its text while the action runs. */
export function SubmitButton(
  { action, busy, children }: { action: Action; busy: string; children: string },
): VNode {
  return <button type="submit" class="primary">{action.isBusy ? busy : children}</button>;
}

/** In a long form, an error may appear far from the field that was submitted. */
function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}

export function ActionError({ action }: { action: Action }): VNode | null {
  if (action.isSlow) {
    return (
      <div ref={reveal}>
        <Notice tone="warning" title="No answer yet">It may still take effect.</Notice>
      </div>
    );
  }
  if (!action.error) return null;
  return (
    <div key="error" ref={reveal}>
      <Notice tone="danger" title="That did not work">{action.error}</Notice>
    </div>
  );
}

export function MissedErrors(): VNode {
  const { value: missed, set } = useMissedErrors();
  return (
    <>
      {missed.map((one, index) => (
        <Notice
          key={index}
          tone="danger"
          title={`${one.page}: that failed after you left`}
          action={
            <button type="button" onClick={() => set(missed.toSpliced(index, 1))}>Dismiss</button>
          }
        >
          {one.error}
        </Notice>
      ))}
    </>
  );
}

function focus(element: HTMLElement | null): void {
  element?.focus();
}

/** Takes the focus when it appears, for an outcome whose button has gone. */
export function Focused({ children }: { children: ComponentChildren }): VNode {
  return <div tabIndex={-1} ref={focus}>{children}</div>;
}

export interface Outcome {
  tone: Tone;
  title: string;
  text?: string;
}

export function OutcomeNotice({ outcome: { tone, title, text } }: { outcome: Outcome }): VNode {
  return (
    <Focused key={title}>
      <Notice tone={tone} title={title}>{text}</Notice>
    </Focused>
  );
}
