/** A log of any length whose last eight days are always the same. */

import type { TestStack } from "../../tests/support/stack.ts";

const DAY = 24 * 60;
const OTHER_USERS = 200;
const RUNS_OF_LAST_HOUR = 2_000;
const RUNS_OF_LAST_WEEK = 18_000;
const WAITING_RUNS = 200;
/** So many runs in a row share a conversation. */
const CONVERSATION_RUNS = 10;

export interface Owners {
  /** Owns a fifth of all runs, and has never called `tool_20`. */
  busy: string;
  /** Owns five runs, among them one of the oldest. */
  quiet: string;
}

interface Batch {
  /** Goes into its ids and conversations, which are thus the same in every log. */
  name: string;
  runs: number;
  /** Minutes before now. */
  from: number;
  to: number;
  escalations?: "open" | "resolved";
  /** Each of these replaces the usual mix. */
  owner?: string;
  tool?: string;
  status?: string;
}

/** Each run has one log row. Of a hundred, 15 are recovered, 4 fail and one is escalated. */
const ADD_RUNS = `
  with batch as (
    select * from jsonb_to_record($1::text::jsonb) b (
      name text, runs integer, "from" float, "to" float, escalations text, owner uuid, tool text,
      status text, busy uuid, now timestamptz)
  ), runs as (
    insert into retry_runs (
      id, user_id, conversation_id, kind, server, tool, input, status, waiting, executed, repeatable,
      attempts, arm, duration_ms, created_at, closed_at
    )
    select md5(name || n)::uuid,
      coalesce(owner, case when n % 19 < 4 and n % 21 <> 20 then busy
        else md5('user' || n % ${OTHER_USERS - 1})::uuid end),
      name || '-' || n / ${CONVERSATION_RUNS}, 'tool_call', 'server_' || n % 3,
      coalesce(tool, 'tool_' || n % 21), jsonb_build_object('query', md5(n::text)),
      coalesce(status, case when n % 100 = 1 then 'escalated' when n % 100 < 5 then 'failed'
        when n % 100 < 20 then 'recovered' else 'succeeded' end),
      case when status = 'waiting'
        then jsonb_build_object('for', case when n % 2 = 0 then 'time' else 'approval' end) end,
      'yes', true, 1, case when n % 2 = 0 then 'rules' else 'model' end, 20 + n % 900, at, at
    from batch, generate_series(1, runs) n,
      lateral (select now - ("from" - ("from" - "to") * n / runs) * interval '1 minute') times (at)
    returning *
  ), logs as (
    insert into retry_logs (run_id, user_id, attempt, input, fixes, created_at)
    select id, user_id, 1, input, case status
      when 'recovered' then '[{"rule": "key_spelling", "fixed_by": "rule", "lossy": false}]'
      else '[]' end::jsonb, created_at
    from runs
  ), failures as (
    insert into retry_run_failures (
      run_id, failure_fingerprint, user_id, server, tool, code, message, recovered, created_at
    )
    select id, tool, user_id, server, tool, 'invalid_arguments', 'Invalid arguments',
      status = 'recovered', created_at
    from runs where status not in ('succeeded', 'waiting')
  )
  insert into retry_escalations (
    id, run_id, user_id, failure_fingerprint, reason, message, status, created_at
  )
  select md5(id::text)::uuid, id, user_id, runs.tool, 'no_safe_fix', 'Invalid arguments',
    coalesce(escalations, 'resolved'), created_at
  from runs, batch where runs.status = 'escalated'`;

/** What grows with the runs: an outage for each server's failures of a day, alerts and chat turns. */
const ADD_THE_REST = [
  `insert into auth.users (id, email)
   select md5('user' || n)::uuid, 'user' || n || '@example.com'
   from generate_series(0, ${OTHER_USERS - 1}) n`,
  `insert into retry_incidents (id, server, started_at, opened_at, ended_at)
   select md5(server || created_at::date)::uuid, server, min(created_at), min(created_at), max(created_at)
   from retry_runs where status = 'failed' group by server, created_at::date`,
  `insert into retry_incident_runs (incident_id, run_id, user_id)
   select md5(server || created_at::date)::uuid, id, user_id from retry_runs where status = 'failed'`,
  `insert into retry_fingerprints (failure_fingerprint, code, message, takes_verdict)
   select distinct failure_fingerprint, code, message, true from retry_run_failures`,
  "insert into retry_webhooks (url, secret, enabled) values ('${MCP_URL}', '${MCP_SECRET}', false)",
  `insert into retry_webhook_deliveries (webhook_id, event, status, created_at)
   select w.id, 'escalation.opened', 'delivered', e.created_at
   from retry_webhooks w, retry_escalations e order by e.created_at`,
  `insert into retry_chat_turns (
     user_id, model, model_calls, input_tokens, output_tokens, tool_calls, finish_reason, duration_ms,
     created_at
   )
   select user_id, 'model', 1, 100, 10, 1, 'stop', duration_ms, created_at
   from retry_runs where status = 'recovered' order by created_at`,
  "vacuum analyze",
];

/** About `size` runs, written oldest first. A larger log reaches further back, at the same rate. */
export async function fillLog(
  stack: TestStack,
  size: number,
  { busy, quiet }: Owners,
  now: Date,
): Promise<void> {
  const older = size - RUNS_OF_LAST_WEEK - RUNS_OF_LAST_HOUR;
  const start = 8 * DAY * (1 + older / RUNS_OF_LAST_WEEK);
  const batches: Batch[] = [
    { name: "first", runs: 1, from: start, to: start, owner: quiet, escalations: "open" },
    { name: "rare", runs: 3, from: start, to: start, owner: busy, tool: "rare", status: "failed" },
    { name: "older", runs: older, from: start, to: 8 * DAY },
    { name: "week", runs: RUNS_OF_LAST_WEEK, from: 8 * DAY, to: 120 },
    { name: "hour", runs: RUNS_OF_LAST_HOUR, from: 20, to: 0, escalations: "open" },
    { name: "waiting", runs: WAITING_RUNS, from: 20, to: 0, status: "waiting" },
    { name: "quiet", runs: 4, from: 20, to: 0, owner: quiet, escalations: "open" },
  ];
  for (const batch of batches) await stack.sql(ADD_RUNS, [JSON.stringify({ ...batch, busy, now })]);
  for (const statement of ADD_THE_REST) await stack.sql(statement);
}
