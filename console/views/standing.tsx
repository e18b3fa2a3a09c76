/** @jsxImportSource preact */
/** How a run stands now: what it waits for, or the whole answer that it ended with. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import {
  type Answer,
  isClassificationResult,
  isTemplateResult,
  lookAtRun,
  type Standing,
} from "../data/functions.ts";
import type { Run } from "../data/run.ts";
import { useSession } from "../data/session.ts";
import type { Wait } from "../data/waiting.ts";
import { Focused } from "../ui/action.tsx";
import { ToolResult, WholeAnswer } from "../ui/answer.tsx";
import { Loaded, REFRESH_MS, useLoad } from "../ui/load.tsx";
import { Card, Notice } from "../ui/parts.tsx";
import { RenderingView } from "./rendering.tsx";
import { Verification } from "./verification.tsx";
import { WaitCard } from "./wait.tsx";

const UNDER_WAY_REFRESH_MS = 3_000;

export function refreshMsFor(run: { status: string } | null): number {
  return run?.status === "running" || run?.status === "waiting" ? UNDER_WAY_REFRESH_MS : REFRESH_MS;
}

export function RunStanding({ run }: { run: Run }): VNode | null {
  const session = useSession();
  const load = useLoad(() => lookAtRun(session, run.id), [run.id], refreshMsFor);
  // Most runs have neither a wait nor a kept answer, and their page must not jump.
  if (load.state === "loading" && run.status !== "waiting") return null;
  return <Loaded load={load}>{(standing) => <Present run={run} standing={standing} />}</Loaded>;
}

function Present({ run, standing }: { run: Run; standing: Standing }): VNode {
  const { waiting, answer } = standing;
  // A wait that the reader has begun on stays when it ends without them, with their text and error.
  const [begun, setBegun] = useState<Wait>();
  const [done, setDone] = useState<{ wait: Wait; outcome: string }>();
  const present = waiting && waiting.id !== done?.wait.id ? [waiting] : [];
  const missed = begun && begun.id !== waiting?.id ? [begun] : [];
  return (
    <>
      {done && (
        <Focused key={done.wait.id}>
          <Notice tone="neutral" title={done.outcome} />
        </Focused>
      )}
      {[...missed, ...present].map((wait) => (
        <WaitCard
          key={wait.id}
          run={run}
          wait={wait}
          isOver={wait.id !== waiting?.id}
          onBegun={() => setBegun(wait)}
          onDone={(outcome) => {
            setBegun(undefined);
            setDone({ wait, outcome });
          }}
        />
      ))}
      {answer && <KeptAnswer answer={answer} />}
      {!answer && run.parent_run_id && run.closed_at && standing.status === run.status && (
        <Notice tone="neutral" title="The result is no longer kept">
          A resolution's result is kept for 24 hours.
        </Notice>
      )}
    </>
  );
}

function KeptAnswer({ answer }: { answer: Answer }): VNode {
  // The attempts below show how the template was corrected.
  if (isTemplateResult(answer)) {
    return <RenderingView answer={answer} sent={answer.template} isKept />;
  }
  if (isClassificationResult(answer)) return <Verification answer={answer} isKept />;
  return (
    <Card title="Answer" hint="As the caller gets it. It is kept for 24 hours.">
      <div class="padded stack tight">
        <ToolResult answer={answer} />
        <WholeAnswer answer={answer} />
      </div>
    </Card>
  );
}
