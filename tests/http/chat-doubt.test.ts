import assert from "node:assert/strict";
import { chatTests, codes, MAIL, reportsIn, user } from "../support/chat.ts";
import { toolError } from "../support/mcp-server.ts";
import type { Loose } from "../support/stack.ts";

const test = chatTests();

const REWORDED = { ...MAIL, text: "Shall we have lunch at one?" };
const crash = () => toolError("TypeError: Cannot read properties of undefined (reading 'id')");
/** Chat follows the script; a question about a failure gets no analysis. */
const script = (...steps: Loose[]) => (request: Loose) =>
  request.response_format ? "No idea." : steps.shift() ?? "Done.";

test("after a write that may have taken effect, another to that tool needs approval", async (s) => {
  s.mail.tools.send.run = crash;
  const third = s.calls("send", { ...MAIL, to: "bob" });
  s.model.always(script(s.calls("send", MAIL), s.calls("send", REWORDED), third));
  const first = await s.chat({ message: "Mail Ann" });
  assert.deepEqual([first.finish_reason, codes(first)], ["approval_required", ["tool_failure"]]);
  const [{ id, reason }] = first.pending;
  assert.match(reason, /may have taken effect/);

  const messages = [user("Mail Ann"), ...first.messages];
  assert.equal((await s.chat({ messages })).pending[0].id, id);
  assert.equal(s.mail.sends.length, 1);

  s.mail.tools.send.run = () => "sent";
  assert.deepEqual(codes(await s.chat({ messages, approvals: { [id]: true } })), [null, null]);
  await s.chat({ messages, approvals: { [id]: true } });
  assert.equal(s.mail.sends.length, 3);
});

test("writes that were made together do not wait for each other's failures", async (s) => {
  s.mail.tools.send.run = ({ to }: Loose) => to === "bob" ? "sent" : crash();
  s.model.always(
    script({ toolCalls: [s.call("send", MAIL), s.call("send", { ...MAIL, to: "bob" })] }),
  );
  assert.deepEqual(codes(await s.chat({ message: "Mail both" })), ["tool_failure", null]);
});

const asked = (id: string, text: string) => ({ id, role: "user", parts: [{ type: "text", text }] });
const answered = (part: Loose) => ({ id: "a", role: "assistant", parts: [part] });
const KEPT: Record<string, (call: Loose) => Loose[]> = {
  "nothing": () => [],
  "half a sentence": () => [answered({ type: "text", text: "I will", state: "streaming" })],
  "a second lost message": () => [asked("m2", "Hello?")],
  "the call without its answer": ({ name }) => [
    answered({
      type: "dynamic-tool",
      toolCallId: "c",
      toolName: name,
      state: "input-available",
      input: MAIL,
    }),
  ],
};

for (const [what, kept] of Object.entries(KEPT)) {
  test(`a lost turn's write is not repeated when the client kept ${what}`, async (s) => {
    const say = (messages: Loose[]) => {
      s.model.reply(s.calls("send", MAIL), "Sent.");
      return s.chat({ id: "c1", stream: false, messages });
    };
    await say([asked("m1", "Mail Ann")]);
    const history = [asked("m1", "Mail Ann"), ...kept(s.call("send", MAIL)), asked("m3", "Go on")];
    assert.equal((await say(history)).tool_calls[0].replayed, true);
    assert.equal(s.mail.sends.length, 1);
    const told = reportsIn(s.model.requests[2]).map(({ result }: Loose) => result);
    assert.deepEqual(told, what.startsWith("the call") ? ["sent"] : []);
  });
}

test("a write whose answer the user saw goes out again, though its turn broke off", async (s) => {
  s.model.reply(s.calls("send", MAIL), { status: 401 }, s.calls("send", MAIL), "Sent.");
  const first = await s.chat({ conversation_id: "c1", message: "Mail Ann" });
  const messages = [user("Mail Ann"), ...first.messages, user("Once more")];
  await s.chat({ conversation_id: "c1", messages });
  assert.equal(s.mail.sends.length, 2);
});
