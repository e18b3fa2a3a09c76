/** Whether the user really gave a value. Pure. */

import { isExactNumber, type Json } from "../../json/value.ts";

const REACH = 12;
const WORD_BEFORE = /[\p{L}\p{M}\p{N}_][.@/+:,'’&%-]?$|[-+/]$/u;
const WORD_AFTER = /^[.@/+:,&-]?[\p{L}\p{M}\p{N}_]|^\//u;
/** A sign, a bare decimal point, or more digits past a space, as in `1 500`. */
const NUMBER_BEFORE = /(?:[-−–]\p{Sc}?|(?<!\.)\.|\d[^\S\n])$/u;
const NUMBER_AFTER = /^(?:[^\S\n]|['’])(?:\d|(?:k|hundred|thousand|[mb]illion)\b)/i;

/**
 * The value must appear whole: `555` is not in `555-0134`, nor `ann@example.co` in
 * `ann@example.com`.
 */
export function standsIn(context: string, value: Json): boolean {
  if (typeof value !== "string" && typeof value !== "number" && !isExactNumber(value)) return false;
  const text = isExactNumber(value) ? value.rawJSON : String(value);
  if (text.trim() === "") return false;
  const isNumber = /^[-+\d\s.,()]+$/.test(text);
  for (let at = context.indexOf(text); at >= 0; at = context.indexOf(text, at + 1)) {
    const before = context.slice(Math.max(0, at - REACH), at);
    const after = context.slice(at + text.length, at + text.length + REACH);
    const isPart = WORD_BEFORE.test(before) || WORD_AFTER.test(after) ||
      (isNumber && (NUMBER_BEFORE.test(before) || NUMBER_AFTER.test(after)));
    if (!isPart) return true;
  }
  return false;
}
