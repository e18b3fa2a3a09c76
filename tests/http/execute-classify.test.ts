import assert from "node:assert/strict";
import { z } from "zod";
import { READ, toolError } from "../support/mcp-server.ts";
import { useStack } from "../support/tool-calls.ts";

const t = useStack({ MCP_TOKEN: "hunter2-hunter2", MULLIGAN_MAX_REPLY_BYTES: "200000" });
const search = { input: z.object({ searchValue: z.string() }), annotations: READ };

Deno.test("a correct call goes out once, unchanged, and is logged", async () => {
  await using server = await t.serve({ search });
  const { status, body } = await server.once("search", { searchValue: "a" });
  assert.equal(status, 200);
  assert.deepEqual({ ...body, run_id: "", data: body.data.content }, {
    success: true,
    code: null,
    error: null,
    run_id: "",
    attempts: 1,
    fixes: [],
    escalation: null,
    requires_retry: false,
    data: [{ type: "text", text: '{"searchValue":"a"}' }],
    arguments: { searchValue: "a" },
    suggested_arguments: null,
    warnings: [],
    metadata: {
      mcp_error_code: null,
      retry_reason: null,
      retry_after_ms: null,
      executed: "yes",
      decided_by: "rules",
      confidence: 1,
      suggested_fix: null,
    },
  });
  assert.equal((await t.runOf(body)).status, "succeeded");
  assert.deepEqual((await t.logsOf(body)).map((log) => log.input), [{ searchValue: "a" }]);
  assert.ok(t.stack.logs.some((line) => JSON.parse(line).run_id === body.run_id));
  assert.deepEqual(
    await t.stack.sql("select from retry_run_payloads where run_id = $1", [body.run_id]),
    [],
  );
});

Deno.test("-32602 gives 200 with requires_retry, and suggests what the rules find", async () => {
  await using server = await t.serve({ outlook_find_emails: search });
  server.failNext({ rpcError: { code: -32602, message: "Invalid arguments" } });
  const { status, body } = await server.once("outlook_find_emails", { instructions: "invoices" });
  assert.deepEqual([status, body.code, body.requires_retry], [200, "invalid_arguments", true]);
  assert.match(body.error, /^MCP Error -32602: Invalid arguments/);
  assert.deepEqual([body.metadata.mcp_error_code, body.metadata.executed], [-32602, "no"]);
  assert.deepEqual(body.suggested_arguments, { searchValue: "invoices" });
  assert.deepEqual(server.sends.map((send) => send.arguments), [{ instructions: "invoices" }]);
});

Deno.test("an authentication failure gives 400 and one send, without the credential", async () => {
  await using server = await t.serve({ search }, {
    headers: { authorization: "Bearer ${MCP_TOKEN}" },
  });
  server.failNext({ status: 401, body: "Invalid key hunter2-hunter2" });
  const { status, body, text } = await server.heal("search", { searchValue: "a" });
  assert.deepEqual([status, body.code, body.requires_retry], [400, "auth", false]);
  assert.deepEqual(server.sends.map((send) => send.headers.get("authorization")), [
    "Bearer hunter2-hunter2",
  ]);
  assert.doesNotMatch(text + JSON.stringify(await t.logsOf(body)), /hunter2/);
});

Deno.test("a secret that is not set is named, and nothing is sent", async () => {
  await using server = await t.serve({ search }, { headers: { "x-key": "${MCP_ABSENT}" } });
  const { status, body } = await server.heal("search", { searchValue: "a" });
  assert.deepEqual([status, body.metadata.executed, server.methods], [400, "no", []]);
  assert.match(body.error, /MCP_ABSENT/);
});

Deno.test("only MCP_ secrets can be filled into a header", async () => {
  await using server = await t.serve({ search }, {
    headers: { "x-key": "${SUPABASE_SECRET_KEYS}" },
  });
  await server.once("search", { searchValue: "a" });
  assert.equal(server.sends[0].headers.get("x-key"), "${SUPABASE_SECRET_KEYS}");
});

