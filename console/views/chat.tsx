/** @jsxImportSource preact */
/** A conversation with the model, showing each tool call and what was repaired in it. */

import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { PendingCall, Reply } from "../data/functions.ts";
import { useSession } from "../data/session.ts";
import {
  forgetThread,
  isUnderWay,
  repeatLastTurn,
  type Replies,
  sendDraft,
  sendReplies,
  setDraft,
  type Thread,
  useThread,
} from "../data/thread.ts";
import { contentOf, fieldsOf } from "../questions.ts";
import { ActionButton } from "../ui/action.tsx";
import { Code, Fixes } from "../ui/code.tsx";
import { Form, Input, Select, type Values } from "../ui/form.tsx";
import { reloadAll, useAction } from "../ui/load.tsx";
import { Empty, Notice, Page } from "../ui/parts.tsx";
import { QuestionFields, QuestionText } from "../ui/question.tsx";
import { UnavailableServers } from "../ui/unavailable.tsx";
import { nameOf, TurnView } from "./chat-turn.tsx";

export function Chat(): VNode {
  const session = useSession();
  const thread = useThread();
  const isBusy = isUnderWay(thread);
  const card = useRef<HTMLDivElement>(null);
  // A change of page scrolls to the top, and a conversation is read at its end.
  useEffect(() => {
    if (thread.turns.length > 0) card.current?.scrollIntoView({ block: "end" });
  }, [thread.turns]);
  return (
    <Page
      title="Chat"
      hint="Tool calls are real. The conversation lasts until you reload."
      action={
        // A new chat would hide a turn whose calls still run.


          <button
            type="button"
            aria-disabled={isBusy}
            onClick={() => isBusy || forgetThread(session)}
          >
            New chat
          </button>

      }
    >
      <div class="card padded stack" ref={card}>
        <Conversation key={thread.id} thread={thread} />
      </div>
    </Page>
  );
}

function repliesTo(pending: PendingCall[], values: Values): Replies {
  const approvals = pending.filter(({ question }) => !question)
    .map(({ id }) => [id, values[id] === "approve"] as const);
  const answers = pending.flatMap(({ id, question }) => {
    if (!question) return [];
    const { schema } = question;
    const reply: Reply = values[id] === "accept"
      ? { action: "accept", content: schema && contentOf(fieldsOf(schema, id), values) }
      : { action: "decline" };
    return [[id, { ...reply, id: question.id }] as const];
  });
  return {
    to: pending,
    approvals: Object.fromEntries(approvals),
    answers: Object.fromEntries(answers),
  };
}

function Conversation({ thread }: { thread: Thread }): VNode {
  const session = useSession();
  const { turns, draft } = thread;
  const isBusy = isUnderWay(thread);
  const last = turns.at(-1);
  const pending = (isBusy ? last?.replies?.to : last?.answer?.pending) ?? [];
  const asked = pending.map(({ id, question }) => question?.id ?? id);
  // The turn may have been started before this page was last opened.
  const action = { ...useAction(`chat ${thread.id} ${asked}`), isBusy };

  async function submit(values: Values): Promise<void> {
    if (pending.length > 0) await sendReplies(session, repliesTo(pending, values));
    else await sendDraft(session);
    reloadAll();
  }

  const label = isBusy ? "Working…" : pending.length > 0 ? "Continue" : "Send";
  return (
    <>
      <div class="stack" role="log" aria-label="Conversation">
        {turns.length === 0 && <Empty>Ask for something that one of your tools can do.</Empty>}
        {turns.map((turn, index) => <TurnView key={index} turn={turn} />)}
      </div>
      {last?.error !== undefined && (
        <p>
          <ActionButton action={action} work={() => repeatLastTurn(session).then(reloadAll)}>
            Try again
          </ActionButton>{" "}
          <span class="muted">An identical write that already ran is not sent again.</span>
        </p>
      )}
      <UnavailableServers
        unavailable={turns.findLast(({ answer }) => answer)?.answer?.unavailable ?? []}
      />
      <Form
        action={action}
        onSubmit={submit}
        buttons={<button type="submit" class="primary" aria-disabled={isBusy}>{label}</button>}
      >
        {pending.length > 0
          ? (
            // Hidden and not removed, so that an answer which is refused keeps what was typed.
            <div hidden={isBusy}>
              <div class="stack">
                {pending.map((call) =>
                  call.question
                    ? <Asked key={call.question.id} call={call} question={call.question} />
                    : <Approval key={call.id} call={call} />
                )}
              </div>
            </div>
          )
          : (
            <Input
              label="Message"
              required
              spellcheck
              autocomplete="off"
              value={draft}
              onInput={(event) => setDraft(session, event.currentTarget.value)}
            />
          )}
      </Form>
    </>
  );
}

function Approval({ call }: { call: PendingCall }): VNode {
  return (
    <div class="stack tight">
      <Notice tone="warning" title={`${nameOf(call)} needs your approval`}>
        {call.reason}
      </Notice>
      <Code value={call.arguments} />
      <Fixes fixes={call.fixes} />
      <Select
        label={`Call ${call.tool}?`}
        name={call.id}
        options={[["deny", "No, deny it"], ["approve", "Yes, approve it"]]}
      />
    </div>
  );
}

function Asked(
  { call, question }: { call: PendingCall; question: NonNullable<PendingCall["question"]> },
): VNode {
  const [reply, setReply] = useState("accept");
  const yes = question.url ? "I have been there" : "Send my answer";
  return (
    <div class="stack">
      <Notice tone="warning" title={`${nameOf(call)} asks you`} />
      <QuestionText question={question} />
      {/* Disabled fields keep their text, and their being required does not stop a no. */}
      <fieldset class="stack" disabled={reply !== "accept"}>
        <QuestionFields question={question} prefix={call.id} />
      </fieldset>
      {question.error && <Notice tone="danger" title="That did not work">{question.error}</Notice>}
      <Select
        label={`Reply to ${call.tool}`}
        name={call.id}
        options={[["accept", yes], ["decline", "Decline"]]}
        onChange={setReply}
      />
    </div>
  );
}
