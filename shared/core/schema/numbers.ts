/** Arithmetic on JSON numbers by their decimal digits, where doubles would round. */

import { type ExactNumber, isExactNumber } from "../json/value.ts";

export type Numeric = number | ExactNumber;

/** `digits` times ten to the `exponent`, with no zero at either end of `digits`. */
type Decimal = { digits: string; exponent: number };

/** Beyond this many digits `BigInt` division is no longer quick. */
const MOST_DIGITS = 1_000;

export function isNumeric(value: unknown): value is Numeric {
  return typeof value === "number" || isExactNumber(value);
}

export function numberText(value: Numeric): string {
  return typeof value === "number" ? String(value) : value.rawJSON;
}

function toDecimal(value: Numeric): Decimal {
  const [mantissa, power = "0"] = numberText(value).split(/e/i);
  const [whole, fraction = ""] = mantissa.replace("-", "").split(".");
  const digits = (whole + fraction).replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  const exponent = Number(power) - fraction.length + digits.length - end;
  return { digits: digits.slice(0, end), exponent: end === 0 ? 0 : exponent };
}

/** The same text for equal numbers, however each was written. */
export function canonicalNumber(value: Numeric): string {
  const { digits, exponent } = toDecimal(value);
  return `${digits && numberText(value).startsWith("-") ? "-" : ""}${digits}e${exponent}`;
}

export function isInteger(value: unknown): boolean {
  return Number.isInteger(value) || (isExactNumber(value) && toDecimal(value).exponent >= 0);
}

/** Negative, zero or positive, as `a` is below, equal to or above `b`. */
export function compareNumbers(a: Numeric, b: Numeric): number {
  if (typeof a === "number" && typeof b === "number") return a - b;
  const [x, y] = [toDecimal(a), toDecimal(b)];
  const signOf = (value: Numeric, { digits }: Decimal) =>
    digits === "" ? 0 : numberText(value).startsWith("-") ? -1 : 1;
  const sign = signOf(a, x);
  if (sign !== signOf(b, y)) return sign - signOf(b, y);
  const magnitude = x.digits.length + x.exponent - (y.digits.length + y.exponent);
  return sign * (magnitude || (x.digits === y.digits ? 0 : x.digits < y.digits ? -1 : 1));
}

export function isMultipleOf(value: Numeric, step: Numeric): boolean {
  const [x, y] = [toDecimal(value), toDecimal(step)];
  if (x.digits === "") return true;
  const shift = x.exponent - y.exponent;
  if (!(shift >= 0) || Math.max(x.digits.length, y.digits.length) > MOST_DIGITS) return false;
  // The divisor has fewer than four factors of 2 or 5 per digit, so a higher power of ten cannot
  // change the result.
  const tens = 10n ** BigInt(Math.min(shift, 4 * y.digits.length));
  return BigInt(x.digits) * tens % BigInt(y.digits) === 0n;
}
