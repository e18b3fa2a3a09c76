/** A bound on the work of one check, so that no schema and no value can hold a worker. */

import { isJsonObject, type Json } from "../json/value.ts";

const BASE_STEPS = 100_000;
const STEPS_PER_VALUE = 400;
const STEPS_PER_CHARACTER = 40;
const MOST_STEPS = 40_000_000;

export class BudgetExceeded extends Error {}

function allowanceFor(value: Json): number {
  if (typeof value === "string") return STEPS_PER_VALUE + value.length * STEPS_PER_CHARACTER;
  let steps = STEPS_PER_VALUE;
  if (Array.isArray(value)) { for (const item of value) steps += allowanceFor(item); }
  if (isJsonObject(value)) {
    for (const key of Object.keys(value)) steps += allowanceFor(key) + allowanceFor(value[key]);
  }
  return steps;
}

export class Budget {
  #left = BASE_STEPS;
  #unmeasured: Json | undefined;

  /** `checks` is how many checks of the value the budget pays for. */
  constructor(value: Json, readonly checks = 1) {
    this.#unmeasured = value;
  }

  spend(steps: number): void {
    if ((this.#left -= steps) >= 0) return;
    // Measuring the value costs a walk, which the usual small check never needs.
    if (this.#unmeasured !== undefined) {
      this.#left += Math.min(allowanceFor(this.#unmeasured), MOST_STEPS) * this.checks;
      this.#unmeasured = undefined;
    }
    if (this.#left < 0) throw new BudgetExceeded();
  }
}

/** Whether an error means that the work or the stack ran out. */
export function isExhaustion(error: unknown): boolean {
  return error instanceof BudgetExceeded || error instanceof RangeError;
}
