/** What a caller can do with a run that waits: look at it, answer it, cancel it. */

import { faultsInAnswer } from "../core/call/questions.ts";
import { parseJson } from "../core/json/parse.ts";
import type { RequestContext } from "../http/handler.ts";
import { isRefusal, Refusal } from "../http/refusal.ts";
import { CLOSE_GRACE_MS } from "../runs/run.ts";
import { readRun, type Reply, replyToRun, type RunRecord } from "../store/waits.ts";
import { answerWithoutRun } from "../tools/answer.ts";
import type { Listeners, ToolAnswer, ToolService, WaitingView } from "../tools/mod.ts";
import type { WaitRef } from "./names.ts";
import type { RunView } from "./schemas.ts";

/** A run as it stands. `answer` is the one that it ended with, or last paused with. */
export type Standing =
  & Omit<RunRecord, "answer" | "waiting">
  & { answer: ToolAnswer | null; waiting: WaitingView | null };

/** `fault` says why an answer was not taken, so that its question still stands. */
export type Resumed = { run: Standing; fault?: string };

const FIRST_POLL_MS = 50;
const LONGEST_POLL_MS = 1_000;

export const isUnderWay = ({ status }: Standing): boolean =>
  status === "running" || status === "waiting";

export function viewOf(run: Standing): RunView {
  const { run_id, status, code, error, waiting, child_run_id } = run;
  const answer = isUnderWay(run) ? null : run.answer;
  return { run_id, status, code, error, waiting, answer, child_run_id };
}

/** For a door that must report the call now, however its run stands. */
export function answerOf(run: Standing): ToolAnswer {
  const { run_id, status, answer, waiting } = run;
  if (answer && waiting) return { ...answer, waiting };
  if (answer && !isUnderWay(run)) return answer;
  // It is running again, or the sweep has ended it.
  const failure = isUnderWay(run)
    ? { code: "in_progress", error: "The call is still under way." }
    : { code: run.code ?? status, error: run.error ?? "The run's answer is no longer kept." };
  return { ...answerWithoutRun(failure, answer?.arguments ?? null, "maybe"), run_id };
}

function notWaiting({ status, waiting }: Standing, wanted: string): Refusal {
  const state = waiting
    ? `it waits for ${waiting.for === "time" ? "time to pass" : `its ${waiting.for}`}`
    : status === "running"
    ? "it is running"
    : `it has ended as ${status}`;
  return new Refusal("not_waiting", `This run ${wanted}: ${state}.`);
}

/** With `isCounted` it is one of the caller's requests. */
export async function lookAt(
  { runtime: { store, settings }, caller }: RequestContext,
  runId: string,
  isCounted = false,
): Promise<Standing> {
  const run = await readRun(
    store,
    runId,
    caller,
    isCounted ? settings.requestsPerMinute : undefined,
  );
  if (!run) throw new Refusal("unknown_run", "There is no such run.");
  const answer = run.answer === null ? null : parseJson(run.answer) as unknown as ToolAnswer;
  // The log's copy is masked and cut. Only where the sweep has made the run wait is there no other.
  const whole = answer?.waiting?.id === run.waiting?.id ? answer?.waiting : run.waiting;
  return { ...run, answer, waiting: whole as WaitingView ?? null };
}

/** Watches a run for as long as `goesOn` holds, the request's time allows, and its client stays. */
export async function follow(
  context: RequestContext,
  runId: string,
  goesOn = ({ status }: Standing): boolean => status === "running",
): Promise<Standing> {
  const { runtime: { clock }, deadline, signal } = context;
  for (let gap = FIRST_POLL_MS;; gap = Math.min(gap * 1.5, LONGEST_POLL_MS)) {
    const run = await lookAt(context, runId);
    if (!goesOn(run) || signal?.aborted || clock.now() + gap >= deadline) return run;
    await clock.sleep(gap, signal);
  }
}

export class WaitingRuns {
  constructor(private readonly tools: ToolService) {}

  /**
   * Answers a question or an approval, and follows the run until it ends or waits again. `waitId`
   * keeps the answer from any later question.
   */
  async answer(
    context: RequestContext,
    run: Standing,
    reply: Reply,
    { waitId, ...listeners }: Listeners & { waitId?: string } = {},
  ): Promise<Standing> {
    const { userId } = context.caller;
    if (userId !== null && userId !== run.owner) {
      throw new Refusal("forbidden", "Only the run's own user, or a backend, may answer for them.");
    }
    const { waiting } = run;
    if (waiting?.for !== "input" && waiting?.for !== "approval") {
      throw notWaiting(run, "wants no answer");
    }
    if (waitId !== undefined && waitId !== waiting.id) {
      throw new Refusal("not_waiting", "That question is over, and the run now asks another.");
    }
    const faults = reply.action === "accept" ? faultsInAnswer(waiting, reply.content ?? {}) : [];
    if (faults.length > 0) {
      const why = faults.join("; ");
      throw new Refusal(
        "bad_request",
        `The answer does not fit the question: ${why}. The run still waits.`,
      );
    }
    return await this.#reply(context, run.run_id, waiting, reply, listeners);
  }

  /**
   * For a door whose client may repeat its answer, or come without one. A wait that is over takes
   * no reply, and the run is followed all the same.
   */
  async resume(
    context: RequestContext,
    { runId, waitId }: WaitRef,
    reply: Reply | undefined,
    listeners?: Listeners,
  ): Promise<Resumed> {
    const run = await lookAt(context, runId);
    try {
      if (reply) return { run: await this.answer(context, run, reply, { ...listeners, waitId }) };
    } catch (error) {
      if (isRefusal(error, "bad_request")) return { run, fault: error.message };
      if (!isRefusal(error, "not_waiting")) throw error;
    }
    return { run: await follow(context, runId) };
  }

  /** A send that is under way is never cut off: the run is cancelled when it next waits. */
  async cancel(context: RequestContext, runId: string): Promise<Standing> {
    for (;;) {
      const run = await follow(context, runId, (one) => one.status === "running" && one.may_wait);
      if (!run.waiting) throw notWaiting(run, "cannot be cancelled");
      try {
        return await this.#reply(context, run.run_id, run.waiting, { action: "cancel" });
      } catch (error) {
        // It was woken or answered just then.
        if (!isRefusal(error, "not_waiting")) throw error;
      }
    }
  }

  async #reply(
    context: RequestContext,
    runId: string,
    { id }: WaitingView,
    reply: Reply,
    listeners?: Listeners,
  ): Promise<Standing> {
    const { runtime: { store, clock }, deadline } = context;
    const timeLeftMs = deadline - clock.now() + CLOSE_GRACE_MS;
    const claimed = await replyToRun(store, { runId, id }, reply, timeLeftMs);
    if (claimed) await this.tools.wake(context, claimed, listeners);
    return await follow(context, runId);
  }
}
