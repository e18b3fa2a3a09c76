-- What decides whether a call may go out: the request limit, access, the breaker and the budget.

-- The id under which a caller's keys and learned rules are kept.
create function public.retry_caller_id(user_id uuid) returns uuid
language sql immutable set search_path = '' as $$
  select coalesce(user_id, '00000000-0000-0000-0000-000000000000')
$$;

-- Counts one request. Returns null, or a refusal. A null user or limit counts nothing.
create function public.retry_admit(caller uuid, per_minute integer) returns jsonb
language plpgsql set search_path = '' as $$
declare
  -- Slot n admits (per_minute + n) / slots requests, and these shares add up to the limit.
  slots constant integer := least(per_minute, 32);
  since constant timestamptz := now() - interval '1 minute';
  chosen integer := pg_backend_pid() % slots;
begin
  if caller is null or per_minute is null then return null; end if;
  while chosen is not null loop
    insert into public.retry_request_counts as c (user_id, slot, requests) values (caller, chosen, 1)
    on conflict (user_id, slot) do update set
      requests = case when c.created_at > since then c.requests + 1 else 1 end,
      created_at = case when c.created_at > since then c.created_at else now() end
    where c.created_at <= since or c.requests < (per_minute::bigint + c.slot) / slots;
    if found then return null; end if;
    select n into chosen from generate_series(0, slots - 1) n
    where not exists (
      select from public.retry_request_counts
      where user_id = caller and slot = n and created_at > since
        and requests >= (per_minute::bigint + n) / slots)
    order by random() limit 1;
  end loop;
  return jsonb_build_object('refusal', 'too_many_requests', 'retry_after_s', (
    select ceil(extract(epoch from min(created_at) - since))
    from public.retry_request_counts where user_id = caller and created_at > since));
end
$$;

create function public.retry_has_operator_access(caller uuid) returns boolean
language plpgsql stable set search_path = '' as $$
begin
  return caller is null or exists (select 1 from public.retry_operators where user_id = caller);
end
$$;

-- All that a call to one server is judged by: {server, policies, rules}, or a refusal.
-- The server named internal has no row.
create function public.retry_server_config(caller uuid, server_name text) returns jsonb
language plpgsql stable set search_path = '' as $$
declare
  registered public.mcp_servers;
begin
  if server_name <> 'internal' then
    select * into registered from public.mcp_servers where name = server_name and enabled;
    if not found then return '{"refusal": "unknown_server"}'; end if;
    if registered.access <> 'users' then
      if not public.retry_has_operator_access(caller) then return '{"refusal": "forbidden"}'; end if;
    end if;
  end if;
  return jsonb_build_object(
    'server', jsonb_build_object(
      'name', server_name,
      'url', coalesce(registered.url, ''),
      'headers', coalesce(registered.headers, '{}')),
    'policies', (
      select coalesce(jsonb_agg(to_jsonb(p) - 'id' - 'created_at' order by p.created_at, p.id), '[]')
      from public.retry_policies p
      where p.server is null or p.server in (server_name, '*')),
    'rules', (
      select coalesce(jsonb_agg(r order by r.source = 'builtin', r.source = 'learned', r.id), '[]')
      from (
        select id, source, tool_pattern, from_path, to_path, from_value, to_value, schema_fingerprint
        from public.retry_rules
        where enabled
          and (server is null or server in (server_name, '*'))
          and (user_id is null or user_id = public.retry_caller_id(caller))
      ) r));
end
$$;

-- {servers: [the config of each server that the caller may use]}, or a refusal.
create function public.retry_list_servers(caller uuid default null, per_minute integer default null)
returns jsonb language plpgsql set search_path = '' as $$
begin
  return coalesce(public.retry_admit(caller, per_minute), jsonb_build_object('servers', (
    select coalesce(jsonb_agg(config order by name), '[]')
    from (select name from public.mcp_servers where enabled union all select 'internal') names,
      public.retry_server_config(caller, name) config
    where config -> 'refusal' is null)));
end
$$;

-- May a call go out? {} if so; {probe: true} for the one call that tests a server after a pause;
-- else {wait_ms}.
create function public.retry_pass_breaker(server_name text, open_ms integer) returns jsonb
language plpgsql set search_path = '' as $$
declare
  reopens timestamptz;
begin
  select open_until into reopens from public.retry_breakers where server = server_name;
  if reopens is null then return '{}'; end if;
  if reopens > now() then
    return jsonb_build_object('wait_ms', ceil(extract(epoch from reopens - now()) * 1000));
  end if;
  update public.retry_breakers set open_until = now() + open_ms * interval '1 millisecond'
  where server = server_name and open_until = reopens;
  if found then return '{"probe": true}'; end if;
  -- Another call took the probe, or the breaker closed meanwhile.
  return public.retry_pass_breaker(server_name, open_ms);
end
$$;

-- health is up, down, or untested for a probe that never reached the server.
create function public.retry_note_health(server_name text, health text, open_ms integer)
returns void language plpgsql set search_path = '' as $$
begin
  if health = 'up' then
    delete from public.retry_breakers where server = server_name;
  elsif health = 'down' then
    insert into public.retry_breakers as b (server, failures) values (server_name, 1)
    on conflict (server) do update set
      failures = b.failures + 1,
      open_until = case when b.failures + 1 >= 5 then now() + open_ms * interval '1 millisecond' end;
  elsif health = 'untested' then
    update public.retry_breakers set open_until = now()
    where server = server_name and open_until is not null;
  end if;
end
$$;

-- Takes one retry from the server's budget: ten a minute, plus a fifth of its calls.
create function public.retry_spend_budget(server_name text) returns boolean
language plpgsql set search_path = '' as $$
declare
  since constant timestamptz := now() - interval '1 minute';
  calls_needed bigint;
begin
  perform pg_advisory_xact_lock(hashtext('retry_spend_budget'), hashtext(server_name));
  select (count(*) + 1 - 10) * 5 into calls_needed
  from public.retry_budget_spends where server = server_name and created_at > since;
  if calls_needed > (
    select count(*) from (
      select from public.retry_runs
      where server = server_name and created_at > since and code is distinct from 'circuit_open'
      limit greatest(calls_needed, 0)
    ) calls
  ) then
    return false;
  end if;
  insert into public.retry_budget_spends (server) values (server_name);
  return true;
end
$$;

revoke all on function
  public.retry_caller_id, public.retry_admit, public.retry_has_operator_access,
  public.retry_server_config, public.retry_list_servers, public.retry_pass_breaker,
  public.retry_note_health, public.retry_spend_budget
from public, anon, authenticated;
grant execute on function
  public.retry_caller_id, public.retry_admit, public.retry_has_operator_access,
  public.retry_server_config, public.retry_list_servers, public.retry_pass_breaker,
  public.retry_note_health, public.retry_spend_budget
to service_role;
