-- A history of outages, and of the calls that each one hit. A breaker's row is deleted when its
-- server answers again, and it never hears of the calls that it refuses.

-- A row begins with a server's first failure, so that the first calls to fail are counted too. It
-- is an outage only once opened_at is set.
create table public.retry_incidents (
  id uuid primary key default gen_random_uuid(),
  server text not null,
  started_at timestamptz not null default now(),
  -- When the breaker first paused a caller.
  opened_at timestamptz,
  -- When a call got through, the breaker was reset, or the server was deleted.
  ended_at timestamptz
);
create unique index retry_incidents_present on public.retry_incidents (server) where ended_at is null;
create index retry_incidents_by_end on public.retry_incidents (ended_at) where opened_at is not null;

-- Retention and erasure delete runs, and these rows go with them.
create table public.retry_incident_runs (
  incident_id uuid not null references public.retry_incidents (id) on delete cascade,
  run_id uuid not null references public.retry_runs (id) on delete cascade,
  user_id uuid,
  primary key (incident_id, run_id)
);
create index retry_incident_runs_by_run on public.retry_incident_runs (run_id);

alter table public.retry_incidents enable row level security;
alter table public.retry_incident_runs enable row level security;
revoke all on public.retry_incidents, public.retry_incident_runs from public, anon, authenticated;
grant select on public.retry_incidents, public.retry_incident_runs to authenticated;
grant select, insert, update, delete on public.retry_incidents, public.retry_incident_runs
  to service_role;

create policy owners_and_operators_read on public.retry_incident_runs for select to authenticated
  using (user_id = (select auth.uid()) or (select public.retry_is_operator()));
-- The subquery sees only the reader's own runs. Its limit keeps it a lookup for one incident.
create policy users_hit_and_operators_read on public.retry_incidents for select to authenticated
  using ((select public.retry_is_operator())
    or (select true from public.retry_incident_runs where incident_id = id limit 1));

-- It has its owner's rights, because an operator who resets a breaker may not write incidents.
create function public.retry_track_incident() returns trigger
language plpgsql security definer set search_path = '' as $$
begin
  if tg_op = 'DELETE' then
    update public.retry_incidents set ended_at = now() where server = old.server and ended_at is null;
  else
    insert into public.retry_incidents as i (server, started_at, opened_at)
    values (new.server, new.created_at, case when new.open_until is not null then now() end)
    on conflict (server) where ended_at is null do update set opened_at = excluded.opened_at
      where i.opened_at is null and excluded.opened_at is not null;
  end if;
  return null;
end
$$;
create trigger retry_track_incident after insert or update of open_until or delete
  on public.retry_breakers for each row execute function public.retry_track_incident();

-- No call can reach a deleted server, so nothing else would end its incident.
create function public.retry_end_incident_of_server() returns trigger
language plpgsql security definer set search_path = '' as $$
begin
  update public.retry_incidents set ended_at = now() where server = old.name and ended_at is null;
  return null;
end
$$;
create trigger retry_end_incident_of_server after delete on public.mcp_servers
  for each row execute function public.retry_end_incident_of_server();

create function public.retry_note_incident_run() returns trigger
language plpgsql security definer set search_path = '' as $$
begin
  -- The lock skips an incident that the sweep is deleting, which would otherwise fail the call.
  insert into public.retry_incident_runs (incident_id, run_id, user_id)
  select id, new.id, new.user_id from public.retry_incidents
  where server = new.server and ended_at is null for key share skip locked
  on conflict do nothing;
  return null;
end
$$;
-- A run gets a code when it fails or begins to wait. The trigger is deferred, because the breaker
-- hears of the attempt later in the same transaction. If the server answered, that has ended the
-- incident by then, so an attempt counts whatever the class of its failure.
create constraint trigger retry_note_incident_run after update of code on public.retry_runs
  deferrable initially deferred for each row
  when (new.code in ('transient', 'circuit_open') or (new.code is not null and new.attempts > 0))
  execute function public.retry_note_incident_run();

-- Servers that are failing during the upgrade get their incident too.
update public.retry_breakers set open_until = open_until;
insert into public.retry_incident_runs (incident_id, run_id, user_id)
select i.id, r.id, r.user_id
from public.retry_incidents i join public.retry_runs r using (server)
where r.code in ('transient', 'circuit_open') and (r.closed_at >= i.started_at or r.status = 'waiting');

