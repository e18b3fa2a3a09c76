-- Finds runs of any age, in a time that does not grow with the log.
--
-- Under row-level security Postgres uses no index on an expression, and plans a query alike for a
-- user and for an operator. So the functions here have their owner's rights, and apply "own or
-- operator" themselves. They give only the ids of runs, whose rows are then read as usual.

-- A group is the runs that agree in status, kind, server and tool, and in whether they reached a tool
-- that is not repeatable. Groups are few, so a filter is tried on one run of each. Hashes keep a
-- long name from overflowing an index entry.
--
-- These indexes leave out running runs, so a call writes to each only once. They alone hold the time
-- in UTC: asked for that order, the planner cannot walk the whole log in the hope of early matches.
create index retry_runs_by_group on public.retry_runs (
  (md5(status || kind || quote_nullable(server) || quote_nullable(tool)
    || ((executed <> 'no' and not repeatable) is true)::text)::uuid),
  (created_at at time zone 'UTC')
) where status <> 'running';
create index retry_runs_by_user_and_group on public.retry_runs (
  user_id,
  (md5(status || kind || quote_nullable(server) || quote_nullable(tool)
    || ((executed <> 'no' and not repeatable) is true)::text)::uuid),
  (created_at at time zone 'UTC')
) where status <> 'running' and user_id is not null;
create index retry_runs_by_conversation on public.retry_runs (
  (md5(conversation_id)::uuid), (created_at at time zone 'UTC')
) where status <> 'running' and conversation_id is not null;

drop index public.retry_run_failures_by_fingerprint;
create index retry_run_failures_by_fingerprint
  on public.retry_run_failures (failure_fingerprint, (created_at at time zone 'UTC'));
create index retry_run_failures_by_user
  on public.retry_run_failures (user_id, failure_fingerprint, (created_at at time zone 'UTC'))
  where user_id is not null;

-- The newest runs that match every argument, after the run that before_at and before_id name.
-- of_status also takes failed_write, and settled: an escalated run that no longer needs a person.
-- With a fingerprint, times are those at which runs met it, as in retry_top_failures.
create function public.retry_find_runs(
  of_status text default null, of_kind text default null, of_server text default null,
  of_tool text default null, part_of_tool text default null, part_of_name text default null,
  of_user uuid default null, conversation text default null, fingerprint text default null,
  incident uuid default null, since timestamptz default '-infinity',
  before_at timestamptz default 'infinity', before_id uuid default null, most integer default 50
) returns table (run_id uuid)
language plpgsql stable security definer set search_path = ''
-- Each call is planned afresh, which drops the conditions and the sources that it does not use.
set plan_cache_mode = force_custom_plan
-- Every source reads an index in order and stops early, however few rows the planner expects.
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off
-- Compiling the query, or starting workers for it, would take longer than running it.
set jit = off set max_parallel_workers_per_gather = 0 as $$
declare
  reads_all constant boolean := public.retry_is_operator();
  whose constant uuid := case when reads_all then of_user else auth.uid() end;
  -- The narrowest index that the arguments allow. The other arguments filter what it gives.
  source constant text := case
    when fingerprint is not null then 'failures'
    when incident is not null then 'incident'
    when conversation is not null then 'conversation'
    when of_status = 'escalated' then 'escalations'
    when num_nonnulls(whose, of_status, of_kind, of_server, of_tool, part_of_tool, part_of_name) > 0
      then 'groups'
    else 'time'
  end;
  oldest constant timestamp := since at time zone 'UTC';
  newest constant timestamp := coalesce((
    select f.created_at from public.retry_run_failures f
    where f.run_id = before_id and f.failure_fingerprint = fingerprint
      and (whose is null or f.user_id = whose)
  ), before_at) at time zone 'UTC';
