import assert from "node:assert/strict";
import { toolError } from "../support/mcp-server.ts";
import { useStack } from "../support/tool-calls.ts";

const t = useStack({ MCP_KEY: "key-of-the-server" });

/** All that the run's owner and the operators can read of a call that its tool refuses. */
async function loggedOf(args, complain) {
  await using server = await t.serve({ unlock: { run: (sent) => toolError(complain(sent)) } });
  const { body } = await server.heal("unlock", args);
  assert.equal(server.sends.length, 1);
  const failures = await t.stack.sql("select * from retry_run_failures where run_id = $1", [
    body.run_id,
  ]);
  const logged = JSON.stringify([await t.runOf(body), await t.logsOf(body), failures]);
  assert.match(logged, /The vault refused/);
  return logged;
}

Deno.test("a secret in a model's raw text stays out of the log when an error echoes it", async () => {
  const logged = await loggedOf(
    '{"password": "swordfish"}',
    ({ password }) => `The vault refused ${password}.`,
  );
  assert.doesNotMatch(logged, /swordfish/);
});

Deno.test("raw text is logged without the values of its secret keys", async () => {
  for (
    const text of [
      '{"cookie": "swordfish", "cardNumber": 4111111111111111, "door": "front"}',
      "{'authorization': 'swordfish', 'door': 'front'}",
      `{"password": "it's a \\"swordfish\\"", "door": "front"}`,
    ]
  ) {
    const logged = await loggedOf(text, () => "The vault refused.");
    assert.doesNotMatch(logged, /swordfish|4111111111111111/, text);
    assert.match(logged, /front/);
  }
});

Deno.test("a secret that begins with another is masked whole", async () => {
  const logged = await loggedOf(
    { old_password: "open", new_password: "openswordfish" },
    (sent) => `The vault refused ${sent.new_password}.`,
  );
  assert.doesNotMatch(logged, /swordfish/);
});

Deno.test("a secret is masked where an error quotes it as JSON", async () => {
  const logged = await loggedOf(
    { password: 'a\\b"swordfish' },
    ({ password }) => `The vault refused ${JSON.stringify(password)}.`,
  );
  assert.doesNotMatch(logged, /swordfish/);
});

Deno.test("no part of a secret survives in a failure's pattern", async () => {
  const logged = await loggedOf(
    { password: "7 swordfish!42" },
    ({ password }) => `The vault refused ${password}.`,
  );
  assert.doesNotMatch(logged, /swordfish/);
});

Deno.test("a server's credential is masked where its result uses it as a key", async () => {
  const run = () => ({ content: [], structuredContent: { "key-of-the-server": { calls: 3 } } });
  await using server = await t.serve({ usage: { run } }, { headers: { "x-key": "${MCP_KEY}" } });
  const { body } = await server.heal("usage");
  assert.deepEqual(body.data.structuredContent, { "[masked]": { calls: 3 } });
});

Deno.test("a call is logged although Postgres cannot hold the name that its server gives the tool", async () => {
  for (const name of ["add\0note", "add\ud83dnote"]) {
    await using server = await t.serve({ [name]: {} }, { sessions: true });
    const { body } = await server.heal("add_note");
    assert.equal(body.success, true);
    assert.equal((await t.runOf(body)).status, "recovered");
    assert.equal((await t.logsOf(body)).length, 1);
  }
});
