/** How the overview divides the runs that have ended. Each part is also a status to filter by. */

import type { OutcomeStep } from "./data/overview.ts";
import { OUTCOMES, STATUSES } from "./wording.ts";

/** An escalated run that no longer needs a person: it was resolved or superseded. */
export const SETTLED = "settled";
export const PARTS = [...OUTCOMES, SETTLED] as const;
export type Part = typeof PARTS[number];

export function labelOf(part: Part): string {
  return part === SETTLED ? "Settled" : STATUSES[part].label;
}

/** The database counts a settled run as escalated, and the console does not. */
export function runsIn(counts: Omit<OutcomeStep, "starts_at">, part: Part): number {
  if (part === SETTLED) return counts.escalated - counts.unresolved;
  return part === "escalated" ? counts.unresolved : counts[part];
}
