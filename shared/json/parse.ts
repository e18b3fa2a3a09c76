/** Parses JSON without losing digits, and measures nesting before anything recurses into it. */

import { type ExactNumber, exactNumber, type Json } from "./value.ts";

/** Sixteen digits in a row, or a three-digit exponent. Text without either needs no reviver. */
const LONG_NUMBER = /\d(?:\.?\d){15}|\d[eE][+-]?\d{3}/;

export function mayHoldLongNumber(text: string): boolean {
  return LONG_NUMBER.test(text);
}

function significantDigits(literal: string): string {
  const digits = literal.split(/[eE]/)[0].replace(/[-.]/g, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return digits.slice(0, end).replace(/^0+/, "");
}

/** The value of a JSON number literal: a double where that loses nothing, else its digits. */
export function parseNumber(literal: string): number | ExactNumber {
  const value = Number(literal);
  if (!mayHoldLongNumber(literal)) return value;
  const survives = /^-?\d+$/.test(literal)
    ? Number.isSafeInteger(value)
    : significantDigits(String(value)) === significantDigits(literal);
  return survives ? value : exactNumber(literal);
}

/** Like `JSON.parse`, and throws the same `SyntaxError`. */
export function parseJson(text: string): Json {
  if (!mayHoldLongNumber(text)) return JSON.parse(text);
  return JSON.parse(
    text,
    (_key: string, value: unknown, context?: { source?: string }) =>
      typeof value === "number" && context?.source ? parseNumber(context.source) : value,
  );
}

/** The parsed value, or `undefined` where the text is not JSON. */
export function tryParseJson(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** Whether JSON text opens more than `limit` objects and arrays inside one another. */
export function nestsDeeperThan(text: string, limit: number): boolean {
  let depth = 0;
  let inString = false;
  for (let i = 0; i < text.length; i++) {
    const char = text[i];
    if (inString) {
      if (char === "\\") i++;
      else if (char === '"') inString = false;
    } else if (char === '"') inString = true;
    else if (char === "{" || char === "[") {
      if (++depth > limit) return true;
    } else if (char === "}" || char === "]") depth--;
  }
  return false;
}
