/** Hides secrets in what is logged or shown to a model. */

import { isExactNumber, isJsonObject, type Json, type JsonObject, setOwn } from "./value.ts";

export const MASK = "[masked]";

/** Matched against a key in lower case, without separators. */
const SECRET_KEY =
  /passw(or)?d|passphrase|secret|credential|authorization|cookie|(api|access|private|signing|license)key|^(pwd|pin|otp|cvv|cvc|ssn|jwt|auth|bearer|cardnumber)$|(?<!page|next|continuation|cursor|sync)token$/;

const SECRET_NAME = String
  .raw`(?:password|passwd|passphrase|secret|api[_-]?key|access[_-]?key|private[_-]?key|token)`;

/** Each pattern's first group is kept. */
const SECRET_TEXT = [
  /(\b(?:Bearer|Basic) )(?=[\w.~+/=-]{0,256}[\d=_])[\w.~+/=-]{8,}/g,
  /()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g,
  /()\b(?:sk-|[sr]k_(?:live|test)_|sb_secret_|mulligan_pat_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|ntn_|AIza)[\w-]{10,}/g,
  /()\bAKIA[A-Z0-9]{16}\b/g,
  /(:\/\/[^\s:/@]{0,128}:)[^\s/@]{1,256}(?=@)/g,
  /()-----BEGIN [A-Z ]{0,32}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,32}PRIVATE KEY-----)?/g,
  new RegExp(String.raw`(${SECRET_NAME}\\?["']\s{0,4}[:=]\s{0,4}\\?["'])[^"'\\]+`, "gi"),
  new RegExp(String.raw`(${SECRET_NAME}=["']?)[^\s&"',;]+`, "gi"),
];

/** Most text holds no secret, and one pass over it is cheaper than one for each pattern. */
const ANY_SECRET_TEXT = new RegExp(SECRET_TEXT.map(({ source }) => source).join("|"), "i");

export function isSecretKey(key: string): boolean {
  return SECRET_KEY.test(key.toLowerCase().replace(/[^a-z]/g, ""));
}

/** Gives the text that takes a secret's place. */
type Hide = (secret: string) => string;
const withMask: Hide = () => MASK;

export function maskText(text: string, hide: Hide = withMask): string {
  if (!ANY_SECRET_TEXT.test(text)) return text;
  const replace = (match: string, kept: string) => kept + hide(match.slice(kept.length));
  return SECRET_TEXT.reduce((masked, pattern) => masked.replace(pattern, replace), text);
}

/** Whether a member is hidden whole. Null and booleans give nothing away. */
export function isSecretMember(key: string, value: Json): boolean {
  return value !== null && typeof value !== "boolean" && isSecretKey(key);
}

const MEMBER_IN_TEXT =
  /(?<=["'])([\w-]{1,64})(["']\s{0,4}:\s{0,4})(?:(["'])(?:\\[^]|(?!\3)[^\\])*|-?\d[\d.]*)/g;

/** Masks by key in text that spells an object, as a model's raw arguments do. */
export function maskMembers(text: string, hide: Hide = withMask): string {
  return text.replace(MEMBER_IN_TEXT, (member, key: string, colon: string, quote: string = "") => {
    const kept = key + colon + quote;
    return isSecretKey(key) ? kept + hide(member.slice(kept.length)) : member;
  });
}

/** A copy without secrets. */
export function maskJson(value: Json): Json {
  if (typeof value === "string") return maskText(value);
  if (Array.isArray(value)) return value.map(maskJson);
  if (!isJsonObject(value)) return value;
  const masked: JsonObject = {};
  for (const [key, member] of Object.entries(value)) {
    setOwn(masked, key, isSecretMember(key, member) ? MASK : maskJson(member));
  }
  return masked;
}

const SHORTEST_HIDDEN = 4;
/** Each is searched for in every text. */
export const MOST_SECRETS = 100;

function hiddenValues(value: Json, hidden: boolean): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => hiddenValues(item, hidden));
  if (isJsonObject(value)) {
    return Object.keys(value).flatMap((key) =>
      hiddenValues(value[key], hidden || isSecretMember(key, value[key]))
    );
  }
  if (!hidden) return [];
  const text = isExactNumber(value) ? value.rawJSON : String(value);
  return text.length >= SHORTEST_HIDDEN ? [text, JSON.stringify(text).slice(1, -1)] : [];
}

/** The values under secret keys, which an error may echo without the key, as they are or as JSON. */
export function secretsIn(value: Json): string[] {
  return [...new Set(hiddenValues(value, false))];
}

/** Longest first, or a secret that holds another would be masked only in part. */
export function maskValues(text: string, secrets: readonly string[]): string {
  return secrets.filter((secret) => text.includes(secret)).sort((a, b) => b.length - a.length)
    .reduce((masked, secret) => masked.replaceAll(secret, MASK), text);
}
