/** All that happened to one call, as its client, its server and the database each saw it. */

import type { Loose, TestStack } from "../support/stack.ts";
import { metBreaker, type Reply } from "./client.ts";
import { type Call, isWrite } from "./plan.ts";
import { callIdIn, type MetFault } from "./servers.ts";

export interface StoredRun {
  id: string;
  call: string;
  user_id: string | null;
  status: string;
  executed: string | null;
  /** False where only the sweep ended it. */
  closed: boolean;
  /** The reasons of its open escalations. */
  escalations: string[];
  failures: { code: string; error: string; http_status: number | null }[];
}

export interface History {
  call: Call;
  userId: string | null;
  replies: Reply[];
  /** The oldest first. */
  runs: StoredRun[];
  /** The arguments of each time that the tool ran. */
  effects: Loose[];
  /** The fault, if any, that each send met at the server. */
  sends: (MetFault | undefined)[];
  lostWorker: boolean;
  metStoreDown: boolean;
}

export async function readRuns(stack: TestStack): Promise<StoredRun[]> {
  const rows = await stack.sql(
    `select id, input::text, user_id, status, executed, closed_at is not null as closed,
       (select coalesce(jsonb_agg(reason), '[]') from retry_escalations
        where run_id = r.id and status = 'open') as escalations,
       (select coalesce(jsonb_agg(jsonb_build_object(
           'code', code, 'error', error, 'http_status', http_status) order by attempt), '[]')
        from retry_logs where run_id = r.id and code is not null) as failures
     from retry_runs r order by created_at`,
  );
  return rows.map(({ input, ...run }) => ({ ...run, call: callIdIn(input) }));
}

/** Faults that prove the tool did not run, so that even a write may be sent again. */
const REFUSALS: MetFault[] = ["429", "lost session", "changed schema"];

export const provesNothing = (fault?: MetFault): boolean =>
  fault !== undefined && !REFUSALS.includes(fault);

const firstAnswer = ({ replies, runs }: History): Loose =>
  replies.find(({ body }) => runs.length > 0 && body?.run_id === runs[0].id)?.body;

export const failuresOf = ({ runs }: History) => runs.flatMap((run) => run.failures);
export const isTimeout = ({ error }: { error: string }): boolean => /within \d+ ms/.test(error);

/** By the first run alone: a client's own retries earn Mulligan nothing. */
export const succeeded = (history: History): boolean => firstAnswer(history)?.success === true;

/** A call belongs to the first group that fits it. Only the last two are owed a success. */
export const GROUPS = {
  "worker killed": ({ lostWorker }) => lostWorker,
  "Postgres down": ({ metStoreDown }) => metStoreDown,
  "write whose fault proves nothing": ({ call, sends }) =>
    isWrite(call) && sends.some(provesNothing),
  "unhealthy: server down": ({ sends }) => sends.includes("outage"),
  "unhealthy: breaker open": (history) => metBreaker(firstAnswer(history)),
  "unhealthy: budget spent": (history) =>
    /retry budget/.test(firstAnswer(history)?.metadata.retry_reason ?? ""),
  "unhealthy: slower than the timeout": (history) =>
    failuresOf(history).filter(isTimeout).length >
      history.sends.filter((fault) => fault?.startsWith("stalled")).length,
  "repairable or safe to retry": (history) =>
    history.call.mistake !== undefined || history.sends.some(Boolean) ||
    failuresOf(history).length > 0,
  "no fault": () => true,
} satisfies Record<string, (history: History) => boolean>;

export type Group = keyof typeof GROUPS;

export function groupOf(history: History): Group {
  return (Object.keys(GROUPS) as Group[]).find((group) => GROUPS[group](history))!;
}
