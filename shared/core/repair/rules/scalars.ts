/** Numbers, booleans and null that were written as text, and the reverse. */

import { mayHoldLongNumber, parseNumber } from "../../json/parse.ts";
import type { Json } from "../../json/value.ts";
import { isQuantity, remembering, singular, wordsOf } from "../names.ts";
import { keyOf, type Site, type ValueRule } from "../site.ts";
import { isNullWord } from "./optionals.ts";

/** Leaves out "007", which is a code, and "1,500", whose meaning depends on the locale. */
const NUMBER = /^[+-]?(?:(?:0|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?$/;

const BOOLEAN_WORDS = new Map(
  Object.entries({
    true: true,
    false: false,
    yes: true,
    no: false,
    on: true,
    off: false,
    1: true,
    0: false,
  }),
);

export function booleanOf(value: Json): boolean | undefined {
  if (typeof value === "object") return undefined;
  return BOOLEAN_WORDS.get(String(value).trim().toLowerCase());
}

/** A key that is a switch, or that holds a setting of any type. */
const HOLDS_A_FLAG = /^(?:is|has|include|enable|use|allow|show) |(?:^| )(?:enabled|flag|value)$/;

const namesVersion = remembering((key) =>
  /\b(?:version|ver|release)(?: number)?$/.test(wordsOf(key).join(" "))
);

const WITH_UNIT = /^(-?[\d.]+) ?([a-z]{2,12})$/i;
const UNIT =
  /^(?:ms|millisecond|second|minute|hour|day|week|month|year|byte|px|pixel|km|kg|mile|hundred|thousand|million)$/;

/** `"7 days"` without its unit, where that is the only one that the key and its description name. */
function withoutUnit(text: string, site: Site): string {
  const match = WITH_UNIT.exec(text);
  if (!match) return text;
  const [, amount, unit] = match;
  const [inKey, said] = [
    wordsOf(keyOf(site)),
    site.slot.description.toLowerCase().split(/[^a-z]+/),
  ];
  const named = [...inKey, ...said].map(singular).filter((word) => UNIT.test(word));
  const given = singular(unit.toLowerCase());
  // A key such as `day` or `year` is part of a date, not an amount.
  const isAmount = !/^(?:hour|day|month|year)$/.test(keyOf(site));
  // A description gives its unit as "in days", unlike "per day" or "the day to start".
  const isUnit = inKey.includes(given) || said.includes(given.length > 2 ? `${given}s` : given);
  return isAmount && isUnit && named.length > 0 && named.every((word) => word === given)
    ? amount
    : text;
}

export const numberText: ValueRule = {
  name: "number-text",
  gives: "number",
  describe: () => "Read text as the number that it spells",
  propose(value, site) {
    const { slot } = site;
    if (typeof value !== "string") return [];
    let text = value.trim();
    if (text.length > 40) return [];
    if (!NUMBER.test(text)) {
      text = withoutUnit(text.replace(/^\u2212/, "-"), site);
      if (!NUMBER.test(text)) return [];
    }
    // In many locales "1.000" means a thousand, so it cannot be read as the integer 1.
    if (/^[1-9]\d{0,2}\.000$/.test(text) && slot.keyword("type") === "integer") return [];
    const literal = text.replace(/^\+/, "").replace(/^(-?)\./, "$10.");
    const number = parseNumber(literal);
    return typeof number === "number" && Math.abs(number) <= Number.MAX_SAFE_INTEGER
      ? [number]
      : [];
  },
};

export const booleanText: ValueRule = {
  name: "boolean-text",
  gives: "boolean",
  describe: () => "Read text as the boolean that it spells",
  propose(value) {
    if (typeof value !== "string") return [];
    const word = value.trim().toLowerCase();
    return word === "true" || word === "false" ? [word === "true"] : [];
  },
};

export const booleanWord: ValueRule = {
  name: "boolean-word",
  gives: "boolean",
  describe: () => "Read yes, no, on, off, 1 or 0 as a boolean",
  weak: true,
  propose(value, { slot }) {
    if (slot.takes("number")) return [];
    if (typeof value === "number" && slot.takes("string")) return [];
    const meaning = booleanOf(value);
    return meaning === undefined ? [] : [meaning];
  },
};

export const nullText: ValueRule = {
  name: "null-text",
  gives: "null",
  describe: () => "Read the word for null as null",
  propose: (value, { slot }) =>
    slot.isTyped && isNullWord(value, slot.parent ?? slot) ? [null] : [],
};

export const scalarToText: ValueRule = {
  name: "scalar-to-text",
  gives: "string",
  describe: () => "Wrote a number or a boolean as text",
  propose(value, site) {
    const { slot } = site;
    // Where the schema lists choices, `enum-spelling` has already tried this.
    if (typeof value === "object" || typeof value === "string" || slot.choices) return [];
    if (slot.takes(typeof value === "number" ? "number" : "boolean")) {
      return [];
    }
    const text = String(value);
    if (typeof value === "boolean") {
      const said = `${slot.description} ${slot.default} ${slot.keyword("pattern")}`;
      const isVariable = /^[A-Z][A-Z\d_]+$/.test(keyOf(site));
      const isFlag = isVariable || HOLDS_A_FLAG.test(wordsOf(keyOf(site)).join(" ")) ||
        /\b(?:true|false|whether)\b/i.test(said);
      return isFlag ? [text] : [];
    }
    // Once parsed, `3.0` is 3, and as a version the two differ.
    const isVersion = namesVersion(keyOf(site)) || slot.description.includes(".0");
    if (isVersion && !isQuantity(keyOf(site))) return [];
    if (Number.isSafeInteger(value)) return [text];
    // A quantity means the same without its trailing zeros; a version or a timestamp does not.
    const isPlain = /^-?\d+\.\d+$/.test(text) && !mayHoldLongNumber(text);
    return isPlain && isQuantity(keyOf(site)) ? [text] : [];
  },
};
