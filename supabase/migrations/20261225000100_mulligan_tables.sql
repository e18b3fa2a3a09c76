-- Mulligan's tables. Who may read and write them is in the next migration.

create table public.retry_operators (
  user_id uuid primary key references auth.users (id) on delete cascade,
  created_at timestamptz not null default now()
);

create table public.mcp_servers (
  name text primary key,
  url text not null,
  headers jsonb not null default '{}',
  access text not null default 'operators',
  enabled boolean not null default true,
  created_at timestamptz not null default now(),
  constraint mcp_servers_name_fits check (length(name) between 1 and 255),
  constraint mcp_servers_name_is_not_reserved check (name not in ('internal', '*')),
  constraint mcp_servers_url_is_http check (url ~* '^(https?://|\$\{MCP_)'),
  constraint mcp_servers_headers_are_text check (
    jsonb_typeof(headers) = 'object'
    and not jsonb_path_exists(headers, 'strict $.* ? (@.type() != "string")', '{}', true)
  ),
  constraint mcp_servers_access_is_known check (access in ('operators', 'users'))
);

-- A null column inherits from the next less specific row. A null server means every server.
create table public.retry_policies (
  id uuid primary key default gen_random_uuid(),
  server text,
  tool_pattern text not null default '*',
  mode text,
  max_retries integer,
  timeout_ms integer,
  read_only boolean,
  repeatable boolean,
  validate boolean,
  error_envelopes boolean,
  model_share real,
  created_at timestamptz not null default now(),
  constraint retry_policies_one_per_pattern unique nulls not distinct (server, tool_pattern),
  constraint retry_policies_mode_is_known check (mode in ('allow', 'ask', 'deny')),
  constraint retry_policies_max_retries_is_0_to_5 check (max_retries between 0 and 5),
  constraint retry_policies_timeout_is_positive check (timeout_ms > 0),
  constraint retry_policies_model_share_is_0_to_1 check (model_share between 0 and 1)
);

-- A rule moves from_path to to_path, or maps from_value to to_value at from_path.
create table public.retry_rules (
  id uuid primary key default gen_random_uuid(),
  server text,
  tool_pattern text not null,
  from_path text not null,
  to_path text,
  from_value text,
  -- Converted to a number or a boolean where the schema wants one.
  to_value text,
  source text not null default 'operator',
  -- Null serves everyone. The all-zero id serves backends, which have no id of their own.
  user_id uuid,
  enabled boolean not null default true,
  hits bigint not null default 0,
  -- Of the input schema that a learned rule was learned under.
  schema_fingerprint text,
  retired_at timestamptz,
  created_at timestamptz not null default now(),
  constraint retry_rules_source_is_known check (source in ('builtin', 'operator', 'learned')),
  constraint retry_rules_paths_are_json_pointers check (from_path like '/%' and to_path like '/%'),
  constraint retry_rules_move_or_map check (
    case when from_value is null then to_path is not null and to_path <> from_path
    else to_value is not null end
  )
);
create index retry_rules_by_user on public.retry_rules (user_id, server);

insert into public.retry_rules (tool_pattern, from_path, to_path, source) values
  ('*outlook_find_emails', '/instructions', '/searchValue', 'builtin'),
  ('*outlook_find_emails', '/query', '/searchValue', 'builtin'),
  ('*gmail_search*', '/instructions', '/query', 'builtin'),
  ('*search_contacts', '/instructions', '/query', 'builtin'),
  ('*web_search', '/instructions', '/query', 'builtin'),
  ('*send_sms', '/message', '/message_text', 'builtin'),
  ('*send_sms', '/phone', '/to', 'builtin');

-- user_id has no foreign key here or below: null means a backend, and a deleted user's unknown
-- outcomes still need a person.
create table public.retry_runs (
  id uuid primary key default gen_random_uuid(),
  parent_run_id uuid references public.retry_runs (id) on delete set null,
  user_id uuid,
  kind text not null,
  conversation_id text,
  server text,
  tool text,
  -- As the caller gave it, masked.
  input jsonb,
  status text not null default 'running',
  code text,
  error text,
  executed text,
  -- Whether the tool was known to be repeatable; the sweep reads it if the worker dies.
  repeatable boolean not null default false,
  attempts integer not null default 0,
  arm text not null default 'rules',
  model_calls integer not null default 0,
  input_tokens integer not null default 0,
  output_tokens integer not null default 0,
  duration_ms integer,
  deadline_at timestamptz not null default now(),
  -- Set by the worker's own close, never by the sweep.
  closed_at timestamptz,
  created_at timestamptz not null default now(),
  constraint retry_runs_kind_is_known check (kind in ('tool_call', 'classification', 'template')),
  constraint retry_runs_status_is_known check (
    status in ('running', 'succeeded', 'recovered', 'failed', 'escalated')
  ),
  constraint retry_runs_executed_is_known check (executed in ('no', 'maybe', 'yes')),
  constraint retry_runs_arm_is_known check (arm in ('rules', 'model'))
);
create index retry_runs_by_time on public.retry_runs (created_at);
create index retry_runs_by_user on public.retry_runs (user_id, created_at);
create index retry_runs_by_parent on public.retry_runs (parent_run_id)
  where parent_run_id is not null;
