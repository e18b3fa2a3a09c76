/** Open escalations: listing them, and what a person can do with one or with a group. */

import type { Json, JsonObject } from "../../shared/core/json/value.ts";
import type { InputsAnswer, PreviewAnswer } from "../../shared/escalations/schemas.ts";
import { type Answer, call } from "./functions.ts";
import { errorOf, MOST_API_ROWS, read, type Session } from "./session.ts";

export interface EscalationGroup {
  failure_fingerprint: string | null;
  reason: string;
  kind: string;
  server: string | null;
  tool: string | null;
  may_have_run: boolean;
  waiting: number;
  users_hit: number;
  message: string;
  oldest_at: string;
  newest_at: string;
}

export interface OpenEscalation {
  id: string;
  user_id: string | null;
  /** JSON text, as last tried. */
  last_input: string | null;
  created_at: string;
}

export type Decision = { action: string; input?: Json };
export type Preview = PreviewAnswer;

const GROUPED_BY = [
  "failure_fingerprint",
  "reason",
  "kind",
  "server",
  "tool",
  "may_have_run",
] as const;

export function groupKey(group: EscalationGroup): string {
  return JSON.stringify(GROUPED_BY.map((column) => group[column]));
}

/** Writes that may have run come first, then the largest groups. */
export function listEscalationGroups({ client }: Session): Promise<EscalationGroup[]> {
  return read(
    client.from("retry_escalation_groups").select<string, EscalationGroup>("*")
      .order("may_have_run", { ascending: false }).order("waiting", { ascending: false })
      .order("oldest_at"),
  );
}

/** Oldest first. */
function membersOf<Row>({ client }: Session, group: EscalationGroup, columns: string) {
  let query = client.from("retry_open_escalations").select<string, Row>(columns);
  for (const column of GROUPED_BY) {
    const value = group[column];
    query = query.filter(column, typeof value === "string" ? "eq" : "is", value);
  }
  return query.order("created_at");
}

export function listGroup(
  session: Session,
  group: EscalationGroup,
  limit: number,
): Promise<OpenEscalation[]> {
  const columns = "id, user_id, last_input::text, created_at";
  return read(membersOf<OpenEscalation>(session, group, columns).limit(limit));
}

/** Returns how many it closed. Those that opened after the group was shown stay open. */
export async function closeGroup(session: Session, group: EscalationGroup): Promise<number> {
  const members = await read(
    membersOf<{ id: string }>(session, group, "id").lte("created_at", group.newest_at).limit(
      MOST_API_ROWS,
    ),
  );
  const { closed } = await call<{ closed: string[] }>(session, "escalations/abort", {
    ids: members.map(({ id }) => id),
    note: "Closed together with others of the same failure.",
  });
  const hasMore = members.length === MOST_API_ROWS && closed.length > 0;
  return closed.length + (hasMore ? await closeGroup(session, group) : 0);
}

/** By action, the real value that a person may edit, with marks for its secrets. */
export async function readInputs(session: Session, id: string): Promise<JsonObject> {
  return (await call<InputsAnswer>(session, `escalations/${id}/inputs`)).inputs;
}

export function previewResolution(
  session: Session,
  id: string,
  decision: Decision,
): Promise<Preview> {
  return call(session, `escalations/${id}/preview`, decision);
}

export function resolveEscalation(
  session: Session,
  id: string,
  resolution: Decision & { note?: string },
): Promise<{ result: Answer | null }> {
  return call(session, `escalations/${id}/resolve`, resolution);
}

export async function isSettled({ client }: Session, id: string): Promise<boolean> {
  const [found] = await read(client.from("retry_escalations").select("status").eq("id", id));
  return found !== undefined && found.status !== "open";
}

/** Whether one of the reader's own calls to a tool still waits for a person to say if it ran. */
export async function hasOpenDoubt(
  { client, userId }: Session,
  server: string,
  tool: string,
): Promise<boolean> {
  const open = await read(
    client.from("retry_open_escalations").select("id").eq("user_id", userId)
      .eq("server", server).eq("tool", tool).is("may_have_run", true).limit(1),
  );
  return open.length > 0;
}

export async function countOpenEscalations({ client }: Session): Promise<number> {
  const { count, error, status } = await client.from("retry_escalations")
    .select("id", { count: "exact", head: true }).eq("status", "open");
  if (error) throw errorOf(error.message, status);
  return count ?? 0;
}
