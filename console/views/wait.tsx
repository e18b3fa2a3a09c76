/** @jsxImportSource preact */
/** One wait of a run, with the ways to answer it or to cancel the run. */

import type { VNode } from "preact";
import { answerRun, cancelRun, type Reply } from "../data/functions.ts";
import type { Run } from "../data/run.ts";
import { useSession } from "../data/session.ts";
import type { Wait } from "../data/waiting.ts";
import { contentOf, fieldsOf } from "../questions.ts";
import { ActionButton } from "../ui/action.tsx";
import { Code } from "../ui/code.tsx";
import { Form, type Values } from "../ui/form.tsx";
import { reloadAll, useAction } from "../ui/load.tsx";
import { ConnectLink } from "../ui/needs-account.tsx";
import { Card, Due, Facts, Notice } from "../ui/parts.tsx";
import { QuestionFields, QuestionText } from "../ui/question.tsx";
import { wordsFor } from "../wording.ts";

interface Props {
  run: Run;
  wait: Wait;
  isOver: boolean;
  /** The reader has typed into it, or acted on it. */
  onBegun(): void;
  onDone(outcome: string): void;
}

export function WaitCard({ run, wait, isOver, onBegun, onDone }: Props): VNode {
  const session = useSession();
  const action = useAction(`wait ${wait.id}`);
  const { awaited, advice, needsUser, accept } = wordsFor(wait);
  const isOwn = run.user_id === session.userId;
  const question = "question" in wait ? wait.question : undefined;
  // The reader's own answer ends the wait too, while its request is still under way.
  const isMissed = isOver && !action.isBusy;

  async function finish(request: Promise<unknown>, outcome: string): Promise<void> {
    onBegun();
    await request.finally(reloadAll);
    onDone(outcome);
  }
  const reply = (given: Reply, outcome: string) =>
    finish(answerRun(session, run.id, { ...given, id: wait.id }), outcome);

  async function submit(values: Values): Promise<void> {
    const content = question?.schema && contentOf(fieldsOf(question.schema), values);
    await reply({ action: "accept", content }, "Your answer was taken");
  }

  const buttons = (
    <>
      {wait.for === "connection" && isOwn && <ConnectLink />}
      {accept && isOwn && (
        <>
          <button type="submit" class="primary">
            {action.isBusy ? "Working…" : question?.url ? "I have been there" : accept}
          </button>
          <ActionButton action={action} work={() => reply({ action: "decline" }, "You declined")}>
            Decline
          </ActionButton>
        </>
      )}
      <ActionButton
        action={action}
        confirmation="Cancel this run? It ends as failed, and cannot be taken up again."
        work={() => finish(cancelRun(session, run.id), "You cancelled the run")}
      >
        Cancel the run
      </ActionButton>
    </>
  );
  return (
    <Card
      title={`${isMissed ? "Waited" : "Waiting"} for ${awaited.toLowerCase()}`}
      hint={!isMissed && advice}
    >
      <div class="padded" onInput={onBegun}>
        <Form action={action} onSubmit={submit} buttons={!isMissed && buttons}>
          {"until" in wait && !isMissed && (
            <Facts
              facts={{ "Next try": <Due at={wait.until} /> }}
            />
          )}
          {"arguments" in wait && <Code value={wait.arguments} />}
          {question && <QuestionText question={question} />}
          {question && isOwn && <QuestionFields question={question} />}
          {needsUser && !isOwn && (
            <p class="muted">
              {wait.for === "connection"
                ? "Only the run's own user can connect their account."
                : "Only the run's own user, or a backend, can answer."}
            </p>
          )}
          {isMissed && (
            <Notice tone="warning" title="This wait is over">
              The run has moved on. Its status above is how it stands now.
            </Notice>
          )}
        </Form>
      </div>
    </Card>
  );
}
