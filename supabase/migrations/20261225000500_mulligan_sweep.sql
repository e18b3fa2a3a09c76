-- Hands a dead worker's runs to a person, and deletes what has expired. Returns {escalated, deleted}.
create function public.retry_sweep(retention_days integer default 30) returns jsonb
language plpgsql set search_path = '' as $$
declare
  expiry constant timestamptz := now() - retention_days * interval '1 day';
  run public.retry_runs;
  unknown boolean;
  reason text;
  message text;
  fingerprint text;
  escalated integer := 0;
  deleted integer;
begin
  if retention_days is null or retention_days < 1 then
    raise exception 'retention_days must be at least 1, not %', retention_days;
  end if;

  for run in
    select * from public.retry_runs where status = 'running' and deadline_at < now()
    order by server, tool, repeatable, kind
    for no key update skip locked
  loop
    unknown := run.kind = 'tool_call' and not run.repeatable;
    reason := case when unknown then 'outcome_unknown' else 'deadline' end;
    message := 'The worker stopped before the run ended.'
      || case when unknown then ' The tool may have run.' else '' end;
    fingerprint := encode(sha256(convert_to(
      jsonb_build_array(run.kind, run.server, run.tool, reason)::text, 'UTF8')), 'hex');

    update public.retry_runs set
      status = 'escalated',
      code = case when kind = 'tool_call' then 'transient' else reason end,
      error = message,
      executed = case when kind = 'tool_call' then 'maybe' end
    where id = run.id
    returning * into run;
    insert into public.retry_escalations (run_id, user_id, failure_fingerprint, reason, message, options)
    values (run.id, run.user_id, fingerprint, reason, message, case run.kind
      when 'tool_call' then '["manual_fix", "resend", "accept", "abort"]'
      when 'classification' then '["manual_fix", "correct_source", "accept", "abort"]'
      else '["correct_source", "manual_fix", "skip_problematic", "abort"]'
    end::jsonb);
    perform public.retry_count_failures(run, jsonb_build_array(jsonb_build_object(
      'failure_fingerprint', fingerprint, 'code', run.code, 'message', message)));
    escalated := escalated + 1;
  end loop;

  -- A bounded batch keeps each minute's transaction short, however large the backlog.
  delete from public.retry_runs where id in (
    select id from public.retry_runs r
    where created_at < expiry and status <> 'running'
      and not exists (select from public.retry_escalations where run_id = r.id and status = 'open')
    order by created_at limit 50000
  );
  get diagnostics deleted = row_count;

  -- Unmasked input is kept no longer than somebody can resume it.
  delete from public.retry_run_payloads p
  where created_at < now() - interval '1 hour'
    and not exists (select from public.retry_escalations where run_id = p.run_id and status = 'open')
    and not exists (select from public.retry_runs where id = p.run_id and status = 'running');
  delete from public.retry_idempotency_keys where created_at < now() - interval '24 hours';
  delete from public.retry_budget_spends where created_at < now() - interval '1 minute';
  delete from public.retry_request_counts where (user_id, slot) in (
    select user_id, slot from public.retry_request_counts where created_at < now() - interval '1 hour'
    for update skip locked
  );
  delete from public.retry_fingerprints where failure_fingerprint in (
    select failure_fingerprint from public.retry_fingerprints where last_seen < expiry
    for update skip locked
  );

  return jsonb_build_object('escalated', escalated, 'deleted', deleted);
end
$$;

revoke all on function public.retry_sweep from public, anon, authenticated;
grant execute on function public.retry_sweep to service_role;

do $$
begin
  if exists (select from pg_available_extensions where name = 'pg_cron') then
    create extension if not exists pg_cron with schema pg_catalog;
    perform cron.schedule('retry_sweep', '* * * * *', 'select public.retry_sweep()');
  end if;
exception when others then
  -- pg_cron can be installed and still unusable: not preloaded, or bound to another database.
  raise warning 'retry_sweep() is not scheduled (%). Call it each minute some other way.', sqlerrm;
end
$$;
