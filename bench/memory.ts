/** Whether a worker's memory levels off under many calls from many users. */

import { execFileSync } from "node:child_process";
import type { TestUser } from "../tests/support/stack.ts";
import { callBody, CORRECT, inParallel, REPAIRABLE, type Rig } from "./rig.ts";
import { median, report } from "./timing.ts";

const USERS = 500;
const BATCH = 200;
const EARLY = 2_000;
const LATE = 20_000;
const LIMIT_MB = 200;

function residentMegabytes(pid: number): number {
  return Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)])) / 1024;
}

/** Left to itself, V8 sizes its heap by the machine's memory, and collects garbage that much later. */
const HEAPS: Record<string, string[]> = {
  "V8's default heap": [],
  "a heap limit of 256 MB": ["--v8-flags=--max-heap-size=256"],
};

export async function benchMemory(rig: Rig): Promise<void> {
  const users: TestUser[] = [];
  await inParallel(USERS, 4, async () => users.push(await rig.stack.signUp()));
  for (const [heap, flags] of Object.entries(HEAPS)) {
    console.log(`With ${heap}:`);
    await measure(rig, users, flags);
  }
}

async function measure(rig: Rig, users: TestUser[], flags: string[]): Promise<void> {
  await using worker = await rig.startFunction("mcp-execute", {}, flags);
  const samples: number[] = [];
  for (let done = 0; done < LATE; done += BATCH) {
    await inParallel(
      BATCH,
      32,
      (index) =>
        worker.post(users[(done + index) % USERS], callBody(index % 4 ? CORRECT : REPAIRABLE)),
    );
    rig.forget();
    samples.push(residentMegabytes(worker.pid));
  }
  // One reading depends on when the collector last ran, so each figure is the median of three.
  const [early, late] = [EARLY, LATE].map((calls) =>
    median(samples.slice(calls / BATCH - 3, calls / BATCH))
  );
  const peak = Math.max(...samples);
  const sizes =
    `${late.toFixed(0)} MB against ${early.toFixed(0)} MB resident; peak ${peak.toFixed(0)} MB ` +
    `(${peak < LIMIT_MB ? "under" : "MISSES"} ${LIMIT_MB} MB)`;
  report(`memory after ${LATE} calls, beside ${EARLY}`, late / early, 1.2, sizes);
}
