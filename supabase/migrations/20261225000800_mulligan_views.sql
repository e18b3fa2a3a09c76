-- What operators and users read. Everything here runs with the reader's rights, so a user's figures
-- cover their own runs and an operator's cover all.
--
-- A summary of recent runs is a function that takes the period's start, and a view of its last hour.
-- The functions plan each call afresh: a generic plan would expect a third of the log and scan it all.

-- Under row-level security only leakproof conditions reach an index, and date_trunc is not one.
alter table public.retry_runs add column hour timestamptz not null
  generated always as (date_bin('1 hour', created_at, timestamptz '2000-01-01 00:00+00')) stored;
create index retry_runs_by_hour on public.retry_runs (hour);

-- A first-time success writes to none of these.
create index retry_runs_unsuccessful on public.retry_runs (created_at)
  where status in ('failed', 'escalated');
create index retry_runs_unsuccessful_by_user on public.retry_runs (user_id, created_at)
  where status in ('failed', 'escalated');
create index retry_run_failures_by_time on public.retry_run_failures (created_at);

create view public.retry_tool_stats with (security_invoker = true) as
select hour, kind, server, tool,
  count(*) as calls,
  count(*) filter (where status = 'succeeded') as succeeded,
  count(*) filter (where status = 'recovered') as recovered,
  count(*) filter (where status = 'failed') as failed,
  count(*) filter (where status = 'escalated') as escalated,
  percentile_cont(0.5) within group (order by duration_ms) as p50_ms,
  percentile_cont(0.95) within group (order by duration_ms) as p95_ms,
  count(*) filter (where status = 'failed' and executed <> 'no' and not repeatable) as failed_writes
from public.retry_runs
group by hour, kind, server, tool;

-- One row a tool for the whole period, since hourly percentiles cannot be added up.
create function public.retry_tool_stats_since(since timestamptz)
returns table (
  kind text, server text, tool text, calls bigint, succeeded bigint, recovered bigint,
  failed bigint, escalated bigint, p50_ms double precision, p95_ms double precision,
  failed_writes bigint
) language plpgsql stable set search_path = '' set plan_cache_mode = force_custom_plan as $$
begin
  return query
  select r.kind, r.server, r.tool, count(*),
    count(*) filter (where r.status = 'succeeded'),
    count(*) filter (where r.status = 'recovered'),
    count(*) filter (where r.status = 'failed'),
    count(*) filter (where r.status = 'escalated'),
    percentile_cont(0.5) within group (order by r.duration_ms),
    percentile_cont(0.95) within group (order by r.duration_ms),
    count(*) filter (where r.status = 'failed' and r.executed <> 'no' and not r.repeatable)
  from public.retry_runs r
  where r.created_at >= since
  group by r.kind, r.server, r.tool;
end
$$;

-- Outcomes over time. Steps count from `since`, and one without runs has no row.
create function public.retry_outcomes_since(since timestamptz, step_minutes integer)
returns table (
  starts_at timestamptz, succeeded bigint, recovered bigint, failed bigint, escalated bigint
) language plpgsql stable set search_path = '' set plan_cache_mode = force_custom_plan as $$
begin
  if step_minutes is null or step_minutes < 1 then
    raise exception 'step_minutes must be at least 1, not %', step_minutes;
  end if;
  return query
  select date_bin(make_interval(mins => step_minutes), r.created_at, since),
    count(*) filter (where r.status = 'succeeded'),
    count(*) filter (where r.status = 'recovered'),
    count(*) filter (where r.status = 'failed'),
    count(*) filter (where r.status = 'escalated')
  from public.retry_runs r
  where r.created_at >= since
  group by 1 order by 1;
end
$$;

-- Counts runs, not attempts. A backend is no user. `message` has its ids and values masked, so
-- `example` gives the latest one as it was worded.
create function public.retry_top_failures_since(since timestamptz)
returns table (
  failure_fingerprint text, kind text, server text, tool text, code text, message text,
  recent_count bigint, users_hit bigint, recovered bigint, recovery_rate double precision,
  last_seen timestamptz, example text
) language plpgsql stable set search_path = '' set plan_cache_mode = force_custom_plan as $$
begin
  return query
  select g.failure_fingerprint, latest.kind, g.server, g.tool, g.code, g.message, g.runs, g.users,
    g.recovered, g.recovered::double precision / g.runs, g.last_seen,
    coalesce(
      (select l.error from public.retry_logs l
       where l.run_id = latest.id and l.failure_fingerprint = g.failure_fingerprint
       order by l.attempt desc limit 1),
      -- A run that was refused before its first send has no log row.
      case when latest.attempts = 0 and latest.code = g.code then latest.error end,
      g.message)
  from (
    select f.failure_fingerprint, min(f.server) as server, min(f.tool) as tool, min(f.code) as code,
      min(f.message) as message, count(*) as runs, count(distinct f.user_id) as users,
      count(*) filter (where f.recovered) as recovered, max(f.created_at) as last_seen,
      (array_agg(f.run_id order by f.created_at desc))[1] as latest_run_id
    from public.retry_run_failures f
    where f.created_at >= since
    group by f.failure_fingerprint
  ) g, lateral (select * from public.retry_runs r where r.id = g.latest_run_id limit 1) latest
  order by g.runs desc, g.last_seen desc;
end
$$;

create view public.retry_top_failures with (security_invoker = true) as
select * from public.retry_top_failures_since(now() - interval '1 hour');

