/** @jsxImportSource preact */
/** One run: how it ended, what a person can do about it, and each attempt. */

import type { VNode } from "preact";
import { type Json, jsonEqual } from "../../shared/core/json/value.ts";
import { subjectIn } from "../choices.ts";
import { type Attempt, findRun, type Run } from "../data/run.ts";
import { useSession } from "../data/session.ts";
import { count, duration, parseTime, plural, startOfId } from "../format.ts";
import { href } from "../routes.ts";
import { Code, Diff, Fixes } from "../ui/code.tsx";
import { Loaded, useLoad } from "../ui/load.tsx";
import { Badge, Card, Empty, Facts, Page, subjectName, Who } from "../ui/parts.tsx";
import { Table } from "../ui/table.tsx";
import { EXECUTED } from "../wording.ts";
import { EscalationCard } from "./escalation.tsx";
import { ChangeFromParent } from "./resumed.tsx";
import { RunStatus } from "./run-status.tsx";
import { RUN_COLUMNS } from "./runs.tsx";
import { refreshMsFor, RunStanding } from "./standing.tsx";

export function RunPage({ id, of }: { id: string; of: "run" | "escalation" }): VNode {
  const session = useSession();
  const load = useLoad(() => findRun(session, id, of), [id, of], refreshMsFor);
  const run = load.state === "ready" ? load.value : null;
  return (
    <Page
      title={run ? subjectName(run) : of === "run" ? "Run" : "Escalation"}
      hint={run && (
        <>
          Run <code>{run.id}</code>
        </>
      )}
    >
      <Loaded load={load}>
        {(run) =>
          run
            ? <RunDetails run={run} />
            : <Empty>There is no such {of}. It may have expired, or belong to another user.</Empty>}
      </Loaded>
    </Page>
  );
}

function RunDetails({ run }: { run: Run }): VNode {
  return (
    <>
      <Summary run={run} />
      {run.escalations.map((escalation) => (
        <EscalationCard key={escalation.id} run={run} escalation={escalation} />
      ))}
      <RunStanding run={run} />
      {run.children.length > 0 && (
        <Card title="Resumed as" hint="Its page has the result, for 24 hours.">
          <Table rows={run.children} columns={RUN_COLUMNS} empty={null} />
        </Card>
      )}
      <Card title="Attempts" hint="Secrets are masked, and long values cut.">
        <ol class="timeline">
          <ChangeFromParent run={run} />
          <li>
            <h3>{run.parent_run_id ? "As resumed" : "As given"}</h3>
            <Code value={subjectIn(run, run.input)} />
            {run.kind === "template" && (
              <details>
                <summary>With its rows and schema</summary>
                <Code value={run.input} />
              </details>
            )}
          </li>
          {run.log.map((attempt, index) => (
            <AttemptItem
              key={attempt.attempt}
              attempt={{ ...attempt, input: subjectIn(run, attempt.input) }}
              before={subjectIn(run, index === 0 ? run.input : run.log[index - 1].input)}
              unchanged={index === 0 && run.parent_run_id
                ? "Tried as resumed."
                : "The input was unchanged."}
            />
          ))}
          {lostItsWorker(run) ? <LostAttempt run={run} /> : run.log.length === 0 && (
            <li>
              <h3>{noAttemptText(run)}</h3>
            </li>
          )}
        </ol>
      </Card>
    </>
  );
}

/** An attempt is logged once it has ended, and only a run's own worker sets `closed_at`. */
function lostItsWorker({ status, executed, closed_at: closedAt }: Run): boolean {
  return status === "escalated" && executed === "maybe" && closedAt === null;
}

function LostAttempt({ run: { input, log, pending_input: pending } }: { run: Run }): VNode {
  const before = log.at(-1)?.input ?? input;
  return (
    <li class="danger">
      <h3>
        Attempt {log.length + 1} <Badge tone="danger">no outcome</Badge>
        <span class="muted">The worker stopped, and the call may have gone out.</span>
      </h3>
      {pending !== null && !jsonEqual(before, pending) && <Diff before={before} after={pending} />}
    </li>
  );
}

function noAttemptText({ status, executed }: Run): string {
  if (status === "running") return "Under way";
  return executed === "no" ? "Nothing was sent" : "No attempt was recorded";
}

function Summary({ run }: { run: Run }): VNode {
  const { server, user_id: user, conversation_id: conversation, parent_run_id: parent } = run;
  // An escalation or a question has a card of its own, which gives these words.
  const isToldBelow = run.escalations.length > 0 ||
    (run.status === "waiting" && run.code === "needs_input");
  const tokens = count(run.input_tokens + run.output_tokens);
  return (
    <section class="card padded stack" aria-label="Summary">
      <Facts
        facts={{
          Status: <RunStatus run={run} />,
          Code: run.code && <code>{run.code}</code>,
          "The tool": run.executed && EXECUTED[run.executed],
          Server: server && <a href={href("runs", { server })}>{server}</a>,
          Started: parseTime(run.created_at).toLocaleString(undefined, {
            dateStyle: "medium",
            timeStyle: "long",
          }),
          Took: run.duration_ms !== null && duration(run.duration_ms),
          Caller: user
            ? (
              <a href={href("runs", { user })}>
                <Who id={user} />
              </a>
            )
            : <Who id={null} />,
          Conversation: conversation && <a href={href("runs", { conversation })}>{conversation}</a>,
          Model: run.model_calls > 0 && `${plural(run.model_calls, "call")}, ${tokens} tokens`,
          Resumes: parent && <a href={href(`runs/${parent}`)}>Run {startOfId(parent)}</a>,
        }}
      />
      {run.error && !isToldBelow && <p class="error">{run.error}</p>}
    </section>
  );
}

function AttemptItem(
  { attempt, before, unchanged }: { attempt: Attempt; before: Json; unchanged: string },
): VNode {
  const notes = [
    duration(attempt.duration_ms),
    attempt.executed && EXECUTED[attempt.executed].toLowerCase(),
    attempt.http_status && `HTTP ${attempt.http_status}`,
    attempt.mcp_error_code && `MCP ${attempt.mcp_error_code}`,
    attempt.decided_by === "model" && "classified by the model",
    attempt.decided_by === "operator" && "classified by an operator",
  ];
  const tone = attempt.code ? "danger" : "good";
  return (
    <li class={tone}>
      <h3>
        Attempt {attempt.attempt} <Badge tone={tone}>{attempt.code ?? "passed"}</Badge>
        <span class="muted">{notes.filter(Boolean).join(" · ")}</span>
      </h3>
      <Fixes fixes={attempt.fixes} />
      {jsonEqual(before, attempt.input)
        ? <p class="muted">{unchanged}</p>
        : <Diff before={before} after={attempt.input} />}
      {attempt.error && <p class="error">{attempt.error}</p>}
    </li>
  );
}
