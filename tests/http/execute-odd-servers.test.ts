import assert from "node:assert/strict";
import { type Fault, toolError } from "../support/mcp-server.ts";
import { useStack } from "../support/tool-calls.ts";

const SECRET = 'a/b"c+d1234567';
const t = useStack({ MCP_KEY: SECRET, MULLIGAN_SEND_TIMEOUT_MS: "6000" });
const json = { "content-type": "application/json" };
const rpcError = (code: number, message: string) =>
  JSON.stringify({ jsonrpc: "2.0", id: 1, error: { code, message } });

Deno.test("an older server works however it mishandles the probe for the newest revision", async () => {
  const faults: Fault[] = [{ status: 202 }, { status: 204 }, { status: 500 }, { status: 501 }, {
    connection: "drop",
  }, { connection: "stall" }];
  for (const fault of faults) {
    await using server = await t.serve({ write: {} }, { sessions: true });
    server.refuseNext(fault);
    assert.equal((await server.once("write")).body.error, null, JSON.stringify(fault));
  }
});

Deno.test("a server without a tool list is still called, under any status", async () => {
  for (const status of [200, 400, 404, 500]) {
    await using server = await t.serve({ write: {} });
    const fault = status === 200
      ? { rpcError: { code: -32601, message: "Method not found" } }
      : { status, headers: json, body: rpcError(-32601, "Method not found") };
    server.refuseNext(undefined, fault);
    assert.equal((await server.heal("write")).body.error, null, String(status));
  }
});

Deno.test("an empty cursor that the server then rejects ends the list", async () => {
  await using server = await t.serve({ write: {} });
  server.refuseNext(
    undefined,
    { rawResult: '{"tools":[{"name":"write"},7],"nextCursor":""}' },
    { rpcError: { code: -32602, message: "Invalid cursor" } },
  );
  assert.equal((await server.heal("write")).body.error, null);
});

Deno.test("a write whose reply cannot be read has an unknown outcome", async () => {
  const faults: Fault[] = [{ status: 200, headers: json, body: '{"jsonrpc":"2.0","id":3,"res' }, {
    status: 204,
  }, { status: 500, body: "Oops" }];
  for (const fault of faults) {
    await using server = await t.serve({ write: {} });
    server.failNext({ ...fault, afterEffect: true });
    const { body } = await server.heal("write");
    assert.deepEqual(
      [body.escalation?.reason, server.effects.length],
      ["outcome_unknown", 1],
      JSON.stringify(fault),
    );
  }
});

Deno.test("a wrong address is named as the cause", async () => {
  const page = { status: 200, headers: { "content-type": "text/html" }, body: "<html></html>" };
  const moved = { status: 301, headers: { location: "/elsewhere" } };
  for (const [fault, advice] of [[page, /MCP endpoint/], [moved, /redirects/]] as const) {
    await using server = await t.serve({ write: {} });
    server.refuseNext(fault, fault, fault);
    assert.match((await server.heal("write")).body.error, advice);
  }
});

Deno.test("a credential is masked however the server quotes it", async () => {
  const tools = {
    page: {
      run: () => JSON.stringify({ next: `/more?key=${encodeURIComponent(SECRET)}`, key: SECRET }),
    },
    fail: { run: () => toolError(`Bad key ${SECRET}`) },
  };
  await using server = await t.serve(tools, { headers: { "x-key": "${MCP_KEY}" } });
  server.failNext({
    status: 401,
    headers: json,
    body: JSON.stringify({ got: SECRET }).replaceAll("/", "\\/"),
  });
  for (const tool of ["page", "page", "fail"]) {
    const { body, text } = await server.heal(tool);
    assert.match(text, /\[masked\]/);
    assert.doesNotMatch(text + JSON.stringify(await t.logsOf(body)), /1234567/);
  }
});

Deno.test("a tool's own error proves nothing by its session words or its HTTP status", async () => {
  const result =
    '{"jsonrpc":"2.0","id":1,"result":{"isError":true,"content":[{"type":"text","text":"Sent 3 of 5"}]}}';
  const faults: Fault[] = [
    { rpcError: { code: -32000, message: "Session expired" } },
    {
      status: 400,
      headers: json,
      body: rpcError(-32603, "Card charged, but the checkout session has expired"),
    },
    {
      status: 404,
      headers: json,
      body: rpcError(-32603, "Order created, but customer 5 not found"),
    },
    { status: 404, headers: json, body: result },
    { status: 429, headers: { ...json, "retry-after": "0" }, body: result },
  ];
  for (const [index, fault] of faults.entries()) {
    await using server = await t.serve({ write: {} }, { sessions: index > 0 });
    server.faultFor = () => ({ ...fault, afterEffect: true });
    const { body } = await server.heal("write");
    assert.deepEqual(
      [body.requires_retry, server.effects.length],
      [false, 1],
      JSON.stringify(fault),
    );
  }
});

Deno.test("a tool's own errors under HTTP 500 do not open the breaker", async () => {
  await using server = await t.serve({ write: {} });
  server.failNext(
    ...Array(5).fill({
      status: 500,
      headers: json,
      body: rpcError(-32603, "Customer 5 not found"),
    }),
  );
  for (let i = 0; i < 5; i++) await server.heal("write");
  assert.equal((await server.heal("write")).body.code, null);
});