-- Model calls and tokens are those of the runs that used the rule, each run counted once a row.
create function public.retry_fix_stats_since(since timestamptz)
returns table (
  rule text, fixed_by text, fixes bigint, lossy bigint, runs bigint, recovered bigint,
  model_calls bigint, input_tokens bigint, output_tokens bigint
) language plpgsql stable set search_path = '' set plan_cache_mode = force_custom_plan as $$
begin
  return query
  select used.rule, used.fixed_by, sum(used.fixes)::bigint, sum(used.lossy)::bigint, count(*),
    count(*) filter (where r.status = 'recovered'),
    sum(r.model_calls), sum(r.input_tokens), sum(r.output_tokens)
  from public.retry_runs r, lateral (
    select fix ->> 'rule' as rule, fix ->> 'fixed_by' as fixed_by, count(*) as fixes,
      count(*) filter (where fix -> 'lossy' = 'true') as lossy
    from public.retry_logs l, jsonb_array_elements(l.fixes) fix
    where l.run_id = r.id
    group by 1, 2
  ) used
  where r.created_at >= since and r.status <> 'succeeded'
  group by used.rule, used.fixed_by
  order by count(*) desc, used.rule;
end
$$;

create view public.retry_fix_stats with (security_invoker = true) as
select * from public.retry_fix_stats_since(now() - interval '1 hour');

-- The arms differ only once something has gone wrong, so the rate and the times are those of
-- troubled runs. A run that a person resumed, or the breaker ended, counts for neither arm.
create function public.retry_arm_stats_since(since timestamptz)
returns table (
  arm text, runs bigint, troubled bigint, recovered bigint, recovery_rate double precision,
  p50_ms double precision, p95_ms double precision, model_calls bigint, input_tokens bigint,
  output_tokens bigint
) language plpgsql stable set search_path = '' set plan_cache_mode = force_custom_plan as $$
begin
  return query
  select r.arm, count(*),
    count(*) filter (where r.status <> 'succeeded'),
    count(*) filter (where r.status = 'recovered'),
    (avg((r.status = 'recovered')::integer) filter (where r.status <> 'succeeded'))::double precision,
    percentile_cont(0.5) within group (order by r.duration_ms) filter (where r.status <> 'succeeded'),
    percentile_cont(0.95) within group (order by r.duration_ms) filter (where r.status <> 'succeeded'),
    sum(r.model_calls), sum(r.input_tokens), sum(r.output_tokens)
  from public.retry_runs r
  -- A run learns its arm as its worker closes it.
  where r.created_at >= since and r.kind = 'tool_call' and r.closed_at is not null
    and r.parent_run_id is null and r.code is distinct from 'circuit_open'
  group by r.arm order by r.arm desc;
end
$$;

create view public.retry_arm_stats with (security_invoker = true) as
select * from public.retry_arm_stats_since(now() - interval '1 hour');

-- However old. The limit keeps the join one index lookup a row, whatever the planner expects.
create view public.retry_open_escalations with (security_invoker = true) as
select e.id, e.run_id, e.user_id, e.failure_fingerprint, e.reason, e.message, e.options, e.proposal,
  r.kind, r.server, r.tool, r.conversation_id, r.code, r.executed, r.attempts, r.input,
  e.reason = 'outcome_unknown' or (r.executed in ('maybe', 'yes') and not r.repeatable) is true
    as may_have_run,
  e.created_at,
  -- A person looks in the target system for what was sent, which repair may have changed.
  coalesce(
    (select l.input from public.retry_logs l where l.run_id = r.id order by l.attempt desc limit 1),
    r.input) as last_input
from public.retry_escalations e,
  lateral (select * from public.retry_runs where id = e.run_id limit 1) r
where e.status = 'open';

-- Writes that their tool answered with an error. They are not escalated, since the caller has its
-- answer, but nothing proves that they had no effect.
create view public.retry_failed_writes with (security_invoker = true) as
select r.id as run_id, r.user_id, r.server, r.tool, r.conversation_id, r.code, r.error, r.executed,
  coalesce(
    (select l.input from public.retry_logs l where l.run_id = r.id order by l.attempt desc limit 1),
    r.input) as last_input,
  r.created_at
from public.retry_runs r
where r.status = 'failed' and r.executed <> 'no' and not r.repeatable;

-- The Data API returns at most 1,000 rows, so a client could not count a backlog itself.
create view public.retry_escalation_groups with (security_invoker = true) as
select failure_fingerprint, reason, kind, server, tool, may_have_run,
  count(*) as waiting,
  count(distinct user_id) as users_hit,
  min(message) as message,
  min(created_at) as oldest_at,
  max(created_at) as newest_at
from public.retry_open_escalations
group by failure_fingerprint, reason, kind, server, tool, may_have_run;

revoke all on
  public.retry_tool_stats, public.retry_top_failures, public.retry_fix_stats,
  public.retry_arm_stats, public.retry_open_escalations, public.retry_escalation_groups,
  public.retry_failed_writes
from public, anon, authenticated, service_role;
grant select on
  public.retry_tool_stats, public.retry_top_failures, public.retry_fix_stats,
  public.retry_arm_stats, public.retry_open_escalations, public.retry_escalation_groups,
  public.retry_failed_writes
to authenticated, service_role;

revoke all on function
  public.retry_tool_stats_since, public.retry_outcomes_since, public.retry_top_failures_since,
  public.retry_fix_stats_since, public.retry_arm_stats_since
from public, anon;
grant execute on function
  public.retry_tool_stats_since, public.retry_outcomes_since, public.retry_top_failures_since,
  public.retry_fix_stats_since, public.retry_arm_stats_since
to authenticated, service_role;
