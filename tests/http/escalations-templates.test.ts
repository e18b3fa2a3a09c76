import assert from "node:assert/strict";
import { startStack } from "../support/stack.ts";

const TEMPLATE = `{"phone": "{{ phone | to_ups_phone }}"}`;
const GOOD = { phone: "(617) 555-0134" };
const REQUEST = {
  template: TEMPLATE,
  target_schema: {
    type: "object",
    properties: { phone: { type: "string", pattern: "^\\d{10}$" } },
    required: ["phone"],
  },
  sample_data: [GOOD, { phone: "555-1234", office: "617 555 0199" }],
};

Deno.test("resolving a template's escalation", async (t) => {
  await using stack = await startStack();
  const as = await stack.signUp();
  async function resolve(resolution: unknown) {
    const { body } = await stack.call("correct-template", REQUEST, { as });
    return (await stack.call(`escalations/${body.escalation.id}/resolve`, resolution, { as })).body;
  }
  const BOTH = [{ phone: "6175550134" }, { phone: "6175550199" }];

  await t.step("manual_fix checks the input as the template", async () => {
    const input = `{"phone": "{{ office | default_value(phone) | to_ups_phone }}"}`;
    const { success, result } = await resolve({ action: "manual_fix", input });
    assert.deepEqual([success, result.output], [true, BOTH]);
  });

  await t.step("correct_source runs with the input as the rows", async () => {
    const input = [GOOD, { phone: "617-555-0199" }];
    const { success, result } = await resolve({ action: "correct_source", input });
    assert.deepEqual([success, result.output], [true, BOTH]);
  });

  await t.step("an edit of the log's cut rows runs with all of them", async () => {
    const sample_data = [
      { phone: "555-1234" },
      ...Array(299).fill({ ...GOOD, note: "n".repeat(500) }),
    ];
    const { body } = await stack.call("correct-template", { ...REQUEST, sample_data }, { as });
    const [logged] = await stack.sql("select input from retry_runs where id = $1", [body.run_id]);
    const resolution = { action: "correct_source", input: logged.input.sample_data.with(0, GOOD) };
    assert.ok(resolution.input.length < 100);
    const resolved = await stack.call(`escalations/${body.escalation.id}/resolve`, resolution, {
      as,
    });
    assert.deepEqual(resolved.body.result.output, Array(300).fill(BOTH[0]));
  });

  await t.step("skip_problematic returns the good rows", async () => {
    const { success, result } = await resolve({ action: "skip_problematic" });
    assert.deepEqual([success, result.output.filter(Boolean), result.row_errors.length], [true, [
      BOTH[0],
    ], 1]);
  });

  await t.step("abort runs nothing, and accept does not fit", async () => {
    assert.equal((await resolve({ action: "abort" })).result, null);
    const { error } = await resolve({ action: "accept" });
    assert.match(error, /correct_source, manual_fix, skip_problematic, abort/);
  });
});
