/** Decides whether two keys are the same name. */

const LONGEST_NAME = 100;
const MOST_REMEMBERED = 2_000;

/** Each group is a word's standard form, followed by its abbreviations and variants. */
const WORD_GROUPS = [
  "address addr",
  "argument arg",
  "command cmd",
  "configuration config",
  "database db",
  "description desc",
  "destination dest dst",
  "directory dir folder",
  "expression expr",
  "id identifier",
  "language lang",
  "latitude lat",
  "location loc",
  "longitude lon lng",
  "max maximum",
  "message msg",
  "min minimum",
  "number num",
  "organization organisation org",
  "parameter param",
  "quantity qty",
  "repository repo",
  "source src",
  "text string str",
  "url uri",
  "value val",
];

/** Whole keys that mean the same. A key in two groups does not make the others synonyms. */
const KEY_GROUPS = [
  "path, file, file path, filepath, file name, filename, pathname, absolute path, target file",
  "path, directory, directory path, dirpath, target directory",
  "path, file path, relative path",
  "url, link, href",
  "query, q, search, search query, search term, search text, query text, keyword",
  "query, sql, sql query, statement",
  "command, shell command",
  "code, source code",
  "old text, old content, original text, search text, search, find",
  "new text, new content, replacement text, replace text, replacement, replace",
  "content, text, body",
  "content, file content, file text, data",
  "message, text, body, content, message text, message body",
  "limit, max result, number result, max item, max count, result limit, top k",
  "count, max result, number result",
  "page size, per page",
  "state, status",
  "text, value",
  "argument, parameter",
  "to, recipient",
  "source, source path",
  "destination, destination path",
  "cwd, working directory, workdir",
  "pattern, regex, regexp",
  "email, email address",
  "phone, phone number",
  "zip, zip code, zipcode, postal code, postcode",
  "timezone, time zone, tz",
];

/** `depth` and `max_depth` mean the same, which `price` and `max_price` do not. */
const BOUNDS = new Set(["depth", "retry", "token", "line", "iteration"]);

/** Words that name one thing in the singular and count things in the plural: `day` and `days`. */
const COUNTS_IN_PLURAL = /^(?:hour|day|week|month|year|page|line|token|retry|iteration)$/;

const CANONICAL_WORDS = new Map(WORD_GROUPS.flatMap((group) => {
  const words = group.split(" ");
  return words.map((word) => [word, words[0]]);
}));

/** The same few keys come back in every item of a list, and in every call. */
export function remembering<T>(compute: (key: string) => T): (key: string) => T {
  const known = new Map<string, T>();
  return (key) => {
    if (key.length > LONGEST_NAME) return compute(key);
    let value = known.get(key);
    if (value !== undefined) return value;
    if (known.size === MOST_REMEMBERED) known.clear();
    known.set(key, value = compute(key));
    return value;
  };
}

/** Bits of the model's tool-call markup that a provider's parser may leave on a key. */
const KEY_MARKUP = /<\|"\|>|<\/?arg_key>|^<?parameter(?: name)?=|" \w{1,20}="\w*$/g;

