-- Makes the overview's figures agree with its lists.

-- A run stays `escalated` after its escalation is resolved or superseded. `unresolved` counts those
-- of the escalated runs that still need a person. A function's columns cannot change in place.
drop function public.retry_tool_stats_since, public.retry_outcomes_since;

-- One row a tool for the whole period, since hourly percentiles cannot be added up.
create function public.retry_tool_stats_since(since timestamptz)
returns table (
  kind text, server text, tool text, calls bigint, succeeded bigint, recovered bigint,
  failed bigint, escalated bigint, p50_ms double precision, p95_ms double precision,
  failed_writes bigint, unresolved bigint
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
    count(*) filter (where r.status = 'failed' and r.executed <> 'no' and not r.repeatable),
    count(*) filter (where r.status = 'escalated'
      and r.id in (select e.run_id from public.retry_escalations e where e.status = 'open'))
  from public.retry_runs r
  where r.created_at >= since
  group by r.kind, r.server, r.tool;
end
$$;

-- Outcomes over time. Steps count from `since`, and one without runs has no row.
create function public.retry_outcomes_since(since timestamptz, step_minutes integer)
returns table (
  starts_at timestamptz, succeeded bigint, recovered bigint, failed bigint, escalated bigint,
  unresolved bigint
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
    count(*) filter (where r.status = 'escalated'),
    count(*) filter (where r.status = 'escalated'
      and r.id in (select e.run_id from public.retry_escalations e where e.status = 'open'))
  from public.retry_runs r
  where r.created_at >= since
  group by 1 order by 1;
end
$$;

-- A fix is logged with the attempt that it led to. A person's edit that is refused before any send,
-- or whose worker dies, has no such attempt, so it is read off the escalation that it resolved.
create or replace function public.retry_fix_stats_since(since timestamptz)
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
    union all
    select e.action, 'person', 1, (e.action = 'skip_problematic')::integer
    from public.retry_escalations e
    where e.run_id = r.parent_run_id
      and e.action in ('manual_fix', 'correct_source', 'skip_problematic')
      and not exists (select from public.retry_logs l where l.run_id = r.id)
  ) used
  where r.created_at >= since and r.status <> 'succeeded'
  group by used.rule, used.fixed_by
  order by count(*) desc, used.rule;
end
$$;

revoke all on function public.retry_tool_stats_since, public.retry_outcomes_since from public, anon;
grant execute on function public.retry_tool_stats_since, public.retry_outcomes_since
to authenticated, service_role;
