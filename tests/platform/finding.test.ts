import assert from "node:assert/strict";
import { startProject } from "./project.ts";

const BEFORE_INCIDENTS = "20261230000050";

Deno.test("an upgrade during an outage records it, and finds runs with very long names", async () => {
  await using project = await startProject();
  await project.push(BEFORE_INCIDENTS);
  const [operator, run] = [crypto.randomUUID(), crypto.randomUUID()];
  await project.sql(`
    insert into auth.users (id, email) values ('${operator}', 'ops@example.com');
    insert into retry_operators (user_id) values ('${operator}');
    insert into retry_breakers (server, failures, open_until) values ('crm', 5, now());
    insert into retry_runs (id, user_id, kind, server, tool, conversation_id, status, code, closed_at)
    select '${run}', '${operator}', 'tool_call', 'crm', long, long, 'failed', 'circuit_open', now()
    from (select string_agg(md5(n::text), '') from generate_series(1, 1000) n) text (long)`);
  await project.push();

  const printed = await project.sql(`
    set request.jwt.claims = '{"sub": "${operator}"}';
    set role authenticated;
    select server, calls, refused from retry_outages;
    select * from retry_search_runs('ops@example.com');
    select * from retry_search_runs((select conversation_id from retry_runs))`);
  assert.deepEqual(printed.split("\n"), ["crm|1|1", run, run]);
});
