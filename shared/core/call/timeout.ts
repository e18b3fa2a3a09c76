/** Bounds the wait for work that may never end. */

import type { Evidence } from "../diagnosis/evidence.ts";

/** A timeout fires up to two ticks late, and an idle program exits up to one tick late. */
const TICK_MS = 20;

// A timer of its own would be a large part of what a quick call costs, so all waits share one.
const waits = new Set<{ ms: number; until?: number; giveUp(): void }>();
let isTicking = false;

function tick(): void {
  const now = performance.now();
  for (const wait of waits) {
    wait.until ??= now + wait.ms;
    if (now >= wait.until && waits.delete(wait)) wait.giveUp();
  }
  isTicking = waits.size > 0;
  if (isTicking) setTimeout(tick, TICK_MS);
}

export function timedOut(ms: number, advice = ""): Evidence {
  const message = `No answer within ${ms} ms. ${advice}`.trim();
  return { type: "network", cause: "timeout", message };
}

/** The work's result, or `fallback` once `ms` have passed. The work itself goes on. */
export function within<T>(ms: number, work: Promise<T>, fallback: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    const wait = { ms, until: undefined, giveUp: () => resolve(fallback()) };
    waits.add(wait);
    if (!isTicking) tick();
    work.then(resolve, reject).then(() => waits.delete(wait));
  });
}
