/**
 * A template never prints a row's text. It prints marks, which stand for pieces kept outside the
 * engine, so that the template's own JSON and the rows' text cannot be taken for each other.
 */

const PRIVATE_USE = 0xe000;
const BASE = 6400;

/** Random, so that no row can hold a mark. No letter case applies to any of its characters. */
const OPENING = "\ufdd0" + String.fromCharCode(
  ...crypto.getRandomValues(new Uint16Array(4)).map((value) => PRIVATE_USE + value % BASE),
);
const CLOSING = "\ufdd1";
const MARK = new RegExp(`${OPENING}([\ue000-\uf8ff]{2})${CLOSING}`);

/** The filters that compiled templates call, under names that a template cannot guess. */
export const HIDDEN = Object.fromEntries(
  ["slot", "splice", "text", "need", "number", "whole"].map((name) => [
    name,
    `${name}_${crypto.randomUUID().slice(0, 8)}`,
  ]),
) as Record<"slot" | "splice" | "text" | "need" | "number" | "whole", string>;

export function mark(index: number): string {
  const digits = [Math.floor(index / BASE), index % BASE].map((digit) => PRIVATE_USE + digit);
  return OPENING + String.fromCharCode(...digits) + CLOSING;
}

export function hasMark(value: unknown): value is string {
  return typeof value === "string" && value.includes(OPENING);
}

/** Whether a filter has cut a mark in two. A row would need the random part to be taken for one. */
export function hasTornMark(text: string): boolean {
  return text.includes(OPENING.slice(0, 3)) || text.includes(OPENING.slice(3));
}

/** The text between the marks, and the index of each mark. */
export function splitAtMarks(text: string): (string | number)[] {
  const parts: (string | number)[] = [];
  text.split(MARK).forEach((part, at) => {
    if (at % 2 === 1) {
      parts.push((part.charCodeAt(0) - PRIVATE_USE) * BASE + part.charCodeAt(1) - PRIVATE_USE);
    } else if (part) parts.push(part);
  });
  return parts;
}
