import assert from "node:assert/strict";
import { z } from "zod";
import { READ, startMcpServer, toolError } from "../support/mcp-server.ts";
import { startStack } from "../support/stack.ts";
import { useStack } from "../support/tool-calls.ts";
import { until } from "../support/until.ts";

const t = useStack();
const tools = () => ({ read: { annotations: READ }, write: {} });

Deno.test("mode: deny hides a tool under any spelling, from the next call on", async () => {
  await using server = await t.serve({ wipe_all: {} });
  assert.equal((await server.heal("wipe_all")).body.success, true);
  await server.setPolicy({ tool_pattern: "wipe_*", mode: "deny" });
  for (const name of ["wipe_all", "WipeAll"]) {
    for (const { status, body } of [await server.heal(name), await server.once(name)]) {
      assert.deepEqual([status, body.code, body.metadata.suggested_fix], [
        400,
        "unknown_tool",
        null,
      ]);
    }
  }
  assert.equal(server.sends.length, 1);
});

Deno.test("max_retries sets the retries, and the most specific row wins", async () => {
  await using server = await t.serve({
    read: { annotations: READ, run: () => toolError("Request timed out") },
  });
  await server.setPolicy({ max_retries: 0 });
  assert.equal((await server.heal("read")).body.attempts, 1);
  await server.setPolicy({ tool_pattern: "re*", max_retries: 5 });
  await server.setPolicy({ tool_pattern: "read", mode: "allow" });
  assert.equal((await server.heal("read")).body.attempts, 6);
  await assert.rejects(server.setPolicy({ max_retries: 6 }), { message: /max_retries_is_0_to_5/ });
});

Deno.test("repeatable and read_only override the annotations, both ways", async () => {
  await using server = await t.serve(tools());
  const afterDrop = async (tool: string) => {
    server.failNext({ connection: "drop" });
    return (await server.heal(tool)).body.escalation?.reason;
  };
  await server.setPolicy({ repeatable: true });
  assert.equal(await afterDrop("write"), undefined);
  await server.setPolicy({ repeatable: null, read_only: true });
  assert.equal(await afterDrop("write"), undefined);
  await server.setPolicy({ read_only: false });
  assert.equal(await afterDrop("read"), "outcome_unknown");
});

Deno.test("validate: false sends what the schema would refuse", async () => {
  await using server = await t.serve({
    write: { input: { type: "object", required: ["outdated"] } },
  });
  assert.equal((await server.heal("write")).body.escalation.reason, "no_safe_fix");
  await server.setPolicy({ validate: false });
  assert.equal((await server.heal("write")).body.success, true);
});

Deno.test("error_envelopes: false takes a result that looks like an error as data", async () => {
  await using server = await t.serve({
    cat: { input: z.object({}), run: () => '{"success":false,"error":"disk full"}' },
  });
  assert.equal((await server.heal("cat")).body.success, false);
  await server.setPolicy({ error_envelopes: false });
  assert.equal((await server.heal("cat")).body.success, true);
});

const endPause = (server: string) =>
  t.stack.sql("update retry_breakers set open_until = now() where server = $1", [server]);

Deno.test("with a server down, 30 calls cause five sends, and the breaker closes once it is back", async () => {
  await using server = await t.serve(tools());
  await using other = await t.serve(tools());
  server.faultFor = () => ({ status: 502 });
  const answers = [];
  for (let i = 0; i < 30; i++) answers.push((await server.heal("read")).body);
  assert.equal(server.sends.length, 5);
  assert.ok(answers.every((answer) => answer.escalation === null && answer.requires_retry));
  const { code, attempts, metadata } = answers[29];
  assert.deepEqual([code, attempts, metadata.executed], ["circuit_open", 0, "no"]);
  assert.ok(metadata.retry_after_ms > 0 && metadata.retry_after_ms <= 30_000);
  assert.equal((await other.heal("read")).body.success, true);

  await endPause(server.name);
  await Promise.all(Array.from({ length: 5 }, () => server.heal("read")));
  assert.equal(server.sends.length, 6, "one call probes, once");
  server.faultFor = undefined;
  await endPause(server.name);
  assert.equal((await server.heal("write")).body.success, true);
  assert.deepEqual(
    await t.stack.sql("select from retry_breakers where server = $1", [server.name]),
    [],
  );
});

Deno.test("writes to a server that refuses connections escalate to nobody, and recover unaided", async () => {
  await using stack = await startStack({
    env: { MULLIGAN_BACKOFF_MS: "2", MULLIGAN_BREAKER_OPEN_MS: "300" },
  });
  const down = await startMcpServer(tools());
  await down.stop();
  await stack.addServer("down", down.url);
  const call = async () =>
    (await stack.call("mcp-execute", { server: "down", tool: "write", retry: true })).body;
  for (let i = 0; i < 30; i++) assert.equal((await call()).escalation, null);
  await using back = await startMcpServer(tools(), { port: down.port });
  await until(async () => (await call()).success);
  assert.equal(back.effects.length, 1);
});

Deno.test("a probe that is never sent is handed to the next call", async () => {
  await using server = await t.serve(tools());
  await t.stack.sql(
    "insert into retry_breakers (server, failures, open_until) values ($1, 5, now())",
    [server.name],
  );
  assert.equal((await server.heal("absent")).body.code, "unknown_tool");
  assert.equal((await server.heal("read")).body.success, true);
});

Deno.test("a tool's own errors never open the breaker, and the budget bounds their retries", async () => {
  await using server = await t.serve({
    read: { annotations: READ, run: () => toolError("upstream: read ECONNRESET") },
  });
  const answers = await Promise.all(Array.from({ length: 20 }, () => server.heal("read")));
  const retries = server.sends.length - 20;
  assert.ok(retries >= 10 && retries <= 10 + 20 / 5, `${retries} retries`);
  assert.ok(
    answers.every(({ body }) =>
      body.code === "transient" && body.requires_retry && !body.escalation
    ),
  );
  assert.ok(answers.some(({ body }) => /budget/.test(body.metadata.retry_reason)));
});

Deno.test("a lost session is renewed even when the budget is spent", async () => {
  await using server = await t.serve(tools(), { sessions: true });
  await server.heal("write");
  await t.stack.sql(
    "insert into retry_budget_spends (server) select $1 from generate_series(1, 20)",
    [server.name],
  );
  server.loseSessions();
  assert.equal((await server.heal("write")).body.success, true);
});
