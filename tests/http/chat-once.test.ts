import assert from "node:assert/strict";
import { z } from "zod";
import { chatTests, codes, gate, MAIL, reportsIn, user } from "../support/chat.ts";
import { until } from "../support/until.ts";
import { toolError } from "../support/mcp-server.ts";
import type { Loose } from "../support/stack.ts";

const test = chatTests();

const REWORDED = { ...MAIL, text: "Shall we have lunch at one?" };
const LOST_REPLY = { connection: "drop", afterEffect: true } as const;
const ASKED = { conversation_id: "c1", messages: [user("Mail Ann")] };

for (const args of ['{"to": "ann@example.com", "text": "Lun', JSON.stringify(MAIL)]) {
  test(`a cut-off call never runs: ${args}`, async (s) => {
    s.model.reply({ ...s.calls("send", args), finishReason: "length" }, "Sorry.");
    const body = await s.chat(ASKED);
    assert.deepEqual([body.finish_reason, codes(body)], ["length", ["cut_off"]]);

    const approvals = { [body.tool_calls[0].id]: true };
    await s.chat({ messages: [...ASKED.messages, ...body.messages], approvals });
    assert.equal(s.mail.sends.length, 0);
    JSON.parse(s.model.requests[1].messages[2].tool_calls[0].function.arguments);
  });
}

test("a model that reads for ever is stopped after 20 calls", async (s) => {
  s.model.always(s.calls("search", { query: "again" }));
  const body = await s.chat(ASKED);
  assert.deepEqual([body.finish_reason, s.mail.sends.length], ["limit", 20]);
  assert.equal(s.model.requests.length, 21);
  assert.equal(s.model.requests.at(-1).tools, undefined);
  assert.match(body.message.content, /limit/);
});

test("a model that writes the same thing for ever sends it once", async (s) => {
  s.model.always((request) => request.tools ? s.calls("send", MAIL) : "Sent once.");
  const body = await s.chat({ message: "Mail Ann" });
  assert.deepEqual([body.finish_reason, body.message.content], ["limit", "Sent once."]);
  assert.equal(s.mail.sends.length, 1);
});

test("a call that failed for good is not sent again, and three failures end the calls", async (s) => {
  s.mail.tools.search.run = () => toolError("403 Forbidden: you lack permission");
  s.model.always(s.calls("search", { query: "payroll" }));
  const body = await s.chat(ASKED);
  assert.deepEqual(codes(body), ["permission", "repeated_call", "repeated_call"]);
  assert.deepEqual([body.finish_reason, s.mail.sends.length], ["limit", 1]);
});

test("one answer with too many calls sends only the first 20", async (s) => {
  const toolCalls = Array.from({ length: 300 }, (_, n) => s.call("search", { query: `q${n}` }));
  s.model.reply({ toolCalls }, "Enough.");
  assert.equal((await s.chat(ASKED)).finish_reason, "limit");
  assert.equal(s.mail.sends.length, 20);
});

test("a write with an unknown outcome is not resent reworded, even with no conversation", async (s) => {
  s.mail.failNext(LOST_REPLY);
  s.model.reply(s.calls("send", MAIL), s.calls("send", REWORDED), "Please check.");
  const first = await s.chat({ message: "Mail Ann" });
  assert.deepEqual(codes(first), ["transient", "outcome_unknown"]);
  assert.match(reportsIn(s.model.requests[1])[0].note, /may have taken effect/);

  s.model.reply(s.calls("send", REWORDED), "Still unknown.");
  const messages = [user("Mail Ann"), ...first.messages, user("Try again")];
  assert.deepEqual(codes(await s.chat({ messages })), ["outcome_unknown"]);
  assert.equal(s.mail.sends.length, 1);
  assert.deepEqual((await s.escalations()).map(({ status }) => status), ["open"]);
});

test("an unknown outcome blocks that tool in that conversation until a person resolves it", async (s) => {
  s.mail.failNext(LOST_REPLY);
  s.model.reply(s.calls("send", MAIL), "Please check.");
  const { tool_calls: [{ escalation }] } = await s.chat(ASKED);
  const again = async (conversation_id: string, as = s.me) => {
    s.model.reply({ toolCalls: [s.call("send", REWORDED), s.call("search", { query: "a" })] }, ".");
    return codes(await s.chat({ conversation_id, message: "Try again" }, as));
  };
  assert.deepEqual(await again("c1"), ["outcome_unknown", null]);
  assert.deepEqual(await again("c2"), [null, null]);
  assert.deepEqual(await again("c1", await s.stack.signUp()), [null, null]);

  await s.stack.call(`escalations/${escalation.id}/resolve`, { action: "abort" }, { as: s.me });
  assert.deepEqual(await again("c1"), [null, null]);
});

