/** Keeps the write guard's holds in memory, for the library and `wrap`, which have no database. */

import { type Json, jsonEqual } from "../json/value.ts";
import type { CallState } from "./state.ts";
import { type Clearance, clearWrite, type Unsettled } from "./write-guard.ts";

/**
 * Blocks every call to its tool until `until` (epoch milliseconds), and after that only the
 * identical call.
 */
export type HeldWrite = Unsettled & { tool: string; arguments: Json; until: number };

const TEN_MINUTES = 600_000;

export class WriteGuard {
  /** @internal The calls under way that their callers can abort. */
  readonly abortable = new Map<Promise<unknown>, AbortSignal>();
  #held: HeldWrite[] = [];
  readonly #holdMs: number;

  constructor({ holdMs = TEN_MINUTES }: { holdMs?: number } = {}) {
    if (typeof holdMs !== "number" || !(holdMs >= 0)) {
      throw new TypeError(`holdMs must be a number of milliseconds, not ${String(holdMs)}.`);
    }
    this.#holdMs = holdMs;
  }

  /** The writes that a person should check. */
  get held(): readonly HeldWrite[] {
    return this.#held;
  }

  /** Says that a person has checked this write. False if it was not held. */
  release(id: string): boolean {
    const count = this.#held.length;
    this.#held = this.#held.filter((write) => write.id !== id);
    return this.#held.length < count;
  }

  /** @internal */
  clearanceFor({ state, target: { policy } }: CallState, now: number): Clearance<HeldWrite> {
    const unsettled = this.#held.filter(({ tool, arguments: args, until }) =>
      tool === state.tool && (now < until || jsonEqual(args, state.arguments))
    );
    const write = { arguments: state.arguments, valid: true, repeatable: policy.repeatable };
    return clearWrite(write, { unsettled });
  }

  /** @internal Holds a finished call, if its caller takes it for failed although it may have run. */
  note({ step, state, attempts, target }: CallState, now: number): HeldWrite | undefined {
    const last = attempts.at(-1)?.report;
    if (step.kind !== "done" || !last?.failure || target.policy.repeatable) return undefined;
    const isUnknown = step.ending.kind === "escalate" && step.ending.reason === "outcome_unknown";
    if (!isUnknown && last.executed !== "yes") return undefined;
    return this.hold(isUnknown ? "outcome_unknown" : "took_effect", state, now);
  }

  /** @internal */
  hold(why: HeldWrite["why"], call: { tool: string; arguments: Json }, now: number): HeldWrite {
    const { tool, arguments: args } = call;
    const write = {
      id: crypto.randomUUID(),
      why,
      tool,
      arguments: args,
      until: now + this.#holdMs,
    };
    this.#held = [...this.#held, write];
    return write;
  }
}
