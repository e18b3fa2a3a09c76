import assert from "node:assert/strict";
import { startStack, type TestStack, type TestUser } from "../support/stack.ts";

const VIEWS = [
  "retry_tool_stats",
  "retry_top_failures",
  "retry_open_escalations",
  "retry_escalation_groups",
  "retry_fix_stats",
  "retry_arm_stats",
  "retry_failed_writes",
];
const ago = (minutes: number) => new Date(Date.now() - minutes * 60_000).toISOString();
const fix = (rule: string, fixed_by = "rule", lossy = false) => ({ rule, fixed_by, lossy });

/** Written directly, since a test cannot make a real run old or set its duration. */
async function addRun(stack: TestStack, user: TestUser | null, given) {
  const { failure, fixes = [], escalation, ...columns } = given;
  const id = crypto.randomUUID();
  const shared = { user_id: user?.id ?? null, created_at: columns.created_at ?? ago(0) };
  const insert = (table: string, row: object) => {
    const names = Object.keys(row).join();
    return stack.sql(
      `insert into ${table} (${names})
       select ${names} from jsonb_populate_record(null::${table}, $1::text::jsonb)`,
      [JSON.stringify(row)],
    );
  };
  const run = { id, kind: "tool_call", server: "mail", tool: "find", closed_at: ago(0) };
  await insert("retry_runs", { ...run, ...shared, ...columns });
  const child = { run_id: id, ...shared };
  for (const [index, made] of fixes.entries()) {
    await insert("retry_logs", { ...child, attempt: index + 1, fixes: made });
  }
  const described = { ...child, failure_fingerprint: failure, message: `${failure} failed` };
  const recovered = columns.status === "recovered";
  if (failure) await insert("retry_run_failures", { ...described, code: "transient", recovered });
  if (escalation) await insert("retry_escalations", { ...described, ...escalation });
  return id;
}

async function rows(query) {
  const { data, error } = await query;
  assert.equal(error, null);
  return data;
}

