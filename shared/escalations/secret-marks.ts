/**
 * Lets a person edit a whole input without seeing its secrets. Each secret is shown as a numbered
 * mark, such as `[masked#1]`. The number says which secret is meant, so the text around a mark can
 * be edited, and the row that holds it can be moved or deleted.
 */

import {
  isSecretMember,
  MASK,
  maskMembers,
  maskText,
  maskValues,
  secretsIn,
} from "../core/json/mask.ts";
import { type Segment, toPointer } from "../core/json/pointer.ts";
import { isJsonObject, type Json, type JsonObject, setOwn } from "../core/json/value.ts";
import { Refusal } from "../http/refusal.ts";

const MARKS = /\[masked#\d+\]/g;
/** A blank, or an expression such as `{{ token }}`. The log masks these, but they hide nothing. */
const NO_SECRET = /^(?:\{\{[^"'{}]*\}\})?$/;
/** Every message is searched for each secret, so their number bounds the time that it takes. */
const MOST_ECHOES = 10_000;

const masked = (text: string, hide?: (secret: string) => string): string =>
  maskText(maskMembers(text, hide), hide);

export const holdsMark = (value: Json): boolean => JSON.stringify(value).search(MARKS) >= 0;

function refuse(path: Segment[], cause: string): never {
  const place = toPointer(["input", ...path]).slice(0, 400);
  throw new Refusal("bad_request", `Bad request at ${place}: ${cause}`);
}

/** The same original always gives the same numbers, so nothing is stored between two requests. */
export class SecretMarks {
  /** The original, with marks for its secrets. */
  readonly shown: Json;
  readonly #secrets = new Map<string, Json>();
  readonly #marksBySecret = new Map<string, string>();
  /** Text in the original that only looks like a mark. */
  readonly #lookalikes: Set<string>;
  /** Texts with marks in them, as they were shown. The log masks these wherever they are put. */
  readonly #shownTexts = new Set<string>();
  #lastNumber = 0;

  constructor(original: Json) {
    this.#lookalikes = new Set(JSON.stringify(original).match(MARKS));
    this.shown = this.conceal(original);
  }

  conceal(value: Json): Json {
    if (typeof value === "string") return this.#concealText(value);
    if (Array.isArray(value)) return value.map((item) => this.conceal(item));
    if (!isJsonObject(value)) return value;
    const concealed: JsonObject = {};
    for (const [key, member] of Object.entries(value)) {
      const shown = isSecretMember(key, member) ? this.#markOf(member) : this.conceal(member);
      setOwn(concealed, this.#concealText(key), shown);
    }
    return concealed;
  }

  /** Makes a function that masks a message, which may quote any secret concealed so far. */
  messageMask(): (message: string) => string {
    const echoes = secretsIn({ secret: [...this.#secrets.values()] }).slice(0, MOST_ECHOES);
    return (message) => maskText(maskValues(message, echoes));
  }

  /** Puts each secret back. Refuses a mark in a place where the log would show its secret. */
  reveal(edited: Json, path: Segment[] = [], isHidden = false): Json {
    if (typeof edited === "string") {
      const whole = isHidden ? this.#secrets.get(edited) : undefined;
      return whole ?? this.#revealText(edited, path, isHidden);
    }
    if (Array.isArray(edited)) {
      return edited.map((item, index) => this.reveal(item, [...path, index], isHidden));
    }
    if (!isJsonObject(edited)) return edited;
    const revealed: JsonObject = {};
    for (const [shownKey, member] of Object.entries(edited)) {
      const place = [...path, shownKey];
      const key = this.#revealText(shownKey, place, isHidden);
      setOwn(revealed, key, this.reveal(member, place, isHidden || isSecretMember(key, member)));
    }
    return revealed;
  }

  #markOf(secret: Json): string {
    if (typeof secret === "string" && NO_SECRET.test(secret)) return secret;
    const identity = JSON.stringify(secret);
    let mark = this.#marksBySecret.get(identity);
    while (mark === undefined || this.#lookalikes.has(mark)) {
      mark = `[masked#${++this.#lastNumber}]`;
    }
    this.#marksBySecret.set(identity, mark);
    this.#secrets.set(mark, secret);
    return mark;
  }

  #concealText(text: string): string {
    // One pattern's secret may hold a mark that an earlier pattern has made.
    const shown = masked(text, (secret) => this.#markOf(this.#withSecrets(secret)));
    if (shown !== text) this.#shownTexts.add(shown);
    return shown;
  }

  #withSecrets(text: string): string {
    return text.replace(MARKS, (mark) => {
      const secret = this.#secrets.get(mark) ?? mark;
      return typeof secret === "string" ? secret : JSON.stringify(secret);
    });
  }

  #revealText(text: string, path: Segment[], isHidden: boolean): string {
    const withMasks = text.replace(MARKS, (mark) => {
      if (this.#lookalikes.has(mark)) return mark;
      return this.#secrets.has(mark) ? MASK : refuse(path, `${mark} stands for no secret.`);
    });
    if (withMasks === text) return text;
    const revealed = this.#withSecrets(text);
    const staysMasked = isHidden || this.#shownTexts.has(text) ||
      masked(revealed) === masked(withMasks);
    if (staysMasked) return revealed;
    refuse(path, "a secret was moved to where the log would show it. Type the value out there.");
  }
}
