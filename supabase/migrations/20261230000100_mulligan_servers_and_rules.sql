-- What operators do to servers and rules: settings that outlast a restart, tests, and rule changes.

-- A row whose URL starts with ${MCP_START_ belongs to the servers file of `mulligan start`, but for
-- its access and enabled. While its entry is missing, the row is disabled, and the fragment of its
-- URL says whether an operator had disabled it too. See cli/servers/register.ts.

-- The settings of such a row that was deleted, for when the file registers its name again.
create table public.mcp_removed_servers (
  name text primary key,
  access text not null,
  enabled boolean not null
);

-- Whoever deletes a server that is still in the file does not want it called, so it returns disabled.
create function public.retry_remember_server() returns trigger
language plpgsql security definer set search_path = '' as $$
begin
  insert into public.mcp_removed_servers (name, access, enabled)
  values (old.name, old.access, old.url like '%#not-in-the-servers-file')
  on conflict (name) do update set access = excluded.access, enabled = excluded.enabled;
  return null;
end
$$;
create trigger retry_remember_server after delete on public.mcp_servers
  for each row when (starts_with(old.url, '${MCP_START_'))
  execute function public.retry_remember_server();

-- A server cannot be called while its entry is missing, so its switch is kept for when that is back.
create function public.retry_defer_server_switch() returns trigger
language plpgsql set search_path = '' as $$
begin
  new.url := split_part(new.url, '#', 1)
    || case when new.enabled then '#' else '#disabled-and-' end || 'not-in-the-servers-file';
  new.enabled := false;
  return new;
end
$$;
create trigger retry_defer_server_switch before update of enabled on public.mcp_servers
  for each row when (new.url = old.url and old.url like '${MCP_START_%not-in-the-servers-file')
  execute function public.retry_defer_server_switch();

-- A server's last test, since the way to reach it last changed.
create table public.mcp_server_tests (
  server text primary key references public.mcp_servers (name) on delete cascade on update cascade,
  status text not null,
  message text not null,
  fix text,
  tested_at timestamptz not null default now(),
  constraint mcp_server_tests_status_is_known check (status in ('ok', 'warning', 'failure'))
);

-- Of a row of mcp_servers. It changes with where and how the server is reached, and with nothing else.
create function public.retry_reach_digest(registered jsonb) returns text
language sql immutable set search_path = '' as $$
  select md5((registered - array['name', 'access', 'enabled', 'created_at'])::text)
$$;

-- Failures at one address say nothing about another. A new row may have a deleted server's name.
create function public.retry_forget_server_health() returns trigger
language plpgsql security definer set search_path = '' as $$
begin
  if tg_op = 'INSERT'
    or public.retry_reach_digest(to_jsonb(old)) <> public.retry_reach_digest(to_jsonb(new))
  then
    delete from public.retry_breakers where server = new.name;
    delete from public.mcp_server_tests where server = new.name;
  end if;
  return null;
end
$$;
create trigger retry_forget_server_health after insert or update on public.mcp_servers
  for each row execute function public.retry_forget_server_health();

-- Unlike retry_server_config, it gives a disabled server too.
-- The JSON is typed in store/server-health.ts.
create function public.retry_begin_server_test(
  server_name text, caller uuid default null, per_minute integer default null
) returns jsonb language sql set search_path = '' as $$
  select coalesce(public.retry_admit(caller, per_minute), jsonb_build_object('found', (
    select jsonb_build_object(
      'digest', public.retry_reach_digest(to_jsonb(s)),
      'server', jsonb_build_object('name', name, 'url', url, 'headers', headers),
      'account', case when auth <> 'shared' then jsonb_build_object(
        'auth', auth, 'client_id', oauth_client_id, 'client_secret', oauth_client_secret,
        'scope', oauth_scope, 'connection', null) end)
    from public.mcp_servers s where name = server_name)))
$$;

-- A result is dropped if the server was changed while it was tested.
create function public.retry_end_server_test(server_name text, digest text, verdict text)
returns void language sql set search_path = '' as $$
  insert into public.mcp_server_tests (server, status, message, fix)
  select name, verdict::jsonb ->> 'status', verdict::jsonb ->> 'message', verdict::jsonb ->> 'fix'
  from public.mcp_servers s
  where name = server_name and public.retry_reach_digest(to_jsonb(s)) = digest
  for share
  on conflict (server) do update set
    status = excluded.status, message = excluded.message, fix = excluded.fix, tested_at = now()
$$;

create function public.retry_reset_breaker(server_name text) returns void
language sql set search_path = '' as $$
  delete from public.retry_breakers where server = server_name
$$;

-- retry_rules has a copy of a learned rule for each user that it serves. This has each rule once.
create view public.retry_distinct_rules with (security_invoker = true) as
select
  min(id::text)::uuid as id, source, server, tool_pattern, from_path, to_path, from_value, to_value,
  case
    when bool_or(enabled and user_id is null) then 'shared'
    when bool_or(enabled) then 'awaiting'
    when bool_or(retired_at is null) then 'disabled'
    else 'retired'
  end as state,
  coalesce(jsonb_agg(distinct user_id) filter (where enabled and user_id is not null), '[]') as teachers,
  sum(hits)::bigint as hits
from public.retry_rules
group by source, server, tool_pattern, from_path, to_path, from_value, to_value;

-- Changes every copy of the rule that rule_id is a copy of. It returns false, and changes nothing,
-- unless the rule is in shown_state and that state allows the change. It has only its caller's
-- rights, so row-level security shows no rule to a user who is no operator.
create function public.retry_change_rule(rule_id uuid, shown_state text, change text) returns boolean
language plpgsql set search_path = '' as $$
declare
  nobody constant uuid := 'ffffffff-ffff-ffff-ffff-ffffffffffff';
  rule public.retry_rules;
  copies uuid[];
  present public.retry_distinct_rules;
begin
  if change is null or change not in ('approve', 'withdraw', 'disable', 'enable', 'delete') then
    raise 'The change must be approve, withdraw, disable, enable or delete, not %.', change
      using errcode = 'invalid_parameter_value';
  end if;
  select * into rule from public.retry_rules where id = rule_id;
  if not found then return false; end if;
  -- No copy is learned, and nobody else changes the rule, until this ends.
  perform pg_advisory_xact_lock(hashtext('retry_apply_lessons'), hashtext(coalesce(rule.server, '')));
  copies := array(
    select id from public.retry_rules
    where (source, server, tool_pattern, from_path, to_path, from_value, to_value) is not distinct from
      (rule.source, rule.server, rule.tool_pattern, rule.from_path, rule.to_path, rule.from_value, rule.to_value)
    order by id for update);
  select * into present from public.retry_distinct_rules where id = any (copies);
  if not found or present.state is distinct from shown_state then return false; end if;

  if change = 'approve' and shown_state = 'awaiting' then
    -- A new copy, which erasing a teacher does not reach. Theirs are what a withdrawal goes back to.
    insert into public.retry_rules
      (source, server, tool_pattern, from_path, to_path, from_value, to_value, schema_fingerprint)
    select source, server, tool_pattern, from_path, to_path, from_value, to_value, schema_fingerprint
    from public.retry_rules where id = any (copies) and enabled order by created_at desc limit 1;
  elsif change = 'withdraw' and shown_state = 'shared' and present.teachers <> '[]' then
    delete from public.retry_rules where id = any (copies) and user_id is null;
  elsif change = 'disable' and shown_state in ('awaiting', 'shared') then
    update public.retry_rules set enabled = false, retired_at = null where id = any (copies) and enabled;
    -- A disabled copy is what keeps the rule from being learned again, so one must outlast its
    -- teachers. A rule that maps a value holds what they wrote, and is erased with them.
    if shown_state = 'awaiting' and rule.source = 'learned' and rule.from_value is null then
      insert into public.retry_rules (source, server, tool_pattern, from_path, to_path, user_id, enabled)
      values (rule.source, rule.server, rule.tool_pattern, rule.from_path, rule.to_path, nobody, false);
    end if;
  elsif change = 'enable' and shown_state = 'disabled' then
    delete from public.retry_rules where id = any (copies) and user_id = nobody;
    update public.retry_rules set enabled = true where id = any (copies) and retired_at is null;
  elsif change = 'enable' and shown_state = 'retired' then
    -- Still tied to a schema that has changed, it would never fire.
    update public.retry_rules set enabled = true, retired_at = null, schema_fingerprint = null
    where id = any (copies);
  elsif change = 'delete' and shown_state in ('disabled', 'retired') then
    delete from public.retry_rules where id = any (copies);
  else
    return false;
  end if;
  return true;
end
$$;

-- Nobody learns a rule that is disabled, whoever taught it. A call that was under way as the rule
-- was disabled does not turn it into a retired one.
create or replace function public.retry_apply_lessons(run public.retry_runs, lessons jsonb) returns void
language plpgsql set search_path = '' as $$
declare
  used constant uuid[] := array(select jsonb_array_elements_text(lessons -> 'used'));
  retired uuid[] := array(select jsonb_array_elements_text(lessons -> 'retired'));
  doubted constant uuid[] := array(select jsonb_array_elements_text(lessons -> 'doubted'));
  learns constant boolean := jsonb_array_length(lessons -> 'learned') > 0;
  rule uuid;
begin
  -- An approved rule retires as a whole. Its teachers' copies would show as awaiting approval.
  retired := retired || array(
    select copy.id from public.retry_rules shared, public.retry_rules copy
    where shared.id = any (retired) and shared.user_id is null
      and (copy.source, copy.server, copy.tool_pattern, copy.from_path, copy.schema_fingerprint)
        = (shared.source, shared.server, shared.tool_pattern, shared.from_path, shared.schema_fingerprint)
      and (copy.to_path, copy.from_value, copy.to_value)
        is not distinct from (shared.to_path, shared.from_value, shared.to_value));
  -- Before any row's lock, as in retry_change_rule.
  if learns then
    perform pg_advisory_xact_lock(hashtext('retry_apply_lessons'), hashtext(run.server));
  end if;
  for rule in select distinct id from unnest(used || retired) id order by id loop
    update public.retry_rules set
      hits = hits + (rule = any (used))::integer,
      (enabled, retired_at) = (
        select enabled and not retires, case when enabled and retires then now() else retired_at end
        from (
          select rule = any (retired) or (rule = any (doubted) and user_id is not null and hits = 0)
        ) judged (retires))
    where id = rule;
  end loop;

  if not learns then return; end if;
  insert into public.retry_rules (
    server, tool_pattern, from_path, to_path, from_value, to_value, source, user_id, schema_fingerprint
  )
  select run.server, n.tool_pattern, n.from_path, n.to_path, n.from_value, n.to_value, 'learned',
    pupil, n.schema_fingerprint
  from jsonb_populate_recordset(null::public.retry_rules, lessons -> 'learned') n, (
    select distinct public.retry_caller_id(id::uuid) pupil
    from jsonb_array_elements_text(lessons -> 'pupils') id
  ) pupils
  -- A rule that an operator disabled is not learned again; one that retired by itself may be.
  where not exists (
    select from public.retry_rules o
    where o.server = run.server and o.tool_pattern = n.tool_pattern and o.from_path = n.from_path
      and (o.to_path, o.from_value, o.to_value)
        is not distinct from (n.to_path, n.from_value, n.to_value)
      and case when o.enabled
        then (o.user_id is null or o.user_id = pupil) and o.schema_fingerprint = n.schema_fingerprint
        else o.retired_at is null end
  );
end
$$;

alter table public.mcp_removed_servers enable row level security;
alter table public.mcp_server_tests enable row level security;
revoke all on public.mcp_removed_servers, public.mcp_server_tests, public.retry_distinct_rules
  from public, anon, authenticated;
grant select, insert, update, delete on public.mcp_removed_servers, public.mcp_server_tests
  to service_role;
grant select on public.mcp_server_tests, public.retry_distinct_rules to authenticated, service_role;
create policy operators_read on public.mcp_server_tests for select to authenticated
  using ((select public.retry_is_operator()));

revoke all on function
  public.retry_remember_server, public.retry_defer_server_switch, public.retry_reach_digest,
  public.retry_forget_server_health, public.retry_begin_server_test, public.retry_end_server_test,
  public.retry_reset_breaker, public.retry_change_rule
from public, anon, authenticated;
grant execute on function
  public.retry_reach_digest, public.retry_begin_server_test, public.retry_end_server_test,
  public.retry_reset_breaker, public.retry_change_rule
to service_role;
grant execute on function public.retry_change_rule to authenticated;
