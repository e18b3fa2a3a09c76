/** Numbers, times and JSON as a person reads them. */

import { parseJson } from "../shared/core/json/parse.ts";
import type { Json } from "../shared/core/json/value.ts";

const NONE = "–";
const AGES = [["d", 86_400], ["h", 3_600], ["min", 60]] as const;

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function sum<Item>(items: Item[], amount: (item: Item) => number): number {
  return items.reduce((total, item) => total + amount(item), 0);
}

export function count(value: number): string {
  return value.toLocaleString("en");
}

export function plural(value: number, one: string, many: string = `${one}s`): string {
  return `${count(value)} ${value === 1 ? one : many}`;
}

/** Never rounds "some" to 0% or "not all" to 100%. */
export function percent(share: number | null): string {
  if (share === null || Number.isNaN(share)) return NONE;
  if (share > 0 && share < 0.01) return "<1%";
  return share > 0.99 && share < 1 ? ">99%" : `${Math.round(share * 100)}%`;
}

export function duration(ms: number | null): string {
  if (ms === null) return NONE;
  return ms < 1_000 ? `${Math.round(ms)} ms` : `${(ms / 1_000).toFixed(1)} s`;
}

/** The embedded Data API writes `2026-01-31 10:00:00+00`, which only some browsers parse. */
export function parseTime(text: string): Date {
  return new Date(text.replace(" ", "T").replace(/([+-]\d\d)$/, "$1:00"));
}

/** Undefined for less than a minute. */
export function span(ms: number): string | undefined {
  const seconds = ms / 1_000;
  const unit = AGES.find(([, length]) => seconds >= length);
  return unit && `${Math.floor(seconds / unit[1])} ${unit[0]}`;
}

export function age(time: Date, now: number): string {
  const past = span(now - time.getTime());
  return past ? `${past} ago` : "just now";
}

/** What is overdue says so, since that shows a queue which nothing wakes. */
export function dueIn(time: Date, now: number): string {
  const [left, late] = [span(time.getTime() - now), span(now - time.getTime())];
  return left ? `in ${left}` : late ? `${late} overdue` : "shortly";
}

/** The end of an id, since time-ordered ids all begin alike. */
export function shortId(id: string): string {
  return id.slice(-8);
}

/** For a run, whose id is random. An index finds the start of an id, and not its end. */
export function startOfId(id: string): string {
  return id.slice(0, 8);
}

export function pretty(value: Json): string {
  return JSON.stringify(value, null, 2);
}

/** Throws a sentence that names the field. */
export function parseTyped(label: string, text: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    throw new Error(`${label}: this is not valid JSON. ${messageOf(error)}`);
  }
}
