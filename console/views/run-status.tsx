/** @jsxImportSource preact */
/** A run's status as it stands now. Its row stays `escalated` after a person has dealt with it. */

import type { VNode } from "preact";
import type { ListedRun } from "../data/runs.ts";
import { Badge, Status } from "../ui/parts.tsx";
import { STATUSES } from "../wording.ts";

const SETTLED_BY: Record<string, string> = { accept: "Accepted", abort: "Closed" };

/** Undefined unless the run was escalated, and no longer needs a person. */
export function settlementOf({ status, retry_escalations: all }: ListedRun): string | undefined {
  if (status !== "escalated" || all.length === 0) return undefined;
  if (all.some((escalation) => escalation.status === "open")) return undefined;
  const action = all.find((escalation) => escalation.action)?.action;
  return action ? SETTLED_BY[action] ?? "Resumed" : "Superseded";
}

export function RunStatus({ run }: { run: ListedRun }): VNode {
  const settlement = settlementOf(run);
  if (settlement) return <Badge tone="neutral">{settlement}</Badge>;
  if (!run.caveat) return <Status status={run.status} />;
  return <Badge tone="warning">{STATUSES[run.status].label}, but {run.caveat}</Badge>;
}
