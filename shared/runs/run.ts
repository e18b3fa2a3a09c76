/** One stored run: the loop, with each attempt written down and one answer at the end. */

import type { FailureRecord } from "../core/call/failures.ts";
import type { FailureKind, Remembered } from "../core/call/kind.ts";
import type { Halt } from "../core/call/state.ts";
import { messageOfCause } from "../core/diagnosis/thrown.ts";
import { MOST_SECRETS, secretsIn } from "../core/json/mask.ts";
import { type Json, jsonEqual } from "../core/json/value.ts";
import { correct, type Outcome, type Subject } from "../core/loop/correct.ts";
import type { Fix } from "../core/loop/fix.ts";
import { type Attempt, type Ending, escalate, type Progress } from "../core/loop/loop.ts";
import type { RequestContext } from "../http/handler.ts";
import { closeRunLate } from "../store/late-closes.ts";
import type { AttemptRecord, RowScope } from "../store/rows.ts";
import {
  type Checkpoint,
  checkpointRun,
  closeRun,
  type Closing,
  type Opened,
  type Opening,
  openRun,
  type Resolution,
  type StoredRun,
  type Usage,
} from "../store/runs.ts";
import { recallVerdict } from "../store/verdicts.ts";
import { OPTIONS, type RunAnswer } from "./answer.ts";
import { keepTrying } from "./persistence.ts";
import { RunTrace } from "./tracing.ts";

export interface RunContext extends RequestContext {
  /** Set where the request has already been counted against its caller's limit. */
  admitted?: boolean;
  /** The hash of the caller's personal token, where opening the run must check it. */
  tokenHash?: string;
  /** Claimed as the run opens. A repeat must bring the same fingerprint. */
  idempotency?: { key: string; fingerprint: string };
  /** The escalation that this run resumes; it closes in the transaction that opens the run. */
  resolves?: Resolution;
}

/** How a subject's states and reports appear in the log. */
export interface Journal<State, Report> {
  input(state: State): Json;
  failure(report: Report): FailureRecord | null;
  executed?(report: Report): AttemptRecord["executed"];
  /** Fixes made before the loop began. */
  fixes?: Fix[];
}

export interface Conclusion<Extra> extends
  Pick<
    Closing,
    "code" | "error" | "caveat" | "executed" | "proposal" | "health" | "lessons" | "statedWait"
  > {
  ending: Ending;
  arm?: Closing["arm"];
  /** The subject's own fields of the answer. */
  extra: Extra;
  /** Failures that no attempt holds. */
  failures?: FailureRecord[];
  /** Answers without waiting for the store. Only for a run whose loss would harm nobody. */
  closesLate?: boolean;
}

/** The sweep leaves a worker this long past its deadline to close the run itself. */
export const CLOSE_GRACE_MS = 2_000;

export class Run {
  readonly usage: Usage = { modelCalls: 0, inputTokens: 0, outputTokens: 0 };
  isDurable = false;
  /** Set once the run is durable or has waited. Only the worker with the latest may write to it. */
  claim: number | undefined;
  /** How many attempts other workers have made. */
  attemptsBefore = 0;

  readonly #context: RunContext;
  readonly #stored: StoredRun;
  #started: number;
  readonly #trace: RunTrace;
  readonly #inputs: Json[] = [];
  #secrets: string[] | undefined;
  readonly #records: AttemptRecord[] = [];
  #recordsStored = 0;
  #stateStored: Json | undefined;
  #repeatableStored = false;

