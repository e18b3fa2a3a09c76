import assert from "node:assert/strict";
import orders from "../../examples/templates/orders.json" with { type: "json" };
import { startScriptedModel, type Step } from "../support/scripted-model.ts";
import { startStack } from "../support/stack.ts";

const row = { ...orders.sample_data[0], phone: "6175550134", zip: "02134" };
const whole = orders.template.trim();
const broken = whole.replace('"City"', '"Town"');
const hardCoded = (n: number) => whole.replace("{{ phone }}", `617555010${n}`);
const badPhone = { template: whole, sample_data: { ...row, phone: "555-1234" } };

Deno.test("correct-template with a model", async (t) => {
  await using model = startScriptedModel();
  await using stack = await startStack({ env: model.env });
  const prompt = (at: number): string => model.requests[at].messages.at(-1).content;
  async function call(changes: object, ...replies: Step[]) {
    model.reset();
    model.reply(...replies);
    const request = { ...orders, template: broken, sample_data: row, ...changes };
    return (await stack.call("correct-template", request)).body;
  }

  await t.step("each form of fence is read", async () => {
    const fenced = ["jinja2", "json", ""].map((tag) =>
      "Try:\n```" + `${tag}\n${whole}\n` + "```\nDone."
    );
    for (const reply of [...fenced, whole]) {
      const answer = await call({}, reply);
      assert.deepEqual([answer.success, answer.template], [true, whole], reply);
      assert.deepEqual(
        await stack.sql("select arm, model_calls from retry_runs where id = $1", [answer.run_id]),
        [{ arm: "model", model_calls: 1 }],
      );
    }
  });

  await t.step(
    "the model is not asked what rules settle, nor about one row's bad cell",
    async () => {
      assert.equal((await call(orders)).code, "needs_review");
      assert.equal(model.requests.length, 0);
    },
  );

  await t.step(
    "a hard-coded phone number is refused, and the second try sees the first",
    async () => {
      const answer = await call(badPhone, hardCoded(1), hardCoded(2));
      assert.deepEqual([answer.code, answer.template, answer.output, answer.fixes], [
        "max_attempts",
        whole,
        [null],
        [],
      ]);
      assert.match(prompt(0), /1\. Field 'ShipTo.Phone.Number' - invalid format[^]*Suggestion/);
      assert.ok(prompt(1).includes(hardCoded(1)));
      assert.match(prompt(1), /turns a mapped value into a constant/);
    },
  );

  await t.step("a refused template is never resumed", async () => {
    const sample_data = [row, badPhone.sample_data];
    const answer = await call({ ...badPhone, sample_data }, hardCoded(1), hardCoded(2));
    const { body } = await stack.call(`escalations/${answer.escalation.id}/resolve`, {
      action: "skip_problematic",
    });
    assert.equal(body.result.template, whole);
    assert.deepEqual([body.result.output[0].ShipTo.Phone.Number, body.result.output[1]], [
      "6175550134",
      null,
    ]);
  });

  await t.step("the same template twice is a cycle", async () => {
    assert.equal((await call({}, broken)).code, "cycle");
    assert.equal((await call(badPhone, hardCoded(1), hardCoded(1))).code, "cycle");
  });

  await t.step("max_attempts 0 and 9 act as 1 and 5", async () => {
    for (const [max_attempts, attempts] of [[0, 1], [9, 5]]) {
      const answer = await call(
        { ...badPhone, max_attempts },
        ...[1, 2, 3, 4, 5, 6].map(hardCoded),
      );
      assert.deepEqual([answer.code, answer.attempts, model.requests.length], [
        "max_attempts",
        attempts,
        attempts - 1,
      ]);
    }
  });

  await t.step("a model that fails leaves an escalation that says so", async () => {
    const answer = await call({}, { status: 401, body: { error: { message: "bad key" } } });
    assert.equal(answer.code, "no_safe_fix");
    assert.match(answer.error, /The model failed/);
  });

  await t.step("the model sees few rows and no secret", async () => {
    const template = `{"api_key": "template-secret", "Code": "{{ password }}", "Nr": {{ n }}}`;
    const answer = await call({
      template,
      target_schema: { required: ["N"], properties: { Code: { maxLength: 3 } } },
      sample_data: Array.from({ length: 100 }, (_, n) => ({ n, password: `hunter2-${n}` })),
      max_attempts: 2,
    }, template.replace("template-secret", "[masked]").replace("Nr", "N"));
    assert.doesNotMatch(prompt(0), /hunter2|template-secret/);
    assert.equal(prompt(0).match(/^Row \d+:/gm)?.length, 1);
    assert.equal(answer.template, template.replace("Nr", "N"));
  });
});
