/**
 * Whether an error does nothing but complain about parameters.
 *
 * Each clause must be a complaint in the closed vocabulary of validators, which has no word for
 * work done. Another word may stand only where a name does: "invalid ADDRESS", "LIMIT must be a
 * DATE". So "payment captured" fails, and so does any other way of saying it.
 */

import { tryParseJson } from "../../json/parse.ts";
import { isJsonObject, type Json } from "../../json/value.ts";
import { leaves, parseSmallObject, READ_LIMIT, withoutEchoes, type Wording } from "../text.ts";
import type { Call } from "../types.ts";

/** Each word is read as the letter of its row. Values are `v`, names `n`, and all else is `x`. */
const VOCABULARY = {
  // A fault, before the name of what has it
  f: `invalid bad missing unknown unexpected unrecognized unrecognised unsupported illegal malformed
    incorrect wrong required empty blank extra additional`,
  // A demand, after the name of what must meet it
  m: "must should cannot can't may needs expected expects requires exceeds",
  i: "is are",
  c: "not too out validation parse deserialize unable",
  p: "argument arguments arg args parameter parameters param params input inputs",
  a: "a an valid the",
  // What may follow a complaint: "got 500", "allowed values: a, b"
  g: "got received use allowed accepted supported options",
  w: `be have has contain include match start end with exceed provide provided specify specified
    given present permitted and or of for in on at to as from by than when if both either
    neither only one two all any no non none exactly least most more less greater fewer equal
    between before after earlier later future past within range minimum maximum min max long longer
    short shorter big large small many few length size positive negative zero unique together
    mutually exclusive does do type types value values field fields property properties key keys
    option item items element elements character characters s text string strings number numbers integer
    integers int float boolean bool true false array list object dictionary null undefined nan enum
    literal format pattern schema json iso date time datetime url uri uuid id request method tool
    please this following was whole multiple str u8 u16 u32 u64 i32 i64 f32 f64 usize custom union
    parsing forbidden`,
  // Words that report an outcome of work, which are never taken for a parameter's name
  e: "error errors failed failure exception response reply result output upstream",
};
const LETTERS = new Map(
  Object.entries(VOCABULARY).flatMap(([letter, words]) =>
    words.split(/\s+/).map((word): [string, string] => [word, letter])
  ),
);

/** Where an unknown word is a name: as the subject, after a fault or an article, before "field". */
const NAME_SLOTS = /^a?n?x(?=[pw]?[mi])|(?<=^f+[pw]?)x|(?<=[mi].*an?|^f+n)x$/g;
/**
 * A number may only come first: "item 3 of 5 is invalid" suggests that items 1 and 2 were
 * processed.
 */
const COMPLAINT = /^v?[^xegvfmc]*[fmc][^xe]*$/;
/** "got 500", "max 100", or one word that says which parameter is meant. */
const AFTERTHOUGHT = /^(?:g[^x]*|a?w[nv]*|ag|[nvp])$/;

/** Keys under which validators put prose, and those under which they put a name or a limit. */
const PROSE_KEY = /^(?:|message|msg|errors?|details?|reason|description|issues|hint)$/;
const FACT_KEY =
  /^(?:code|type|path|loc|field|param(?:eter)?|name|tool|expected|received|input|value|values|options|keys|origin|format|pattern|validation|m(?:in|ax)imum|inclusive|exact|limit|keyword|instancePath|schemaPath|missingProperty|additionalProperty|allowedValues|missing|required|jsonrpc)$/;

/** A handler's own guard. zod's "id: Required" reads the same when it checks an API's answer. */
const NAME = String.raw`['"\x60\[]{0,2}([A-Za-z_][\w-]*)\b(?!\.\w)['"\x60\]]{0,2}`;
const NOUN = String.raw`(?:param(?:eter)?|arg(?:ument)?|field|input)(?:s|\(s\))?`;
const guard = (...forms: string[]): RegExp =>
  new RegExp(
    `^(?:(?:invalid ${NOUN}|validation (?:error|failed)): )?(?:the )?(?:${forms.join("|")})`,
    "i",
  );
const MISSING = guard(
  `(?:missing (?!field)(?:required )?${NOUN}|required ${NOUN} (?:is )?missing):? ${NAME}(?! in | from )`,
  `missing (?:required )?${NAME} (?:param|arg)`,
  `(?:required )?(?:${NOUN} )?${NAME}(?: ${NOUN})? is required\\W*$`,
  `(?:required )?(?:${NOUN} ${NAME}|${NAME} ${NOUN}) (?:is )?(?:required|missing|not )`,
);
const SURPLUS = guard(`(?:unknown|unexpected|unrecogni[sz]ed|unsupported) ${NOUN}:? ${NAME}`);

export interface Complaints {
  /** It speaks of parameters or names one, as "Invalid state" need not. */
  namesParameter: boolean;
  /** The parameter that the error opens by calling missing, or unknown. */
  missing?: string;
  surplus?: string;
}

