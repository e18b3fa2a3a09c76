import assert from "node:assert/strict";
import { z } from "zod";
import { startMcpServer } from "../support/mcp-server.ts";
import { type Loose, startStack, type TestUser } from "../support/stack.ts";

Deno.test("resolving a tool call's escalation", async (t) => {
  await using stack = await startStack();
  await using server = await startMcpServer({
    send: { input: { type: "object" } },
    file_ticket: {
      input: z.strictObject({ synopsis: z.string(), api_key: z.string().optional() }),
    },
    book: { input: z.strictObject({ seats: z.number(), api_key: z.string(), body: z.string() }) },
  });
  await stack.addServer("desk", server.url);
  const [owner, operator] = [await stack.signUp(), await stack.signUp({ operator: true })];

  const call = async (tool: string, args: unknown, as = owner): Promise<Loose> =>
    (await stack.call("mcp-execute", { server: "desk", tool, arguments: args, retry: true }, {
      as,
    })).body;
  const resolve = (id: string, body: unknown, as: TestUser = operator) =>
    stack.call(`escalations/${id}/resolve`, body, { as });
  /** A write whose reply is lost. */
  async function unknownOutcome(args: unknown = { to: "a" }): Promise<Loose> {
    await stack.sql("delete from retry_breakers");
    server.failNext({ connection: "drop" });
    const answer = await call("send", args);
    assert.equal(answer.escalation?.reason, "outcome_unknown", JSON.stringify(answer));
    server.sends.length = 0;
    return answer;
  }

  await t.step("ten resends at once send once, with the whole original arguments", async () => {
    const args = { password: "hunter22", body: `${"x".repeat(5_000)}\0` };
    const { escalation, run_id } = await unknownOutcome(args);
    const [{ input }] = await stack.sql("select input from retry_logs where run_id = $1", [run_id]);
    assert.equal(input.password, "[masked]");
    const answers = await Promise.all(
      Array.from({ length: 10 }, () => resolve(escalation.id, { action: "resend" })),
    );
    assert.deepEqual(answers.map(({ status }) => status).sort(), [200, ...Array(9).fill(409)]);
    assert.deepEqual(server.sends.map((send) => send.arguments), [args]);
  });

  await t.step(
    "accept records that the call took effect, and abort does not; neither sends",
    async () => {
      for (const [action, executed] of [["accept", "yes"], ["abort", "maybe"]]) {
        const { escalation, run_id } = await unknownOutcome();
        const { body } = await resolve(escalation.id, { action }, owner);
        assert.deepEqual([body.success, body.result, server.sends], [true, null, []]);
        assert.deepEqual(
          await stack.sql("select executed from retry_runs where id = $1", [run_id]),
          [{ executed }],
        );
      }
    },
  );

  await t.step(
    "an edit of the masked log is sent with its secrets and long values restored",
    async () => {
      const args = { seats: "several", api_key: "k-12345", body: "y".repeat(3_000) };
      const { escalation, run_id } = await call("book", args);
      const { data } = await operator.client.from("retry_runs").select("input").eq("id", run_id)
        .single();
      assert.equal(data?.input.api_key, "[masked]");
      const moved = await resolve(escalation.id, {
        action: "manual_fix",
        input: { ...data?.input, body: "[masked]" },
      });
      assert.match(moved.body.error, /at \/input\/body: /);
      assert.equal(
        (await resolve(escalation.id, { action: "manual_fix", input: [1] })).status,
        400,
      );
      assert.equal(server.sends.length, 0);
      const { body } = await resolve(escalation.id, {
        action: "manual_fix",
        input: { ...data?.input, seats: 3 },
      });
      assert.equal(body.success, true);
      assert.deepEqual(server.sends.map((send) => send.arguments), [{ ...args, seats: 3 }]);
    },
  );

  await t.step(
    "a person's fix teaches a rule that repairs the first caller's next call",
    async () => {
      const { escalation } = await call("file_ticket", { gist: "Printer jams" });
      const { body } = await resolve(escalation.id, {
        action: "manual_fix",
        input: { synopsis: "Printer jams" },
      });
      assert.equal(body.result.fixes[0].fixed_by, "person");
      const next = await call("file_ticket", { gist: "Lift stuck" });
      assert.deepEqual(next.fixes.map((fix: Loose) => fix.fixed_by), ["learned"]);
      assert.deepEqual(server.effects.at(-1)?.arguments, { synopsis: "Lift stuck" });
      assert.equal(
        (await call("file_ticket", { gist: "Door" }, await stack.signUp())).success,
        false,
      );
    },
  );

  await t.step("a resend that the server turns down gets its own escalation", async () => {
    const { escalation } = await unknownOutcome();
    server.failNext({ status: 403 });
    const { status, body } = await resolve(escalation.id, { action: "resend" });
    assert.deepEqual([status, body.success, body.code], [200, false, "permission"]);
    assert.ok(body.result.escalation, "the call has nobody to resume it");
    assert.equal(
      (await resolve(body.result.escalation.id, { action: "resend" })).body.success,
      true,
    );
  });

  await t.step(
    "a call whose worker died is swept, and resent as it was about to go out",
    async () => {
      const id = crypto.randomUUID();
      const run = {
        id,
        user_id: owner.id,
        kind: "tool_call",
        server: "desk",
        tool: "send",
        repeatable: false,
      };
      await stack.sql(
        "select retry_open_run($1, $2, $3)",
        [
          { run, time_left_ms: -1 },
          { server: "desk", tool: "Send", arguments: "{to: 'a'}", retry: true },
          { tool: "send", arguments: { to: "a" } },
        ].map((value) => JSON.stringify(value)),
      );
      await stack.sql("select retry_sweep()");
      const [escalation] = await stack.sql("select id from retry_escalations where run_id = $1", [
        id,
      ]);
      assert.equal((await resolve(escalation.id, { action: "resend" })).body.success, true);
      assert.deepEqual(server.effects.at(-1), { tool: "send", arguments: { to: "a" } });
    },
  );

  await t.step("an operator's resend has no more access than the first caller", async () => {
    const { escalation } = await unknownOutcome();
    await stack.addServer("desk", server.url, { access: "operators" });
    assert.equal((await resolve(escalation.id, { action: "resend" })).body.code, "forbidden");
    assert.deepEqual(server.sends, []);
    assert.equal((await resolve(escalation.id, { action: "abort" })).status, 200);
  });
});
