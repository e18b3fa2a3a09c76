import { type Period, sinceOf } from "../periods.ts";
import { type Breaker, listOpenBreakers, listVerdicts, type Verdict } from "./configuration.ts";
import { type EscalationGroup, listEscalationGroups } from "./escalations.ts";
import {
  type FailingServer,
  type Incident,
  listFailingServers,
  listIncidents,
} from "./incidents.ts";
import { read, type Schema, type Session } from "./session.ts";
import { countWaiting } from "./waiting.ts";

type Returned<Name extends keyof Schema["Functions"]> = Schema["Functions"][Name]["Returns"];
export type OutcomeStep = Returned<"retry_standing_since">[number];
export type Failure = Returned<"retry_top_failures_since">[number];
export type ToolStats = Returned<"retry_tool_standing_since">[number];
export type FixStats = Returned<"retry_fix_stats_since">[number];
export type ArmStats = Returned<"retry_arm_stats_since">[number];
export type ChatUsage = Returned<"retry_chat_usage_since">[number];

export interface OverviewData {
  loadedAt: number;
  steps: OutcomeStep[];
  failures: Failure[];
  tools: ToolStats[];
  groups: EscalationGroup[];
  breakers: Breaker[];
  incidents: Incident[];
  failingServers: FailingServer[];
  verdicts: Verdict[];
  /** How many runs wait for their user. */
  asked: number;
}

const MOST_ROWS = 50;

export async function loadOverview(session: Session, period: Period): Promise<OverviewData> {
  const { client } = session;
  const loadedAt = Date.now();
  const since = sinceOf(period, loadedAt);
  const [steps, failures, tools, groups, breakers, incidents, failingServers, verdicts, asked] =
    await Promise.all([
      read(client.rpc("retry_standing_since", { since, step_minutes: period.stepMinutes })),
      read(client.rpc("retry_top_failures_since", { since })),
      read(client.rpc("retry_tool_standing_since", { since })),
      listEscalationGroups(session),
      listOpenBreakers(session),
      listIncidents(session, since),
      listFailingServers(session, since),
      listVerdicts(session, since),
      countWaiting(session, { needsUser: true }),
    ]);
  return {
    loadedAt,
    steps,
    failures,
    tools,
    groups,
    breakers,
    incidents,
    failingServers,
    verdicts,
    asked,
  };
}

export async function loadRepairStats(
  { client }: Session,
  period: Period,
): Promise<{ fixes: FixStats[]; arms: ArmStats[]; chat: ChatUsage[] }> {
  const since = sinceOf(period);
  const [fixes, arms, chat] = await Promise.all([
    read(client.rpc("retry_fix_stats_since", { since }).limit(MOST_ROWS)),
    read(client.rpc("retry_arm_stats_since", { since })),
    read(client.rpc("retry_chat_usage_since", { since })),
  ]);
  return { fixes, arms, chat };
}