/** Undefined if the error, or its data, says anything else or is too long to read whole. */
export function complaintsIn(error: Wording, call: Call): Complaints | undefined {
  const { text, lead } = error;
  if (text.length > READ_LIMIT) return undefined;
  // A validator's list of issues often ends the text, as JSON.
  const listAt = lead.search(/\[\s*\{/);
  const list = listAt < 0 ? undefined : tryParseJson(lead.slice(listAt));
  const lines = [
    list ? lead.slice(0, listAt) : lead,
    ...[list, parseSmallObject(text), error.detail].flatMap((data) => linesOf(data, call)),
  ];
  const whole = lines.join("\n");
  if (whole.length >= READ_LIMIT) return undefined;
  const shapes = sentencesOf(whole, call).map((sentence) => shapeOf(sentence, call));
  // "Received 500" may follow a complaint. In front of one, "Received payment" tells of work.
  if (!shapes.every(isComplaint) || /^g/.test(shapes[0] ?? "")) return undefined;
  const [missing, surplus] = [MISSING, SURPLUS].map((form) =>
    form.exec(lead)?.slice(1).find(Boolean)
  );
  return { namesParameter: /[np]/.test(shapes.join("")), missing, surplus };
}

/** `too_small`, `VALIDATION_ERROR` or a number, but not `PAYMENT_CAPTURED`. */
function isValidatorCode(code: string): boolean {
  const words = code.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().match(/[a-z]+/g) ?? [];
  return LETTERS.get(words[0] ?? "") === "f" || words.every((word) => LETTERS.has(word));
}

/** A key that no validator uses, such as `charge_id`, becomes a line that is no complaint. */
function linesOf(data: Json | undefined, call: Call): string[] {
  const paths = (Array.isArray(data) ? data : []).filter(isJsonObject).flatMap(({ path }) =>
    Array.isArray(path) && path.length > 1 ? `${path[0]}.0: invalid` : []
  );
  const lines = leaves(data).flatMap(([key, leaf]) => {
    if (PROSE_KEY.test(key)) return leaf;
    if (Object.hasOwn(call.arguments, key)) return `${key}: ${leaf}`;
    if (/^(?:code|type)$/.test(key) && !isValidatorCode(leaf)) return "unlisted data";
    return FACT_KEY.test(key) ? leaf.includes(" ") ? leaf : [] : "unlisted data";
  });
  return [...paths, ...lines];
}

function sentencesOf(text: string, call: Call): string[] {
  return withoutEchoes(text, call)
    // pydantic puts the path on a line of its own, and ends with the input and a link.
    .replace(/ \[type=.*\]$|^ +For further information visit \S+$/gm, "").replace(/\n {2}/g, ": ")
    // A list of choices or of names is one value.
    .replace(
      /(?<=\b(?:one of|values|options|param(?:eter)?s?|arguments?|fields?|propert(?:y|ies)): |one of )[\w-]+(?:(?:, | ?\| ?|,? or )[\w-]+)*(?=\.?$)/gim,
      "'v'",
    )
    .replace(
      /\bvalidation (?:errors?|failed)(?: for \w+(?:Input|Arguments|Params)$)?/gim,
      "validation",
    )
    .replace(/\b(?:[\w.+-]{1,64}@|https?:\/\/)[\w./-]*\w/g, "<…>")
    .replace(/^failed to (?=parse|deserialize)/i, "")
    .replace(/ not found\b(?<=required argument \S+ not found)/gi, " missing")
    .split(/\n|[.;!](?:\s|$)/).filter((sentence) => /\p{L}/u.test(sentence));
}

/** One letter a word, with `:` between clauses. */
function shapeOf(sentence: string, { arguments: args }: Call): string {
  const tokens = sentence.replace(/\(s\)/g, "s").match(
    /(['"`])[^\s'"`]*\1|<…>|[\p{L}\p{N}_$](?:[\p{L}\p{N}_./[\]-]|'t)*|[:,(—]| - /gu,
  ) ?? [];
  return tokens.map((token, index) => {
    if (/^(?:[:,(—]| - |but)$/.test(token)) return ":";
    if (/^['"`]/.test(token)) return "n";
    if (/^[<\d]|^YYYY/.test(token)) return "v";
    const [root, ...deeper] = token.replace(/^(?:params|arguments|data(?=\/))[./]/, "")
      .split(/[./[]/);
    if (Object.hasOwn(args, root)) return "n";
    // A path into a value that was never sent is about other data, such as an API's answer.
    if (deeper.length > 0) return "!";
    const isAbsent = tokens[index + 1] === ":" &&
      /^: (?:(?:field )?required(?: [:,]|$)|[^,]+, received undefined)/i
        .test(tokens.slice(index + 1, index + 12).join(" "));
    if (isAbsent) return "n";
    const parts = token.toLowerCase().split("-").map((part) => LETTERS.get(part));
    return parts.every(Boolean) ? parts[0] : /[a-z][A-Z_]/.test(token) ? "y" : "x";
  }).join("");
}

function isComplaint(shape: string): boolean {
  // An identifier is a name inside a clause. Alone, it may be a status such as PAYMENT_CAPTURED.
  const clauses = shape.split(":").filter(Boolean).map((clause) =>
    clause.replaceAll("y", clause.length > 1 ? "n" : "x").replace(NAME_SLOTS, "n")
  );
  return !shape.includes("!") &&
    clauses.every((clause) => COMPLAINT.test(clause) || AFTERTHOUGHT.test(clause));
}
