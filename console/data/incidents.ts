/** Outages, failing servers, and the users whom they hit. A user gets only their own part. */

import { isId } from "./runs.ts";
import { MOST_API_ROWS, read, type Schema, type Session, type TableRow } from "./session.ts";

export interface Incident {
  id: string;
  server: string;
  started_at: string;
  ended_at: string | null;
  calls: number;
  refused: number;
  waiting: number;
  recovered: number;
  users_hit: number;
}

type HitRow = Schema["Functions"]["retry_users_hit"]["Returns"][number];
export type UserHit = Omit<HitRow, "user_id"> & { user_id: string | null };
export type FailingServer = Schema["Functions"]["retry_failing_servers_since"]["Returns"][number];
export type FailureKind = Pick<
  TableRow<"retry_run_failures">,
  "server" | "tool" | "code" | "message"
>;

export function listUsersHit(
  { client }: Session,
  cause: Schema["Functions"]["retry_users_hit"]["Args"],
): Promise<UserHit[]> {
  return read(client.rpc("retry_users_hit", cause).limit(MOST_API_ROWS));
}

function incidents({ client }: Session) {
  return client.from("retry_outages").select<string, Incident>("*");
}

/** Those that have not ended, or ended since then. The newest come first. */
export function listIncidents(session: Session, since: string): Promise<Incident[]> {
  return read(
    incidents(session).or(`ended_at.is.null,ended_at.gte."${since}"`)
      .order("started_at", { ascending: false }),
  );
}

/** Null where there is no such incident, or it did not hit the reader. */
export async function loadIncident(
  session: Session,
  id: string,
): Promise<{ incident: Incident; users: UserHit[] } | null> {
  if (!isId(id)) return null;
  const [[incident], users] = await Promise.all([
    read(incidents(session).eq("id", id)),
    listUsersHit(session, { incident: id }),
  ]);
  return incident ? { incident, users } : null;
}

/** Null where no run that the reader may see has met the failure since then. */
export async function loadFailure(
  session: Session,
  fingerprint: string,
  since: string,
): Promise<{ failure: FailureKind; users: UserHit[] } | null> {
  const { client } = session;
  const [[latest], users] = await Promise.all([
    read(client.rpc("retry_find_runs", { fingerprint, since, most: 1 })),
    listUsersHit(session, { fingerprint, since }),
  ]);
  if (!latest) return null;
  const [failure] = await read(
    client.from("retry_run_failures").select("server, tool, code, message")
      .eq("run_id", latest.run_id).eq("failure_fingerprint", fingerprint),
  );
  return failure ? { failure, users } : null;
}

export function listFailingServers({ client }: Session, since: string): Promise<FailingServer[]> {
  return read(client.rpc("retry_failing_servers_since", { since }));
}