-- Each call counts once, by how it stands now. The rest of `calls` failed at the server or were
-- cancelled.
create view public.retry_outages with (security_invoker = true) as
select i.id, i.server, i.started_at, i.ended_at, hit.*
from public.retry_incidents i, lateral (
  select count(*) as calls,
    count(*) filter (where r.status in ('failed', 'escalated') and r.code = 'circuit_open') as refused,
    count(*) filter (where r.status in ('waiting', 'running')) as waiting,
    count(*) filter (where r.status in ('succeeded', 'recovered')) as recovered,
    count(distinct h.user_id) as users_hit
  from public.retry_incident_runs h,
    lateral (select status, code from public.retry_runs where id = h.run_id limit 1) r
  where h.incident_id = i.id
) hit
where i.opened_at is not null;

-- A server that answers 401 or 404 is up, so no breaker tells of it. These are the servers whose
-- calls have all failed: five or more since their last success, or any if the period has no success.
create function public.retry_failing_servers_since(since timestamptz)
returns table (server text, failures bigint, last_success_at timestamptz, last_failure_at timestamptz)
language plpgsql stable set search_path = '' set plan_cache_mode = force_custom_plan as $$
begin
  return query
  select r.server, count(*), ok.at, max(r.created_at)
  from public.retry_runs r left join (
    select s.server, max(s.created_at) as at from public.retry_runs s
    where s.created_at >= since and s.status in ('succeeded', 'recovered') group by s.server
  ) ok using (server)
  where r.created_at >= since and r.status = 'failed' and r.server is not null
    -- A call that was refused here, as by a policy or for want of an account, says nothing of its server.
    and r.attempts > 0 and (ok.at is null or r.created_at > ok.at)
  group by r.server, ok.at having ok.at is null or count(*) >= 5
  order by 2 desc, 1;
end
$$;

-- Whom an incident hit; or since some time, one kind of failure or any failed call to one server.
-- A null user_id is a backend.
create function public.retry_users_hit(
  incident uuid default null, fingerprint text default null,
  since timestamptz default now() - interval '1 hour', of_server text default null
) returns table (user_id uuid, runs bigint, waiting bigint, recovered bigint, last_run_at timestamptz)
language plpgsql stable set search_path = '' set plan_cache_mode = force_custom_plan as $$
begin
  return query
  select r.user_id, count(*), count(*) filter (where r.status in ('waiting', 'running')),
    count(*) filter (where r.status in ('succeeded', 'recovered')), max(r.created_at)
  from (
    select h.run_id from public.retry_incident_runs h where h.incident_id = incident
    union
    select f.run_id from public.retry_run_failures f
    -- "is true" keeps the planner to the index by time, so that it reads only the period.
    where (f.failure_fingerprint = fingerprint) is true and f.created_at >= since
    union
    select s.id from public.retry_runs s
    where s.server = of_server and s.status = 'failed' and s.created_at >= since
  ) hit, lateral (select * from public.retry_runs where id = hit.run_id limit 1) r
  group by r.user_id order by 2 desc, 1;
end
$$;

-- retry_sweep calls retry_sweep_calls by name, so that one keeps its name and gains the incidents.
create or replace function public.retry_sweep_calls(retention_days integer default 30) returns jsonb
language plpgsql set search_path = '' as $$
declare
  swept constant jsonb := public.retry_sweep_rows(retention_days);
begin
  -- An outage is kept as long as any of its runs. Failures that opened no breaker are no outage.
  delete from public.retry_incidents where id in (
    select id from public.retry_incidents i
    where (opened_at is null and ended_at is not null)
      or (coalesce(ended_at, started_at) < now() - retention_days * interval '1 day'
        and not exists (select from public.retry_incident_runs where incident_id = i.id))
    for update skip locked);
  insert into public.retry_heartbeat (swept_at) values (now())
  on conflict (only_row) do update set swept_at = now();
  return swept;
end
$$;

revoke all on public.retry_outages from public, anon, authenticated, service_role;
grant select on public.retry_outages to authenticated, service_role;
revoke all on function
  public.retry_track_incident, public.retry_end_incident_of_server,
  public.retry_note_incident_run, public.retry_failing_servers_since, public.retry_users_hit
from public, anon, authenticated;
grant execute on function public.retry_failing_servers_since, public.retry_users_hit
to authenticated, service_role;
