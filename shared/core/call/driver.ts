/** Performs a call's steps. This is the only code in the core that does I/O. */

import type { Exchange } from "../diagnosis/evidence.ts";
import { objectOf } from "../json/value.ts";
import type { Clock } from "../loop/clock.ts";
import { advance, type StepResult } from "./advance.ts";
import type { FailureKind, Remembered } from "./kind.ts";
import { type Prompt, promptFor } from "./model-repair/prompt.ts";
import type { ToolSource } from "./source.ts";
import type { CallSetting, CallState, Halt, Moment } from "./state.ts";

export interface Driver extends Omit<CallSetting, "hasModel" | "followsTasks"> {
  source: Omit<ToolSource, "cachedListing">;
  clock: Clock;
  /** For one request to the server or the model, unless a policy sets it. */
  sendTimeoutMs: number;
  /** Stores the call as it stands. A halt means that nothing more may be sent. */
  store(call: CallState): Promise<Halt | null> | Halt | null;
  /** The class that is remembered for this kind of failure of `tool`. It never throws. */
  recall?(kind: FailureKind, tool: string): Promise<Remembered | null> | Remembered | null;
  /** The model's reply, or null. It never throws. */
  model?(prompt: Prompt, timeoutMs: number): Promise<string | null>;
  /** Aborting stops further attempts, never the one under way. */
  signal?: AbortSignal;
  /** Sees each state just before its step is performed. */
  onStep?(call: CallState): void;
}

/** A slow model must leave time for the send that it is meant to prepare. */
const MODEL_SHARE_OF_TIME_LEFT = 0.5;

/** Past the deadline the run may have been handed to a person, who may send it themselves. */
const OUT_OF_TIME: Exchange = {
  phase: "connect",
  evidence: { type: "network", cause: "timeout", message: "The request's deadline has passed." },
};

export function momentOf(driver: Driver): Moment {
  const { rulebook, deadline, backoffMs, pausesFor, source, model, clock, signal } = driver;
  return {
    rulebook,
    deadline,
    backoffMs,
    pausesFor,
    hasModel: Boolean(model),
    followsTasks: Boolean(source.pollTask),
    now: clock.now(),
    cancelled: signal?.aborted ?? false,
  };
}

export async function perform(call: CallState, driver: Driver): Promise<StepResult> {
  const { step, replies, target: { definition, policy } } = call;
  const { source, clock, sendTimeoutMs } = driver;
  const started = clock.now();
  const timeLeft = driver.deadline - started;
  const timeoutMs = Math.min(policy.timeoutMs ?? sendTimeoutMs, timeLeft);
  switch (step.kind) {
    case "list_tools":
    case "relist_tools": {
      const refresh = step.kind === "relist_tools" || step.refresh;
      const listing = await source.listTools({ timeoutMs: Math.max(1, timeoutMs), refresh });
      return { kind: "listed", listing };
    }
    case "store":
      return { kind: "stored", halt: await driver.store(call) };
    case "send": {
      const options = { timeoutMs, limitMs: timeLeft, replies };
      const exchange = timeoutMs > 0
        ? await source.call(definition, objectOf(call.state.arguments), options)
        : OUT_OF_TIME;
      return { kind: "sent", exchange, durationMs: clock.now() - started };
    }
    case "poll": {
      const options = { timeoutMs: Math.min(sendTimeoutMs, timeLeft), limitMs: timeLeft, replies };
      const exchange = timeLeft > 0 ? await source.pollTask!(call.task!, options) : OUT_OF_TIME;
      return { kind: "polled", exchange };
    }
    case "recall": {
      const remembered = await driver.recall?.(step.judged.report.kind, definition.name) ?? null;
      return { kind: "recalled", remembered };
    }
    case "ask_model": {
      const prompt = promptFor(call, step.problem);
      const time = Math.min(timeLeft * MODEL_SHARE_OF_TIME_LEFT, sendTimeoutMs);
      return {
        kind: "model_replied",
        text: prompt && (await driver.model?.(prompt, time) ?? null),
      };
    }
    case "wait":
      // Polling a task is part of the current attempt, so it goes on even if the caller has
      // disconnected.
      await clock.sleep(Math.max(0, step.until - started), call.task ? undefined : driver.signal);
      return { kind: "waited" };
    default:
      throw new Error(`A driver cannot perform the step ${step.kind}.`);
  }
}

/** Takes a call from any state until it is done or pauses. */
export async function driveCall(call: CallState, driver: Driver): Promise<CallState> {
  while (call.step.kind !== "done" && call.step.kind !== "pause") {
    const before = call;
    driver.onStep?.(before);
    call = advance(before, await perform(before, driver), momentOf(driver));
    const failure = call.attempts[before.attempts.length]?.report.failure;
    if (failure?.sessionLost) driver.source.forgetSession?.();
  }
  return call;
}
