import assert from "node:assert/strict";
import { useAccounts } from "../support/accounts.ts";
import { READ, startMcpServer } from "../support/mcp-server.ts";
import type { CallOptions } from "../support/stack.ts";

const TOKEN = "token-of-the-mail-server-1";
const t = useAccounts(() => ({ MCP_MAIL_TOKEN: TOKEN }));

const route = (name: string) => `retry-runs/servers/${encodeURIComponent(name)}`;
const test = ({ name }, call?: CallOptions) =>
  t.stack.call(`${route(name)}/test`, undefined, { ...call, method: "POST" });
const reset = ({ name }, call?: CallOptions) =>
  t.stack.call(`${route(name)}/breaker`, undefined, { ...call, method: "DELETE" });
const stored = ({ name }) =>
  t.stack.sql("select status, message from mcp_server_tests where server = $1", [name]);
const change = ({ name }, assignment: string) =>
  t.stack.sql(`update mcp_servers set ${assignment} where name = $1`, [name]);

async function openBreaker(server): Promise<void> {
  server.gate = () => new Response(null, { status: 503 });
  for (let failures = 0; failures < 5; failures++) await server.once("read");
  server.gate = undefined;
  assert.equal((await server.once("read")).body.code, "circuit_open");
}

Deno.test("a test lists a server's tools, also while it is disabled, and calls none", async () => {
  await using server = await startMcpServer({ send: {}, wipe: {} });
  const row = { name: "sales / EU 100%" };
  await t.stack.addServer(row.name, server.url);
  await change(row, "enabled = false");
  const operator = await t.stack.signUp({ operator: true });
  const verdict = { status: "ok", message: "It lists 2 tools." };
  assert.deepEqual((await test(row, { as: operator })).body, { success: true, ...verdict });
  assert.deepEqual([await stored(row), server.sends], [[verdict], []]);
});

Deno.test("a test warns of a secret's name that would be sent as it stands", async () => {
  const headers = { "x-key": "${MCP_MAIL_TOKEN}", "x-user": "${USER_ID}", "x-team": "${TEAM}" };
  await using server = await t.serve({ a: {} }, { headers });
  const { status, message } = (await test(server)).body;
  assert.deepEqual([status, message], [
    "warning",
    "${TEAM} is not filled in, and is sent as it stands.",
  ]);
});

Deno.test("a failed test names the cause, and neither gives nor stores a secret", async () => {
  await using unset = await t.serve({ a: {} }, { headers: { "x-key": "${MCP_NEVER_SET}" } });
  assert.partialDeepStrictEqual((await test(unset)).body, {
    success: false,
    fix: "Run: supabase secrets set MCP_NEVER_SET=...",
  });
  await using refusing = await t.serve({ a: {} }, { headers: { "x-key": "${MCP_MAIL_TOKEN}" } });
  refusing.gate = () => new Response(`Bad key ${TOKEN} \0`, { status: 401 });
  const told = (await test(refusing)).text + JSON.stringify(await stored(refusing));
  assert.match(told, /HTTP 401.*"failure".*HTTP 401/);
  assert.ok(!told.includes(TOKEN));
  assert.equal((await test({ name: "none" })).body.code, "unknown_server");
  assert.equal((await test({ name: "none\0" })).body.code, "bad_request");
});

Deno.test("a server for users' own accounts passes only where they can connect", async () => {
  await using notes = await t.serveNotes();
  assert.match((await test(notes)).body.message, /Only a user who has connected/);
  await t.configure(notes, { oauth_client_id: "id", oauth_client_secret: "${MCP_NO_SECRET}" });
  assert.match((await test(notes)).body.fix, /secrets set MCP_NO_SECRET=/);
});

Deno.test("only operators test a server, read its tests, or reset its breaker", async () => {
  await using server = await t.serve({ read: { annotations: READ } });
  const [user, operator] = [await t.stack.signUp(), await t.stack.signUp({ operator: true })];
  await openBreaker(server);
  await test(server);
  assert.equal((await test(server, { as: user })).status, 403);
  assert.equal((await reset(server, { as: user })).status, 403);
  assert.deepEqual((await user.client.from("mcp_server_tests").select()).data, []);
  assert.equal((await server.once("read")).body.code, "circuit_open");
  assert.deepEqual((await reset(server, { as: operator })).body, { success: true });
  assert.equal((await server.once("read")).body.success, true);
});

Deno.test("a change to how a server is reached clears its breaker and its test", async () => {
  await using server = await t.serve({ read: { annotations: READ } });
  const breakers = () => t.stack.sql("select from retry_breakers where server = $1", [server.name]);
  for (const assignment of ["url = url || '?v=2'", `headers = '{"x-v": "2"}'`, "auth = 'key'"]) {
    await openBreaker(server);
    await test(server);
    await change(server, "access = 'operators', enabled = true, url = url");
    assert.deepEqual([(await breakers()).length, (await stored(server)).length], [1, 1]);
    await change(server, assignment);
    assert.deepEqual([await breakers(), await stored(server)], [[], []], assignment);
  }
});

Deno.test("a server that is added again does not inherit the old one's breaker", async () => {
  await using server = await t.serve({ read: { annotations: READ } });
  await openBreaker(server);
  await t.stack.sql("delete from mcp_servers where name = $1", [server.name]);
  await t.stack.addServer(server.name, server.url);
  assert.equal((await server.once("read")).body.success, true);
});

Deno.test("the result for an address that was changed meanwhile is not stored", async () => {
  await using server = await t.serve({ a: {} });
  server.gate = async () => void await change(server, "url = url || '/typo'");
  assert.equal((await test(server)).body.success, true);
  assert.deepEqual(await stored(server), []);
});