Deno.test("without retry, a transient failure is flagged on a read and escalated on a write", async () => {
  await using server = await t.serve({ search, send: {} });
  server.failNext({ status: 502 }, { status: 502 });
  const read = (await server.once("search", { searchValue: "a" })).body;
  assert.deepEqual([read.code, read.requires_retry, read.escalation], ["transient", true, null]);
  const write = await server.once("send");
  assert.deepEqual([write.status, write.body.requires_retry], [200, false]);
  assert.equal(write.body.escalation.reason, "outcome_unknown");
  assert.equal(server.sends.length, 2);
});

Deno.test("without retry, a misspelled switch goes out as given, with a warning", async () => {
  await using server = await t.serve({
    edit: { input: z.object({ dryRun: z.boolean().optional() }) },
  });
  const { body } = await server.once("edit", { dry_run: true });
  assert.deepEqual(server.sends[0].arguments, { dry_run: true });
  assert.match(body.warnings.join(), /dryRun/);
});

Deno.test("without retry, text is sent only if it is plain JSON", async () => {
  await using server = await t.serve({ search });
  assert.equal((await server.once("search", '{"searchValue":"a"}')).body.success, true);
  const { body } = await server.once("search", "```json\n{'searchValue': 'a'}\n```");
  assert.deepEqual([body.code, body.requires_retry, body.attempts], ["invalid_arguments", true, 0]);
  assert.deepEqual(body.suggested_arguments, { searchValue: "a" });
  assert.equal(server.sends.length, 1);
});

Deno.test("a tool's error comes back whole, and is not retried", async () => {
  await using server = await t.serve({
    divide: { annotations: READ, run: () => toolError("division by zero") },
  });
  const { status, body } = await server.heal("divide");
  assert.deepEqual([status, body.code, body.data.isError], [400, "tool_failure", true]);
  assert.deepEqual([body.data.content[0].text, server.sends.length], ["division by zero", 1]);
});

Deno.test("a follow-up question stops with the question", async () => {
  const run = () => '{"followUpQuestion":"Which folder?"}';
  await using server = await t.serve({ file: { run } });
  const { status, body } = await server.heal("file");
  assert.deepEqual([status, body.code, body.requires_retry, body.escalation], [
    200,
    "needs_input",
    true,
    null,
  ]);
  assert.match(body.error, /Which folder\?/);
});

Deno.test("a result that the SDK would reject or round comes back as the server wrote it", async () => {
  await using server = await t.serve({ get: {} });
  const result =
    '{"content":[{"type":"hologram"}],"structuredContent":{"id":1388204719355217921,"__proto__":{"a":1}}}';
  server.failNext({ rawResult: result });
  const { body, text } = await server.heal("get");
  assert.equal(body.success, true);
  assert.ok(text.includes(`"data":${result}`));
});

Deno.test("a reply past the size limit ends the call, and a write is not sent again", async () => {
  for (const sessions of [false, true]) {
    await using server = await t.serve({ dump: { run: () => "x".repeat(300_000) }, ping: {} }, {
      sessions,
    });
    const { body } = await server.heal("dump");
    assert.deepEqual([body.success, body.requires_retry, server.sends.length], [false, false, 1]);
    assert.match(body.error, /limit of 200000 bytes/);
    assert.equal((await server.heal("ping")).body.success, true);
  }
});

Deno.test("the tool list has every open server's tools, and names one that is down", async () => {
  await t.stack.sql("update mcp_servers set enabled = false");
  await using server = await t.serve({ search, wipe: {} });
  await using _operators = await t.serve({ secret: {} }, { access: "operators" });
  const dead = await t.serve({});
  await dead.stop();
  await server.setPolicy({ tool_pattern: "wipe", mode: "deny" });
  const { body } = await t.stack.call("mcp-execute/tools", undefined, {
    as: await t.stack.signUp(),
  });
  assert.deepEqual(body.tools.map((tool: { name: string }) => tool.name), ["search"]);
  assert.deepEqual([body.tools[0].server, body.tools[0].read_only], [server.name, true]);
  assert.deepEqual(body.tools[0].inputSchema.required, ["searchValue"]);
  assert.deepEqual([body.unavailable.length, body.unavailable[0].server], [1, dead.name]);
});
