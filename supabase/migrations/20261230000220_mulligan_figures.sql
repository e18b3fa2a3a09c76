-- Makes the overview's figures agree with its lists.

-- A run stays `escalated` after its escalation is resolved or superseded. These are the runs that
-- still need a person.
create function public.retry_unresolved_since(since timestamptz) returns setof public.retry_runs
language plpgsql stable set search_path = '' set plan_cache_mode = force_custom_plan as $$
begin
  return query
  select r.* from public.retry_escalations e,
    lateral (select * from public.retry_runs where id = e.run_id limit 1) r
  where e.status = 'open' and r.status = 'escalated' and r.created_at >= since;
end
$$;

-- The next two add `unresolved` to retry_tool_stats_since and retry_outcomes_since. Those could gain
-- a column only by being dropped, which any view that an operator has built on them would prevent.
create function public.retry_tool_standing_since(since timestamptz)
returns table (
  kind text, server text, tool text, calls bigint, succeeded bigint, recovered bigint,
  failed bigint, escalated bigint, p50_ms double precision, p95_ms double precision,
  failed_writes bigint, unresolved bigint
) language sql stable set search_path = '' as $$
  select s.*, coalesce(u.runs, 0) from public.retry_tool_stats_since(since) s left join (
    select array[kind, server, tool] as name, count(*) as runs
    from public.retry_unresolved_since(since) group by 1
  ) u on u.name = array[s.kind, s.server, s.tool]
$$;

create function public.retry_standing_since(since timestamptz, step_minutes integer)
returns table (
  starts_at timestamptz, succeeded bigint, recovered bigint, failed bigint, escalated bigint,
  unresolved bigint
) language sql stable set search_path = '' as $$
  select o.*, coalesce(u.runs, 0) from public.retry_outcomes_since(since, step_minutes) o left join (
    select date_bin(make_interval(mins => step_minutes), created_at, since) as starts_at,
      count(*) as runs
    from public.retry_unresolved_since(since) group by 1
  ) u using (starts_at)
  order by 1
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

revoke all on function
  public.retry_unresolved_since, public.retry_tool_standing_since, public.retry_standing_since
from public, anon;
grant execute on function
  public.retry_unresolved_since, public.retry_tool_standing_since, public.retry_standing_since
to authenticated, service_role;
