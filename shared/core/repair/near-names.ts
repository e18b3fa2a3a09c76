/** Finds the declared keys that a name misses by a letter or by a word. */

import { contrast, indexBy, remembering, spelling, wordsOf } from "./names.ts";

const SHORTEST_TYPO = 6;

/** In a long word: a letter lost, added or swapped, one vowel for another, or a stutter. */
function isTypo(a: string, b: string): boolean {
  if (Math.min(a.length, b.length) < SHORTEST_TYPO || /\d/.test(a + b)) return false;
  const stutter = a.slice(0, -b.length);
  if (stutter.length > 2 && a.endsWith(b) && b.startsWith(stutter)) return true;
  let [start, end] = [0, 0];
  while (start < a.length && a[start] === b[start]) start++;
  while (end < Math.min(a.length, b.length) - start && a.at(-1 - end) === b.at(-1 - end)) end++;
  // A change at either end often makes another word: `altitude`, `employer`.
  if (start < 2 || end < 1) return false;
  const [x, y] = [a, b].map((word) => word.slice(start, -end));
  return (x + y).length === 1 || /^[aeiou],[aeiou]$/.test(`${x},${y}`) ||
    (x.length === 2 && x[1] + x[0] === y);
}

function isMistyped(key: string, target: string): boolean {
  // Some servers cannot emit a reserved word, and write `from1`.
  if (key.endsWith("1") && spelling(key.slice(0, -1)) === spelling(target)) return true;
  const [given, wanted] = [wordsOf(key), wordsOf(target)];
  if (given.length !== wanted.length) return false;
  const at = given.findIndex((word, index) => word !== wanted[index]);
  return at >= 0 && given.every((word, index) => index === at || word === wanted[index]) &&
    isTypo(given[at], wanted[at]) && !contrast(given, wanted);
}

/** The one word that a name has more than the other. */
export type Extra = { word: string; isLast: boolean; isGiven: boolean; stem: readonly string[] };

function extraWord(key: string, target: string): Extra | undefined {
  const [given, wanted] = [wordsOf(key), wordsOf(target)];
  const isGiven = given.length > wanted.length;
  const [long, stem] = isGiven ? [given, wanted] : [wanted, given];
  if (long.length !== stem.length + 1 || stem.length === 0) return undefined;
  const at = long.findIndex((word, index) => word !== stem[index]);
  const fits = stem.every((word, index) => index < at || word === long[index + 1]);
  return fits ? { word: long[at], isLast: at === stem.length, isGiven, stem } : undefined;
}

/** Without `extra`, the name is a typo of `target`. */
export type NearMiss = { target: string; extra?: Extra };

export function nearMissesAmong(declared: ReadonlySet<string>): (key: string) => NearMiss[] {
  // A near miss keeps the first letters of at least one word, so index by those to compare few
  // keys.
  const initials = (key: string) => wordsOf(key).map((word) => word.slice(0, 2));
  const index = indexBy(declared, initials);
  return remembering((key) => {
    // Signs, as in `price>`, carry a meaning that words do not show.
    if (!/^[\w.-]{1,60}$/.test(key)) return [];
    const neighbours = new Set(initials(key).flatMap((start) => index.get(start) ?? []));
    return [...neighbours].flatMap((target) => {
      const extra = extraWord(key, target);
      return extra || isMistyped(key, target) ? [{ target, extra }] : [];
    });
  });
}
