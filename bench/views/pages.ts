/** What each page of the console loads, through the console's own code. */

import { listBreakers, listPolicies, listServers } from "../../console/data/configuration.ts";
import { readEmails } from "../../console/data/emails.ts";
import {
  countOpenEscalations,
  listEscalationGroups,
  listGroup,
} from "../../console/data/escalations.ts";
import { lookAtRun } from "../../console/data/functions.ts";
import {
  listFailingServers,
  listIncidents,
  listUsersHit,
  loadFailure,
  loadIncident,
} from "../../console/data/incidents.ts";
import { loadOverview, loadRepairStats } from "../../console/data/overview.ts";
import { listRules } from "../../console/data/rules.ts";
import { findRun } from "../../console/data/run.ts";
import { listRuns } from "../../console/data/runs.ts";
import { identify, searchRuns } from "../../console/data/search.ts";
import { listServerTests } from "../../console/data/servers.ts";
import { read, type Session } from "../../console/data/session.ts";
import { countWaiting, listStatedWaits, listWaiting } from "../../console/data/waiting.ts";
import { listDeliveries, listWebhooks } from "../../console/data/webhooks.ts";
import { shortId, startOfId } from "../../console/format.ts";
import { type Period, PERIODS, sinceOf } from "../../console/periods.ts";
import type { Query } from "../../console/routes.ts";
import type { TestStack, TestUser } from "../../tests/support/stack.ts";

type Load = () => Promise<unknown>;

/** Waits for each in turn, since queries that share two cores would slow each other down. */
const inTurn = (...loads: Load[]): Load => async () => {
  for (const load of loads) await load();
};

/** `owner` is the user whose runs the reader looks for. */
export async function pagesOf(
  stack: TestStack,
  session: Session,
  owner: TestUser,
): Promise<Record<string, Load>> {
  const [oldest] = await stack.sql(
    `select r.id, r.conversation_id, e.id as escalation
     from retry_runs r join retry_escalations e on e.run_id = r.id
     where r.user_id = $1 order by r.created_at limit 1`,
    [owner.id],
  );
  const [middle] = await stack.sql(
    `select id, to_json(created_at) #>> '{}' as at from retry_runs
     order by created_at offset (select count(*) / 2 from retry_runs) limit 1`,
  );
  const olderPage = { before: middle.at, before_id: middle.id };
  const week = sinceOf(PERIODS[2]);
  const [[group], incidents, [webhook]] = await Promise.all([
    listEscalationGroups(session),
    listIncidents(session, week),
    listWebhooks(session),
  ]);
  const incident = incidents.find(({ server }) => server === "server_2")?.id;
  if (!incident) throw new Error(`No incident has hit ${session.email}.`);

  const overview = (period: Period) =>
    inTurn(() => loadOverview(session, period), () => loadRepairStats(session, period));
  const runs = (query: Query): Load => () => listRuns(session, query);
  const search = (text: string, page: Query = {}): Load => async () =>
    await identify(session, text) ?? searchRuns(session, text, page);

  const forEveryone: Record<string, Load> = {
    "navigation's counts": inTurn(
      () => countOpenEscalations(session),
      () => countWaiting(session, { needsUser: true, ownOnly: true }),
    ),
    ...Object.fromEntries(PERIODS.map((period) => [`overview, ${period.id}`, overview(period)])),
    "escalations": () => listEscalationGroups(session),
    "a group's members": () => listGroup(session, group, 100),
    "waiting": inTurn(
      ...[true, false].map((needsUser) => () => listWaiting(session, { needsUser })),
    ),
    "runs": runs({}),
    "runs, older page": runs(olderPage),
    "runs, period": runs({ period: "24h" }),
    ...Object.fromEntries(
      ["succeeded", "recovered", "failed", "escalated", "settled", "waiting"]
        .map((status) => [`runs, ${status}`, runs({ status })]),
    ),
    "runs, running (none)": runs({ status: "running" }),
    "runs, failed writes (none)": runs({ status: "failed_write" }),
    "runs, kind": runs({ kind: "tool_call" }),
    "runs, kind (none)": runs({ kind: "template" }),
    "runs, server": runs({ server: "server_1" }),
    "runs, server, older page": runs({ server: "server_1", ...olderPage }),
    "runs, server (none)": runs({ server: "absent" }),
    "runs, part of a tool": runs({ tool: "ool_1" }),
    "runs, tool (three old runs)": runs({ exact_tool: "rare" }),
    "runs, tool that only others call": runs({ exact_tool: "tool_20" }),
    "runs, tool and status (none)": runs({ exact_tool: "rare", status: "succeeded" }),
    "runs, server and tool (none)": runs({ server: "server_0", exact_tool: "tool_1" }),
    "runs, user": runs({ user: owner.id }),
    "runs, user and status": runs({ user: owner.id, status: "failed" }),
    "runs, conversation": runs({ conversation: oldest.conversation_id }),
    "runs, failure": runs({ fingerprint: "tool_2" }),
    "runs, failure, older page": runs({ fingerprint: "tool_2", ...olderPage }),
    "runs, failure (three old runs)": runs({ fingerprint: "rare" }),
    "runs, failure that only others meet": runs({ fingerprint: "tool_20" }),
    "runs, failure and status (none)": runs({ fingerprint: "tool_2", status: "succeeded" }),
    "runs, failure, period and status (none)": runs({
      fingerprint: "tool_2",
      period: "7d",
      status: "succeeded",
    }),
    "runs, incident": runs({ incident }),
    "search, run's id": search(oldest.id),
    "search, user's id": search(owner.id),
    "search, start of a run's id": search(startOfId(oldest.id)),
    "search, start of an escalation's id": search(startOfId(oldest.escalation)),
    "search, end of a user's id": search(shortId(owner.id)),
    "search, email address": search(owner.email),
    "search, conversation": search(oldest.conversation_id),
    "search, server": search("server_1"),
    "search, server, older page": search("server_1", olderPage),
    "search, tool (three old runs)": search("rare"),
    "search, server / tool": search("server_1 / tool_4"),
    "search, no match": search("nothing like it"),
    "one run": inTurn(
      () => findRun(session, oldest.id, "run"),
      () => lookAtRun(session, oldest.id),
    ),
    "one escalation": () => findRun(session, oldest.escalation, "escalation"),
    "one incident": () => loadIncident(session, incident),
    "one failure": () => loadFailure(session, "tool_2", week),
    "a server's failed calls": () => listUsersHit(session, { of_server: "server_2", since: week }),
    "no page: hourly figures": () =>
      read(session.client.from("retry_tool_stats").select().gte("hour", sinceOf(PERIODS[0]))),
    "no page: failed writes": () =>
      read(session.client.from("retry_failed_writes").select().gte("created_at", week)),
    "no page: newest 50, with no filter": () =>
      read(
        session.client.from("retry_runs").select().order("created_at", { ascending: false })
          .limit(50),
      ),
  };
  if (!session.isOperator) return forEveryone;
  return {
    ...forEveryone,
    "email addresses": () => readEmails(session, [owner.id]),
    "servers": inTurn(
      ...[listServers, listBreakers, listServerTests, listPolicies, listStatedWaits].map(
        (list) => () => list(session),
      ),
      () => listFailingServers(session, sinceOf(PERIODS[0])),
    ),
    "rules": inTurn(() => listRules(session), () => listServers(session)),
    "webhooks": inTurn(() => listWebhooks(session), () => listDeliveries(session, webhook.id)),
  };
}
