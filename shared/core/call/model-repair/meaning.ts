/** Detects moves between keys that change a value's meaning, such as `bcc` to `to`. */

import { isSecretKey } from "../../json/mask.ts";
import { toSegments } from "../../json/pointer.ts";
import { isExactNumber, type Json } from "../../json/value.ts";
import { inverts, wordsOf } from "../../repair/names.ts";

interface Move {
  from: string;
  path: string;
  value: Json;
}

/** Maps each word to the first word of its group. */
const table = (groups: string): Map<string, string> =>
  new Map(
    groups.split(", ").map((group) => group.split(" "))
      .flatMap((words) => words.map((word) => [word, words[0]])),
  );

const UNITS = table(
  "ms milli millisecond, second sec, minute, hour, day, week, month, year, cent, dollar usd, " +
    "euro eur, percent pct, byte, kb, mb, gb, gram, kg, lb, oz, mm, cm, meter metre, km, mile, celsius, fahrenheit",
);
const COPIES = table("cc copy, bcc");
const SIDES = table(
  "from source sender origin start since after min, " +
    "to target recipient destination end until before max",
);

function wordsIn(path: string, known: Map<string, string>): string {
  const words = toSegments(path).flatMap((key) => wordsOf(key));
  return [...new Set(words.flatMap((word) => known.get(word) ?? []))].sort().join();
}

const differ = ({ from, path }: Move, known: Map<string, string>): boolean =>
  wordsIn(from, known) !== wordsIn(path, known);

const isNumeric = (value: Json): boolean =>
  typeof value === "number" || isExactNumber(value) ||
  (typeof value === "string" && /^-?[\d.]+$/.test(value));

/** A bare `skip: 20` is an offset, and inverts nothing. */
const isInverted = (path: string, value: Json): boolean =>
  toSegments(path).some((key) => inverts(key) && !(key === "skip" && isNumeric(value)));

const isSecret = (path: string): boolean => toSegments(path).some(isSecretKey);

const SHIFTS: { what: string; applies(move: Move): boolean }[] = [
  { what: "holds no secret", applies: ({ from, path }) => isSecret(from) && !isSecret(path) },
  {
    what: "means the opposite",
    applies: (move) =>
      isInverted(move.from, move.value) !== isInverted(move.path, move.value) ||
      (differ(move, SIDES) && [move.from, move.path].every((path) => wordsIn(path, SIDES))),
  },
  { what: "is another kind of recipient", applies: (move) => differ(move, COPIES) },
  {
    what: "may have another unit",
    applies: (move) => isNumeric(move.value) && differ(move, UNITS),
  },
];

/** Why the value would not mean the same under its new key; null where the names give no sign. */
export function shiftOfMeaning(move: Move): string | null {
  const shift = SHIFTS.find(({ applies }) => applies(move));
  return shift ? `it moves ${move.from} to ${move.path}, which ${shift.what}` : null;
}
