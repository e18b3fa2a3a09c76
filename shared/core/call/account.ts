/** Decides the next step when a call failed because of the user's own account at its server. Pure. */

import type { Failure } from "../diagnosis/mod.ts";
import { type CallState, mayPause, type Moment, NEXT_ATTEMPT } from "./state.ts";

const lastFailure = ({ refusal, attempts }: CallState): Failure | null | undefined =>
  refusal ?? attempts.at(-1)?.report.failure;

export const needsAccount = (call: CallState): boolean => lastFailure(call)?.account === "needed";

/**
 * For a call that is safe to send again. Undefined where its class decides as usual. Neither step
 * counts as a retry: a source renews once, and only the user can end the pause.
 */
export function afterAccountNews(call: CallState, moment: Moment): CallState | undefined {
  const excused = Math.min(call.excused + 1, call.attempts.length);
  if (lastFailure(call)?.account === "renewed") return { ...call, excused, step: NEXT_ATTEMPT };
  if (!needsAccount(call) || !mayPause(moment, "connection")) return undefined;
  return { ...call, excused, step: { kind: "pause", waiting: { for: "connection" } } };
}