begin
  if not reads_all and (whose is null or whose <> of_user) then return; end if;
  most := least(most, 1000);
  return query
  with recursive runs as not materialized (
    select r.*, r.created_at at time zone 'UTC' as utc,
      md5(status || kind || quote_nullable(server) || quote_nullable(tool)
        || ((executed <> 'no' and not repeatable) is true)::text)::uuid as group_key,
      case of_status
        when 'failed_write' then status = 'failed' and executed <> 'no' and not repeatable
        when 'settled' then status = 'escalated'
        else of_status is null or status = of_status
      end
      and (of_kind is null or kind = of_kind)
      and (of_server is null or server = of_server)
      and (of_tool is null or tool = of_tool)
      and (part_of_tool is null or strpos(lower(tool), lower(part_of_tool)) > 0)
      and (part_of_name is null or strpos(
        lower(regexp_replace(server || '/' || tool, ' */ *', '/', 'g')),
        lower(regexp_replace(part_of_name, ' */ *', '/', 'g'))) > 0) as is_wanted_group
    from public.retry_runs r
    where whose is null or r.user_id = whose
  ), wanted as not materialized (
    select * from runs r
    -- The planner cannot see into "is true", so it never prefers some other index for these.
    where is_wanted_group is true
      and (conversation is null or (conversation_id = conversation) is true)
      and (incident is null or exists (
        select from public.retry_incident_runs h where h.incident_id = incident and h.run_id = r.id))
      and (of_status is null or of_status not in ('escalated', 'settled')
        or (of_status = 'escalated') = exists (
          select from public.retry_escalations e where e.run_id = r.id and e.status = 'open'))
  ), page as not materialized (
    select * from wanted where utc between oldest and newest and (utc < newest or id < before_id)
  ), groups as (
    -- Hops from each group to the next in the index.
    (select group_key, is_wanted_group from runs where status <> 'running' order by group_key limit 1)
    union all
    select next.* from groups g, lateral (
      select group_key, is_wanted_group from runs
      where status <> 'running' and group_key > g.group_key order by group_key limit 1) next
  ), few (id) as (
    select h.run_id from public.retry_incident_runs h
    where source = 'incident' and h.incident_id = incident and (whose is null or h.user_id = whose)
    union all
    select e.run_id from public.retry_escalations e
    where source = 'escalations' and e.status = 'open' and (whose is null or e.user_id = whose)
    union all
    select id from public.retry_runs where source in ('groups', 'conversation') and status = 'running'
  ), candidates (id, utc) as (
    select run.* from few, lateral (select id, utc from page where id = few.id limit 1) run
    union
    select run.* from groups g, lateral (
      select id, utc from page where status <> 'running' and group_key = g.group_key
      order by utc desc fetch first most rows with ties) run
    where source = 'groups' and g.is_wanted_group
    union (
      select id, utc from page
      where source = 'conversation' and status <> 'running' and conversation_id is not null
        and md5(conversation_id)::uuid = md5(conversation)::uuid
      order by utc desc fetch first most rows with ties
    ) union (
      select id, utc from page where source = 'time' and created_at between since and before_at
      order by created_at desc fetch first most rows with ties
    ) union (
      select f.run_id, met.utc
      from public.retry_run_failures f, lateral (select f.created_at at time zone 'UTC') met (utc),
        lateral (select from wanted where id = f.run_id limit 1) run
      where source = 'failures' and f.failure_fingerprint = fingerprint
        and (whose is null or f.user_id = whose)
        and met.utc between oldest and newest and (met.utc < newest or f.run_id < before_id)
      order by met.utc desc fetch first most rows with ties
    )
  )
  select id from candidates order by utc desc, id desc limit most;
end
$$;

-- The newest runs that one piece of text may stand for: the start of a run's or an escalation's id,
-- either end of a user's, a conversation, part of "server / tool", or an email address. No index serves
-- the end of a run's or an escalation's id, or part of a conversation, so those match recent runs only.
create function public.retry_search_runs(
  typed text, before_at timestamptz default 'infinity', before_id uuid default null,
  most integer default 50
) returns table (run_id uuid)
language plpgsql stable security definer set search_path = ''
set plan_cache_mode = force_custom_plan set jit = off set max_parallel_workers_per_gather = 0 as $$
declare
  reads_all constant boolean := public.retry_is_operator();
  reader constant uuid := auth.uid();
  -- Null unless the text could be eight or more digits of an id.
  digits constant text := substring(lower(replace(typed, '-', '')) from '^[0-9a-f]{8,32}$');
  lowest constant uuid := rpad(digits, 32, '0');
  highest constant uuid := rpad(digits, 32, 'f');
begin
  return query
  select r.id from (
    select f.run_id from public.retry_find_runs(
      conversation => typed, before_at => before_at, before_id => before_id, most => most) f
    union
    select f.run_id from public.retry_find_runs(
      part_of_name => typed, before_at => before_at, before_id => before_id, most => most) f
    union
    select f.run_id from auth.users u, public.retry_find_runs(
      of_user => u.id, before_at => before_at, before_id => before_id, most => most) f
    where (reads_all or u.id = reader) and (
      u.id between lowest and highest or replace(u.id::text, '-', '') like '%' || digits
      or (strpos(typed, '@') > 0 and lower(u.email) = lower(typed)))
    union
    select id from public.retry_runs where id between lowest and highest
    union
    select e.run_id from public.retry_escalations e where e.id between lowest and highest
    union
    select recent.id from (
      select id, conversation_id from public.retry_runs where reads_all or user_id = reader
      order by created_at desc limit 1000
    ) recent
    where strpos(lower(recent.conversation_id), lower(typed)) > 0
      or replace(recent.id::text, '-', '') like '%' || digits
      or digits is not null and (
        select true from public.retry_escalations e
        where e.run_id = recent.id and replace(e.id::text, '-', '') like '%' || digits limit 1)
  ) found, lateral (select * from public.retry_runs where id = found.run_id limit 1) r
  where typed <> '' and (reads_all or r.user_id = reader)
    and (r.created_at, r.id) < (before_at, before_id)
  order by r.created_at desc, r.id desc limit most;
end
$$;

-- Gives nothing to anyone but an operator. The Data API does not expose auth.users.
create function public.retry_user_emails(ids uuid[]) returns table (user_id uuid, email text)
language sql stable security definer set search_path = '' as $$
  select u.id, u.email::text from auth.users u
  where u.id = any (ids) and u.deleted_at is null and (select public.retry_is_operator())
$$;

-- The secret key is no user and no operator, so these would give it nothing.
revoke all on function public.retry_find_runs, public.retry_search_runs, public.retry_user_emails
from public, anon, authenticated, service_role;
grant execute on function public.retry_find_runs, public.retry_search_runs, public.retry_user_emails
to authenticated;
