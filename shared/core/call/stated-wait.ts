/** A wait that a server has stated, which later calls should keep to. Pure. */

import type { FailureCode } from "../diagnosis/mod.ts";
import type { CallAttempt } from "./state.ts";
import { leavesOf } from "./write-guard.ts";

export interface StatedWait {
  /** Null for the whole server. */
  tool: string | null;
  /** True where the wait holds for this caller alone. */
  isOwn: boolean;
  code: FailureCode;
  waitMs: number;
}

/** After this long, a call is let through to find out whether the wait still applies. */
const LONGEST_REMEMBERED_MS = 3_600_000;
const ENDPOINT_IS_BUSY = [429, 503];
/** A shorter value would match almost any text by chance. */
const SHORTEST_ECHO = 4;

/**
 * An error may quote the arguments, so a caller could fake a stated wait by writing one into them.
 */
function mayBeEcho(message: string, { state }: CallAttempt): boolean {
  const said = message.toLowerCase();
  const numbers = new Set(said.match(/\d+/g));
  return leavesOf(state.arguments).some((leaf) =>
    (leaf.length >= SHORTEST_ECHO && said.includes(leaf.toLowerCase())) ||
    leaf.match(/\d+/g)?.some((number) => numbers.has(number))
  );
}

export function waitStatedIn(attempt: CallAttempt): StatedWait | undefined {
  const { failure, decidedBy, health } = attempt.report;
  // A wait imposed by our own platform says nothing about the server, and must not block other
  // calls.
  if (!failure?.retryAfterMs || health === undefined) return undefined;
  const { code, message, httpStatus, retryAfterMs } = failure;
  return {
    tool: ENDPOINT_IS_BUSY.includes(httpStatus ?? 0) ? null : attempt.state.tool,
    isOwn: decidedBy === "model" || mayBeEcho(message, attempt),
    code,
    waitMs: Math.ceil(Math.min(retryAfterMs, LONGEST_REMEMBERED_MS)),
  };
}