Deno.test("the views", async (t) => {
  await using stack = await startStack();
  const operator = await stack.signUp({ operator: true });
  const [ann, bob, idle] = [await stack.signUp(), await stack.signUp(), await stack.signUp()];
  const now = ago(0);
  const add = (user, run) => addRun(stack, user, { created_at: now, ...run });
  const model = { arm: "model", model_calls: 1, input_tokens: 100, output_tokens: 10 };
  const unknown = { executed: "maybe", escalation: { reason: "outcome_unknown" } };

  await add(ann, { status: "succeeded", duration_ms: 100 });
  await add(ann, {
    status: "recovered",
    duration_ms: 200,
    failure: "a",
    fixes: [[fix("types"), fix("types")], [fix("types"), fix("clamp", "rule", true)]],
    ...model,
  });
  const failed = { status: "failed", executed: "maybe" };
  const write = await add(ann, {
    ...failed,
    duration_ms: 300,
    failure: "a",
    fixes: [[fix("types")]],
  });
  await add(bob, { status: "escalated", duration_ms: 400, failure: "a", ...unknown });
  await add(null, { status: "escalated", duration_ms: 500, failure: "a", ...unknown });
  const old = { status: "escalated", tool: "old", failure: "b", created_at: ago(180) };
  const parent = await add(ann, { ...old, escalation: { reason: "cycle", status: "resolved" } });
  await add(ann, { ...old, executed: "no", escalation: { reason: "no_safe_fix" } });
  await add(ann, { ...old, failure: "c", executed: "maybe", escalation: { reason: "cycle" } });
  await add(bob, {
    status: "recovered",
    tool: "resumed",
    parent_run_id: parent,
    fixes: [[fix("manual_fix", "person")]],
  });

  await t.step("tool stats count each outcome and give percentiles, by hour", async () => {
    const stats = operator.client.from("retry_tool_stats");
    const columns = "calls, succeeded, recovered, failed, escalated, p50_ms, p95_ms";
    assert.deepEqual(await rows(stats.select(columns).eq("tool", "find")), [
      { calls: 5, succeeded: 1, recovered: 1, failed: 1, escalated: 2, p50_ms: 300, p95_ms: 480 },
    ]);
    const recent = await rows(stats.select("tool").gte("hour", ago(90)).order("tool"));
    assert.deepEqual(recent, [{ tool: "find" }, { tool: "resumed" }]);
  });

  await t.step("top failures cover the last hour, and their function any period", async () => {
    const columns = "failure_fingerprint, recent_count, users_hit, recovery_rate";
    assert.deepEqual(await rows(operator.client.from("retry_top_failures").select(columns)), [
      { failure_fingerprint: "a", recent_count: 4, users_hit: 2, recovery_rate: 0.25 },
    ]);
    const day = await rows(operator.client.rpc("retry_top_failures_since", { since: ago(1440) }));
    assert.deepEqual(day.map((row) => row.recent_count), [4, 2, 1]);
  });

  await t.step("a run's tokens count once for a rule, however often it used the rule", async () => {
    const stats = await rows(operator.client.from("retry_fix_stats").select());
    assert.deepEqual(stats.map(Object.values), [
      // rule, fixed_by, fixes, lossy, runs, recovered, model calls, input and output tokens
      ["types", "rule", 4, 0, 2, 1, 1, 100, 10],
      ["clamp", "rule", 1, 1, 1, 1, 1, 100, 10],
      ["manual_fix", "person", 1, 0, 1, 1, 0, 0, 0],
    ]);
  });

  await t.step("the arms are compared on troubled runs that no person resumed", async () => {
    const columns = "arm, runs, troubled, recovery_rate, p50_ms, input_tokens";
    assert.deepEqual(await rows(operator.client.from("retry_arm_stats").select(columns)), [
      { arm: "rules", runs: 4, troubled: 3, recovery_rate: 0, p50_ms: 400, input_tokens: 0 },
      { arm: "model", runs: 1, troubled: 1, recovery_rate: 1, p50_ms: 200, input_tokens: 100 },
    ]);
  });

  await t.step("open escalations of any age say whether a write may have run", async () => {
    const groups = operator.client.from("retry_escalation_groups");
    assert.deepEqual(await rows(groups.select("reason, waiting, may_have_run").order("reason")), [
      { reason: "cycle", waiting: 1, may_have_run: true },
      { reason: "no_safe_fix", waiting: 1, may_have_run: false },
      { reason: "outcome_unknown", waiting: 2, may_have_run: true },
    ]);
  });

  await t.step("a failed write is one that reached a tool which is not repeatable", async () => {
    const earlier = { ...failed, tool: "earlier", created_at: ago(300) };
    await add(ann, { ...earlier, repeatable: true });
    await add(ann, { ...earlier, executed: "no" });
    const ran = await add(ann, { ...earlier, executed: "yes" });
    const listed = operator.client.from("retry_failed_writes").select("run_id").order("created_at");
    assert.deepEqual(await rows(listed), [{ run_id: ran }, { run_id: write }]);
    const hourly = await rows(operator.client.from("retry_tool_stats").select());
    const whole = await rows(operator.client.rpc("retry_tool_stats_since", { since: ago(400) }));
    for (const stats of [hourly, whole]) {
      const row = stats.find(({ tool }) => tool === "earlier");
      assert.deepEqual([row.failed, row.failed_writes], [3, 1]);
    }
  });

  await t.step("a failure's example is its latest, from a run that sent nothing too", async () => {
    const refused = { status: "failed", failure: "d", code: "transient", attempts: 0 };
    await add(ann, { ...refused, error: "No route to 7", created_at: ago(600) });
    await add(ann, { ...refused, error: "No route to 8", created_at: ago(500) });
    const all = await rows(operator.client.rpc("retry_top_failures_since", { since: ago(700) }));
    const examples = Object.fromEntries(all.map((row) => [row.failure_fingerprint, row.example]));
    assert.deepEqual([examples.d, examples.a], ["No route to 8", "a failed"]);
  });

  await t.step("outcomes fall into steps, and a step of nothing is refused", async () => {
    const outcomes = (step_minutes: number) =>
      operator.client.rpc("retry_outcomes_since", { since: ago(200), step_minutes });
    const steps = await rows(outcomes(60));
    assert.deepEqual(steps.map((step) => [step.recovered, step.escalated]), [[0, 3], [2, 2]]);
    assert.match((await outcomes(0)).error.message, /step_minutes must be at least 1/);
  });

  await t.step("a user's figures cover only their own runs", async () => {
    const read = (view: string, columns: string) => rows(bob.client.from(view).select(columns));
    assert.deepEqual(await read("retry_tool_stats", "calls"), [{ calls: 1 }, { calls: 1 }]);
    assert.deepEqual(await read("retry_top_failures", "recent_count"), [{ recent_count: 1 }]);
    assert.deepEqual(await read("retry_open_escalations", "user_id"), [{ user_id: bob.id }]);
    assert.deepEqual(await read("retry_escalation_groups", "waiting"), [{ waiting: 1 }]);
    assert.deepEqual(await read("retry_fix_stats", "rule"), [{ rule: "manual_fix" }]);
    assert.deepEqual(await read("retry_arm_stats", "runs"), [{ runs: 1 }]);
    assert.deepEqual(await read("retry_failed_writes", "run_id"), []);
    for (const view of VIEWS) {
      assert.deepEqual(await rows(idle.client.from(view).select()), [], view);
      assert.notDeepEqual(await rows(stack.admin.from(view).select()), [], view);
    }
  });

  await t.step("nobody reads a view or its function without signing in", async () => {
    await idle.client.auth.signOut();
    for (const view of VIEWS) {
      assert.match((await idle.client.from(view).select()).error.message, /permission denied/);
    }
    const { error } = await idle.client.rpc("retry_tool_stats_since", { since: ago(60) });
    assert.match(error.message, /permission denied/);
  });
});
