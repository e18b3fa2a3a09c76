/** Reads validators' messages, one entry for each wording. */

import type { Segment } from "../../json/pointer.ts";
import type { Json, JsonObject } from "../../json/value.ts";
import { decodeContainer } from "../decode/mod.ts";
import { atOrWithin, type Complaint, pathOf, quotedWords, typeSchema } from "./complaint.ts";
import { expectationOf, UNSPECIFIC } from "./expectation.ts";

/** `base` is the path of the object at fault, where the message states it separately. */
type Wording = [
  pattern: RegExp,
  read: (match: string[], base: Segment[] | undefined) => Complaint[],
];

const NAME = String.raw`[\w$][\w$.[\]-]{0,200}`;
const QUOTED = `["'\`]${NAME}["'\`]`;
const ANY_NAME = `["'\`]?${NAME}["'\`]?`;
const NOUN = "(?:param(?:eter)?|arg(?:ument)?|field|propert(?:y|ies)|key)(?:s|\\(s\\))?";

/** After a colon a bare word is a name; in running text only one that looks like a name is. */
const NAMES =
  `(?::? \\[?(${QUOTED}(?:(?:,| and|, and)? ${QUOTED}){0,50})|: \\[?(${NAME}(?:, ${NAME}){0,50})(?=$|[\\]\\n.;]| [(-])| (${NAME})(?=$|[\\n.,;]| \\())`;

function pattern(source: string, flags = "gim"): RegExp {
  return new RegExp(source, flags);
}

function namesIn([, quoted, listed, bare]: string[]): Segment[][] {
  return (quoted ? quotedWords(quoted) : (listed ?? bare).split(", ")).map(pathOf);
}

function each(
  keyword: string,
  paths: Segment[][],
  base: Segment[] = [],
  wanted: JsonObject = {},
): Complaint[] {
  return paths.map((path) => ({ path: [...base, ...path], keyword, wanted }));
}

function about(path: Segment[] | undefined, sentence: string, value?: Json): Complaint[] {
  const expectation = expectationOf(sentence);
  return expectation ? [{ path, ...expectation, value }] : [];
}

/** For a wording that surely blames this value, even if what it expects cannot be parsed. */
function surelyAbout(path: string, sentence: string): Complaint[] {
  return [{ path: pathOf(path), ...expectationOf(sentence) ?? UNSPECIFIC }];
}

/** A value as Python or Rust prints it. */
function printed(text: string): Json | undefined {
  const list = decodeContainer(`[${text}]`, 16);
  return Array.isArray(list) && list.length === 1 ? list[0] : undefined;
}

/** The path on one line, the sentence indented below it. Such a list is complete in itself. */
const PYDANTIC: Wording = [
  pattern(`^(${NAME})\\n {2}(.+?) [[(]type=`, "gm"),
  ([, path, sentence]) => surelyAbout(path, sentence),
];

