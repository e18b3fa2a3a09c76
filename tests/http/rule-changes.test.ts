import assert from "node:assert/strict";
import { z } from "zod";
import type { TestUser } from "../support/stack.ts";
import { useStack } from "../support/tool-calls.ts";

const t = useStack();
const input = z.object({ order: z.number(), speed: z.enum(["express", "post"]).optional() });
const MOVE = { wrong: { ticket: 5 }, right: { order: 5 } };
const MAPPING = { wrong: { order: 5, speed: "quick" }, right: { order: 5, speed: "express" } };

/** A server with one rule, which its teacher's own correction has taught. */
async function taught({ wrong, right } = MOVE) {
  const server = await t.serve({ refund: { input } });
  const [operator, teacher] = [await t.stack.signUp({ operator: true }), await t.stack.signUp()];
  const rules = async () =>
    (await operator.client.from("retry_distinct_rules").select().eq("server", server.name)).data!;
  const serves = async (as: TestUser) => (await server.heal("refund", wrong, { as })).body.success;
  async function teach(as: TestUser, resolver = as): Promise<void> {
    const { escalation } = (await server.heal("refund", wrong, { as })).body;
    const fix = { action: "manual_fix", input: right };
    await t.stack.call(`escalations/${escalation.id}/resolve`, fix, { as: resolver });
  }
  async function change(shown_state: string, change: string, { client } = operator) {
    const [{ id: rule_id }] = await rules();
    const { data, error } = await client.rpc("retry_change_rule", { rule_id, shown_state, change });
    return error?.message ?? data;
  }
  const states = async () => (await rules()).map(({ state }) => state);
  await teach(teacher);
  return Object.assign(server, { operator, teacher, states, serves, teach, change });
}

const erase = ({ id }: TestUser) => t.stack.sql("select retry_erase_user($1)", [id]);

Deno.test("a rule is changed only by an operator, and only from the state that was shown", async () => {
  await using rule = await taught();
  await rule.teach(await t.stack.signUp(), rule.operator);
  assert.equal(await rule.change("awaiting", "approve", rule.teacher), false);
  assert.deepEqual((await rule.teacher.client.from("retry_distinct_rules").select()).data, []);
  assert.equal(await rule.change("shared", "disable"), false);
  assert.equal(await rule.change("awaiting", "delete"), false);
  assert.match(await rule.change("awaiting", "bless"), /must be approve.*not bless/);
  assert.deepEqual(await rule.states(), ["awaiting"]);
  const both = await Promise.all([1, 2].map(() => rule.change("awaiting", "approve")));
  assert.deepEqual([both.sort(), await rule.states()], [[false, true], ["shared"]]);
});

Deno.test("nobody learns a disabled rule again, even once its teacher is erased", async () => {
  await using rule = await taught();
  const other = await t.stack.signUp();
  await rule.change("awaiting", "disable");
  assert.equal(await rule.serves(rule.teacher), false);
  await rule.teach(other);
  assert.equal(await rule.serves(other), false);
  await erase(rule.teacher);
  await rule.teach(other);
  assert.deepEqual([await rule.serves(other), await rule.states()], [false, ["disabled"]]);
  await rule.change("disabled", "enable");
  await rule.teach(other);
  assert.deepEqual([await rule.serves(other), await rule.states()], [true, ["awaiting"]]);
});

Deno.test("an approved rule outlasts its teacher, and cannot be returned to nobody", async () => {
  for (const lesson of [MOVE, MAPPING]) {
    await using rule = await taught(lesson);
    assert.equal(await rule.change("awaiting", "approve"), true);
    await erase(rule.teacher);
    assert.equal(await rule.change("shared", "withdraw"), false);
    assert.equal(await rule.serves(await t.stack.signUp()), true);
  }
});

Deno.test("a disabled rule that holds a user's word is erased with that user", async () => {
  await using rule = await taught(MAPPING);
  assert.equal(await rule.change("awaiting", "disable"), true);
  await erase(rule.teacher);
  assert.deepEqual(await rule.states(), []);
});

Deno.test("a rule that a change of schema retired fires once it is enabled", async () => {
  await using rule = await taught();
  await using changed = await t.serve({
    refund: { input: input.extend({ note: z.string().optional() }) },
  });
  await t.stack.addServer(rule.name, changed.url);
  assert.deepEqual([await rule.serves(rule.teacher), await rule.states()], [false, ["retired"]]);
  assert.equal(await rule.change("retired", "enable"), true);
  assert.deepEqual([await rule.serves(rule.teacher), await rule.states()], [true, ["awaiting"]]);
});

Deno.test("an approved rule retires with all its teachers' copies, and fires once enabled", async () => {
  await using rule = await taught();
  await rule.teach(await t.stack.signUp());
  await rule.change("awaiting", "approve");
  rule.tools.refund = { input: input.extend({ note: z.string().optional() }) };
  assert.deepEqual([await rule.serves(rule.teacher), await rule.states()], [false, ["retired"]]);
  await rule.change("retired", "enable");
  assert.deepEqual([await rule.serves(await t.stack.signUp()), await rule.states()], [true, [
    "shared",
  ]]);
});
