/** Keys that miss a declared one by a letter or by a word. */

import type { Json } from "../../json/value.ts";
import { FORMATS } from "../../schema/formats.ts";
import { preview } from "../../schema/node.ts";
import { isOneSided, nounOf, spelling, wordsOf } from "../names.ts";
import type { Extra } from "../near-names.ts";
import type { Draft, ObjectRule } from "../site.ts";
import { isMissing, renameIfSafe } from "./keys.ts";

/** Last words that only say what type of value a key holds. */
const TYPE_WORD = /^(?:list|array|value|flag|json|object)$/;

/** These are text themselves, so `note_text` is the `note`. A `link_text` is not the `link`. */
const IS_TEXT = /^(?:old|new|message|comment|note|prompt|question|code|command|query|script)$/;

/** Every entity has these, so another word in front of one may name another entity. */
const IDENTITY = /^(?:id|name|title|description|number|key)$/;

function isIdentifier(value: Json): boolean {
  return Number.isInteger(value) ||
    (typeof value === "string" && (/^\d+$/.test(value) || FORMATS.get("uuid")!(value)));
}

/** Whether the call, the tool's name or the schema shows that the extra word changes nothing. */
function isRedundant(extra: Extra, key: string, target: string, draft: Draft): boolean {
  const { word, isLast, isGiven, stem } = extra;
  const { budget, options: { tool = "" } } = draft.context;
  const [value, head, isNeeded] = [draft.object[key], stem.at(-1)!, isMissing(draft, target)];
  if (isOneSided(word)) return false;
  if (isLast) {
    if (word === "text" || word === "content") return IS_TEXT.test(head);
    // `unread_only: false` means all, and `unread: false` those that were read.
    if (word === "only") return value === true;
    if (word === "id") return isNeeded && !isGiven && isIdentifier(value);
    const counts = (isGiven ? target : key).endsWith("s");
    if (word === "number") return isNeeded && Number.isInteger(value) && !counts;
    return TYPE_WORD.test(word);
  }
  // The `id` that `list_comments` takes is that of their post.
  if (word === nounOf(tool)) return !(isGiven && head === "id" && tool.endsWith("s"));
  if (!isNeeded) return false;
  const isInToolName = wordsOf(tool).includes(word);
  if (!isGiven) {
    if (IDENTITY.test(head)) return head === "id" && isInToolName;
    // Among several keys, a bare `email` or `branch` need not be the manager's or the base.
    const isMain = draft.slot.required.length === 1 && !isOneSided(head);
    return isMain || isInToolName || /^(?:type|kind)$/.test(head);
  }
  const said = wordsOf(draft.slot.property(target, budget).description.replace(/'s\b/, ""));
  return (isInToolName && !IDENTITY.test(head)) ||
    said.slice(0, 4).join(" ").includes(wordsOf(key).join(" "));
}

function nearKeys(key: string, draft: Draft): string[] {
  draft.context.budget.spend(20 * draft.slot.declared.size);
  const misses = draft.slot.nearMisses(key);
  const isSure = misses.some(({ target, extra }) =>
    // Beside `line2`, the digit of `line1` is an index.
    extra
      ? isRedundant(extra, key, target, draft)
      : !Object.hasOwn(draft.object, `${key.slice(0, -1)}2`)
  );
  // Return every candidate: `id` may be `post_id` or `comment_id`, whatever the tool's name says.
  return isSure ? misses.map(({ target }) => target) : [];
}

export const keyNearMiss: ObjectRule = {
  name: "key-near-miss",
  describe: (target) => `Renamed the key to ${preview(target)}, the only one that is nearly it`,
  weak: true,
  apply(draft) {
    renameIfSafe(this, draft, (key) => nearKeys(key, draft));
  },
};

/** What clients call a lone value whose name they do not know. */
const NAMELESS = /^(?:arg(?:ument)?s?[01]?|param(?:eter)?s?|(?:tool|action)?input)$/;

export const namelessValue: ObjectRule = {
  name: "nameless-value",
  describe: (target) => `Gave a value without a name to ${preview(target)}, the only missing key`,
  weak: true,
  apply(draft) {
    const { missing, undeclared, object, slot } = draft;
    if (missing.length !== 1 || undeclared.length !== 1) return;
    const key = undeclared[0];
    const isAlone = Object.keys(object).length === 1;
    if (key !== "" && !(isAlone && NAMELESS.test(spelling(key)))) return;
    const value = object[key];
    // Anything but plain text may be the arguments themselves, garbled or in a signature's order.
    if (typeof value !== "string" || !isPlainText(value, slot.declared)) return;
    // A lone `input` is the tool's main text, which a missing `to` or `id` is not.
    const isMain = slot.declared.size === 1 || IS_TEXT.test(wordsOf(missing[0]).at(-1) ?? "");
    if (key === "" || isMain) renameIfSafe(this, draft, () => missing);
  },
};

const GARBLED = /^(?:[[{(<"'`]|[\w.]+\(|(?:null|None|undefined)?$)|["']\s*:|<\/|[\]}]$/;

/** False for what may be the remains of JSON, of markup, of a call, or of `key=value` pairs. */
export function isPlainText(text: string, keys: Iterable<string>): boolean {
  return !GARBLED.test(text.trim()) &&
    ![...keys].some((key) => text.includes(`${key}=`) || text.includes(`${key}:`));
}
