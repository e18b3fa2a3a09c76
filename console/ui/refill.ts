/** Reads what a form's fields hold, and puts it back when the form is shown again. */

type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

/** By each field's name: its text, or whether it is ticked. */
export type Typed = Map<string, string | boolean>;

/** A password field is left out, since it holds a key that must not stay in memory. */
const KEPT_CONTROLS =
  ":is(input, select, textarea)[name]:not([type=password], [type=radio], [type=file])";

const controlsOf = (form: HTMLFormElement): Control[] => [
  ...form.querySelectorAll<Control>(KEPT_CONTROLS),
];

const contentOf = (control: Control): string | boolean =>
  control instanceof HTMLInputElement && control.type === "checkbox"
    ? control.checked
    : control.value;

export function readTyped(form: HTMLFormElement): Typed {
  return new Map(controlsOf(form).map((control) => [control.name, contentOf(control)]));
}

/**
 * Restoring a choice may add fields to the form, so this also fills those that appear later. Call
 * the function that it returns to stop that.
 */
export function refill(form: HTMLFormElement, typed: Typed): () => void {
  const left = new Map(typed);
  function fillPresent(): void {
    for (const control of controlsOf(form)) {
      const content = left.get(control.name);
      left.delete(control.name);
      if (content === undefined || content === contentOf(control)) continue;
      Object.assign(
        control,
        typeof content === "boolean" ? { checked: content } : { value: content },
      );
      // A component that holds the field's value in its state learns of it as if it were typed.
      control.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }
  const additions = new MutationObserver(fillPresent);
  additions.observe(form, { childList: true, subtree: true });
  fillPresent();
  return () => additions.disconnect();
}