create index retry_runs_running on public.retry_runs (deadline_at) where status = 'running';

create table public.retry_logs (
  id bigint generated always as identity primary key,
  run_id uuid not null references public.retry_runs (id) on delete cascade,
  user_id uuid,
  attempt integer not null,
  input jsonb,
  state_fingerprint text,
  failure_fingerprint text,
  code text,
  error text,
  mcp_error_code integer,
  http_status integer,
  executed text,
  decided_by text,
  -- The changes that led to this attempt's input.
  fixes jsonb not null default '[]',
  duration_ms integer,
  created_at timestamptz not null default now(),
  constraint retry_logs_one_per_attempt unique (run_id, attempt),
  constraint retry_logs_executed_is_known check (executed in ('no', 'maybe', 'yes')),
  constraint retry_logs_decided_by_is_known check (decided_by in ('rules', 'model'))
);

create table public.retry_fingerprints (
  failure_fingerprint text primary key,
  server text,
  tool text,
  code text not null,
  message text not null,
  -- Both count runs, not attempts.
  occurrences bigint not null default 0,
  recovered bigint not null default 0,
  last_seen timestamptz not null default now(),
  created_at timestamptz not null default now()
);

-- Each kind of failure that a run met, also one repaired before any send, which has no log row.
create table public.retry_run_failures (
  run_id uuid not null references public.retry_runs (id) on delete cascade,
  failure_fingerprint text not null,
  user_id uuid,
  server text,
  tool text,
  code text not null,
  message text not null,
  recovered boolean not null,
  created_at timestamptz not null default now(),
  primary key (run_id, failure_fingerprint)
);

create table public.retry_escalations (
  id uuid primary key default gen_random_uuid(),
  run_id uuid not null references public.retry_runs (id) on delete cascade,
  user_id uuid,
  failure_fingerprint text,
  reason text not null,
  message text not null,
  options jsonb not null default '[]',
  proposal jsonb,
  status text not null default 'open',
  action text,
  note text,
  resolved_by uuid,
  resolved_at timestamptz,
  created_at timestamptz not null default now(),
  constraint retry_escalations_reason_is_known check (
    reason in ('max_attempts', 'deadline', 'cycle', 'no_safe_fix', 'outcome_unknown', 'needs_review')
  ),
  constraint retry_escalations_status_is_known check (status in ('open', 'resolved', 'superseded')),
  constraint retry_escalations_action_is_known check (
    action in ('manual_fix', 'correct_source', 'skip_problematic', 'resend', 'accept', 'abort')
  )
);
create index retry_escalations_by_run on public.retry_escalations (run_id);
create index retry_escalations_open on public.retry_escalations (user_id, created_at)
  where status = 'open';

-- The tables below are the functions' own.

-- What resuming needs, whole and unmasked. It is JSON kept as text, because jsonb refuses NUL and
-- half an emoji. A row lives while its run is running or escalated.
create table public.retry_run_payloads (
  run_id uuid primary key references public.retry_runs (id) on delete cascade,
  request text not null,
  -- The latest state, once it differs from the request's.
  state text,
  created_at timestamptz not null default now()
);

create table public.retry_idempotency_keys (
  caller uuid not null,
  key text not null,
  request_fingerprint text not null,
  run_id uuid not null references public.retry_runs (id) on delete cascade
    deferrable initially deferred,
  answer text,
  -- Nothing ran, so a repeat may take the key; but so may a person who resumes the run's escalation.
  freed boolean not null default false,
  created_at timestamptz not null default now(),
  primary key (caller, key)
);
create index retry_idempotency_keys_by_run on public.retry_idempotency_keys (run_id);
create index retry_idempotency_keys_by_time on public.retry_idempotency_keys (created_at);

-- A user's limit is shared out among several rows, so that their calls do not queue for one lock.
create table public.retry_request_counts (
  user_id uuid not null,
  slot integer not null,
  requests integer not null,
  -- The start of this slot's current minute.
  created_at timestamptz not null default now(),
  primary key (user_id, slot)
);

-- A row exists only while a server is failing, so healthy calls write nothing here.
create table public.retry_breakers (
  server text primary key,
  failures integer not null,
  open_until timestamptz,
  created_at timestamptz not null default now()
);

-- One row for each retry after a transient failure.
create table public.retry_budget_spends (
  id bigint generated always as identity primary key,
  server text not null,
  created_at timestamptz not null default now()
);
create index retry_budget_spends_by_server on public.retry_budget_spends (server, created_at);
