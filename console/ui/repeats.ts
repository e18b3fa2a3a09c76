/**
 * Quick work has ended before the second click of a double click, or before a held key repeats.
 * That second press would do the work again, or hit whatever has taken the button's place.
 */

/** The usual limit of a double click. */
const DOUBLE_PRESS_MS = 500;

export function isRepeatClick(event: MouseEvent): boolean {
  return event.detail > 1;
}

function pressesButton({ key, target }: KeyboardEvent): boolean {
  if (target instanceof HTMLButtonElement) return key === "Enter" || key === " ";
  return target instanceof HTMLInputElement && key === "Enter";
}

/** Does for the keyboard, on every page, what `isRepeatClick` does for a pointer. */
export function ignoreRepeatKeys(): void {
  let last = { key: "", timeStamp: 0 };
  addEventListener("keydown", (event) => {
    const isQuick = event.key === last.key && event.timeStamp - last.timeStamp < DOUBLE_PRESS_MS;
    last = event;
    if ((event.repeat || isQuick) && pressesButton(event)) event.preventDefault();
  });
  // Pasting with the mouse, between two presses, makes the second one a new request.
  addEventListener("input", () => last = { key: "", timeStamp: 0 });
}
