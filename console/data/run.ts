/** One run, with its attempts, its escalations and the runs that it is linked to. */

import { parseJson } from "../../shared/core/json/parse.ts";
import type { Json } from "../../shared/core/json/value.ts";
import type { Fix } from "../../shared/core/loop/fix.ts";
import { isId, LISTED } from "./runs.ts";
import { read, type Session } from "./session.ts";

/** JSON is read as text, because supabase-js would round its long numbers. */
function fromText(text: string | null): Json {
  return text === null ? null : parseJson(text);
}

function inputsOf(row: { input: string | null; pending_input: string | null }) {
  return { input: fromText(row.input), pending_input: fromText(row.pending_input) };
}

async function loadAttempts({ client }: Session, runId: string) {
  const rows = await read(
    client.from("retry_logs").select(
      "attempt, input::text, code, error, mcp_error_code, http_status, executed, decided_by, fixes, duration_ms",
    ).eq("run_id", runId).order("attempt"),
  );
  return rows.map((row) => ({ ...row, input: fromText(row.input), fixes: row.fixes as Fix[] }));
}

async function loadEscalations({ client }: Session, runId: string) {
  const rows = await read(
    client.from("retry_escalations").select(
      "id, reason, message, options, proposal::text, status, action, note, resolved_by, resolved_at",
    ).eq("run_id", runId).order("created_at"),
  );
  return rows.map((row) => ({
    ...row,
    proposal: fromText(row.proposal),
    options: row.options as string[],
  }));
}

/** The run that another resumes, with what is needed to show the difference. */
async function loadParent(session: Session, id: string) {
  const [[parent], log] = await Promise.all([
    read(
      session.client.from("retry_runs").select(
        "kind, input::text, pending_input::text, retry_escalations(action)",
      )
        .eq("id", id),
    ),
    loadAttempts(session, id),
  ]);
  if (!parent) return null;
  const action = parent.retry_escalations.find(({ action }) => action)?.action;
  return { kind: parent.kind, ...inputsOf(parent), log, action };
}

/** Null where there is no such run, or the reader may not see it. */
async function loadRun(session: Session, id: string) {
  if (!isId(id)) return null;
  const { client } = session;
  const [[run], attempts, escalations, children, [open]] = await Promise.all([
    read(
      client.from("retry_runs").select(
        `${LISTED}, input::text, pending_input::text, user_id, closed_at, parent_run_id, conversation_id, arm, model_calls, input_tokens, output_tokens`,
      ).eq("id", id),
    ),
    loadAttempts(session, id),
    loadEscalations(session, id),
    read(client.from("retry_runs").select(LISTED).eq("parent_run_id", id).order("created_at")),
    read(client.from("retry_open_escalations").select("may_have_run").eq("run_id", id)),
  ]);
  if (!run) return null;
  const mayHaveRun = open?.may_have_run ?? false;
  const parent = run.parent_run_id ? await loadParent(session, run.parent_run_id) : null;
  return { ...run, ...inputsOf(run), log: attempts, escalations, children, parent, mayHaveRun };
}

async function loadRunOfEscalation(session: Session, id: string): Promise<Run | null> {
  if (!isId(id)) return null;
  const [found] = await read(
    session.client.from("retry_escalations").select("run_id").eq("id", id),
  );
  return found ? loadRun(session, found.run_id) : null;
}

/** An answer carries both ids, and a person who pastes one need not know which it is. */
export async function findRun(
  session: Session,
  id: string,
  likely: "run" | "escalation",
): Promise<Run | null> {
  const [first, second] = likely === "run"
    ? [loadRun, loadRunOfEscalation]
    : [loadRunOfEscalation, loadRun];
  return await first(session, id) ?? second(session, id);
}

export type Run = NonNullable<Awaited<ReturnType<typeof loadRun>>>;
export type Attempt = Run["log"][number];
export type Escalation = Run["escalations"][number];
