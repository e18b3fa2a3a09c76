-- What chat must know before it sends a write, and how it closes what the model has mended.

create index retry_runs_unsettled_by_conversation on public.retry_runs (conversation_id)
  where conversation_id is not null and status in ('running', 'escalated');

-- Returns {writes, unsettled} for one caller and one tool.
--   writes     [{key, answer}]: this turn's writes; the answer is null while the run has not closed.
--              Their keys are key_prefix, "1" and hex digits, which is one range in any collation.
--   unsettled  [{run_id, running}]: runs that are under way or whose outcome is unknown, among this
--              turn's, the conversation's, and those in the JSON array known_runs. A run that a
--              person resumed counts as its parent does.
create function public.retry_chat_writes(
  server_name text, tool_name text, key_prefix text, known_runs text,
  caller_id uuid default null, conversation text default null
) returns jsonb language sql stable set search_path = '' as $$
  with recursive writes as (
    select key, answer, run_id from public.retry_idempotency_keys
    where caller = public.retry_caller_id(caller_id) and not freed
      and key > key_prefix || '0' and key < key_prefix || '2' and starts_with(key, key_prefix)
      and created_at >= now() - interval '24 hours'
  ), related (id) as (
    (
      select run_id from writes
      union select jsonb_array_elements_text(known_runs::jsonb)::uuid
      union select id from public.retry_runs
        where conversation_id = conversation and status in ('running', 'escalated')
          and server = server_name and tool = tool_name and user_id is not distinct from caller_id
    )
    union select child.id from public.retry_runs child join related on child.parent_run_id = related.id
  )
  select jsonb_build_object(
    'writes', (
      select coalesce(jsonb_agg(jsonb_build_object('key', key, 'answer', answer)), '[]') from writes),
    'unsettled', (
      select coalesce(jsonb_agg(jsonb_build_object('run_id', r.id, 'running', r.status = 'running')), '[]')
      from related join public.retry_runs r using (id)
      where r.user_id is not distinct from caller_id and (r.status = 'running' or exists (
        select from public.retry_escalations e
        where e.run_id = r.id and e.status = 'open' and e.reason = 'outcome_unknown'))));
$$;

-- runs is a JSON array of ids. An unknown outcome is only ever a person's to close.
create function public.retry_supersede(runs text, note_text text, caller_id uuid default null)
returns void language plpgsql set search_path = '' as $$
begin
  update public.retry_escalations e
  set status = 'superseded', note = note_text, resolved_at = now()
  from public.retry_runs r
  where r.id = e.run_id and r.kind = 'tool_call'
    and e.run_id in (select jsonb_array_elements_text(runs::jsonb)::uuid)
    and e.user_id is not distinct from caller_id
    and e.status = 'open' and e.reason <> 'outcome_unknown';
end
$$;

revoke all on function public.retry_chat_writes, public.retry_supersede
from public, anon, authenticated;
grant execute on function public.retry_chat_writes, public.retry_supersede to service_role;
