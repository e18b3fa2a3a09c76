-- A run's life: open, checkpoints, close. Each is one round trip and one transaction.
--
-- JSON arguments arrive as text, so that no layer on the way rounds a long number. Their shapes are
-- the types in store/runs.ts. Rows that callers share are locked last, and in one order: breaker,
-- budget, rules, fingerprints.

-- Null once the key is this run's. Else a refusal, {replay: the first answer}, or {abandoned} where
-- the first run's worker died.
create function public.retry_claim_key(claimant uuid, claimed text, fingerprint text, run uuid)
returns jsonb language plpgsql set search_path = '' as $$
declare
  held public.retry_idempotency_keys;
  swept public.retry_escalations;
begin
  -- The repeat takes the escalation's place. Left open, it could make the call a second time.
  with taken as (
    delete from public.retry_idempotency_keys where caller = claimant and key = claimed and freed
    returning run_id
  )
  update public.retry_escalations
  set status = 'superseded', note = 'The caller repeated the request.', resolved_at = now()
  where run_id = (select run_id from taken) and status = 'open';

  insert into public.retry_idempotency_keys as k (caller, key, request_fingerprint, run_id)
  values (claimant, claimed, fingerprint, run)
  on conflict (caller, key) do update
    set request_fingerprint = fingerprint, run_id = run, answer = null, freed = false,
      created_at = now()
    where k.created_at < now() - interval '24 hours';
  if found then return null; end if;

  select * into held from public.retry_idempotency_keys where caller = claimant and key = claimed;
  if held.request_fingerprint <> fingerprint then return '{"refusal": "idempotency_conflict"}'; end if;
  if held.answer is not null then return jsonb_build_object('replay', held.answer); end if;
  select * into swept from public.retry_escalations where run_id = held.run_id;
  if not found then return '{"refusal": "in_progress"}'; end if;
  return jsonb_build_object('abandoned', jsonb_build_object(
    'run_id', held.run_id,
    'attempts', (select attempts from public.retry_runs where id = held.run_id),
    'message', swept.message,
    'escalation', jsonb_build_object('id', swept.id, 'reason', swept.reason, 'options', swept.options)));
end
$$;

-- Closes an open escalation, and returns its run's id; null if it was closed already.
create function public.retry_claim_escalation(resolution text) returns uuid
language plpgsql set search_path = '' as $$
declare
  given constant public.retry_escalations :=
    jsonb_populate_record(null::public.retry_escalations, resolution::jsonb);
  run uuid;
begin
  update public.retry_escalations
  set status = 'resolved', action = given.action, note = given.note,
    resolved_by = given.resolved_by, resolved_at = now()
  where id = given.id and status = 'open'
  returning run_id into run;
  if found and given.action = 'accept' then
    update public.retry_runs set executed = 'yes' where id = run and kind = 'tool_call';
  end if;
  return run;
end
$$;

-- Returns {config, breaker} for a tool call and {} for other kinds, or what retry_claim_key or a
-- guard answered, in which case no run was opened.
create function public.retry_open_run(opening text, request text, state text default null)
returns jsonb language plpgsql set search_path = '' as $$
declare
  given constant jsonb := opening::jsonb;
  run public.retry_runs := jsonb_populate_record(null::public.retry_runs, given -> 'run');
  config jsonb;
  verdict jsonb := public.retry_admit(run.user_id, (given ->> 'per_minute')::integer);
