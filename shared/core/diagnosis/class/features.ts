/** What the classifier sees of an error. A change here needs `deno task train`. */

import type { JsonObject } from "../../json/value.ts";
import type { Wording } from "../text.ts";
import type { Features } from "./classifier.ts";
import { CHINESE_WORDS, conceptOf } from "./concepts.ts";
import { classOfStatus, upstreamStatuses } from "./status.ts";

const WORD = new RegExp(
  `<(?:value|…|url|path)>|${CHINESE_WORDS}|\\p{sc=Han}|[^\\P{L}\\p{sc=Han}]{1,30}|\\d+|\\?`,
  "gu",
);

/** pydantic, Go, and zod's two forms. */
const VALIDATOR_PATHS = [
  /\d validation errors? for (?<model>[\w.[\]-]+)\s+(?<field>[^\s.]*)/,
  /cannot unmarshal \w+ into Go (?:struct field|value of type) (?<model>\w*)\.?(?<field>\w*)/,
  /"path":\s*\[\s*"?(?<field>[^"\],\s]*)/,
  /(?:^|: )(?<field>\w+)(?:\.[\w.]+)?: (?:Required|Expected |Invalid input)/,
];
const INPUT_MODEL =
  /^$|(?:input|args|arguments|params|parameters|request|query|options|filters?)(?:model|schema)?$|^call\[/i;
const REPLY_FIELD = /^(?:\d+|data|results?|items|response|content|structuredContent|records)$/;

export function featuresOf(error: Wording, args: JsonObject = {}): Features {
  const clauses = error.prose.split(/\n|[.:;!] /).map(wordsOf).filter(({ length }) => length > 0);
  const words = clauses.flat();
  const concepts = clauses.map((clause) => clause.map((word) => conceptOf(word) ?? ""));
  const general = clauses.map((clause, at) => clause.map((word, i) => concepts[at][i] || word));
  const present = [...new Set(concepts.flat().filter(Boolean))].sort();
  const neighbours = (clause: string[]): string[] => pairsOf(["^", ...clause, "$"], 1, "_");

  // Each group has its own strength, chosen by cross-validation, whatever the error's length.
  const groups: [names: string[], strength: number][] = [
    [words, 1],
    [clauses.flatMap(neighbours), 1],
    [words.flatMap(piecesOf), 0.8],
    [present, 1.5],
    [concepts.flatMap((clause) => pairsOf(clause, 3, "_")), 1],
    [general.flatMap(neighbours).filter((pair) => pair.split("@").length === 2), 0.7],
    [pairsOf(present, present.length, "&"), 0.7],
  ];
  const features: Features = new Map([["=any", 0.3]]);
  for (const [names, strength] of groups) {
    const distinct = new Set(names);
    for (const name of distinct) features.set(name, strength / Math.sqrt(distinct.size + 6));
  }
  for (const fact of [...factsOf(error), ...validatorFacts(error.lead, args)]) {
    features.set(`=${fact}`, 1.2);
  }
  return features;
}

function wordsOf(clause: string): string[] {
  return (clause.match(WORD) ?? []).map((word) => {
    if (/^\d/.test(word)) return `#${classOfStatus(Number(word)) ?? ""}`;
    return word === "<…>" ? "<value>" : word;
  });
}

/**
 * Pairs each word with each of the next `reach` words. Empty words are placeholders that keep
 * distances.
 */
function pairsOf(words: string[], reach: number, joint: string): string[] {
  return words.flatMap((word, at) =>
    word
      ? words.slice(at + 1, at + 1 + reach).filter(Boolean).map((next) => word + joint + next)
      : []
  );
}

/** Runs of four letters carry over to other endings, and to words that are run together. */
function piecesOf(word: string): string[] {
  if (!/^\p{L}/u.test(word)) return [];
  return Array.from({ length: word.length - 1 }, (_, at) => `~${`^${word}$`.slice(at, at + 4)}`);
}

/** Of several statuses the last is the cause, and those before it are wrappers. */
function factsOf({ prose, ownCode, status }: Wording): string[] {
  const statuses = [...status && status >= 400 ? [status] : [], ...upstreamStatuses(prose)];
  const kinds = statuses.map((each) => classOfStatus(each) ?? Math.floor(each / 100));
  return [
    ...ownCode === undefined ? [] : [`rpc${ownCode}`],
    ...kinds.map((kind) => `status:${kind}`),
    ...kinds.slice(-1).map((kind) => `innermost:${kind}`),
    ...status === undefined ? [] : [`endpoint:${status}`],
  ];
}

/** A validator words its error alike whether it checked the arguments, a reply or a setting. */
function validatorFacts(lead: string, args: JsonObject): string[] {
  const found = VALIDATOR_PATHS.map((path) => path.exec(lead)?.groups).find(Boolean);
  if (!found) return [];
  const { model, field } = found;
  const isOther = model === undefined
    ? REPLY_FIELD.test(field) && !Object.hasOwn(args, field)
    : !INPUT_MODEL.test(model);
  const subject = /^[A-Z]+(?:_[A-Z]+)+$/.test(field) ? "setting" : isOther ? "other" : "input";
  return [`validated:${subject}`, `validated:${subject}:${model === undefined ? "path" : "model"}`];
}
