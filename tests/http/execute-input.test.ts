import assert from "node:assert/strict";
import { z } from "zod";
import { toolError } from "../support/mcp-server.ts";
import { useStack } from "../support/tool-calls.ts";

const t = useStack();

Deno.test("bad input is refused with its cause, and changes nothing", async () => {
  await using server = await t.serve({ echo: {} });
  const call = { server: server.name, tool: "echo" };
  const cases: [unknown, number, string, RegExp][] = [
    ['{"server": "mail",', 400, "bad_request", /not valid JSON/],
    ["", 400, "bad_request", /empty/],
    ["[]", 400, "bad_request", /JSON object/],
    [{ tool: "echo" }, 400, "bad_request", /\/server/],
    [{ ...call, retry: "yes" }, 400, "bad_request", /\/retry.*boolean/],
    [{ ...call, arguments: [1] }, 400, "bad_request", /\/arguments/],
    [{ ...call, args: { a: 1 } }, 400, "bad_request", /"args"/],
    [{ ...call, tool: "x".repeat(256) }, 400, "bad_request", /\/tool.*255/],
    [{ ...call, conversation_id: "a\0b" }, 400, "bad_request", /\/conversation_id/],
    [`{"arguments":${"[".repeat(100_000)}`, 400, "bad_request", /nesting.*64/],
    [
      { ...call, arguments: { text: "x".repeat(4.1 * 2 ** 20) } },
      413,
      "too_large",
      /4194304 bytes/,
    ],
    [{ ...call, server: "'; drop table retry_runs; --" }, 404, "unknown_server", /drop table/],
  ];
  for (const [request, status, code, cause] of cases) {
    const answer = await t.stack.call("mcp-execute", request);
    assert.deepEqual([answer.status, answer.body.success, answer.body.code], [status, false, code]);
    assert.match(answer.body.error, cause);
  }
  const longKey = await server.once("echo", {}, {
    headers: { "idempotency-key": "k".repeat(256) },
  });
  assert.match(longKey.body.error, /Idempotency-Key/);
  assert.deepEqual([server.methods, await t.stack.sql("select from retry_runs")], [[], []]);
});

const AWKWARD = String
  .raw`"text":"a\u0000b \ud83d","__proto__":{"admin":true},"id":1388204719355217921,"k\u0000":1e400`;

for (const sessions of [false, true]) {
  Deno.test(`NUL, half an emoji, __proto__ and a 19-digit id pass unaltered (sessions: ${sessions})`, async () => {
    await using server = await t.serve({ echo: { input: z.looseObject({ count: z.number() }) } }, {
      sessions,
    });
    const request =
      `{"server":"${server.name}","tool":"echo","retry":true,"arguments":{${AWKWARD},"count":"2"}}`;
    const headers = { "idempotency-key": server.name };
    const { body, text } = await t.stack.call("mcp-execute", request, { headers });
    assert.equal(body.success, true);
    for (const copy of [server.sends[0].text, text]) {
      assert.ok(copy.includes(`{${AWKWARD},"count":2}`), copy);
    }
    assert.equal((await t.stack.call("mcp-execute", request, { headers })).text, text);
    const [log] = await t.stack.sql(
      "select input ->> 'id' id, input -> '__proto__' proto from retry_logs where run_id = $1",
      [body.run_id],
    );
    assert.deepEqual(log, { id: "1388204719355217921", proto: { admin: true } });
  });
}

Deno.test("a server's awkward error is still logged", async () => {
  await using server = await t.serve({ echo: {} });
  server.failNext({
    rpcError: { code: 2 ** 40, message: `nul \0, half \ud83d ${"x".repeat(50_000)}` },
  });
  const { body } = await server.heal("echo");
  assert.equal((await t.runOf(body)).status, "failed");
  assert.match((await t.logsOf(body))[0].error, /nul ., half/);
});

Deno.test("the log masks secrets and cuts long values, while the server gets both whole", async () => {
  await using server = await t.serve({
    login: { run: ({ password }) => toolError(`${password} is wrong`) },
  });
  const args = {
    password: "correct-horse",
    note: "use Bearer abc123def456ghi",
    file: "x".repeat(100_000),
    max_tokens: 5,
  };
  const { body } = await server.heal("login", args);
  assert.deepEqual(server.sends[0].arguments, args);
  const [log] = await t.logsOf(body);
  const fingerprints = await t.stack.sql("select message from retry_fingerprints");
  assert.doesNotMatch(
    JSON.stringify([log, await t.runOf(body), fingerprints, t.stack.logs]),
    /correct-horse|abc123def/,
  );
  assert.deepEqual([log.input.max_tokens, log.input.file.length < 3_000], [5, true]);
});
