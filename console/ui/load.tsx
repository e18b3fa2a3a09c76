/** @jsxImportSource preact */
/** Loading and acting, with the states that each passes through. */

import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../format.ts";
import { type Cell, useCell } from "./kept.ts";
import { Notice } from "./parts.tsx";

export const REFRESH_MS = 30_000;
const PATIENCE_S = 10;
const STILL_WAITING = `The backend has not answered in ${PATIENCE_S} seconds. Still waiting.`;

export type Load<Value> =
  | { state: "loading" }
  | { state: "slow" }
  | { state: "failed"; error: string }
  | { state: "ready"; value: Value; refreshError?: string };

const changes = new EventTarget();

/** Reloads whatever is on the screen. */
export function reloadAll(): void {
  changes.dispatchEvent(new Event("change"));
}

/**
 * Loads anew when `inputs` change. A refresh keeps the last value on the screen, and how soon it
 * comes may depend on that value.
 */
export function useLoad<Value>(
  fetchValue: () => Promise<Value>,
  inputs: unknown[],
  refreshMs?: number | ((value: Value) => number),
): Load<Value> {
  const key = JSON.stringify(inputs);
  const [held, setHeld] = useState<{ key: string; load: Load<Value> }>();
  useEffect(() => {
    let latest = 0;
    let gapMs = typeof refreshMs === "function" ? REFRESH_MS : refreshMs;
    let timer: ReturnType<typeof setTimeout> | undefined;
    function refreshLater(): void {
      if (gapMs) timer = setTimeout(() => document.hidden ? refreshLater() : refresh(), gapMs);
    }
    async function refresh(): Promise<void> {
      const turn = ++latest;
      clearTimeout(timer);
      const report = (refreshError: string, instead: Load<Value>) =>
        turn === latest && setHeld((last) => ({
          key,
          load: last?.key === key && last.load.state === "ready"
            ? { ...last.load, refreshError }
            : instead,
        }));
      // A backend that hangs must not leave old figures looking current.
      const patience = setTimeout(
        () => report(STILL_WAITING, { state: "slow" }),
        PATIENCE_S * 1_000,
      );
      try {
        const value = await fetchValue();
        if (turn !== latest) return;
        setHeld({ key, load: { state: "ready", value } });
        if (typeof refreshMs === "function") gapMs = refreshMs(value);
      } catch (cause) {
        report(messageOf(cause), { state: "failed", error: messageOf(cause) });
      } finally {
        clearTimeout(patience);
        if (turn === latest) refreshLater();
      }
    }
    refresh();
    changes.addEventListener("change", refresh);
    return () => {
      latest++;
      changes.removeEventListener("change", refresh);
      clearTimeout(timer);
    };
  }, [key]);
  return held?.key === key ? held.load : { state: "loading" };
}

export function Loaded<Value>(
  { load, children }: { load: Load<Value>; children: (value: Value) => ComponentChildren },
): VNode {
  if (load.state === "loading") return <p class="loading" role="status">Loading…</p>;
  const again = <button type="button" onClick={reloadAll}>Try again</button>;
  if (load.state === "slow") {
    return (
      <Notice tone="warning" title="This is slow to load" action={again}>{STILL_WAITING}</Notice>
    );
  }
  if (load.state === "failed") {
    return (
      <Notice tone="danger" title="This could not be loaded" action={again}>{load.error}</Notice>
    );
  }
  return (
    <>
      {load.refreshError && (
        <Notice tone="warning" title="This may be out of date" action={again}>
          {load.refreshError}
        </Notice>
      )}
      {children(load.value)}
    </>
  );
}

export interface Action {
  name?: string;
  isBusy: boolean;
  /** Busy for longer than a person would expect. */
  isSlow?: boolean;
  error: string | null;
  run(work: () => Promise<void>): void;
  /** For work that was answered with a failure, which its own page shows if it is still open. */
  reportIfLeft(error: string): void;
}

/** Failures of actions whose page or dialog had gone by then. */
export function useMissedErrors(): Cell<{ page: string; error: string }[]> {
  return useCell<{ page: string; error: string }[]>("missed errors", []);
}

/**
 * One piece of work at a time: a second click while it runs does nothing. With a name, it is still
 * busy, or still has its error, when its page is opened again.
 */
export function useAction(name?: string): Action {
  const state = useCell<Pick<Action, "isBusy" | "isSlow" | "error"> & { page?: string }>(
    name && `action ${name}`,
    {
      isBusy: false,
      error: null,
    },
  );
  const missed = useMissedErrors();
  function reportIfLeft(error: string): void {
    const { page = "" } = state.value;
    if (state.watchers.size === 0) missed.set([...missed.value, { page, error }]);
  }
  async function run(work: () => Promise<void>): Promise<void> {
    if (state.value.isBusy) return;
    const page = document.querySelector("dialog[open] h2")?.textContent ??
      document.querySelector("h1")?.textContent ?? "";
    state.set({ isBusy: true, error: null, page });
    const patience = setTimeout(
      () => state.set({ ...state.value, isSlow: true }),
      PATIENCE_S * 1_000,
    );
    let error: string | null = null;
    try {
      await work();
    } catch (cause) {
      error = messageOf(cause);
    }
    clearTimeout(patience);
    if (error) reportIfLeft(error);
    state.set({ isBusy: false, error });
  }
  return { ...state.value, name, run, reportIfLeft };
}