  constructor(
    context: RunContext,
    scope: Omit<RowScope, "secrets">,
    readonly id: string = crypto.randomUUID(),
  ) {
    this.#context = context;
    this.#started = context.runtime.clock.now();
    this.#stored = {
      ...scope,
      id: this.id,
      breakerOpenMs: context.runtime.settings.breakerOpenMs,
      secrets: () => this.secrets,
    };
    this.#trace = new RunTrace(this.id, this.#stored, context.traceparent);
  }

  /** Values from the input that the log must not echo. */
  get secrets(): string[] {
    return this.#secrets ??= secretsIn(this.#inputs).slice(0, MOST_SECRETS);
  }

  /** Without the time that the run has waited. */
  get workedMs(): number {
    return this.#context.runtime.clock.now() - this.#started;
  }

  /** Logs the run under the tool that was really called. */
  renameTool(tool: string): void {
    this.#stored.tool = tool;
  }

  /** Throws a refusal, or answers `replay` or `abandoned`, where no run was opened. */
  async open(
    opening:
      & Pick<
        Opening,
        "request" | "input" | "state" | "pendingInput" | "conversationId" | "repeatable" | "durable"
      >
      & {
        /** The state that the request spells out, which need not be stored a second time. */
        given?: Json;
      },
  ): Promise<Opened> {
    const { runtime, caller, deadline, admitted, idempotency, resolves } = this.#context;
    const state = jsonEqual(opening.state, opening.given) ? undefined : opening.state;
    this.#inputs.push(opening.input, state ?? null);
    this.#stateStored = state ?? opening.given;
    this.#repeatableStored = opening.repeatable ?? false;
    this.isDurable = opening.durable !== undefined;
    if (this.isDurable) this.claim = 0;
    try {
      const opened = await openRun(runtime.store, this.#stored, {
        ...opening,
        state,
        pendingInput: state && opening.pendingInput,
        userId: caller.userId,
        asUser: caller.personalToken,
        tokenHash: this.#context.tokenHash,
        timeLeftMs: deadline - runtime.clock.now() + CLOSE_GRACE_MS,
        perMinute: admitted ? undefined : runtime.settings.requestsPerMinute,
        idempotency,
        resolves,
      });
      if ("replay" in opened || "abandoned" in opened) this.#trace.end(null);
      return opened;
    } catch (error) {
      this.#trace.end("refused");
      throw error;
    }
  }

  /** In place of `open`, for a run that has waited. `logged` are the attempts that the store has. */
  takeUp<State extends Json, Report>(
    from: { claim: number; isDurable: boolean; usage?: Usage; workedMs?: number },
    inputs: Json[],
    logged: readonly Attempt<State, Report>[],
    journal: Journal<State, Report>,
  ): void {
    ({ claim: this.claim, isDurable: this.isDurable } = from);
    Object.assign(this.usage, from.usage);
    this.#started -= from.workedMs ?? 0;
    this.#inputs.push(...inputs);
    this.attemptsBefore = this.#recordsStored = logged.length;
    this.record(logged, journal);
  }

  /** Does an attempt's work inside its span, and gives it the trace context to pass on. */
  inAttempt<Result>(work: (traceparent: string | undefined) => Result): Result {
    return this.#trace.inAttempt(work);
  }

  /** Takes a subject through the loop, and stores each attempt. */
  async correct<State extends Json, Report>(
    subject: Subject<State, Report>,
    initial: State,
    journal: Journal<State, Report> & { maxAttempts: number },
  ): Promise<Outcome<State, Report> & { halt: Halt | null }> {
    const { runtime: { clock }, deadline, signal } = this.#context;
    let halt: Halt | null = null;
    const traced: Subject<State, Report> = {
      check: (state, earlier) => this.inAttempt(() => subject.check(state, earlier)),
      decide: (report) => subject.decide(report),
      fix: (attempts) => subject.fix(attempts),
    };
    const outcome = await correct(traced, initial, {
      maxAttempts: journal.maxAttempts,
      deadline,
      clock,
      signal,
      checkpoint: async (progress) => (halt = await this.checkpoint(progress, journal)) === null,
    });
    this.record(outcome.attempts, journal);
    return { ...outcome, halt };
  }

  /** Notes the attempts so far, for the next checkpoint or the close to store. */
  record<State extends Json, Report>(
    attempts: readonly Attempt<State, Report>[],
    journal: Journal<State, Report>,
  ): void {
    for (const { report, ...attempt } of attempts.slice(this.#records.length)) {
      const record = {
        ...attempt,
        input: journal.input(attempt.state),
        fixes: attempt.number === 1 ? [...journal.fixes ?? [], ...attempt.fixes] : attempt.fixes,
        failure: journal.failure(report),
        executed: journal.executed?.(report),
      };
      this.#records.push(record);
      if (record.number > this.attemptsBefore) this.#trace.endAttempt(record);
    }
  }

  /** Stores whatever is new. A halt means that no further attempt may be made. */
  async checkpoint<State extends Json, Report>(
    progress: Progress<State, Report>,
    journal: Journal<State, Report>,
    more: Omit<Checkpoint, "attemptCount" | "attempts" | "state" | "pendingInput" | "claim"> = {},
  ): Promise<Halt | null> {
    this.record(progress.attempts, journal);
    const attempts = this.#records.slice(this.#recordsStored);
    const state = jsonEqual(progress.state, this.#stateStored) ? undefined : progress.state;
    const { repeatable = false, pause } = more;
    if (pause) this.claim ??= 0;
    const isSame = attempts.length === 0 && state === undefined &&
      repeatable === this.#repeatableStored;
    if (isSame && this.claim === undefined) return null;
    if (state !== undefined) {
      // Raw text shows its secrets only once it is decoded, and a repair may add one.
      this.#inputs.push(state);
      this.#secrets = undefined;
    }
    try {
      const halt = await checkpointRun(this.#context.runtime.store, this.#stored, {
        ...more,
        claim: this.claim,
        attemptCount: this.#records.length,
        attempts,
        state,
        pendingInput: state && journal.input(state),
      });
      if (halt?.halt === "swept" || halt?.halt === "no_wait") return halt;
      if (pause && !pause.isHeld) this.#report("waiting", pause.answer.code);
      this.#recordsStored = this.#records.length;
      this.#stateStored = progress.state;
      this.#repeatableStored = repeatable;
      return halt;
    } catch (error) {
      this.#logStoreError("checkpoint_failed", error);
      return { halt: "store" };
    }
  }

  /** Without the store, the rules' class stands. */
  recall(kind: FailureKind): Promise<Remembered | null> {
    const { runtime, caller } = this.#context;
    return recallVerdict(runtime.store, this.#stored, caller.userId, kind).catch((error) => {
      this.#logStoreError("recall_failed", error);
      return null;
    });
  }

  get attemptsStored(): number {
    return this.#recordsStored;
  }

  answerSoFar(code: string | null, error: string | null): RunAnswer {
    return {
      success: false,
      code,
      error,
      run_id: this.id,
      attempts: this.#records.length,
      fixes: this.#records.flatMap((record) => record.fixes),
      escalation: null,
    };
  }

  /** Stores the ending and answers. The caller gets the answer even if the store has gone. */
  async close<Extra extends object>(conclusion: Conclusion<Extra>): Promise<RunAnswer & Extra> {
    const { runtime, idempotency, resolves } = this.#context;
    const { extra, code, error } = conclusion;
    // Its parent's escalation is closed, so a child that merely stopped would be forgotten.
    const isForgotten = resolves && conclusion.ending.kind === "stop" && code !== "cancelled";
    const ending = isForgotten ? escalate("needs_review") : conclusion.ending;
    const answer: RunAnswer & Extra = {
      ...this.answerSoFar(code, error),
      success: ending.kind === "accept",
      escalation: ending.kind === "escalate"
        ? { id: crypto.randomUUID(), reason: ending.reason, options: OPTIONS[this.#stored.kind] }
        : null,
      ...extra,
    };
    const keepsAnswer = this.claim !== undefined || resolves !== undefined;
    const closing: Closing = {
      ...conclusion,
      status: statusOf(answer, this.#records),
      attemptCount: this.#records.length,
      attempts: this.#records.slice(this.#recordsStored),
      failures: [
        ...conclusion.failures ?? [],
        ...this.#records.flatMap((record) => record.failure ?? []),
      ],
      arm: conclusion.arm ?? "rules",
      usage: this.usage,
      durationMs: this.workedMs,
      escalation: answer.escalation,
      claim: this.claim,
      keepsAnswer,
      answer: idempotency || keepsAnswer ? answer : undefined,
    };
    let close = conclusion.closesLate ? closeRunLate : closeRun;
    const firstTry = keepTrying(
      runtime,
      () => this.#tryClose(closing, close).finally(() => close = closeRun),
    );
    if (!conclusion.closesLate) await firstTry;
    this.#report(closing.status, code);
    return answer;
  }

  /** This worker's part in the run is over. */
  #report(status: string, code: string | null): void {
    const { kind, server, tool } = this.#stored;
    const attempts = this.#records.length;
    const fields = { run_id: this.id, kind, server, tool, status, code, attempts };
    this.#context.runtime.log("info", "run", { ...fields, duration_ms: this.workedMs });
    this.#trace.end(code, { "mulligan.run.status": status, "mulligan.run.attempts": attempts });
  }

  async #tryClose(closing: Closing, close: typeof closeRun): Promise<boolean> {
    try {
      await close(this.#context.runtime.store, this.#stored, closing);
      return true;
    } catch (error) {
      this.#logStoreError("close_failed", error);
      return false;
    }
  }

  #logStoreError(event: string, error: unknown): void {
    this.#context.runtime.log("error", event, { run_id: this.id, error: messageOfCause(error) });
  }
}

function statusOf(answer: RunAnswer, attempts: AttemptRecord[]): Closing["status"] {
  if (answer.escalation) return "escalated";
  if (!answer.success) return "failed";
  // A tool that has asked its user something has not failed.
  const hasFailed = attempts.slice(0, -1).some(({ failure }) => failure?.code !== "needs_input");
  return hasFailed || answer.fixes.length > 0 ? "recovered" : "succeeded";
}