const WORDINGS: Wording[] = [
  // zod's `prettifyError`
  [
    pattern(`✖ (.+)\\n +→ at (${NAME})`),
    ([, sentence, path]) => surelyAbout(path, sentence),
  ],
  // zod, as the MCP SDKs and others flatten it
  [
    pattern(
      `(?:^|[:,;] )(${NAME}): ((?:Invalid (?:input|option|enum|string|ISO|email|uuid|url)|Required\\b|Expected |Too (?:big|small)|(?:Number|String|Array) must|Input should|Field required).*?)(?=[,;] ${NAME}: |$)`,
      "gm",
    ),
    ([, path, sentence]) => surelyAbout(path, sentence),
  ],
  [
    pattern(
      `(?:^|[:;] )((?:Invalid|Required|Expected|Too|Number|String)\\b[^\\n;]{0,300}?) at (${ANY_NAME})(?=$|;)`,
      "gm",
    ),
    ([, sentence, path]) => about(pathOf(path), sentence),
  ],
  // Ajv's `errorsText`
  [
    pattern(`\\bdata((?:/[^\\s/]{1,200}){0,64}) (must .*?)(?=, data[/ ]|$)`, "gm"),
    ([, path, sentence]) => {
      const missing = /required property '(.+)'/.exec(sentence)?.[1];
      return missing ? each("required", [[missing]], pathOf(path)) : about(pathOf(path), sentence);
    },
  ],
  // Python's jsonschema
  [
    pattern(`'(${NAME})' is a required property`),
    ([, key], base) => each("required", [[key]], base),
  ],
  [
    pattern(`Additional properties are not allowed \\((.+?) (?:was|were) unexpected`),
    ([, keys], base) => each("additionalProperties", quotedWords(keys).map((key) => [key]), base),
  ],
  [
    pattern(
      `(?:^|error: )((?!.*error: )[-\\d'"[{TFN].{0,300}?) (is not (?:of type|one of) .+)`,
      "gm",
    ),
    ([, value, sentence], base) => about(base, sentence, printed(value)),
  ],
  [
    pattern(`(?<![\\w.])(\\d{1,15}) is greater than the maximum of (\\d{1,15})`),
    (
      [, value, most],
      path,
    ) => [{ path, keyword: "maximum", wanted: { maximum: Number(most) }, value: Number(value) }],
  ],
  // Go: encoding/json, and the official SDK's validator
  [
    pattern(
      `cannot unmarshal ([^\\n]{1,60}?) into Go struct field \\w*\\.(${NAME}) of type (\\S+)`,
    ),
    ([, found, path, type]) => {
      const wanted = typeSchema(type);
      return wanted
        ? atOrWithin({ path: pathOf(path), keyword: "type", wanted }, found)
        : [{ path: pathOf(path), ...UNSPECIFIC }];
    },
  ],
  [
    pattern(`has type "(\\w+)", want (?:one of )?"([\\w, ]+)"`),
    ([, found, types], path) => [{ path, keyword: "type", wanted: typeSchema(types) ?? {}, found }],
  ],
  [
    pattern(`enum: .{0,200}? does not equal any of: (\\[.*\\])`),
    ([, list], path) => about(path, `must be one of ${list}`),
  ],
  [
    pattern(`maximum: \\S{1,40} is greater than (\\d{1,15})`),
    ([, most], path) => [{ path, keyword: "maximum", wanted: { maximum: Number(most) } }],
  ],
  // serde
  [
    pattern(
      `(?:(${NAME}): )?invalid type: (?:\\w+(?: point)? (".*?"|\`.*?\`)|(null)|\\w+), (expected [\\w ]+)`,
      "gm",
    ),
    ([, path, value, none, sentence]) => {
      // What stands before the colon is a path only with serde_path_to_error.
      const shown = printed((value ?? none ?? "").replaceAll("`", ""));
      return [...path ? about(pathOf(path), sentence) : [], ...about(undefined, sentence, shown)];
    },
  ],
  [
    pattern("unknown variant `(.*?)`, (expected .+)"),
    ([, value, sentence]) => about(undefined, sentence, value),
  ],
  [
    pattern(`unknown field \`(${NAME})\`, expected (.+)`),
    ([, key, allowed]) =>
      each("additionalProperties", [[key]], [], {
        properties: Object.fromEntries(quotedWords(allowed).map((name) => [name, true])),
      }),
  ],
  // Plain wordings
  [
    pattern(`\\bmissing (?:\\d+ )?(?:required )?(?:positional |keyword-only )?${NOUN}${NAMES}`),
    (match, base) => each("required", namesIn(match), base),
  ],
  [
    pattern(
      `\\b(?:required ${NOUN} (${ANY_NAME}) (?:is |was )?(?:missing|not (?:found|provided))|${NOUN} (${ANY_NAME}) is (?:required|missing)|(${QUOTED}|\\b[a-z]+(?:_[a-z]+){1,5})(?: ${NOUN})? is required(?! to))`,
    ),
    ([, ...names]) => each("required", [pathOf(names.find(Boolean)!)]),
  ],
  [
    pattern(
      `(?:^|[Ee]rror:? (?:-\\d+: )?|(?:arguments|params): )([a-z]\\w{0,60})(?: ${NOUN})? is required\\.?$`,
      "gm",
    ),
    ([, name]) =>
      /^(?:auth|login|payment|approval|subscription|permission)/.test(name)
        ? []
        : each("required", [[name]]),
  ],
  [
    pattern(
      `\\b(?:unknown|unrecognized|unexpected|unsupported) (?:keyword |additional )?${NOUN}(?: in object)?${NAMES}`,
    ),
    (match, base) => each("additionalProperties", namesIn(match), base),
  ],
  [
    pattern(
      `(?:${NOUN} (${ANY_NAME})|(${QUOTED})|(?:^|: )(${NAME})):? ((?:must be|should be|is not (?:of type|an?)|expected) [^\\n;]+)`,
    ),
    ([, first, second, third, sentence]) => about(pathOf(first ?? second ?? third), sentence),
  ],
];

/** jsonschema's "On instance['a']", or the last of the Go validator's "validating /properties/a". */
function baseOf(message: string): Segment[] | undefined {
  const python = /^On instance(\[.+\]):$/m.exec(message)?.[1];
  if (python) return pathOf(python);
  const go = [...message.matchAll(/validating (\/properties\/[^\s:]+):/g)].at(-1)?.[1];
  return go?.split("/properties/").slice(1).flatMap((part) =>
    part.replace(/\/(?:items|additionalProperties)\b/g, "/*").split("/")
  );
}

export function complaintsInText(message: string): Complaint[] {
  const base = baseOf(message);
  // What a validator quotes back of the input is the caller's text, not its own wording.
  const own = message.replace(/, input_value=.*/g, "").split(/^Failed validating /m)[0];
  const readAll = ([wording, read]: Wording) =>
    [...own.matchAll(wording)].flatMap((match) => read(match, base));
  const listed = readAll(PYDANTIC);
  return listed.length > 0 ? listed : WORDINGS.flatMap(readAll);
}
