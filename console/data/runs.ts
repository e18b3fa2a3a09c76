/** Lists of runs, filtered and paged. */

import { findPeriod, startOf } from "../periods.ts";
import type { Query } from "../routes.ts";
import { read, type Session, type TableRow } from "./session.ts";

export const LISTED =
  "id, kind, server, tool, status, code, error, executed, repeatable, attempts, duration_ms, created_at, retry_escalations(status, action)";
export type ListedRun =
  & Pick<
    TableRow<"retry_runs">,
    | "id"
    | "kind"
    | "server"
    | "tool"
    | "status"
    | "code"
    | "error"
    | "executed"
    | "repeatable"
    | "attempts"
    | "duration_ms"
    | "created_at"
  >
  & { retry_escalations: Pick<TableRow<"retry_escalations">, "status" | "action">[] };

export const PAGE_SIZE = 50;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
/** A URL's parameter, and the column that must equal it. */
const EXACT_FILTERS = {
  exact_tool: "tool",
  kind: "kind",
  server: "server",
  conversation: "conversation_id",
  user: "user_id",
  fingerprint: "retry_run_failures.failure_fingerprint",
};

/** Stands for a status in a URL: failed after reaching a tool that is not repeatable. */
export const FAILED_WRITE = "failed_write";

export function isId(text: string): boolean {
  return UUID.test(text);
}

export function visibleRuns<Row>(session: Session, columns: string) {
  const query = session.client.from("retry_runs").select<string, Row>(columns);
  // The policy alone would do, but its "own or operator" cannot use the index of a user's runs.
  return session.isOperator ? query : query.eq("user_id", session.userId);
}

/** Starts after the run that a URL names, if it names one. */
export function newestFirst<Row>(
  query: ReturnType<typeof visibleRuns<Row>>,
  { before, before_id: beforeId = "" }: Query,
) {
  const rest = before && isId(beforeId)
    ? query.lte("created_at", before).or(`created_at.lt."${before}",id.lt.${beforeId}`)
    : query;
  return rest.order("created_at", { ascending: false }).order("id", { ascending: false });
}

/** The newest runs that match: a page, and one more if there is another page. */
export function listRuns(session: Session, filters: Query): Promise<ListedRun[]> {
  const columns: string = filters.fingerprint
    ? `${LISTED}, retry_run_failures!inner(failure_fingerprint)`
    : LISTED;
  let query = visibleRuns<ListedRun>(session, columns);
  for (const [name, column] of Object.entries(EXACT_FILTERS)) {
    if (filters[name]) query = query.filter(column, "eq", filters[name]);
  }
  if (filters.status === FAILED_WRITE) {
    query = query.eq("status", "failed").neq("executed", "no").eq("repeatable", false);
  } else if (filters.status) query = query.eq("status", filters.status);
  if (filters.tool) query = query.ilike("tool", `%${filters.tool.replace(/[\\%_]/g, "\\$&")}%`);
  const period = findPeriod(filters.period);
  if (period) query = query.gte("created_at", new Date(startOf(period, Date.now())).toISOString());
  return read(newestFirst(query, filters).limit(PAGE_SIZE + 1));
}