test("a write that is still under way blocks a reworded one", async (s) => {
  const { opened, open } = gate();
  s.mail.tools.send.run = () => opened.then(() => "sent");
  s.model.reply(s.calls("send", MAIL), s.calls("send", REWORDED), "Wait.", "Sent.");
  const first = s.chat(ASKED);
  await until(() => s.mail.effects.length);
  const second = await s.chat({ conversation_id: "c1", message: "Hello?" }).finally(open);
  assert.deepEqual([codes(second), codes(await first)], [["outcome_unknown"], [null]]);
  assert.equal(s.mail.sends.length, 1);
});

test("regenerating replays a write however it is spelt, and a new message sends it again", async (s) => {
  s.model.reply(s.calls("send", MAIL), "Sent.");
  const first = await s.chat(ASKED);
  s.model.reply(s.calls("send", { Text: MAIL.text, To: MAIL.to }), "Sent!");
  const { tool_calls: [replay] } = await s.chat(ASKED);
  assert.deepEqual([replay.replayed, replay.run_id], [true, first.tool_calls[0].run_id]);
  assert.equal(s.mail.sends.length, 1);

  s.model.reply(s.calls("send", MAIL), "Sent again.");
  await s.chat({ ...ASKED, messages: [...ASKED.messages, ...first.messages, user("Mail Ann")] });
  assert.equal(s.mail.sends.length, 2);
});

test("regenerating does not resend a write that a model had repaired", async (s) => {
  const odd = { to: MAIL.to, blurb: MAIL.text };
  s.model.reply(s.calls("send", odd), JSON.stringify({ arguments: MAIL }), "Sent.");
  await s.chat(ASKED);
  for (const args of [odd, MAIL]) {
    s.model.reply(s.calls("send", args), "Sent.");
    assert.equal((await s.chat(ASKED)).tool_calls[0].replayed, true);
  }
  s.model.reply(s.calls("send", { to: MAIL.to, prose: MAIL.text }), "It had been sent.");
  assert.deepEqual(codes(await s.chat(ASKED)), ["invalid_arguments"]);
  assert.equal(s.mail.sends.length, 1);
});

test("with no conversation, the same words are a new message unless a key says not", async (s) => {
  const send = (headers = {}) => {
    s.model.reply(s.calls("send", MAIL), "Sent.");
    return s.stack.call("chat", { message: "Mail Ann" }, { as: s.me, headers });
  };
  await send();
  await send();
  assert.equal(s.mail.sends.length, 2);
  await send({ "idempotency-key": "k" });
  await send({ "idempotency-key": "k" });
  assert.equal(s.mail.sends.length, 3);
});

test("a repeatable write goes out again once another has undone it", async (s) => {
  s.mail.tools.flag = {
    input: z.object({ on: z.boolean() }),
    annotations: { idempotentHint: true },
  };
  s.model.reply(...[true, true, false, true].map((on) => s.calls("flag", { on })), "Blinked.");
  await s.chat(ASKED);
  assert.deepEqual(s.mail.effects.map((effect) => effect.arguments.on), [true, false, true]);
});

test("a model failure after a write hands over the call, and going on does not repeat it", async (s) => {
  s.model.reply(s.calls("send", MAIL), { status: 401, body: { error: { message: "Bad key" } } });
  const body = await s.chat({ message: "Mail Ann" });
  assert.deepEqual([body.success, body.code, body.finish_reason], [false, "model_failed", "error"]);
  assert.deepEqual(codes(body), [null]);
  assert.deepEqual(body.messages.map(({ role }: Loose) => role), ["assistant", "tool"]);

  s.model.reply(s.calls("send", MAIL), "It was sent.");
  const next = await s.chat({ messages: [user("Mail Ann"), ...body.messages] });
  assert.deepEqual([next.success, s.mail.sends.length], [true, 1]);
});

test("no write goes out while the store cannot say what came before it", async (s) => {
  await s.stack.sql("alter function retry_chat_writes rename to hidden");
  s.model.reply(s.calls("send", MAIL), "Later.");
  const body = await s.chat(ASKED).finally(async () => {
    await s.stack.sql("alter function hidden rename to retry_chat_writes");
  });
  assert.deepEqual([codes(body), s.mail.sends.length], [["store_unavailable"], 0]);
});
