/** @jsxImportSource preact */
/** Labelled controls, and the forms that hold them. */

import type { ComponentChildren, InputHTMLAttributes, VNode } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ActionButton, ActionError } from "./action.tsx";
import { useCell } from "./kept.ts";
import { type Action, reloadAll, useAction } from "./load.tsx";
import { readTyped, refill, type Typed } from "./refill.ts";
import { isRepeatClick } from "./repeats.ts";

export type Values = Record<string, string>;

interface Labelled {
  label: string;
  hint?: ComponentChildren;
}

interface ControlIds {
  id: string;
  "aria-describedby"?: string;
}

function Field({ label, hint, children }: Labelled & { children(ids: ControlIds): VNode }): VNode {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

/** For an input that must hold more than spaces. */
export const NOT_BLANK = { required: true, pattern: ".*\\S.*", title: "Type more than spaces." };

export function Input({ label, hint, ...rest }: Labelled & InputHTMLAttributes): VNode {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <input autocapitalize="off" spellcheck={false} {...ids} {...rest} />}
    </Field>
  );
}

/** Keeps what is typed through a refresh, and follows `initial` when that changes. */
export function Search({ initial, ...rest }: Labelled & { name: string; initial: string }): VNode {
  const [value, setValue] = useState(initial);
  useLayoutEffect(() => setValue(initial), [initial]);
  return (
    <Input
      {...rest}
      type="search"
      value={value}
      onInput={(e) => setValue(e.currentTarget.value)}
    />
  );
}

interface SelectProps extends Labelled {
  name?: string;
  /** Pairs of value and label. */
  options: (readonly [string, string])[];
  initial?: string;
  required?: boolean;
  onChange?(value: string): void;
}

export function Select({ label, hint, options, initial, onChange, ...rest }: SelectProps): VNode {
  const [value, setValue] = useState(initial ?? options[0]?.[0]);
  // An ordinary effect runs after the first paint, and could undo a choice made by then.
  useLayoutEffect(() => void (initial !== undefined && setValue(initial)), [initial]);
  // This listens to "input": a form may render again before "change", which restores the old value.
  function change(next: string): void {
    setValue(next);
    onChange?.(next);
  }
  return (
    <Field label={label} hint={hint}>
      {(ids) => (
        <select
          {...ids}
          {...rest}
          value={value}
          onInput={(e) => change(e.currentTarget.value)}
        >
          {options.map(([option, text]) => <option key={option} value={option}>{text}</option>)}
        </select>
      )}
    </Field>
  );
}

/** The server that a rule or a policy is for. The empty value is every server. */
export function ServerSelect(
  { servers, initial }: { servers: string[]; initial?: string | null },
): VNode {
  const names = new Set([...servers, "internal", ...initial ? [initial] : []]);
  return (
    <Select
      label="Server"
      name="server"
      options={[["", "Every server"], ...[...names].map((name) => [name, name] as const)]}
      initial={initial ?? ""}
    />
  );
}

/** The tools that a rule or a policy is for. */
export function ToolPattern({ initial }: { initial?: string }): VNode {
  return (
    <Input
      label="Tool pattern"
      name="tool_pattern"
      hint="One name or pattern, in the tool's own capitals. * stands for any text."
      defaultValue={initial}
      {...NOT_BLANK}
    />
  );
}

export interface EditorProps extends Labelled {
  name?: string;
  required?: boolean;
  value: string;
  onInput(value: string): void;
}

export function Editor({ label, hint, name, value, onInput, required = true }: EditorProps): VNode {
  const rows = Math.min(Math.max(value.split("\n").length + 1, 4), 22);
  return (
    <Field label={label} hint={hint}>
      {(ids) => (
        <textarea
          {...ids}
          name={name}
          required={required}
          rows={rows}
          value={value}
          autocapitalize="off"
          spellcheck={false}
          onInput={(event) => onInput(event.currentTarget.value)}
        />
      )}
    </Field>
  );
}

/** An editor whose text is read from its form. */
export function TextArea(
  { label, hint, ...rest }: Labelled & { name: string; required?: boolean; defaultValue?: string },
): VNode {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <textarea rows={3} autocapitalize="off" spellcheck={false} {...ids} {...rest} />}
    </Field>
  );
}

interface CheckboxProps {
  label: string;
  name?: string;
  required?: boolean;
  defaultChecked?: boolean;
}

export function Checkbox({ label, ...rest }: CheckboxProps): VNode {
  return (
    <label class="check">
      <input {...rest} type="checkbox" />
      {label}
    </label>
  );
}

export function Checkboxes(
  { label, hint, children }: Labelled & { children: ComponentChildren },
): VNode {
  const id = useId();
  return (
    <fieldset class="checks" aria-describedby={hint ? id : undefined}>
      <legend>{label}</legend>
      {children}
      {hint && <small id={id}>{hint}</small>}
    </fieldset>
  );
}

export function valuesOf(form: HTMLFormElement): Values {
  return Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)]));
}

interface FormProps {
  action: Action;
  onSubmit(values: Values): Promise<void>;
  buttons: ComponentChildren;
  children?: ComponentChildren;
}

/** Where the action has a name, the named fields are as they were left when the form returns. */
export function Form({ action, onSubmit, buttons, children }: FormProps): VNode {
  const form = useRef<HTMLFormElement>(null);
  const typed = useCell<Typed>(action.name && `form ${action.name}`, new Map());
  useLayoutEffect(() => {
    const element = form.current!;
    const stopRefilling = refill(element, typed.value);
    return () => {
      stopRefilling();
      typed.set(readTyped(element));
    };
  }, [typed]);
  return (
    <form
      ref={form}
      class="stack"
      aria-busy={action.isBusy}
      onSubmit={(event) => {
        event.preventDefault();
        const values = valuesOf(event.currentTarget);
        action.run(() => onSubmit(values));
      }}
    >
      {children}
      <ActionError action={action} />
      {buttons && (
        <div
          class="buttons"
          onClick={(event) => isRepeatClick(event) && event.preventDefault()}
        >
          {buttons}
        </div>
      )}
    </form>
  );
}

interface DialogProps {
  title: string;
  /** With this name, its fields and its error outlast a visit to another page. */
  keptAs?: string;
  onSave(values: Values): Promise<void>;
  onDelete?(): Promise<void>;
  onClose(): void;
  children: ComponentChildren;
}

/** Edits one row, and reloads the page behind it afterwards. */
export function EditDialog(
  { title, keptAs, onSave, onDelete, onClose, children }: DialogProps,
): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const action = useAction(keptAs);
  useEffect(() => dialog.current?.showModal(), []);
  async function finish(work: () => Promise<void>): Promise<void> {
    // After a refusal too, the page behind must show the row as it is now, for the next edit.
    await work().finally(reloadAll);
    // If its page was left meanwhile, it must not open again on return.
    if (dialog.current) dialog.current.close();
    else if (keptAs) onClose();
  }
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      <Form
        action={action}
        onSubmit={(values) => finish(() => onSave(values))}
        buttons={
          <>
            <button type="submit" class="primary" aria-disabled={action.isBusy}>Save</button>
            <button type="button" onClick={() => dialog.current?.close()}>Cancel</button>
            {onDelete && (
              <ActionButton
                action={action}
                class="quiet apart"
                confirmation="Delete this for good?"
                work={() => finish(onDelete)}
              >
                Delete
              </ActionButton>
            )}
          </>
        }
      >
        {children}
      </Form>
    </dialog>
  );
}
