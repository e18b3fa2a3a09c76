import assert from "node:assert/strict";
import { z } from "zod";
import { READ, startMcpServer } from "../support/mcp-server.ts";
import { startStack } from "../support/stack.ts";
import { bundle, entryOf } from "../unit/classification/fixtures.ts";

const COUNTS = { type: "object", properties: { count: { type: "integer", minimum: 1 } } };

Deno.test("editing an escalation's real input", async (t) => {
  await using stack = await startStack();
  await using server = await startMcpServer({
    book: {
      input: z.strictObject({
        seats: z.number(),
        day: z.enum(["monday", "friday"]),
        api_key: z.string().startsWith("k-"),
        body: z.string().optional(),
      }),
    },
    find: { input: z.object({ limit: z.number() }), annotations: READ },
  });
  await stack.addServer("desk", server.url);
  const [owner, stranger] = [await stack.signUp(), await stack.signUp()];
  const operator = await stack.signUp({ operator: true });

  const post = async (path, body) => (await stack.call(path, body, { as: owner })).body;
  const book = (args, retry = true) =>
    post("mcp-execute", { server: "desk", tool: "book", arguments: args, retry });
  const ask = ({ escalation }, route, body?, as = operator) =>
    stack.call(`escalations/${escalation.id}/${route}`, body, { as });
  const inputsOf = async (run) => (await ask(run, "inputs")).body.inputs;
  const preview = async (run, action, input?) =>
    (await ask(run, "preview", { action, input })).body;
  const resolve = async (run, action, input?) =>
    (await ask(run, "resolve", { action, input })).body.result;
  const runCount = async () => (await stack.sql("select count(*) from retry_runs"))[0].count;

  await t.step("a call's preview lists every problem and fix, and runs nothing", async () => {
    const key = `wrong-${"z".repeat(300)}`;
    const args = { seats: "several", day: "someday", api_key: key, body: "y".repeat(3_000) };
    const run = await book(args);
    const { manual_fix: shown } = await inputsOf(run);
    assert.deepEqual(shown, { ...args, api_key: "[masked#1]" });

    const before = await runCount();
    const bad = await preview(run, "manual_fix", shown);
    assert.equal(bad.passes, false);
    assert.deepEqual(bad.problems.map(({ path }) => path).sort(), ["/api_key", "/day", "/seats"]);
    assert.doesNotMatch(JSON.stringify(bad), /wrong-/);

    const edit = { ...shown, seats: "3", day: "Friday", api_key: "k-new" };
    const good = await preview(run, "manual_fix", edit);
    assert.deepEqual([good.passes, good.problems, good.fixes.length], [true, [], 2]);
    assert.deepEqual([good.after.seats, good.after.day], [3, "friday"]);
    assert.deepEqual([server.sends, await runCount()], [[], before]);

    await resolve(run, "manual_fix", edit);
    assert.deepEqual(server.sends[0].arguments, { ...good.after, api_key: "k-new" });
    const look = async (id) =>
      (await stack.call(`retry-runs/${id}`, undefined, { as: owner })).body;
    const child = await look((await look(run.run_id)).child_run_id);
    assert.deepEqual([child.answer.success, child.child_run_id], [true, null]);
  });

  await t.step("a call that rules never touch is previewed as it would go out", async () => {
    server.failNext({ connection: "drop" });
    const run = await book({ seats: 1, day: "monday", api_key: "k-12345" }, false);
    const edit = { ...(await inputsOf(run)).manual_fix, seats: "2" };
    const { fixes, after, warnings } = await preview(run, "manual_fix", edit);
    assert.deepEqual([fixes, after], [[], edit]);
    assert.match(warnings[0], /^Sent as given/);
  });

  await t.step("only those who may resolve it may read or preview it, while open", async () => {
    const run = await book({ seats: "several" });
    const codes = async (as) => [
      (await ask(run, "inputs", undefined, as)).status,
      (await ask(run, "preview", { action: "resend" }, as)).status,
    ];
    assert.deepEqual([await codes(stranger), await codes(owner)], [[404, 404], [200, 200]]);
    assert.match((await preview(run, "abort")).error, /abort runs nothing/);
    await stack.addServer("desk", server.url, { access: "operators" });
    assert.equal((await preview(run, "resend")).code, "unknown_server");
    await stack.addServer("desk", server.url);
    await resolve(run, "abort");
    assert.deepEqual(await codes(owner), [409, 409]);
  });

  await t.step("a long template with a secret in it can be edited anywhere", async () => {
    const template = `{"api_key": "k-12345", "pad": "${"p".repeat(3_000)}", "count": {{ lft }}}`;
    const request = { template, target_schema: COUNTS, sample_data: [{ left: 1 }, { left: 2 }] };
    const run = await post("correct-template", { ...request, max_attempts: 1 });
    const { manual_fix: shown } = await inputsOf(run);
    assert.equal(shown, template.replace("k-12345", "[masked#1]"));
    const broken = await preview(run, "manual_fix", `${shown}{% if`);
    assert.deepEqual(broken.problems.map(({ row }) => row), [undefined]);
    const { output } = await resolve(run, "manual_fix", shown.replace("lft", "left"));
    assert.deepEqual(output.map(({ api_key, count }) => [api_key, count]), [
      ["k-12345", 1],
      ["k-12345", 2],
    ]);
  });

  await t.step("rows past the log's hundredth can be edited and removed", async () => {
    const lines = Array.from({ length: 150 }, (_, n) => `${n % 70 ? n : 0},secret-${n}`);
    const run = await post("correct-template", {
      template: '{"count": {{ left }}, "login": "{{ password }}"}',
      target_schema: { ...COUNTS, additionalProperties: { type: "string", maxLength: 9 } },
      sample_csv: ["left,password", ...lines].join("\n"),
      max_attempts: 1,
    });
    const { correct_source: rows, manual_fix: template } = await inputsOf(run);
    assert.deepEqual(rows[149], { left: "149", password: "[masked#150]" });
    const { problems } = await preview(run, "manual_fix", template);
    assert.deepEqual(
      problems.filter(({ path }) => path === "/count").map(({ row, line }) => [row, line]),
      [[0, 2], [70, 72], [140, 142]],
    );
    assert.equal(problems.length, 53);
    assert.doesNotMatch(JSON.stringify([rows, problems]), /secret-/);

    const edit = [{ ...rows[70], left: 5 }, rows[2], { ...rows[149], password: "new" }];
    assert.deepEqual((await resolve(run, "correct_source", edit)).output, [
      { count: 5, login: "secret-70" },
      { count: 2, login: "secret-2" },
      { count: 149, login: "new" },
    ]);
  });

  await t.step("a classification's document and all its issues can be had", async () => {
    const request = bundle((request) => {
      entryOf(request).confidence = 7;
      request.classification.segments[0].end_page = 99;
    });
    const run = await post("verify-classification", request);
    const inputs = await inputsOf(run);
    assert.deepEqual(inputs.correct_source, request.document);
    const { passes, problems } = await preview(run, "manual_fix", inputs.manual_fix);
    assert.equal(passes, false);
    assert.ok(problems.length > 1);
    assert.deepEqual(problems.map(({ path }) => path), run.report.issues.map(({ path }) => path));

    const { classification } = bundle((request) => entryOf(request).segment_share = 0.8);
    const mended = await preview(run, "manual_fix", classification);
    const result = await resolve(run, "manual_fix", classification);
    assert.deepEqual([mended.passes, mended.after], [true, result.classification]);
    assert.deepEqual(mended.fixes, result.fixes.slice(1));
  });

  await t.step("a success that skipped checks or rows says so in the log", async () => {
    const { classification, document: { total_pages } } = bundle();
    const unchecked = await post("verify-classification", {
      classification,
      document: { total_pages },
    });
    const rows = await post("correct-template", {
      template: '{"count": {{ left }}}',
      target_schema: COUNTS,
      sample_data: [{ left: 1 }, { left: 0 }],
    });
    const runs = [
      unchecked,
      await resolve(rows, "skip_problematic"),
      await post("verify-classification", bundle()),
    ];
    const caveats = [];
    for (const { run_id } of runs) {
      const [row] = await stack.sql("select caveat from retry_runs where id = $1", [run_id]);
      caveats.push(row.caveat);
    }
    assert.match(caveats[0], /^\d+ checks lacked input$/);
    assert.deepEqual(caveats.slice(1), ["1 row was skipped", null]);
  });

  await t.step("many are closed at once, but only the open ones of the caller", async () => {
    const runs = [];
    for (let i = 0; i < 3; i++) runs.push(await book({ seats: "several" }));
    const ids = runs.map(({ escalation }) => escalation.id);
    const abort = (body, as) => stack.call("escalations/abort", body, { as });
    assert.deepEqual((await abort({ ids }, stranger)).body.closed, []);
    assert.equal((await abort({ ids, dry_run: true }, owner)).status, 400);
    assert.equal((await abort({ ids: Array(1_001).fill(ids[0]) }, owner)).status, 400);
    await ask(runs[0], "resolve", { action: "abort", note: "First" });
    const { body } = await abort({ ids, note: "Known fault" }, owner);
    assert.deepEqual(body.closed.sort(), ids.slice(1).sort());
    const { data } = await operator.client.from("retry_escalations")
      .select("status, action, note, resolved_by").in("id", ids).order("created_at");
    assert.deepEqual(data.map(Object.values), [
      ["resolved", "abort", "First", operator.id],
      ["resolved", "abort", "Known fault", owner.id],
      ["resolved", "abort", "Known fault", owner.id],
    ]);
  });
});
