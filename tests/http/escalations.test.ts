import assert from "node:assert/strict";
import { resolveAnswerSchema } from "../../shared/escalations/schemas.ts";
import { type Loose, startStack, type TestUser } from "../support/stack.ts";
import { bundle, entryOf, minimal } from "../unit/classification/fixtures.ts";

const PER_MINUTE = 100;

Deno.test("resolving an escalation", async (t) => {
  await using stack = await startStack({ env: { MULLIGAN_REQUESTS_PER_MINUTE: `${PER_MINUTE}` } });
  const [owner, stranger] = [await stack.signUp(), await stack.signUp()];
  const operator = await stack.signUp({ operator: true });
  const sound = minimal([1]).classification;

  async function escalated(request: Loose = minimal([0, 0]), as: TestUser | null = owner) {
    const { body } = await stack.call("verify-classification", request, { as: as ?? undefined });
    return { id: body.escalation.id as string, runId: body.run_id as string };
  }
  const resolve = (id: string, body: unknown, as: TestUser | null = owner) =>
    stack.call(`escalations/${id}/resolve`, body, { as: as ?? undefined });
  const rowOf = async (id: string) =>
    (await stack.sql(
      "select status, action, note, resolved_by from retry_escalations where id = $1",
      [id],
    ))[0];
  const childrenOf = (runId: string) =>
    stack.sql("select user_id, status from retry_runs where parent_run_id = $1", [runId]);

  await t.step(
    "manual_fix verifies the input in a child run that belongs to the first caller",
    async () => {
      const { id, runId } = await escalated();
      const input = minimal([60, 20]).classification;
      const { body } = await resolve(
        id,
        { action: "manual_fix", input, note: "Read it" },
        operator,
      );
      resolveAnswerSchema.parse(body);
      assert.deepEqual([body.success, body.escalation.id, body.result.decision], [
        true,
        id,
        "AUTO_ACCEPT",
      ]);
      assert.deepEqual(body.result.classification, minimal([0.75, 0.25]).classification);
      assert.deepEqual(body.result.fixes.map((fix: Loose) => fix.fixed_by), ["person", "rule"]);
      assert.deepEqual(await childrenOf(runId), [{ user_id: owner.id, status: "recovered" }]);
      assert.deepEqual(await rowOf(id), {
        status: "resolved",
        action: "manual_fix",
        note: "Read it",
        resolved_by: operator.id,
      });
    },
  );

  await t.step(
    "a child that fails gets its own escalation, which resumes from the child's input",
    async () => {
      const { id } = await escalated();
      const { body } = await resolve(id, {
        action: "manual_fix",
        input: minimal([1], 4).classification,
      });
      assert.deepEqual([body.success, body.code, body.escalation.status], [
        false,
        "needs_review",
        "resolved",
      ]);
      const next = await resolve(body.result.escalation.id, {
        action: "correct_source",
        input: { total_pages: 4 },
      });
      assert.equal(next.body.success, true);
      assert.deepEqual(next.body.result.classification, minimal([1], 4).classification);
    },
  );

  await t.step(
    "correct_source verifies the whole classification, though the log shows it masked",
    async () => {
      const request = bundle((r) => {
        Object.assign(r.classification, { api_key: "k-12345", reasoning: "x".repeat(5_000) });
        r.document.pages[0].text = "unreadable scan";
      });
      const { id, runId } = await escalated(request);
      const [{ input }] = await stack.sql("select input from retry_logs where run_id = $1", [
        runId,
      ]);
      assert.equal(input.api_key, "[masked]");
      const document = bundle((r) => r.document.pages[0].text += " Name: [masked]").document;
      const { body } = await resolve(id, { action: "correct_source", input: document });
      assert.deepEqual([body.success, body.result.classification], [true, request.classification]);
    },
  );

  await t.step("an edit of the log's cut copy is verified whole", async () => {
    const whole = minimal(Array(200).fill(0.005));
    const request = structuredClone(whole);
    entryOf(request).segment_share = -1;
    const { id, runId } = await escalated(request);
    const { data } = await owner.client.from("retry_logs").select("input").eq("run_id", runId)
      .single();
    assert.equal(data?.input.segments[0].segment_composition.at(-1), "… [200 items]");
    entryOf({ classification: data?.input }).segment_share = 0.005;
    const { body } = await resolve(id, { action: "manual_fix", input: data?.input });
    assert.deepEqual([body.success, body.result.classification], [true, whole.classification]);
  });

  await t.step("ten resolutions at once run once", async () => {
    const { id, runId } = await escalated();
    const answers = await Promise.all(
      Array.from({ length: 10 }, () => resolve(id, { action: "manual_fix", input: sound })),
    );
    assert.deepEqual(answers.map(({ status }) => status).sort(), [200, ...Array(9).fill(409)]);
    assert.equal((await childrenOf(runId)).length, 1);
  });

  await t.step("of ten that run nothing, one closes it", async () => {
    const { id } = await escalated();
    const answers = await Promise.all(
      Array.from({ length: 10 }, () => resolve(id, { action: "abort" })),
    );
    assert.deepEqual(answers.map(({ status }) => status).sort(), [200, ...Array(9).fill(409)]);
  });

  await t.step("a stranger gets the answer that an id which does not exist gets", async () => {
    const [open, closed, backends] = [
      await escalated(),
      await escalated(),
      await escalated(undefined, null),
    ];
    await resolve(closed.id, { action: "abort" });
    const nothing = await resolve(crypto.randomUUID(), { action: "abort" }, stranger);
    assert.deepEqual([nothing.status, nothing.body.code], [404, "unknown_escalation"]);
    for (const id of [open.id, closed.id, backends.id, "not-an-id"]) {
      for (const action of ["abort", "resend", "manual_fix"]) {
        assert.equal((await resolve(id, { action }, stranger)).text, nothing.text);
      }
    }
    assert.equal((await rowOf(open.id)).status, "open");
    for (const client of [stranger.client, owner.client]) {
      const { data, error } = await client.rpc("retry_read_escalation", {
        escalation_id: open.id,
        with_payload: true,
      });
      assert.ok(data === null && error);
    }
  });

  await t.step("an action that does not fit lists those that do", async () => {
    const { id } = await escalated();
    for (const action of ["resend", "skip_problematic", "constructor", undefined]) {
      const { status, body } = await resolve(id, { action });
      assert.deepEqual([status, body.code], [400, "bad_request"]);
      assert.match(body.error, /manual_fix, correct_source, accept, abort/);
    }
  });

  await t.step("a bad input is refused with its path, and the escalation stays open", async () => {
    const { id, runId } = await escalated();
    const cases = [
      [{ action: "manual_fix" }, "/input"],
      [{ action: "manual_fix", input: { segments: [{}] } }, "/input/segments/0/start_page"],
      [{ action: "manual_fix", input: { ...sound, api_key: "[masked]" } }, "/input/api_key"],
      [{ action: "correct_source", input: { total_pages: 0 } }, "/input/total_pages"],
      [{ action: "abort", input: sound }, "/input"],
      [{ action: "abort", note: 7 }, "/note"],
    ];
    for (const [request, path] of cases) {
      const { status, body } = await resolve(id, request);
      assert.equal(status, 400);
      assert.ok(body.error.includes(`at ${path}: `), body.error);
    }
    assert.deepEqual([(await rowOf(id)).status, await childrenOf(runId)], ["open", []]);
  });

  await t.step(
    "a classification is accepted by an operator or a backend, never by its owner",
    async () => {
      for (const [by, other] of [[owner, operator], [operator, null]]) {
        const { id, runId } = await escalated(undefined, by);
        assert.equal((await resolve(id, { action: "accept" }, by)).body.code, "forbidden");
        const { body } = await resolve(id, { action: "accept" }, other);
        assert.deepEqual([body.success, body.result, await childrenOf(runId)], [true, null, []]);
        assert.deepEqual(await rowOf(id), {
          status: "resolved",
          action: "accept",
          note: null,
          resolved_by: other?.id ?? null,
        });
      }
      const { id } = await escalated(undefined, null);
      assert.equal((await resolve(id, { action: "accept" }, null)).status, 200);
    },
  );

  await t.step(
    "a closed escalation is already_resolved, even once its input has gone",
    async () => {
      const { id, runId } = await escalated();
      await resolve(id, { action: "abort", note: "NUL \0 and half \ud83d" });
      await stack.sql("delete from retry_run_payloads where run_id = $1", [runId]);
      const { status, body } = await resolve(id, { action: "manual_fix", input: sound });
      assert.deepEqual([status, body.code], [409, "already_resolved"]);
    },
  );

  await t.step("a run whose worker died is swept, and resumes", async () => {
    const runId = crypto.randomUUID();
    const opening = {
      run: { id: runId, user_id: owner.id, kind: "classification", repeatable: false },
      time_left_ms: -1,
    };
    await stack.sql("select retry_open_run($1, $2)", [
      JSON.stringify(opening),
      JSON.stringify(minimal([0.6, 0.2])),
    ]);
    await stack.sql("select retry_sweep()");
    const [{ id }] = await stack.sql("select id from retry_escalations where run_id = $1", [runId]);
    const { body } = await resolve(id, { action: "correct_source", input: { total_pages: 3 } });
    assert.deepEqual(body.result.classification, minimal([0.75, 0.25]).classification);
  });

  await t.step(
    "a resolution counts once against the resolver, and never against the owner",
    async () => {
      const [first, second] = [await escalated(), await escalated()];
      const setCount = async (user: TestUser, requests: number) => {
        await stack.sql("delete from retry_request_counts where user_id = $1", [user.id]);
        await stack.sql("select retry_admit($1, $2) from generate_series(1, $3::int)", [
          user.id,
          PER_MINUTE,
          requests,
        ]);
      };
      await setCount(owner, PER_MINUTE);
      await setCount(operator, PER_MINUTE - 1);
      const fix = { action: "manual_fix", input: sound };
      assert.equal((await resolve(first.id, fix, operator)).status, 200);
      assert.equal((await resolve(second.id, fix, operator)).body.code, "too_many_requests");
      assert.equal((await rowOf(second.id)).status, "open");
    },
  );
});
