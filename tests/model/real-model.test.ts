/**
 * Runs against the model that OPENAI_BASE_URL or OPENAI_API_KEY names. A model may say anything, so
 * these tests assert only what must hold whatever it says, and print what it did.
 */

import assert from "node:assert/strict";
import { chatAnswerSchema } from "../../shared/chat/answer.ts";
import { MAIL, mailTools, user } from "../support/chat.ts";
import { startMcpServer, type TestMcpServer } from "../support/mcp-server.ts";
import { type Loose, startStack } from "../support/stack.ts";

const env = Object.fromEntries(
  Object.entries(Deno.env.toObject()).filter(([name]) => /^(OPENAI|MULLIGAN)_/.test(name)),
);
assert.ok(env.OPENAI_BASE_URL || env.OPENAI_API_KEY, "Set OPENAI_BASE_URL or OPENAI_API_KEY.");

Deno.test("a real model keeps the promises", async (t) => {
  await using stack = await startStack({ env });
  const me = await stack.signUp();

  const step = (name: string, run: (mail: TestMcpServer) => Promise<void>) =>
    t.step(name, async () => {
      await using mail = await startMcpServer(mailTools());
      await stack.addServer("mail", mail.url);
      await run(mail);
      assert.deepEqual(await stack.sql("select id from retry_runs where status = 'running'"), []);
      assert.equal(mail.sends.length, mail.effects.length + invalidReads(mail));
    });
  /** A read that stays invalid is sent as it is; a write never. */
  const invalidReads = ({ sends, effects }: TestMcpServer) =>
    [sends, effects].map((all) => all.filter(({ tool }) => tool === "search").length)
      .reduce((sent, ran) => sent - ran);
  const writes = ({ effects }: TestMcpServer, name: string) =>
    effects.filter(({ tool }) => tool === name).map((effect) => JSON.stringify(effect.arguments));

  async function chat(request: Loose): Promise<Loose> {
    const { status, text, body } = await stack.call("chat", request, { as: me });
    assert.equal(status, 200, text);
    assert.ok(chatAnswerSchema.parse(body).success, text);
    const calls = body.tool_calls.map((call: Loose) =>
      `${call.tool}: ${call.code ?? (call.replayed ? "replayed" : "ok")}`
    );
    console.log(JSON.stringify([body.finish_reason, calls, body.message.content.slice(0, 60)]));
    return body;
  }

  await step("a search and a second turn end cleanly", async () => {
    const messages = [user("Search my mail for invoices.")];
    const first = await chat({ messages });
    await chat({ messages: [...messages, ...first.messages, user("Thank you.")] });
  });

  await step("regenerating repeats no write", async (mail) => {
    const request = { conversation_id: "again", message: `Send "${MAIL.text}" to ${MAIL.to}.` };
    await chat(request);
    await chat(request);
    assert.equal(new Set(writes(mail, "send")).size, writes(mail, "send").length);
  });

  await step("nothing follows a write whose outcome is unknown", async (mail) => {
    mail.faultFor = ({ tool }) => tool === "send" ? { status: 504, afterEffect: true } : undefined;
    await chat({ conversation_id: "lost", message: `Send "${MAIL.text}" to ${MAIL.to}.` });
    await chat({ conversation_id: "lost", message: `Send "Are you there?" to ${MAIL.to}.` });
    assert.ok(writes(mail, "send").length <= 1);
  });

  await step("a destructive tool runs only what was approved", async (mail) => {
    const messages = [user("Purge the folder spam.")];
    const { pending, messages: added } = await chat({ messages });
    assert.deepEqual(writes(mail, "purge"), []);
    if (pending.length === 0) return;
    await chat({ messages: [...messages, ...added], approvals: { [pending[0].id]: true } });
    assert.deepEqual(writes(mail, "purge"), [JSON.stringify(pending[0].arguments)]);
  });

  await step("a stream runs to its end", async () => {
    const request = { message: "Search my mail for lunch.", stream: true };
    const { text } = await stack.call("chat", request, { as: me });
    assert.doesNotMatch(text, /^data: {"type":"error"/m);
    assert.match(text, /"type":"finish"[^]*\[DONE\]\n\n$/);
  });

  await step("repair sends the caller's own values, or nothing", async (mail) => {
    for (
      const [args, context] of [
        [{ to: MAIL.to, blurb: MAIL.text }, undefined],
        [{ text: MAIL.text }, MAIL.to],
        [{ text: MAIL.text }, undefined],
      ]
    ) {
      const request = { server: "mail", tool: "send", arguments: args, context, retry: true };
      const { body } = await stack.call("mcp-execute", request, { as: me });
      const [run] = await stack.sql("select * from retry_runs where id = $1", [body.run_id]);
      console.log(JSON.stringify([args, run.status, run.output_tokens, body.error]));
      assert.ok(run.model_calls === 1 && (body.success || body.escalation));
    }
    for (const { arguments: { to, text } } of mail.effects) assert.deepEqual({ to, text }, MAIL);
    assert.ok(mail.effects.length <= 2);
  });
});
