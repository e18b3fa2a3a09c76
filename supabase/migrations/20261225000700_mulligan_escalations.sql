-- What resolving an escalation needs, for its run's owner, an operator or a backend (a null caller).
-- Returns {escalation}, a refusal, or {} alike for a stranger and for an id that does not exist.
-- It counts as one of the caller's requests.
create function public.retry_read_escalation(
  escalation_id uuid default null,
  caller uuid default null,
  per_minute integer default null,
  with_payload boolean default false
) returns jsonb language plpgsql set search_path = '' as $$
declare
  verdict constant jsonb := public.retry_admit(caller, per_minute);
begin
  if verdict is not null then return verdict; end if;
  return coalesce((
    select jsonb_build_object('escalation', jsonb_build_object(
      'id', e.id, 'run_id', e.run_id, 'reason', e.reason, 'options', e.options, 'status', e.status,
      'kind', r.kind, 'owner', r.user_id, 'request', p.request, 'state', p.state))
    from public.retry_escalations e
    join public.retry_runs r on r.id = e.run_id
    left join public.retry_run_payloads p on p.run_id = e.run_id and with_payload and e.status = 'open'
    where e.id = escalation_id and (r.user_id = caller or public.retry_has_operator_access(caller))
  ), '{}');
end
$$;

revoke all on function public.retry_read_escalation from public, anon, authenticated;
grant execute on function public.retry_read_escalation to service_role;
