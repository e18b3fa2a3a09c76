/**
 * The write guard. A model repeats a call that failed, often in other words, so an idempotency key
 * is not enough: a write is judged by what became of the caller's earlier writes to that tool. Pure.
 */

import { canonicalJson, isJsonObject, type Json } from "../json/value.ts";

/** Why a call is not sent. `retry` tells whether the model may usefully try again. */
export type Objection = { code: string; error: string; retry?: boolean; hints?: string[] };

export const OBJECTIONS = {
  under_way: {
    code: "outcome_unknown",
    error: "Not sent: an earlier call to this tool is still under way.",
  },
  outcome_unknown: {
    code: "outcome_unknown",
    error: "Not sent: nobody knows whether an earlier call to this tool took effect. A person " +
      "must resolve its escalation first.",
  },
  took_effect: {
    code: "repeated_call",
    error: "Not sent: this tool's last call took effect, although its answer was unusable or " +
      "did not reach you.",
  },
  succeeded: {
    code: "repeated_call",
    error: "Not sent: the same call has already succeeded for this message.",
  },
  same_values: {
    code: "invalid_arguments",
    error: "Not sent: the arguments do not fit the tool's schema, and their values are those of " +
      "a call that was already sent for this message.",
    retry: true,
  },
} satisfies Record<string, Objection>;

export interface Write {
  /** After repair by rule. */
  arguments: Json;
  valid: boolean;
  repeatable: boolean;
  /** True where the caller has made the same write before, and another since. */
  isUndone?: boolean;
  /** True where the caller's history shows that the same write has succeeded. */
  isDone?: boolean;
}

/** An earlier write that a new one might repeat. */
export type Unsettled = { id: string; why: "under_way" | "outcome_unknown" | "took_effect" };

export interface EarlierWrites<Doubt extends Unsettled> {
  unsettled: readonly Doubt[];
  /** Where answers are kept: whether the very same write failed, and what each write sent. */
  same?: { failed: boolean };
  sent?: readonly Json[];
}

export type Clearance<Doubt> =
  /** `replay` gives the earlier answer. `repeat` sends a repeatable write once more. */
  | { kind: "send" | "replay" | "repeat" }
  | { kind: "hold"; objection: Objection; because?: Doubt };

/** Every scalar in a value, as text. */
export function leavesOf(value: Json): string[] {
  if (Array.isArray(value)) return value.flatMap(leavesOf);
  if (isJsonObject(value)) return Object.values(value).flatMap(leavesOf);
  return [typeof value === "string" ? value : canonicalJson(value)];
}

/** Whether moving values, or adding missing ones, could turn `args` into `sent`. */
function couldBecome(args: Json, sent: Json): boolean {
  const values = new Set(leavesOf(sent));
  return leavesOf(args).every((leaf) => values.has(leaf));
}

export function clearWrite<Doubt extends Unsettled>(
  { arguments: args, valid, repeatable, isUndone, isDone }: Write,
  { unsettled, same, sent = [] }: EarlierWrites<Doubt>,
): Clearance<Doubt> {
  if (same && !(repeatable && (isUndone || same.failed))) return { kind: "replay" };
  const because = unsettled.find(({ why }) => why === "outcome_unknown" || !repeatable);
  if (because) return { kind: "hold", objection: OBJECTIONS[because.why], because };
  if (same) return { kind: "repeat" };
  if (repeatable) return { kind: "send" };
  // The history shows that it succeeded, but its stored answer has expired or cannot be found to
  // replay.
  if (isDone) return { kind: "hold", objection: OBJECTIONS.succeeded };
  const mayBeRepeat = !valid && sent.some((earlier) => couldBecome(args, earlier));
  return mayBeRepeat ? { kind: "hold", objection: OBJECTIONS.same_values } : { kind: "send" };
}
