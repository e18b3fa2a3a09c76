import assert from "node:assert/strict";
import { z } from "zod";
import { READ, toolError } from "../support/mcp-server.ts";
import { useStack } from "../support/tool-calls.ts";

const t = useStack();
const sms = () => ({ input: z.object({ to: z.string(), message_text: z.string() }) });
const sent = (server: { sends: { arguments: unknown }[] }) =>
  server.sends.map((send) => send.arguments);

Deno.test("a built-in rename is made before the first send, and counts as a fault", async () => {
  const tool = "microsoft_outlook_find_emails";
  await using server = await t.serve({ [tool]: { input: z.object({ searchValue: z.string() }) } });
  for (const word of ["invoices", "receipts"]) {
    const { body } = await server.heal(tool, { instructions: word });
    assert.deepEqual([body.success, body.attempts, body.arguments], [true, 1, {
      searchValue: word,
    }]);
    assert.deepEqual([body.fixes.length, body.fixes[0].fixed_by, body.fixes[0].lossy], [
      1,
      "rule",
      false,
    ]);
    const run = await t.runOf(body);
    assert.deepEqual([run.status, run.input], ["recovered", { instructions: word }]);
    assert.equal((await t.logsOf(body))[0].fixes[0].rule_id, body.fixes[0].rule_id);
  }
  assert.deepEqual(sent(server), [{ searchValue: "invoices" }, { searchValue: "receipts" }]);
  const kinds = await t.stack.sql(
    "select occurrences::int, recovered::int from retry_fingerprints where server = $1",
    [server.name],
  );
  assert.deepEqual(kinds, [{ occurrences: 2, recovered: 2 }]);
  assert.deepEqual(await t.stack.sql("select hits::int from retry_rules where hits > 0"), [{
    hits: 2,
  }]);
});

Deno.test("raw text is decoded and repaired, and text that was cut off is never sent", async () => {
  await using server = await t.serve({ send_sms: sms() });
  const { body } = await server.heal(
    "send_sms",
    "```json\n{'phone': '+1555', 'message': 'hi'}\n```",
  );
  assert.deepEqual(body.arguments, { to: "+1555", message_text: "hi" });
  const cut = (await server.heal("send_sms", '{"to": "+1555", "message_text": "Do not pay')).body;
  assert.deepEqual([cut.code, cut.escalation.reason, cut.attempts], [
    "invalid_arguments",
    "no_safe_fix",
    0,
  ]);
  assert.equal(server.sends.length, 1);
});

Deno.test("arguments that stay invalid go once to a read, and never to a write", async () => {
  await using server = await t.serve({ write: sms(), read: { ...sms(), annotations: READ } });
  const write = await server.heal("write", { to: "+1555" });
  assert.deepEqual([write.status, write.body.escalation.reason, server.sends.length], [
    200,
    "no_safe_fix",
    0,
  ]);
  assert.deepEqual([write.body.requires_retry, write.body.metadata.executed], [false, "no"]);
  assert.match(write.body.error, /message_text/);
  const read = (await server.heal("read", { to: "+1555" })).body;
  assert.deepEqual([read.escalation.reason, sent(server)], ["no_safe_fix", [{ to: "+1555" }]]);
});

Deno.test("a format alone never blocks a send, nor hides other repairs", async () => {
  const properties = { day: { type: "string", format: "date" }, count: { type: "integer" } };
  await using server = await t.serve({ book: { input: { type: "object", properties } } });
  await server.heal("book", { day: "next week", count: "2" });
  assert.deepEqual(sent(server), [{ day: "next week", count: 2 }]);
});

Deno.test("a rejection refreshes the schema, and the call is repaired against the new one", async () => {
  await using server = await t.serve({ add: { input: z.object({ user_name: z.string() }) } });
  await server.heal("add", { user_name: "a" });
  server.tools.add.input = z.object({ userName: z.string() });
  const { body } = await server.heal("add", { user_name: "b" });
  assert.deepEqual([body.success, body.attempts, body.arguments], [true, 2, { userName: "b" }]);
  assert.equal(server.effects.length, 2);
});

Deno.test("a cached schema is refreshed before it refuses a call", async () => {
  await using server = await t.serve({ add: { input: z.object({ a: z.string() }) } });
  await server.heal("add", { a: "x" });
  server.tools.add.input = z.object({ other: z.number() });
  server.tools.fresh = {};
  assert.deepEqual((await server.heal("add", { other: 1 })).body.fixes, []);
  assert.equal((await server.heal("fresh")).body.success, true);
  assert.equal(server.effects.length, 3);
});

