import assert from "node:assert/strict";
import { READ, startMcpServer, toolError } from "../support/mcp-server.ts";
import { useStack } from "../support/tool-calls.ts";
import { until } from "../support/until.ts";

const t = useStack();
const tools = () => ({
  read: { annotations: READ },
  put: { annotations: { idempotentHint: true } },
  write: {},
});

Deno.test("a read that gets 502 twice succeeds on the third send", async () => {
  await using server = await t.serve(tools());
  server.failNext({ status: 502 }, { status: 502 });
  const { body } = await server.heal("read");
  assert.deepEqual([body.success, body.attempts, server.sends.length], [true, 3, 3]);
  const logs = (await t.logsOf(body)).map((log) => [log.code, log.http_status]);
  assert.deepEqual(logs, [["transient", 502], ["transient", 502], [null, null]]);
  assert.equal((await t.runOf(body)).status, "recovered");
});

Deno.test("retries stop at three, and an outage escalates to nobody", async () => {
  await using server = await t.serve(tools());
  server.faultFor = () => ({ status: 502 });
  const { status, body } = await server.heal("put");
  assert.deepEqual([status, body.requires_retry, body.escalation], [200, true, null]);
  assert.deepEqual([body.attempts, server.sends.length, (await t.runOf(body)).status], [
    4,
    4,
    "failed",
  ]);
});

Deno.test("a rate limit is retried only with a stated wait that the deadline allows", async () => {
  await using server = await t.serve(tools());
  server.failNext({ status: 429 });
  const unstated = await server.heal("write");
  assert.deepEqual([unstated.status, unstated.body.code, server.sends.length], [
    400,
    "rate_limited",
    1,
  ]);

  server.failNext({ status: 429, headers: { "retry-after": "1" } });
  assert.deepEqual([(await server.heal("write")).body.attempts, server.effects.length], [2, 1]);

  server.failNext({ status: 429, headers: { "retry-after": "3600" } });
  const { status, body } = await server.heal("write");
  assert.deepEqual([status, body.requires_retry, body.attempts], [200, true, 1]);
  assert.equal(body.metadata.retry_after_ms, 3_600_000);
});

Deno.test("a write's own rate-limit text proves nothing, so it is not sent again", async () => {
  await using server = await t.serve({
    write: { run: () => toolError("Rate limited. Retry after 1 second.") },
  });
  const { body } = await server.heal("write");
  assert.deepEqual([body.code, body.requires_retry, server.sends.length], [
    "rate_limited",
    false,
    1,
  ]);
});

for (const sessions of [false, true]) {
  for (const connection of ["drop", "end-stream", "stall"] as const) {
    Deno.test(`a write that meets a ${connection} is sent once and escalated (sessions: ${sessions})`, async () => {
      await using server = await t.serve(tools(), { sessions });
      await server.heal("read");
      if (connection === "stall") {
        await server.setPolicy({ tool_pattern: "write", timeout_ms: 1000 });
      }
      server.failNext({ connection, afterEffect: true });
      const { status, body } = await server.heal("write", { n: 1 });
      assert.deepEqual([status, body.code, body.requires_retry], [200, "transient", false]);
      assert.deepEqual([body.escalation.reason, body.metadata.executed], [
        "outcome_unknown",
        "maybe",
      ]);
      assert.equal(server.sends.filter((send) => send.tool === "write").length, 1);
      assert.equal((await server.heal("read")).body.attempts, 1);
    });
  }
}

Deno.test("executed never goes down within a run", async () => {
  await using server = await t.serve(tools());
  server.failNext({ connection: "drop", afterEffect: true }, { status: 401 });
  const { body } = await server.heal("put");
  assert.deepEqual([body.code, body.metadata.executed], ["auth", "maybe"]);
});

Deno.test("a write that provably never arrived is sent again", async () => {
  await using server = await t.serve(tools());
  server.failNext({ status: 503, headers: { "retry-after": "0" } });
  assert.deepEqual([(await server.heal("write")).body.attempts, server.effects.length], [2, 1]);

  await server.stop();
  await until(() => fetch(server.url).then(() => false, () => true));
  const { body } = await server.heal("write");
  assert.deepEqual([body.metadata.executed, body.requires_retry, body.attempts], ["no", true, 4]);
  assert.doesNotMatch(body.error, new RegExp(String(server.port)));
  await using back = await startMcpServer(tools(), { port: server.port });
  assert.deepEqual([(await server.heal("write")).body.success, back.effects.length], [true, 1]);
});

Deno.test("a lost session is renewed, and does not fail the calls still in flight on it", async () => {
  const gate = Promise.withResolvers<string>();
  await using server = await t.serve({ ...tools(), slow: { run: () => gate.promise } }, {
    sessions: true,
  });
  const slow = server.heal("slow");
  await until(() => server.effects.length === 1);
  server.loseSessions();
  const { body } = await server.heal("write");
  assert.deepEqual([body.success, body.attempts, server.effects.length], [true, 2, 2]);
  gate.resolve("done");
  assert.equal((await slow).body.success, true);
});

Deno.test("each caller has a session of their own, and a warm call is one request", async () => {
  await using server = await t.serve(tools(), { sessions: true });
  const [ann, bob] = [await t.stack.signUp(), await t.stack.signUp()];
  await Promise.all([ann, ann, ann, bob].map((as) => server.heal("read", {}, { as })));
  assert.equal(server.sessionCount(), 2);
  server.methods.length = 0;
  await server.heal("read", {}, { as: ann });
  assert.deepEqual(server.methods, ["tools/call"]);
});

Deno.test("a disconnect stops further attempts, but not the send in flight or its log", async () => {
  const gate = Promise.withResolvers<string>();
  await using server = await t.serve({ read: { annotations: READ, run: () => gate.promise } });
  server.failNext({ status: 503, headers: { "retry-after": "30" }, afterEffect: true });
  const client = new AbortController();
  const calling = server.heal("read", {}, { signal: client.signal });
  await until(() => server.effects.length === 1);
  client.abort();
  await assert.rejects(calling);
  gate.resolve("done");
  const ended = "select attempts, status from retry_runs where server = $1 and status <> 'running'";
  assert.deepEqual(await until(async () => (await t.stack.sql(ended, [server.name]))[0]), {
    attempts: 1,
    status: "failed",
  });
  assert.equal(server.sends.length, 1);
});
