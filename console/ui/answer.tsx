/** @jsxImportSource preact */
/** What a function answered for one run. */

import type { ComponentChildren, VNode } from "preact";
import { caveatOf } from "../caveats.ts";
import { isSettled } from "../data/escalations.ts";
import { type Answer, mayHaveWritten } from "../data/functions.ts";
import { useSession } from "../data/session.ts";
import { plural } from "../format.ts";
import { href } from "../routes.ts";
import { REASONS, type Tone, wordsFor } from "../wording.ts";
import { Code, Fixes } from "./code.tsx";
import { useLoad } from "./load.tsx";
import { ConnectLink } from "./needs-account.tsx";
import { Notice } from "./parts.tsx";
import { ResultContent } from "./tool-content.tsx";

function headline({ success, escalation, code, attempts, waiting, connect }: Answer): string {
  if (waiting) return `Waiting for ${wordsFor(waiting).awaited.toLowerCase()}`;
  if (escalation) return `Escalated: ${REASONS[escalation.reason].label.toLowerCase()}`;
  if (connect) return `Needs your account on ${connect.server}`;
  if (!success) return `Failed: ${code}`;
  return attempts > 1 ? `Succeeded after ${plural(attempts, "attempt")}` : "Succeeded";
}

function toneOf(answer: Answer, caveat: string | undefined): Tone {
  const { success, replayed, escalation, waiting, connect } = answer;
  if (success && !caveat) return replayed ? "info" : "good";
  return success || escalation || waiting || connect ? "warning" : "danger";
}

interface AnswerProps {
  answer: Answer;
  prefix?: string;
  /** Completes "Succeeded, but ...", for a success that must not look plain. */
  caveat?: string;
  children?: ComponentChildren;
}

export function AnswerView(
  { answer, prefix = "", caveat = caveatOf(answer), children }: AnswerProps,
): VNode {
  const { success, escalation, connect, replayed, run_id: runId } = answer;
  const repeat = replayed ? "Not sent again. The earlier call: " : "";
  // An answer stays on its page, and a person may have dealt with its escalation since.
  const session = useSession();
  const settling = useLoad(async () => escalation && await isSettled(session, escalation.id), [
    escalation?.id,
  ]);
  const isDealtWith = settling.state === "ready" && settling.value;
  const link = escalation && !isDealtWith
    ? <a class="button" href={href(`escalations/${escalation.id}`)}>Resolve it</a>
    : runId && <a class="button" href={href(`runs/${runId}`)}>See the run</a>;
  return (
    <div class="stack tight">
      <Notice
        tone={isDealtWith ? "neutral" : toneOf(answer, caveat)}
        title={prefix + repeat + (isDealtWith ? "Escalated, and since settled" : headline(answer)) +
          (success && caveat ? `, but ${caveat}` : "")}
        action={connect
          ? (
            <div class="buttons">
              <ConnectLink />
              {link}
            </div>
          )
          : link}
      >
        {answer.error}
        {!isDealtWith && mayHaveWritten(answer) && (
          <p>This call may have taken effect. Check that before you send it again.</p>
        )}
      </Notice>
      {children}
      <Fixes fixes={answer.fixes} />
      {answer.warnings?.map((warning) => <p key={warning} class="muted">Warning: {warning}</p>)}
      <WholeAnswer answer={answer} />
    </div>
  );
}

export function WholeAnswer({ answer }: { answer: Answer }): VNode {
  return (
    <details>
      <summary>The whole answer</summary>
      <Code value={answer} />
    </details>
  );
}

export function ToolResult({ answer: { data, waiting } }: { answer: Answer }): VNode | null {
  // While a run waits, its data is the server's question or task in the protocol's own words.
  if (!data || waiting) return null;
  return (
    <>
      <h3>The tool's result</h3>
      <ResultContent result={data} />
    </>
  );
}
