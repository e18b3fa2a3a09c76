/** Whether a tool did nothing but ask. A sentence of any other form may tell of work done. */

import { isJsonObject, type Json } from "../../json/value.ts";
import { READ_LIMIT, type Wording } from "../text.ts";
import { type Call, RPC } from "../types.ts";

/** One clause: no room for a second statement. */
const REST = String.raw`(?:(?! and | but | after | now | since | - )[^,;:(—])*`;
const sentence = (...openings: string[]): RegExp =>
  new RegExp(`^(?:${openings.join("|")})\\b${REST}(?<choices>[:,].*)?$`, "i");

const ASKS = sentence(
  "(?:which|what|who|where|when|how (?:many|much))(?! went| happened)(?=.*\\?$)",
  "(?:did you mean|are you sure|do you want to (?:proceed|continue))(?=.*\\?$)",
  "(?:please|could you|can you) (?:specify|choose|select|clarify|provide|tell me)",
  "please confirm (?:that|whether|which)|call (?:\\S+ ){0,2}again with",
);

/** Why it asks: an ambiguity, a need, or what is yet to happen. */
const EXPLAINS = sentence(
  "found (?:\\d+|multiple|several)",
  "(?:multiple|several|more than one|\\d+) (?:[^\\s,;:]+ ){1,5}(?:match(?:es)?|found|exist|available|have)",
  "(?:[^\\s,;:]+ ){1,3}(?:is |are )?(?:required|needed|missing|ambiguous)",
  "i need|this (?:\\w+ )?(?:will|would|requires|needs)",
);

function formsOf(text: string): ("asks" | "explains" | "other")[] {
  if (text.length > READ_LIMIT) return ["other"];
  return text.replace(/^(?:(?:follow[- ]?up )?question|clarification (?:needed|required)): /i, "")
    .replace(/\n(?=[-*] )/g, " ").split(/(?<=[.!?])\s+|\n+/).filter(Boolean).map((said) => {
      const [asks, explains] = [ASKS, EXPLAINS].map((form) => form.exec(said));
      const match = asks ?? explains;
      const choices = match?.groups?.choices?.slice(1).split(/,| or | [-*] /) ?? [];
      // Two lower-case words in a row are prose, not a name or an id to choose.
      if (!match || choices.some((choice) => /\S [a-z]/.test(choice))) return "other";
      return asks ? "asks" : "explains";
    });
}

export function onlyAsks({ lead, rpcCode, detail }: Wording, call: Call): boolean {
  const forms = formsOf(lead);
  if (rpcCode === RPC.urlElicitation) return !forms.includes("other");
  return forms.includes("asks") && !forms.includes("other") && fieldsOnlyAsk(detail, call);
}

/**
 * Whether every sentence in an object's fields only asks, as in one that holds a
 * `followUpQuestion`.
 */
export function fieldsOnlyAsk(data: Json | undefined, call: Call): boolean {
  if (!isJsonObject(data)) return data === undefined;
  return Object.entries(data).every(([key, value]) =>
    typeof value !== "string" || Object.hasOwn(call.arguments, key) ||
    !value.includes(" ") && !/message|text|note|question/i.test(key) ||
    !formsOf(value).includes("other")
  );
}
