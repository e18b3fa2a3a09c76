import assert from "node:assert/strict";
import { READ, toolError } from "../support/mcp-server.ts";
import { useStack } from "../support/tool-calls.ts";

const t = useStack();
const TOOLS = { lookup: { annotations: READ } };
const COUNTS = "calls, refused, waiting, recovered, users_hit";

async function rows(query) {
  const { data, error } = await query;
  assert.equal(error, null);
  return data;
}
const outagesOf = (server, client = t.stack.admin, columns = "*") =>
  rows(client.from("retry_outages").select(columns).eq("server", server.name).order("started_at"));
const hitBy = async ({ client }, args) =>
  (await rows(client.rpc("retry_users_hit", args))).map((row) => [row.user_id, row.runs]);
const endPause = (server) =>
  t.stack.sql("update retry_breakers set open_until = now() where server = $1", [server.name]);

/** Five calls fail, each on one attempt, which pauses their caller. */
async function takeDown(server, as) {
  server.faultFor = () => ({ status: 502 });
  const answers = [];
  for (let i = 0; i < 5; i++) answers.push((await server.once("lookup", {}, { as })).body);
  return answers;
}

Deno.test("an outage counts each call that failed, was refused or waits, and is kept", async () => {
  await using server = await t.serve(TOOLS);
  const operator = await t.stack.signUp({ operator: true });
  const [ann, bob, idle] = [await t.stack.signUp(), await t.stack.signUp(), await t.stack.signUp()];
  await server.heal("lookup", {}, { as: idle });
  await takeDown(server, ann);
  await server.once("lookup", {}, { as: bob });
  for (let i = 0; i < 3; i++) {
    assert.equal((await server.heal("lookup", {}, { as: ann })).body.code, "circuit_open");
  }
  const waits = await server.durably("lookup", {}, { as: ann });
  assert.equal(waits.status, 202);
  assert.deepEqual(await outagesOf(server, operator.client, `${COUNTS}, ended_at`), [
    { calls: 10, refused: 3, waiting: 1, recovered: 0, users_hit: 2, ended_at: null },
  ]);

  server.faultFor = () => undefined;
  await endPause(server);
  await t.hurry(waits.body);
  assert.equal((await t.endOf(waits.body)).status, "succeeded");
  await server.heal("lookup", {}, { as: idle });
  const [{ id: incident, ended_at, calls, waiting, recovered }] = await outagesOf(server);
  assert.ok(ended_at);
  assert.deepEqual([calls, waiting, recovered], [10, 0, 1]);
  assert.deepEqual(await hitBy(operator, { incident }), [[ann.id, 9], [bob.id, 1]]);
  const runsOf = async ({ client }) =>
    (await rows(client.rpc("retry_find_runs", { incident }))).length;
  assert.deepEqual([await runsOf(operator), await runsOf(bob), await runsOf(idle)], [10, 1, 0]);

  // A user sees only an outage that hit them, and only their own part in it.
  assert.deepEqual(await outagesOf(server, bob.client, COUNTS), [
    { calls: 1, refused: 0, waiting: 0, recovered: 0, users_hit: 1 },
  ]);
  assert.deepEqual(await hitBy(bob, { incident }), [[bob.id, 1]]);
  assert.deepEqual(await hitBy(idle, { incident }), []);
  const tables = ["retry_outages", "retry_incidents", "retry_incident_runs"];
  for (const table of tables) assert.deepEqual(await rows(idle.client.from(table).select()), []);
  await idle.client.auth.signOut();
  for (
    const query of [
      ...tables.map((name) => idle.client.from(name).select()),
      idle.client.rpc("retry_users_hit", { incident }),
    ]
  ) {
    assert.match((await query).error.message, /permission denied/);
  }
});

Deno.test("failures that open no breaker are no outage, and the sweep forgets them", async () => {
  await using server = await t.serve(TOOLS);
  server.failNext({ status: 502 });
  assert.equal((await server.heal("lookup")).body.attempts, 2);
  assert.deepEqual(await outagesOf(server), []);
  const kept = () => t.stack.sql("select from retry_incidents where server = $1", [server.name]);
  assert.equal((await kept()).length, 1);
  await rows(t.stack.admin.rpc("retry_sweep"));
  assert.equal((await kept()).length, 0);
});

Deno.test("deleting a breaker ends its outage, and the next one is counted apart", async () => {
  await using server = await t.serve(TOOLS);
  await takeDown(server);
  await t.stack.sql("delete from retry_breakers where server = $1", [server.name]);
  await takeDown(server);
  await server.heal("lookup");
  const outages = await outagesOf(server);
  assert.deepEqual(outages.map((row) => [row.calls, row.ended_at !== null]), [[5, true], [
    6,
    false,
  ]]);
});

Deno.test("deleting a server ends its outage", async () => {
  await using server = await t.serve(TOOLS);
  await takeDown(server, await t.stack.signUp());
  await t.stack.sql("delete from mcp_servers where name = $1", [server.name]);
  assert.deepEqual((await outagesOf(server)).map((row) => row.ended_at !== null), [true]);
});

Deno.test("erasure takes a user out of an outage, and retention takes the outage", async () => {
  await using server = await t.serve(TOOLS);
  const [ann, bob] = [await t.stack.signUp(), await t.stack.signUp()];
  await takeDown(server, ann);
  await server.once("lookup", {}, { as: bob });
  await t.stack.sql("delete from auth.users where id = $1", [ann.id]);
  const [{ id: incident }] = await outagesOf(server);
  assert.deepEqual(await hitBy({ client: t.stack.admin }, { incident }), [[bob.id, 1]]);

  const sweptAfterAgeing = async (table: string, column: string) => {
    await t.stack.sql(
      `update ${table} set ${column} = now() - interval '31 days' where server = $1`,
      [server.name],
    );
    await rows(t.stack.admin.rpc("retry_sweep"));
    return (await outagesOf(server)).length;
  };
  assert.equal(await sweptAfterAgeing("retry_incidents", "ended_at"), 1);
  assert.equal(await sweptAfterAgeing("retry_runs", "created_at"), 0);
});

Deno.test("a failure that opens no breaker tells whom it hit in a period", async () => {
  await using server = await t.serve({
    lookup: { annotations: READ, run: () => toolError("401 Unauthorized") },
  });
  const operator = await t.stack.signUp({ operator: true });
  const [ann, bob] = [await t.stack.signUp(), await t.stack.signUp()];
  for (const as of [ann, ann, bob]) await server.heal("lookup", {}, { as });
  const [{ failure_fingerprint: fingerprint }] = await t.stack.sql(
    `update retry_run_failures set created_at = now() - interval '2 hours' where user_id = $1
     returning failure_fingerprint`,
    [bob.id],
  );
  assert.deepEqual(await hitBy(operator, { fingerprint }), [[ann.id, 2]]);
  const since = new Date(Date.now() - 86_400_000).toISOString();
  assert.deepEqual(await hitBy(operator, { fingerprint, since }), [[ann.id, 2], [bob.id, 1]]);
  assert.deepEqual(await hitBy(bob, { fingerprint, since }), [[bob.id, 1]]);
  assert.deepEqual(await outagesOf(server), []);
});
