/** The periods that a page can cover, and the steps of their charts. */

export interface Period {
  id: string;
  label: string;
  minutes: number;
  stepMinutes: number;
}

export const MINUTE_MS = 60_000;

export const PERIODS: Period[] = [
  { id: "1h", label: "Last hour", minutes: 60, stepMinutes: 2 },
  { id: "24h", label: "Last 24 hours", minutes: 24 * 60, stepMinutes: 30 },
  { id: "7d", label: "Last 7 days", minutes: 7 * 24 * 60, stepMinutes: 4 * 60 },
];

export function findPeriod(id: string | undefined): Period | undefined {
  return PERIODS.find((period) => period.id === id);
}

/** Rounded down to a step, so that bars keep their place from one refresh to the next. */
export function startOf({ minutes, stepMinutes }: Period, now: number): number {
  const step = stepMinutes * MINUTE_MS;
  return Math.floor((now - minutes * MINUTE_MS) / step) * step;
}

/** The period's start, as a query takes it. */
export function sinceOf(period: Period, now: number = Date.now()): string {
  return new Date(startOf(period, now)).toISOString();
}