Deno.test("a repair that returns to earlier arguments escalates as a cycle", async () => {
  const run = ({ id }: { id: unknown }) => {
    const [expected, received] = typeof id === "string"
      ? ["number", "string"]
      : ["string", "number"];
    const issue = {
      code: "invalid_type",
      expected,
      received,
      path: ["id"],
      message: `Expected ${expected}, received ${received}`,
    };
    return toolError(
      `MCP error -32602: Invalid arguments for tool get: ${JSON.stringify([issue])}`,
    );
  };
  await using server = await t.serve({ get: { run } });
  const { body } = await server.heal("get", { id: "7" });
  assert.deepEqual([body.escalation.reason, sent(server)], ["cycle", [{ id: "7" }, { id: 7 }]]);
  const [escalation] = await t.stack.sql("select * from retry_escalations where id = $1", [
    body.escalation.id,
  ]);
  assert.deepEqual([escalation.status, escalation.run_id], ["open", body.run_id]);
});

Deno.test("repairs that never satisfy the server stop after three retries", async () => {
  const run = (args: Record<string, unknown>) => {
    const key = Object.keys(args).find((name) => typeof args[name] === "string");
    return toolError(
      `Input validation error: Invalid arguments for tool t: ${key}: Invalid input: expected number, received string`,
    );
  };
  await using server = await t.serve({ t: { run } });
  const { body } = await server.heal("t", { a: "1", b: "2", c: "3", d: "4", e: "5" });
  assert.deepEqual([body.escalation.reason, body.attempts, server.sends.length], [
    "max_attempts",
    4,
    4,
  ]);
});

Deno.test("a validation error after a write's work is not repaired and resent", async () => {
  const issues = [{
    code: "invalid_type",
    expected: "number",
    path: ["id"],
    message: "Invalid input: expected number, received string",
  }];
  await using server = await t.serve({ create: { run: () => toolError(JSON.stringify(issues)) } });
  const { body } = await server.heal("create", { id: "7" });
  assert.deepEqual([body.requires_retry, server.effects.length], [false, 1]);
  assert.notEqual(body.metadata.executed, "no");
});

Deno.test("a tool's name is corrected only where one tool can be meant", async () => {
  await using server = await t.serve({ send_sms: sms(), "get-user": {}, getUser: {} });
  const { body } = await server.heal("mcp__phone__Send-SMS", { phone: "+1555", message: "hi" });
  assert.deepEqual([body.success, body.fixes[0].rule, body.fixes.length], [true, "tool_name", 3]);
  assert.equal((await t.runOf(body)).tool, "send_sms");
  const ambiguous = await server.heal("get_user");
  assert.deepEqual([ambiguous.status, ambiguous.body.code, server.sends.length], [
    400,
    "unknown_tool",
    1,
  ]);
  const flagged = (await server.once("sendSms")).body;
  assert.deepEqual([flagged.code, flagged.requires_retry], ["unknown_tool", true]);
  assert.match(flagged.metadata.suggested_fix, /send_sms/);
});

Deno.test("a tool that was renamed since it was listed is found again", async () => {
  await using server = await t.serve({ add_note: {} });
  await server.heal("add_note");
  delete server.tools.add_note;
  server.tools.addNote = {};
  const { body } = await server.heal("add_note");
  assert.deepEqual([body.success, body.attempts, server.effects.at(-1)?.tool], [
    true,
    2,
    "addNote",
  ]);
});

Deno.test("a call whose server was down at first is still repaired before its one send", async () => {
  await using server = await t.serve({ send_sms: sms() });
  server.refuseNext({ status: 503 });
  const { body } = await server.heal("send_sms", { phone: "+1555", message: "hi" });
  assert.deepEqual([body.success, body.attempts], [true, 2]);
  assert.deepEqual(sent(server), [{ to: "+1555", message_text: "hi" }]);
});

Deno.test("an operator's rule serves the next call", async () => {
  await using server = await t.serve({
    list: { input: z.object({ state: z.enum(["Active", "Cleared"]) }) },
  });
  const operator = await t.stack.signUp({ operator: true });
  const rule = {
    server: server.name,
    tool_pattern: "li*",
    from_path: "/state",
    from_value: "Open",
    to_value: "Active",
  };
  assert.equal((await operator.client.from("retry_rules").insert(rule)).error, null);
  assert.deepEqual((await server.heal("list", { state: "Open" })).body.arguments, {
    state: "Active",
  });
});

Deno.test("arguments wrapped in the tool's own name are unwrapped, and in another's are not", async () => {
  await using server = await t.serve({ list_files: { input: z.object({ path: z.string() }) } });
  for (const wrapper of ["list_files", "ListFilesInput", "backup"]) {
    await server.heal("list_files", { [wrapper]: { path: wrapper } });
  }
  assert.deepEqual(sent(server), [{ path: "list_files" }, { path: "ListFilesInput" }]);
});
