import assert from "node:assert/strict";
import { chatTests, codes, gate, MAIL, reportsIn, type Scene, user } from "../support/chat.ts";
import { until } from "../support/until.ts";
import type { Loose } from "../support/stack.ts";

const test = chatTests();

async function pause(s: Scene, toolCalls: Loose[] = [s.call("purge", { folder: "spam" })]) {
  s.model.reply({ toolCalls });
  const body = await s.chat({ message: "Tidy up" });
  assert.equal(body.finish_reason, "approval_required");
  s.model.always("Done.");
  return { body, id: body.pending[0].id, messages: [user("Tidy up"), ...body.messages] };
}

test("a destructive tool waits with its repaired arguments, and runs with just those", async (s) => {
  const { body, id, messages } = await pause(s, [s.call("purge", { Folder: "spam", days: "30" })]);
  const [{ server, tool, arguments: args, fixes }] = body.pending;
  assert.deepEqual([server, tool, args], [s.server, "purge", { folder: "spam", days: 30 }]);
  assert.equal(fixes.length, 2);
  assert.equal(s.mail.sends.length, 0);

  assert.equal((await s.chat({ messages })).pending[0].id, id);
  assert.deepEqual([s.model.requests.length, s.mail.sends.length], [1, 0]);

  const done = await s.chat({ messages, approvals: { [id]: true } });
  assert.deepEqual(s.mail.effects, [{ tool: "purge", arguments: args }]);
  assert.deepEqual(done.messages.map(({ role }: Loose) => role), ["tool", "assistant"]);
});

test("a denial sends nothing, and the same call is not offered again", async (s) => {
  const { id, messages } = await pause(s);
  s.model.reply(s.calls("purge", { folder: "spam" }));
  const body = await s.chat({ messages, approvals: { [id]: false } });
  assert.deepEqual([codes(body), body.pending], [["denied", "repeated_call"], []]);
  assert.match(reportsIn(s.model.requests[1])[0].error, /denied/);
  assert.equal(s.mail.sends.length, 0);
});

test("an approval posted twice at once, and once more later, runs once", async (s) => {
  const { opened, open } = gate();
  s.mail.tools.purge.run = () => opened.then(() => "purged");
  const { id, messages } = await pause(s);
  const approve = () => s.chat({ messages, approvals: { [id]: true } });
  const clicks = [approve(), approve()];
  await until(() => s.mail.effects.length);
  setTimeout(open, 300);
  const calls = [...await Promise.all(clicks), await approve()].map((body) => body.tool_calls[0]);

  assert.equal(s.mail.sends.length, 1);
  assert.deepEqual(calls.map(({ success }) => success), [true, true, true]);
  assert.deepEqual(calls.map(({ replayed }) => replayed).sort(), [false, true, true]);
});

test("two turns with the same words and the same call id are approved apart", async (s) => {
  for (const sends of [1, 2]) {
    const { id, messages } = await pause(s, [{
      ...s.call("purge", { folder: "a" }),
      id: "call_0",
    }]);
    await s.chat({ messages, approvals: { [id]: true } });
    assert.equal(s.mail.sends.length, sends);
  }
});

test("other calls run while some wait, and each approval is answered by itself", async (s) => {
  const { body, messages } = await pause(s, [
    s.call("purge", { folder: "a" }),
    s.call("send", MAIL),
    s.call("purge", { folder: "b" }),
  ]);
  const [a, b] = body.pending.map(({ id }: Loose) => id);
  const half = await s.chat({ messages, approvals: { [b]: true } });
  assert.deepEqual(half.pending.map(({ id }: Loose) => id), [a]);

  s.model.reply(s.calls("send", MAIL));
  await s.chat({ messages: [...messages, ...half.messages], approvals: { [a]: false, [b]: true } });
  assert.deepEqual(s.mail.effects.map((effect) => effect.arguments), [MAIL, { folder: "b" }]);
});

test("invalid arguments go back to the model, not to the user", async (s) => {
  s.model.reply(s.calls("purge", { days: 3 }), "Which folder?");
  const body = await s.chat({ message: "Purge spam" });
  assert.deepEqual([codes(body), body.pending], [["invalid_arguments"], []]);
  assert.match(reportsIn(s.model.requests[1])[0].error, /\/folder is required/);
});

test("a new message leaves a waiting call unsent for good", async (s) => {
  const { id, messages } = await pause(s);
  await s.chat({ messages: [...messages, user("Never mind")], approvals: { [id]: true } });
  assert.match(reportsIn(s.model.requests[1])[0].error, /No result/);
  assert.equal(s.mail.sends.length, 0);
});

test("policies decide the mode, and an approval does not get past a deny", async (s) => {
  const setMode = (tool: string, mode: string) =>
    s.stack.sql("insert into retry_policies (server, tool_pattern, mode) values ($1, $2, $3)", [
      s.server,
      tool,
      mode,
    ]);
  const { id, messages } = await pause(s);
  await setMode("purge", "deny");
  await setMode("send", "ask");
  s.model.reply(s.calls("send", MAIL));
  const body = await s.chat({ messages, approvals: { [id]: true } });

  assert.deepEqual([codes(body), body.pending[0].tool], [["unknown_tool"], "send"]);
  assert.doesNotMatch(JSON.stringify(s.model.requests[1].tools), /purge/);
  assert.equal(s.mail.sends.length, 0);
});

test("an approval that names no call is refused", async (s) => {
  const { status, body } = await s.post({ message: "Go on", approvals: { call_9: true } });
  assert.deepEqual([status, body.code], [400, "bad_request"]);
  assert.match(body.error, /call_9/);
});