begin
  if verdict is not null then return verdict; end if;
  if run.server is not null then
    config := public.retry_server_config(run.user_id, run.server);
    if config -> 'refusal' is not null then return config; end if;
  end if;
  if given ->> 'key' is not null then
    verdict := public.retry_claim_key(
      public.retry_caller_id(run.user_id), given ->> 'key', given ->> 'request_fingerprint', run.id);
    if verdict is not null then return verdict; end if;
  end if;
  if given ->> 'resolution' is not null then
    -- The key is locked before the escalation, as in retry_claim_key.
    perform from public.retry_idempotency_keys k join public.retry_escalations e using (run_id)
    where e.id = (given #>> '{resolution,id}')::uuid and k.freed for update of k;
    run.parent_run_id := public.retry_claim_escalation(given ->> 'resolution');
    if run.parent_run_id is null then return '{"refusal": "already_resolved"}'; end if;
    update public.retry_idempotency_keys set run_id = run.id, freed = false, created_at = now()
    where run_id = run.parent_run_id and freed;
  end if;

  insert into public.retry_runs (
    id, parent_run_id, user_id, kind, conversation_id, server, tool, input, repeatable, deadline_at
  ) values (
    run.id, run.parent_run_id, run.user_id, run.kind, run.conversation_id, run.server, run.tool,
    run.input, run.repeatable, now() + (given ->> 'time_left_ms')::integer * interval '1 millisecond'
  );
  insert into public.retry_run_payloads (run_id, request, state) values (run.id, request, state);

  if config is null then return '{}'; end if;
  return jsonb_build_object(
    'config', config,
    'breaker', public.retry_pass_breaker(run.server, (given ->> 'breaker_open_ms')::integer));
end
$$;

create function public.retry_add_logs(run public.retry_runs, logs jsonb) returns void
language plpgsql set search_path = '' as $$
begin
  insert into public.retry_logs (
    run_id, user_id, attempt, input, state_fingerprint, failure_fingerprint, code, error,
    mcp_error_code, http_status, executed, decided_by, fixes, duration_ms
  )
  select run.id, run.user_id, attempt, input, state_fingerprint, failure_fingerprint, code, error,
    mcp_error_code, http_status, executed, decided_by, fixes, duration_ms
  from jsonb_populate_recordset(null::public.retry_logs, logs)
  on conflict (run_id, attempt) do nothing;
end
$$;

-- Stores failed attempts and the next input. Returns {} if the next check may go ahead, else
-- {halt: circuit_open | budget | swept, wait_ms}.
create function public.retry_checkpoint_run(progress text, state text default null) returns jsonb
language plpgsql set search_path = '' as $$
declare
  given constant jsonb := progress::jsonb;
  open_ms constant integer := (given ->> 'breaker_open_ms')::integer;
  run public.retry_runs;
  reopens timestamptz;
begin
  update public.retry_runs r
  set attempts = (given ->> 'attempts')::integer,
    repeatable = coalesce((given ->> 'repeatable')::boolean, r.repeatable)
  where id = (given ->> 'run_id')::uuid and status = 'running'
  returning * into run;
  -- Once swept, the run is a person's to resume.
  if not found then return '{"halt": "swept"}'; end if;
  perform public.retry_add_logs(run, given -> 'logs');
  if state is not null then
    update public.retry_run_payloads set state = retry_checkpoint_run.state where run_id = run.id;
  end if;

  if given ->> 'health' is null then return '{}'; end if;
  perform public.retry_note_health(run.server, given ->> 'health', open_ms);
  select open_until into reopens from public.retry_breakers where server = run.server;
  if reopens > now() then
    return jsonb_build_object(
      'halt', 'circuit_open', 'wait_ms', ceil(extract(epoch from reopens - now()) * 1000));
  end if;
  if (given ->> 'spends_budget')::boolean then
    if not public.retry_spend_budget(run.server) then return '{"halt": "budget"}'; end if;
  end if;
  return '{}';
end
$$;

create function public.retry_count_failures(run public.retry_runs, failures jsonb) returns void
language plpgsql set search_path = '' as $$
begin
  with met as (
    insert into public.retry_run_failures (
      run_id, failure_fingerprint, user_id, server, tool, code, message, recovered
    )
    select run.id, failure_fingerprint, run.user_id, run.server, run.tool, code, message,
      run.status = 'recovered'
    from jsonb_populate_recordset(null::public.retry_run_failures, failures)
    on conflict do nothing
    returning *
  )
  insert into public.retry_fingerprints as f (
    failure_fingerprint, server, tool, code, message, occurrences, recovered
  )
  select failure_fingerprint, server, tool, code, message, 1, recovered::integer
  from met order by failure_fingerprint
  on conflict (failure_fingerprint) do update set
    occurrences = f.occurrences + 1, recovered = f.recovered + excluded.recovered, last_seen = now();
end
$$;

-- lessons is {used: [id], retired: [id], learned: [rule], pupils: [user id or null]}.
create function public.retry_apply_lessons(run public.retry_runs, lessons jsonb) returns void
language plpgsql set search_path = '' as $$
declare
  used constant uuid[] := array(select jsonb_array_elements_text(lessons -> 'used'));
  retired constant uuid[] := array(select jsonb_array_elements_text(lessons -> 'retired'));
  rule uuid;
begin
  for rule in select distinct id from unnest(used || retired) id order by id loop
    update public.retry_rules set
      hits = hits + (rule = any (used))::integer,
      enabled = enabled and not (rule = any (retired)),
      retired_at = case when rule = any (retired) then now() else retired_at end
    where id = rule;
  end loop;

  if jsonb_array_length(lessons -> 'learned') = 0 then return; end if;
  perform pg_advisory_xact_lock(hashtext('retry_apply_lessons'), hashtext(run.server));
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
    where (o.user_id is null or o.user_id = pupil) and (o.enabled or o.retired_at is null)
      and o.server = run.server and o.tool_pattern = n.tool_pattern and o.from_path = n.from_path
      and (not o.enabled or o.schema_fingerprint = n.schema_fingerprint)
      and (o.to_path, o.from_value, o.to_value)
        is not distinct from (n.to_path, n.from_value, n.to_value)
  );