/** A key without its case and its separators. Signs such as `!` or `>` carry meaning, and stay. */
export const spelling = remembering((key): string => {
  return key.toLowerCase().replace(KEY_MARKUP, "").replace(/[\s_.\\$@'"`:-]|\[\]$/g, "");
});

export function singular(word: string): string {
  // `https`, `status` and `news` are not plurals.
  if (word.length < 3 || !word.endsWith("s") || /(?:[su]s|is|[at]ps|news)$/.test(word)) return word;
  return word.replace(/ies$/, "y").replace(/(?<=ss|ch|sh|x)es$|s$/, "");
}

/** The words of a key, in lower case and singular, with abbreviations written out. */
export const wordsOf = remembering((key): readonly string[] => {
  return key.slice(0, LONGEST_NAME).replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .replace(/([A-Z])([A-Z][a-z]{2})/g, "$1 $2").toLowerCase().split(/[\s_.\\-]+/).filter(Boolean)
    .map((word) =>
      CANONICAL_WORDS.get(word) ?? CANONICAL_WORDS.get(singular(word)) ?? singular(word)
    );
});

/** A key's words without filler, such as `of` or a leading `is`. */
function phrase(key: string): string {
  const words = wordsOf(key).filter((word, at, all) => word !== "of" && word !== all[at - 1]);
  if (words.length > 1 && /^(?:parameter|argument|optional|is|should)$/.test(words[0])) {
    words.shift();
  }
  const isBound = words.length === 2 && words[0] === "max" && BOUNDS.has(words[1]);
  const said = words.slice(isBound ? 1 : 0).join(" ");
  return COUNTS_IN_PLURAL.test(said) && (isBound || /s$/i.test(key)) ? `${said} count` : said;
}

/** Keys are synonyms when they share one of these. */
const meanings = remembering((key): readonly string[] => {
  const words = phrase(key);
  const groups = GROUPS_BY_PHRASE.get(words) ?? [];
  const swapped = words.replace(/^(\w+) (\w+)$/, (all, a, b) => isOneSided(b) ? `${b} ${a}` : all);
  const undoubled = words.replace(/[a-z]{7,}/g, (word) => word.replace(/([a-z])\1/g, "$1"));
  return [...new Set([words, swapped, undoubled, words.replace(/ name$/, ""), ...groups])];
});

const GROUPS_BY_PHRASE = indexBy(KEY_GROUPS, (group) => group.split(", "));

export function indexBy<T>(
  keys: Iterable<T>,
  formsOf: (key: T) => readonly string[],
): Map<string, T[]> {
  const index = new Map<string, T[]>();
  for (const key of keys) {
    for (const form of formsOf(key)) {
      if (!index.has(form)) index.set(form, []);
      index.get(form)!.push(key);
    }
  }
  return index;
}

const NONE: readonly string[] = [];

function lookUp(index: Map<string, string[]>, forms: readonly string[]): readonly string[] {
  let found = NONE;
  for (const form of forms) {
    const keys = index.get(form);
    if (keys) found = found === NONE ? keys : [...new Set([...found, ...keys])];
  }
  return found;
}

/** Looks up the declared keys that an undeclared one may stand for. */
export class KeyIndex {
  #bySpelling: Map<string, string[]> | undefined;
  #byMeaning: Map<string, string[]> | undefined;

  constructor(readonly declared: ReadonlySet<string>) {}

  respellings(key: string): readonly string[] {
    this.#bySpelling ??= indexBy(this.declared, (name) => [spelling(name)].filter(Boolean));
    return this.#bySpelling.get(spelling(key)) ?? NONE;
  }

  synonyms(key: string): readonly string[] {
    if (key.length > LONGEST_NAME) return [];
    const index = this.#byMeaning ??= indexBy(
      this.declared,
      (name) => meanings(name).filter(Boolean),
    );
    return lookUp(index, meanings(key));
  }
}

/** Words that reverse a key's meaning, as in `tags` and `exclude_tags`. */
const INVERTING =
  /^(?:no|not|non|without|except|exclude|excluded|ignore|ignored|skip|omit|remove|deny|block|blocked|old|previous|negative|avoid)$/;

export function inverts(key: string): boolean {
  return wordsOf(key).some((word) => INVERTING.test(word));
}

/** Words for opposite roles. A key without one, such as `path`, does not say which role it has. */
const SIDES = [
  "from to cc bcc",
  "source destination",
  "origin destination",
  "source target",
  "start end",
  "first last",
  "min max",
  "before after",
  "since until",
  "input output",
  "sender recipient",
  "departure arrival",
  "created updated",
  "parent child",
];

/** Words of one family, each of which rules out the others. The last pairs look like typos. */
const CONTRASTS = [
  ...SIDES,
  "latitude longitude",
  "width height depth",
  "street city county state country",
  "author assignee reviewer",
  "owner repository branch",
  "email phone url",
  "path pattern",
  "celsius fahrenheit kelvin",
  "ms second minute hour day week month year",
  "contact contract",
  "patent patient",
  "complaint compliant",
].map((family) => family.split(" "));

const SIDE_WORDS = new Set(SIDES.flatMap((family) => family.split(" ")));

export function isOneSided(word: string): boolean {
  return SIDE_WORDS.has(word) || INVERTING.test(word);
}

export function contrast(a: readonly string[], b: readonly string[]): boolean {
  return CONTRASTS.some((family) =>
    family.some((one) => a.includes(one) && !b.includes(one)) &&
    family.some((other) => b.includes(other) && !a.includes(other))
  );
}

const NOT_A_NOUN =
  /^(?:get|list|search|find|read|write|create|update|edit|delete|remove|send|run|fetch|add|set|info|detail|tool)$/;

/** What a tool acts on: `folder` for `drive_create_folder`. `add_user_to_group` has no one such. */
export const nounOf = remembering((tool): string => {
  const words = wordsOf(tool).join(" ").replace(/ by .*/, "").split(" ");
  const hasTwo = words.some((word) => /^(?:to|from|for|in|into|on|of|with|as|and)$/.test(word));
  return hasTwo ? "" : words.findLast((word) => !NOT_A_NOUN.test(word)) ?? "";
});

/** Words for what chooses the things that a call acts on. */
const SELECTOR = /^(?:filter|where|query|match|selector|selection|criteria|condition|scope)$/;

export const selects = remembering((key) => wordsOf(key).some((word) => SELECTOR.test(word)));

const QUANTITY =
  /^(?:amount|price|cost|total|quantity|weight|width|height|rate|ratio|latitude|longitude|temperature|threshold|score|percent|percentage|distance|radius)$/;

export function isQuantity(key: string): boolean {
  return wordsOf(key).some((word) => QUANTITY.test(word));
}

/** Whether the words at `index` are negated, as in "not comma-separated". */
export function isDenied(description: string, index: number): boolean {
  return /(?:\b(?:not|no|never|without|instead of|rather than)|n't)\b[^.,;]*$/i
    .test(description.slice(Math.max(index - 30, 0), index));
}
