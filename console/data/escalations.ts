import { errorOf, read, type Session } from "./session.ts";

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
export function listGroup(
  { client }: Session,
  group: EscalationGroup,
  limit: number,
): Promise<OpenEscalation[]> {
  let query = client.from("retry_open_escalations")
    .select<string, OpenEscalation>("id, user_id, last_input::text, created_at");
  for (const column of GROUPED_BY) {
    const value = group[column];
    query = query.filter(column, typeof value === "string" ? "eq" : "is", value);
  }
  return read(query.order("created_at").limit(limit));
}

export async function countOpenEscalations({ client }: Session): Promise<number> {
  const { count, error, status } = await client.from("retry_escalations")
    .select("id", { count: "exact", head: true }).eq("status", "open");
  if (error) throw errorOf(error.message, status);
  return count ?? 0;
}
