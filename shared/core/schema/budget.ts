/** A bound on the work of one check, so that no schema and no value can stall a worker. */

import { isJsonObject, type Json } from "../json/value.ts";

const BASE_STEPS = 100_000;
const STEPS_PER_VALUE = 400;
const STEPS_PER_CHARACTER = 40;

/** About half a second of CPU. A hosted worker has two seconds for the whole request. */
const MOST_STEPS = 20_000_000;

class BudgetExceeded extends Error {}

/** Listing the keys of a huge object is slow, and several budgets measure the same one. */
const allowances = new WeakMap<Json & object, number>();

function allowanceFor(value: Json): number {
  if (typeof value === "string") return STEPS_PER_VALUE + value.length * STEPS_PER_CHARACTER;
  let steps = STEPS_PER_VALUE;
  if (Array.isArray(value)) {
    for (let i = 0; i < value.length && steps < MOST_STEPS; i++) steps += allowanceFor(value[i]);
  } else if (isJsonObject(value)) {
    if (allowances.has(value)) return allowances.get(value)!;
    for (const key of Object.keys(value)) {
      steps += allowanceFor(key) + allowanceFor(value[key]);
      if (steps < MOST_STEPS) continue;
      allowances.set(value, steps);
      break;
    }
  }
  return steps;
}

export class Budget {
  #granted = BASE_STEPS;
  #left = BASE_STEPS;
  #unmeasured: Json | undefined;

  /** `checks` is how many checks of the value the budget pays for. */
  constructor(value: Json, readonly checks = 1) {
    this.#unmeasured = value;
  }

  get spent(): number {
    return this.#granted - this.#left;
  }

  spend(steps: number): void {
    if ((this.#left -= steps) >= 0) return;
    // Measuring the value costs a walk, which the usual small check never needs.
    if (this.#unmeasured !== undefined) {
      const more = Math.min(allowanceFor(this.#unmeasured) * this.checks, MOST_STEPS);
      this.#granted += more;
      this.#left += more;
      this.#unmeasured = undefined;
    }
    if (this.#left < 0) throw new BudgetExceeded();
  }
}

/** Whether an error means that the work or the stack ran out. */
export function isExhaustion(error: unknown): boolean {
  return error instanceof BudgetExceeded || error instanceof RangeError;
}
