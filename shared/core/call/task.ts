/** A call that its server runs as an MCP task: the handle, and what each look at it shows. Pure. */

import type { Evidence, Exchange } from "../diagnosis/evidence.ts";
import { messageOf } from "../diagnosis/thrown.ts";
import { tryParseJson } from "../json/parse.ts";
import { isJsonObject, type JsonObject, objectOf } from "../json/value.ts";
import type { Task } from "./source.ts";

export type TaskNews =
  /** Also used when polling failed, since the task may still be running. */
  | { kind: "working"; task: Task }
  | { kind: "asking"; task: Task; requests: JsonObject }
  | { kind: "ended"; evidence: Evidence };

const USUAL_POLL_MS = 1_000;
const SHORTEST_POLL_MS = 100;
const LONGEST_POLL_MS = 300_000;
/** A task that has run for ten minutes is looked at once a minute, however often its server allows. */
const SHARE_OF_AGE = 0.1;
const NO_SUCH_TASK = [-32601, -32602];

const pollMsIn = ({ pollIntervalMs: ms }: JsonObject, otherwise: number): number =>
  typeof ms === "number" ? Math.max(ms, SHORTEST_POLL_MS) : otherwise;

/** The task that a send has started, if it has. A source gives every revision's in the 2026 form. */
export function taskIn({ evidence, session }: Exchange, now: number): Task | undefined {
  if (evidence.type !== "result" || evidence.result.resultType !== "task") return undefined;
  const { taskId: id } = evidence.result;
  if (typeof id !== "string") return undefined;
  const pollMs = pollMsIn(evidence.result, USUAL_POLL_MS);
  return { id, session, pollMs, startedAt: now, answered: [] };
}

export function nextLookAt({ pollMs, startedAt }: Task, now: number): number {
  const gap = Math.max(pollMs, (now - startedAt) * SHARE_OF_AGE);
  return now + Math.round(Math.min(gap, LONGEST_POLL_MS));
}

/** Whether the server says that it has no such task. Any other failure to ask it may pass. */
export function isTaskLost(evidence: Evidence): boolean {
  const { code } = evidence.type === "http"
    ? objectOf(objectOf(tryParseJson(evidence.body)).error)
    : evidence as JsonObject;
  return typeof code === "number" && NO_SUCH_TASK.includes(code);
}

/**
 * Reported as an unusable reply, because a polling error such as -32602 must not count as proof
 * that the tool did not run.
 */
const unknownEnd = (message: string): TaskNews => (
  { kind: "ended", evidence: { type: "unusable_reply", message } }
);

/** Reads the answer to `tasks/get`. */
export function newsOf(known: Task, evidence: Evidence): TaskNews {
  if (isTaskLost(evidence)) return unknownEnd("The server no longer knows the task of this call.");
  if (evidence.type === "unusable_reply") return { kind: "ended", evidence };
  if (evidence.type !== "result") return { kind: "working", task: known };

  const { status, result, error, inputRequests, statusMessage } = evidence.result;
  const task = { ...known, pollMs: pollMsIn(evidence.result, known.pollMs) };
  if (status === "working") return { kind: "working", task };
  if (status === "input_required") {
    // A server may go on listing a question for a while after it has taken the answer.
    const open = Object.entries(objectOf(inputRequests))
      .filter(([key]) => !task.answered.includes(key));
    if (open.length === 0) return { kind: "working", task };
    return { kind: "asking", task, requests: Object.fromEntries(open) };
  }
  if (status === "completed" && isJsonObject(result)) {
    return { kind: "ended", evidence: { type: "result", result } };
  }
  if (status === "failed" && isJsonObject(error) && typeof error.code === "number") {
    const { code, data } = error;
    const failure = { type: "jsonrpc_error", code, message: messageOf(error), data } as const;
    return { kind: "ended", evidence: failure };
  }
  const why = typeof statusMessage === "string" ? ` It said: ${statusMessage}` : "";
  const ended = status === "cancelled" ? "cancelled its task" : "ended its task without a result";
  return unknownEnd(`The server ${ended}.${why}`);
}
