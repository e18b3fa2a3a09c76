/** Lists of runs, filtered and paged. */

import { findPeriod, sinceOf } from "../periods.ts";
import type { Query } from "../routes.ts";
import { read, type Session, type TableRow } from "./session.ts";

export const LISTED =
  "id, kind, server, tool, status, code, error, caveat, executed, repeatable, attempts, duration_ms, created_at, retry_escalations(status, action)";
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
    | "caveat"
    | "executed"
    | "repeatable"
    | "attempts"
    | "duration_ms"
    | "created_at"
  >
  & { retry_escalations: Pick<TableRow<"retry_escalations">, "status" | "action">[] };

export const PAGE_SIZE = 50;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Stands for a status in a URL: failed after reaching a tool that is not repeatable. */
export const FAILED_WRITE = "failed_write";

export function isId(text: string): boolean {
  return UUID.test(text);
}

export interface RunList {
  runs: (ListedRun & Pick<TableRow<"retry_runs">, "user_id">)[];
  hasOlder: boolean;
}

/** The page that a URL names. It asks for one run more, to learn whether another page follows. */
export function pageOf({ before, before_id: beforeId = "" }: Query) {
  const after = before && isId(beforeId) ? { before_at: before, before_id: beforeId } : {};
  return { ...after, most: PAGE_SIZE + 1 };
}

/** Reads the runs that a lookup found, and keeps its order. */
export async function readFound(
  { client }: Session,
  found: { run_id: string }[],
): Promise<RunList> {
  const ids = found.slice(0, PAGE_SIZE).map(({ run_id: id }) => id);
  const runs = ids.length === 0 ? [] : await read(
    client.from("retry_runs").select(`${LISTED}, user_id`).in("id", ids),
  );
  runs.sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id));
  return { runs, hasOlder: found.length > PAGE_SIZE };
}

/** The newest runs that match a URL's parameters. An empty parameter matches all. */
export async function listRuns(session: Session, query: Query): Promise<RunList> {
  const given = (name: string) => query[name] || undefined;
  const partial = ["user", "incident"].find((name) => query[name] && !isId(query[name]));
  if (partial) {
    throw new Error(`The filter "${partial}" needs a whole id. Search takes a short one.`);
  }
  const period = findPeriod(query.period);
  const found = await read(session.client.rpc("retry_find_runs", {
    of_status: given("status"),
    of_kind: given("kind"),
    of_server: given("server"),
    of_tool: given("exact_tool"),
    part_of_tool: given("tool"),
    of_user: given("user"),
    conversation: given("conversation"),
    fingerprint: given("fingerprint"),
    incident: given("incident"),
    since: period && sinceOf(period),
    ...pageOf(query),
  }));
  return readFound(session, found);
}
