import assert from "node:assert/strict";
import { z } from "zod";
import { OPTIONS } from "../../shared/runs/answer.ts";
import { createRuntime } from "../../shared/runtime/runtime.ts";
import { createMcpExecuteHandler } from "../../shared/tools/handler.ts";
import { defineTool, type InternalTool } from "../../shared/tools/mod.ts";
import { READ } from "../support/mcp-server.ts";
import { useStack } from "../support/tool-calls.ts";
import { until } from "../support/until.ts";

const t = useStack();

/** A worker of its own, whose way to the database the test can watch and cut. */
function startWorker(internalTools: InternalTool[] = []) {
  const store = { calls: [] as string[], down: (_name: string) => false };
  const storeFetch: typeof fetch = (url, init) => {
    const name = String(url).split("/").at(-1)!;
    store.calls.push(name);
    return store.down(name) ? Promise.reject(new TypeError("unreachable")) : fetch(url, init);
  };
  const env = {
    SUPABASE_URL: t.stack.url,
    SUPABASE_SERVICE_ROLE_KEY: t.stack.secretKey,
    MULLIGAN_BACKOFF_MS: "2",
  };
  const handler = createMcpExecuteHandler(
    createRuntime(env, { storeFetch, log() {} }),
    internalTools,
  );
  async function heal(server: string, tool: string, args = {}) {
    const response = await handler(
      new Request("http://localhost/mcp-execute", {
        method: "POST",
        headers: { apikey: t.stack.secretKey },
        body: JSON.stringify({ server, tool, arguments: args, retry: true }),
      }),
    );
    return { status: response.status, body: await response.json() };
  }
  return { store, heal };
}

Deno.test("a call costs two round trips, repaired or not, and what is sent is stored first", async () => {
  const stored: unknown[] = [];
  const run = async () => {
    const [row] = await t.stack.sql(
      "select state from retry_run_payloads p join retry_runs r on r.id = p.run_id where status = 'running'",
    );
    stored.push(JSON.parse(row.state)?.arguments);
    return "ok";
  };
  await using server = await t.serve({
    count: { input: z.object({ n: z.number() }), annotations: READ, run },
  });
  const { store, heal } = startWorker();
  await heal(server.name, "count", { n: "1" });
  for (const n of [2, "3"]) {
    store.calls.length = 0;
    assert.equal((await heal(server.name, "count", { n })).body.success, true);
    assert.deepEqual(store.calls, ["retry_open_run", "retry_close_run"]);
  }
  assert.deepEqual(stored, [{ n: 1 }, undefined, { n: 3 }]);
});

Deno.test("while the store is down, nothing is sent", async () => {
  await using server = await t.serve({
    count: { input: z.object({ n: z.number() }), annotations: READ },
  });
  for (const failing of ["retry_open_run", "retry_checkpoint_run"]) {
    const { store, heal } = startWorker();
    store.down = (name) => name === failing;
    const { status, body } = await heal(server.name, "count", { n: "1" });
    assert.deepEqual([status, body.code, server.sends.length], [503, "store_unavailable", 0]);
  }
});

Deno.test("a retry that cannot be stored is not made, and the attempt is logged by the close", async () => {
  await using server = await t.serve({ read: { annotations: READ } });
  const { store, heal } = startWorker();
  await heal(server.name, "read");
  store.down = (name) => name === "retry_checkpoint_run";
  server.failNext({ status: 502 });
  const { body } = await heal(server.name, "read");
  assert.deepEqual([body.requires_retry, server.sends.length, (await t.logsOf(body)).length], [
    true,
    2,
    1,
  ]);
});

Deno.test("if the store fails after the tool ran, the caller gets the result and the close is retried", async () => {
  await using server = await t.serve({ write: {} });
  const { store, heal } = startWorker();
  store.down = (name) => name === "retry_close_run";
  const { body } = await heal(server.name, "write");
  assert.deepEqual([body.success, (await t.runOf(body)).status], [true, "running"]);
  store.down = () => false;
  await until(async () => (await t.runOf(body)).status === "succeeded");
  assert.equal(server.sends.length, 1);
});

Deno.test("internal tools go through the same coordinator", async () => {
  let writes = 0;
  const { heal } = startWorker([
    defineTool({
      name: "add",
      input: z.object({ a: z.number(), b: z.number() }),
      execute: ({ a, b }) => ({ sum: a + b }),
    }),
    defineTool({
      name: "write",
      input: z.object({ id: z.string().refine((id) => id !== "0") }),
      execute: ({ id }) => (writes++, z.object({ id: z.number() }).parse({ id })),
    }),
  ]);
  const { body } = await heal("internal", "add", { A: "1", b: 2 });
  assert.deepEqual([body.data.structuredContent, (await t.runOf(body)).status], [
    { sum: 3 },
    "recovered",
  ]);
  const refused = (await heal("internal", "write", { id: "0" })).body;
  assert.deepEqual([refused.code, refused.metadata.executed, writes], [
    "invalid_arguments",
    "no",
    0,
  ]);
  const crashed = (await heal("internal", "write", { id: "7" })).body;
  assert.deepEqual([crashed.requires_retry, crashed.metadata.executed === "no", writes], [
    false,
    false,
    1,
  ]);
});

Deno.test("the sweep escalates each kind of abandoned run, with that kind's options", async () => {
  await t.stack.sql(`insert into retry_runs (kind, repeatable, conversation_id, deadline_at) values
    ('tool_call', false, 'swept', now() - interval '1 s'), ('tool_call', true, 'swept', now() - interval '1 s'),
    ('classification', false, 'swept', now() - interval '1 s'), ('template', false, 'swept', now() - interval '1 s'),
    ('tool_call', false, 'swept', now() + interval '1 minute')`);
  assert.equal((await t.stack.admin.rpc("retry_sweep")).data.escalated, 4);
  const rows = await t.stack.sql(
    `select kind, reason, options from retry_runs r join retry_escalations e on e.run_id = r.id
    where conversation_id = 'swept' order by kind, repeatable`,
  );
  assert.deepEqual(rows.map((row) => row.reason), [
    "deadline",
    "deadline",
    "outcome_unknown",
    "deadline",
  ]);
  for (const { kind, options } of rows) {
    assert.deepEqual(options, OPTIONS[kind as keyof typeof OPTIONS]);
  }
  assert.equal((await t.stack.admin.rpc("retry_sweep")).data.escalated, 0);
});

Deno.test("the sweep deletes old runs, unless their escalation is open", async () => {
  await using server = await t.serve({ write: {} });
  const done = (await server.heal("write")).body;
  server.failNext({ connection: "drop" });
  const open = (await server.heal("write")).body;
  await t.stack.sql(
    "update retry_runs set created_at = now() - interval '31 days' where server = $1",
    [server.name],
  );
  await t.stack.sql("update retry_run_payloads set created_at = now() - interval '31 days'");
  assert.equal((await t.stack.admin.rpc("retry_sweep", { retention_days: 60 })).data.deleted, 0);
  await t.stack.admin.rpc("retry_sweep");
  assert.deepEqual([await t.runOf(done), await t.logsOf(done)], [undefined, []]);
  assert.equal(
    (await t.stack.sql("select from retry_run_payloads where run_id = $1", [open.run_id])).length,
    1,
  );
});