end
$$;

-- Safe to repeat. It overrides the sweep, since the worker knows what the sweep could only fear.
create function public.retry_close_run(closing text, answer text default null) returns void
language plpgsql set search_path = '' as $$
declare
  given constant jsonb := closing::jsonb;
  ended constant public.retry_runs := jsonb_populate_record(null::public.retry_runs, given -> 'run');
  was_swept boolean;
  run public.retry_runs;
begin
  select status <> 'running' into was_swept
  from public.retry_runs where id = ended.id and closed_at is null for no key update;
  if not found then return; end if;
  update public.retry_runs r set
    status = ended.status, code = ended.code, error = ended.error, executed = ended.executed,
    tool = coalesce(ended.tool, r.tool), attempts = ended.attempts, arm = ended.arm,
    model_calls = ended.model_calls, input_tokens = ended.input_tokens,
    output_tokens = ended.output_tokens, duration_ms = ended.duration_ms, closed_at = now()
  where id = ended.id
  returning * into run;
  perform public.retry_add_logs(run, given -> 'logs');

  if was_swept then
    update public.retry_escalations set status = 'superseded', resolved_at = now()
    where run_id = run.id and status = 'open';
  end if;
  if given ->> 'escalation' is null then
    delete from public.retry_run_payloads where run_id = run.id;
  -- If a person has resolved the sweep's escalation already, a second one could run the call twice.
  elsif not was_swept or found then
    insert into public.retry_escalations (
      id, run_id, user_id, failure_fingerprint, reason, message, options, proposal
    )
    select id, run.id, run.user_id, failure_fingerprint, reason, message, options, proposal
    from jsonb_populate_record(null::public.retry_escalations, given -> 'escalation');
  end if;

  if answer is not null and run.executed = 'no' and run.status = 'escalated' then
    update public.retry_idempotency_keys set freed = true where run_id = run.id;
  elsif answer is not null and run.executed = 'no' then
    delete from public.retry_idempotency_keys where run_id = run.id;
  elsif answer is not null then
    update public.retry_idempotency_keys set answer = retry_close_run.answer where run_id = run.id;
  end if;

  if given ->> 'health' is not null then
    perform public.retry_note_health(
      run.server, given ->> 'health', (given ->> 'breaker_open_ms')::integer);
  end if;
  if given ->> 'lessons' is not null then
    perform public.retry_apply_lessons(run, given -> 'lessons');
  end if;
  if jsonb_array_length(given -> 'failures') > 0 then
    perform public.retry_count_failures(run, given -> 'failures');
  end if;
end
$$;

revoke all on function
  public.retry_claim_key, public.retry_claim_escalation, public.retry_open_run,
  public.retry_add_logs, public.retry_checkpoint_run, public.retry_count_failures,
  public.retry_apply_lessons, public.retry_close_run
from public, anon, authenticated;
grant execute on function
  public.retry_claim_key, public.retry_claim_escalation, public.retry_open_run,
  public.retry_add_logs, public.retry_checkpoint_run, public.retry_count_failures,
  public.retry_apply_lessons, public.retry_close_run
to service_role;
