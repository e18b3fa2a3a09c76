import assert from "node:assert/strict";
import { useStack } from "../support/tool-calls.ts";
import { until } from "../support/until.ts";

const t = useStack();
const keyed = (key: string, as?: { token: string }) => ({
  as,
  headers: { "idempotency-key": key },
});

Deno.test("20 concurrent requests with one key send once, and a repeat gets the first answer", async () => {
  await using server = await t.serve({ write: {} });
  const answers = await Promise.all(
    Array.from({ length: 20 }, () => server.heal("write", { n: 1 }, keyed("a"))),
  );
  const first = answers.find(({ status }) => status === 200)!;
  for (const answer of answers) {
    assert.ok(answer.text === first.text || answer.body.code === "in_progress");
  }
  const repeat = await server.heal("write", { n: 1 }, keyed("a"));
  assert.deepEqual([repeat.text, repeat.headers.get("idempotent-replayed")], [first.text, "true"]);
  assert.equal(server.sends.length, 1);
});

Deno.test("a key is its caller's own, and fits only its own request", async () => {
  await using server = await t.serve({ write: {} });
  const [ann, bob] = [await t.stack.signUp(), await t.stack.signUp()];
  await server.heal("write", { a: 1, b: 2 }, keyed("b", ann));
  assert.equal((await server.heal("write", { b: 2, a: 1 }, keyed("b", ann))).status, 200);
  const conflict = await server.heal("write", { a: 2 }, keyed("b", ann));
  assert.deepEqual([conflict.status, conflict.body.code, server.sends.length], [
    409,
    "idempotency_conflict",
    1,
  ]);
  await server.heal("write", { a: 1, b: 2 }, keyed("b", bob));
  assert.equal(server.sends.length, 2);
});

Deno.test("an answer with executed: no frees the key, and an unknown outcome keeps it", async () => {
  await using server = await t.serve({ write: {} });
  server.failNext({ status: 401 }, { connection: "drop", afterEffect: true });
  assert.equal((await server.heal("write", {}, keyed("c"))).body.code, "auth");
  const unknown = await server.heal("write", {}, keyed("c"));
  assert.equal(unknown.body.escalation.reason, "outcome_unknown");
  assert.equal((await server.heal("write", {}, keyed("c"))).text, unknown.text);
  assert.equal(server.sends.length, 2);
});

Deno.test("a key expires after 24 hours", async () => {
  await using server = await t.serve({ write: {} });
  await server.heal("write", {}, keyed("d"));
  await t.stack.sql(
    "update retry_idempotency_keys set created_at = now() - interval '25 hours' where key = 'd'",
  );
  await server.heal("write", { other: true }, keyed("d"));
  assert.equal(server.sends.length, 2);
});

Deno.test("a swept run's key answers with its escalation, until a late close overrides it", async () => {
  const gate = Promise.withResolvers<string>();
  await using server = await t.serve({ write: { run: () => gate.promise } });
  const calling = server.heal("write", {}, keyed("e"));
  await until(() => server.effects.length === 1);
  assert.equal((await server.heal("write", {}, keyed("e"))).body.code, "in_progress");

  await t.stack.sql(
    "update retry_runs set deadline_at = now() - interval '1 second' where server = $1",
    [server.name],
  );
  assert.equal((await t.stack.admin.rpc("retry_sweep")).data.escalated, 1);
  const swept = (await server.heal("write", {}, keyed("e"))).body;
  assert.deepEqual([swept.escalation.reason, swept.metadata.executed], [
    "outcome_unknown",
    "maybe",
  ]);

  gate.resolve("done");
  const { body } = await calling;
  assert.deepEqual([body.run_id, (await t.runOf(body)).status], [swept.run_id, "succeeded"]);
  const escalations = await t.stack.sql("select status from retry_escalations where run_id = $1", [
    body.run_id,
  ]);
  assert.deepEqual(escalations, [{ status: "superseded" }]);
  assert.equal((await server.heal("write", {}, keyed("e"))).body.success, true);
  assert.equal(server.sends.length, 1);
});

Deno.test("a freed key leads to one write, whether the caller or a person takes it up", async () => {
  await using server = await t.serve({ write: { input: { type: "object", required: ["to"] } } });
  const resolve = ({ escalation }: { escalation: { id: string } }) =>
    t.stack.call(`escalations/${escalation.id}/resolve`, {
      action: "manual_fix",
      input: { to: "a" },
    });
  const first = (await server.heal("write", {}, keyed("f"))).body;
  const second = (await server.heal("write", {}, keyed("f"))).body;
  assert.equal((await resolve(first)).body.code, "already_resolved");
  const { result } = (await resolve(second)).body;
  assert.deepEqual((await server.heal("write", {}, keyed("f"))).body, result);
  assert.equal((await server.heal("write", { to: "a" }, keyed("f"))).status, 409);
  assert.equal(server.effects.length, 1);
});
