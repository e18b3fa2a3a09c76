-- Who may read and write what. Older Supabase projects grant everything on new tables and newer
-- ones nothing, so every grant is revoked first and then stated.

-- Reads only the caller's own row, so it needs no rights beyond theirs.
create function public.retry_is_operator() returns boolean
language sql stable set search_path = '' as $$
  select exists (select 1 from public.retry_operators where user_id = (select auth.uid()))
$$;
revoke all on function public.retry_is_operator from public, anon;
grant execute on function public.retry_is_operator to authenticated, service_role;

do $$
declare
  histories constant text[] :=
    array['retry_runs', 'retry_logs', 'retry_run_failures', 'retry_escalations'];
  configuration constant text[] := array['mcp_servers', 'retry_policies', 'retry_rules'];
  for_operators constant text[] := array['retry_fingerprints', 'retry_breakers'];
  for_functions constant text[] := array[
    'retry_run_payloads', 'retry_idempotency_keys', 'retry_request_counts', 'retry_budget_spends'
  ];
  name text;
begin
  foreach name in array
    histories || configuration || for_operators || for_functions || array['retry_operators']
  loop
    execute format('alter table public.%I enable row level security', name);
    execute format('revoke all on public.%I from public, anon, authenticated', name);
    execute format('grant select, insert, update, delete on public.%I to service_role', name);
  end loop;

  -- Each table has its own user_id: a policy that joined to the runs would be slow on a large log.
  foreach name in array histories loop
    execute format('grant select on public.%I to authenticated', name);
    execute format(
      'create policy owners_and_operators_read on public.%I for select to authenticated
       using (user_id = (select auth.uid()) or (select public.retry_is_operator()))', name);
  end loop;

  foreach name in array configuration loop
    execute format('grant select, insert, update, delete on public.%I to authenticated', name);
    execute format(
      'create policy operators_edit on public.%I for all to authenticated
       using ((select public.retry_is_operator()))
       with check ((select public.retry_is_operator()))', name);
  end loop;

  foreach name in array for_operators loop
    execute format('grant select on public.%I to authenticated', name);
    execute format(
      'create policy operators_read on public.%I for select to authenticated
       using ((select public.retry_is_operator()))', name);
  end loop;
end
$$;

-- Only the secret key makes an operator.
grant select on public.retry_operators to authenticated;
create policy users_read_their_own on public.retry_operators for select to authenticated
  using (user_id = (select auth.uid()));

revoke all on sequence public.retry_logs_id_seq, public.retry_budget_spends_id_seq
  from public, anon, authenticated;
grant usage on sequence public.retry_logs_id_seq, public.retry_budget_spends_id_seq
  to service_role;
