-- What a reader of the log needs to see a run as it stands, and closing many escalations at once.

alter table public.retry_runs
  -- Completes "Succeeded, but ...", where checks were skipped or rows were left out.
  add column caveat text,
  -- The masked input of the attempt under way, once a fix has changed it. An attempt is logged only
  -- when it has ended, so without this a worker that dies would leave no trace of its repairs.
  add column pending_input jsonb;

-- The next three functions change only to write those two columns.

create or replace function public.retry_open_run(opening text, request text, state text default null)
returns jsonb language plpgsql set search_path = '' as $$
declare
  given constant jsonb := opening::jsonb;
  run public.retry_runs := jsonb_populate_record(null::public.retry_runs, given -> 'run');
  config jsonb;
  verdict jsonb;
  refusal text;
  breaker jsonb := '{}';
  stated_waits jsonb;
  follows_escalation boolean := false;
begin
  if run.user_id is not null and given ->> 'per_minute' is not null then
    verdict := public.retry_admit(run.user_id, (given ->> 'per_minute')::integer);
    if verdict is not null then return verdict; end if;
  end if;
  if run.server is not null then
    config := public.retry_server_config(run.user_id, run.server);
    if config -> 'refusal' is not null then return config; end if;
  end if;
  if run.durable then
    refusal := public.retry_refuse_wait(run.user_id, (given #>> '{terms,most_waits}')::integer, true);
    -- A repeat opens no run, so it needs no room.
    if refusal is not null and not exists (
      select from public.retry_idempotency_keys k
      where caller = public.retry_caller_id(run.user_id) and key = given ->> 'key' and not freed
        and (created_at >= now() - interval '24 hours'
          or exists (select from public.retry_waits where run_id = k.run_id))
    ) then
      return jsonb_build_object('refusal', refusal);
    end if;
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
    id, parent_run_id, user_id, kind, conversation_id, server, tool, input, repeatable, durable,
    pending_input, deadline_at
  ) values (
    run.id, run.parent_run_id, run.user_id, run.kind, run.conversation_id, run.server, run.tool,
    run.input, run.repeatable, run.durable is true, run.pending_input,
    now() + (given ->> 'time_left_ms')::integer * interval '1 millisecond'
  );
  insert into public.retry_run_payloads (run_id, request, state) values (run.id, request, state);

  if config is null then return '{}'; end if;
  if run.durable then perform public.retry_add_wait(run, given -> 'terms', given ->> 'snapshot'); end if;
  perform from public.retry_stated_waits where server = run.server and until > now();
  if found then stated_waits := public.retry_stated_waits_for(run); end if;
  perform from public.retry_breakers where server = run.server;
  if found then
    breaker := public.retry_pass_breaker(
      run.server, (given ->> 'breaker_open_ms')::integer, run.user_id);
  end if;
  if run.conversation_id is not null then
    follows_escalation := exists (
      select from public.retry_runs r join public.retry_escalations e on e.run_id = r.id
      where r.conversation_id = run.conversation_id and r.status = 'escalated'
        and r.server = run.server and r.user_id is not distinct from run.user_id and e.status = 'open');
  end if;
  return jsonb_build_object(
    'config', config, 'breaker', breaker, 'stated_waits', stated_waits,
    'follows_escalation', follows_escalation);
end
$$;

create or replace function public.retry_checkpoint_run(progress text, state text default null) returns jsonb
language plpgsql set search_path = '' as $$
declare
  given constant jsonb := progress::jsonb;
  open_ms constant integer := (given ->> 'breaker_open_ms')::integer;
  run public.retry_runs;
  reopens timestamptz;
begin
  update public.retry_runs r
  set attempts = (given ->> 'attempts')::integer,
    repeatable = coalesce((given ->> 'repeatable')::boolean, r.repeatable),
    pending_input = coalesce(given -> 'pending_input', r.pending_input)
  where id = (given ->> 'run_id')::uuid and status = 'running'
  returning * into run;
  -- Once swept, the run is a person's to resume.
  if not found then return '{"halt": "swept"}'; end if;
  perform public.retry_add_logs(run, given -> 'logs');
  if state is not null then
    update public.retry_run_payloads set state = retry_checkpoint_run.state where run_id = run.id;
  end if;

  if given ->> 'health' is null then return '{}'; end if;
  perform public.retry_note_health(run.server, given ->> 'health', open_ms, run.user_id);
  select open_until into reopens from public.retry_breakers b
  where server = run.server and public.retry_pauses(b, run.user_id);
  if reopens > now() then
    return jsonb_build_object(
      'halt', 'circuit_open', 'wait_ms', ceil(extract(epoch from reopens - now()) * 1000));
  end if;
  if (given ->> 'spends_budget')::boolean then
    if not public.retry_spend_budget(run.server, run.user_id) then return '{"halt": "budget"}'; end if;
  end if;
  return '{}';
end
$$;

create or replace function public.retry_close_run(closing text, answer text default null) returns void
language plpgsql set search_path = '' as $$
declare
  given constant jsonb := closing::jsonb;
  ended constant public.retry_runs := jsonb_populate_record(null::public.retry_runs, given -> 'run');
  was_swept boolean;
  run public.retry_runs;
begin
  update public.retry_runs r set
    status = ended.status, code = ended.code, error = ended.error, executed = ended.executed,
    tool = coalesce(ended.tool, r.tool), attempts = ended.attempts, arm = ended.arm,
    model_calls = ended.model_calls, input_tokens = ended.input_tokens,
    output_tokens = ended.output_tokens, duration_ms = ended.duration_ms, caveat = ended.caveat,
    pending_input = null, closed_at = now()
  where id = ended.id and closed_at is null
  returning * into run;
  if not found then return; end if;
  -- Before its worker closes a run, only the sweep can have escalated it.
  perform from public.retry_escalations where run_id = run.id;
  was_swept := found;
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

  if given ->> 'health' = 'up' then
    delete from public.retry_breakers where server = run.server;
  elsif given ->> 'health' is not null then
    perform public.retry_note_health(
      run.server, given ->> 'health', (given ->> 'breaker_open_ms')::integer, run.user_id);
  end if;
  if given ->> 'lessons' is not null then
    perform public.retry_apply_lessons(run, given -> 'lessons');
  end if;
  if jsonb_array_length(given -> 'failures') > 0 then
    perform public.retry_count_failures(run, given -> 'failures');
  end if;
end
$$;

create or replace view public.retry_open_escalations with (security_invoker = true) as
select e.id, e.run_id, e.user_id, e.failure_fingerprint, e.reason, e.message, e.options, e.proposal,
  r.kind, r.server, r.tool, r.conversation_id, r.code, r.executed, r.attempts, r.input,
  e.reason = 'outcome_unknown' or (r.executed in ('maybe', 'yes') and not r.repeatable) is true
    as may_have_run,
  e.created_at,
  -- A person looks in the target system for what was sent, which repair may have changed.
  coalesce(
    r.pending_input,
    (select l.input from public.retry_logs l where l.run_id = r.id order by l.attempt desc limit 1),
    r.input) as last_input
-- The limit keeps the join one index lookup a row, whatever the planner expects.
from public.retry_escalations e,
  lateral (select * from public.retry_runs where id = e.run_id limit 1) r
where e.status = 'open';

-- For a run's owner, an operator or a backend (a null caller). Returns {run}, a refusal, or {} alike
-- for a stranger and for an id that does not exist. With per_minute it counts as a request.
create or replace function public.retry_read_run(
  wanted uuid default null, caller uuid default null, as_user boolean default false,
  per_minute integer default null
) returns jsonb language plpgsql set search_path = '' as $$
begin
  return coalesce(public.retry_admit(caller, per_minute), (
    select jsonb_build_object('run', jsonb_build_object(
      'run_id', r.id, 'status', r.status, 'code', r.code, 'error', r.error, 'owner', r.user_id,
      'server', r.server, 'tool', r.tool, 'waiting', r.waiting, 'answer', a.answer,
      'may_wait', exists (select from public.retry_waits where run_id = r.id),
      'child_run_id', (select id from public.retry_runs where parent_run_id = r.id limit 1)))
    from public.retry_runs r
    left join public.retry_run_answers a on a.run_id = r.id
    where r.id = wanted and (r.user_id = retry_read_run.caller
      or (not retry_read_run.as_user and public.retry_has_operator_access(retry_read_run.caller)))
  ), '{}');
end
$$;

-- closing is {ids, note}. Aborts those of the escalations that are open and that the caller may
-- resolve. Returns {closed: their ids}, or a refusal. It counts as one of the caller's requests.
create function public.retry_abort_escalations(
  closing text, caller uuid default null, per_minute integer default null
) returns jsonb language plpgsql set search_path = '' as $$
declare
  given constant jsonb := closing::jsonb;
  verdict constant jsonb := public.retry_admit(caller, per_minute);
  is_operator constant boolean := public.retry_has_operator_access(caller);
  closed jsonb;
begin
  if verdict is not null then return verdict; end if;
  with aborted as (
    update public.retry_escalations
    set status = 'resolved', action = 'abort', note = given ->> 'note', resolved_by = caller,
      resolved_at = now()
    where id in (
      select id from public.retry_escalations
      where id = any (array(select jsonb_array_elements_text(given -> 'ids')::uuid))
        and status = 'open' and (user_id = caller or is_operator)
      -- Two people who close the same group take their locks in the same order.
      order by id for update)
    returning id
  )
  select coalesce(jsonb_agg(id), '[]') into closed from aborted;
  return jsonb_build_object('closed', closed);
end
$$;

revoke all on function public.retry_abort_escalations from public, anon, authenticated;
grant execute on function public.retry_abort_escalations to service_role;
