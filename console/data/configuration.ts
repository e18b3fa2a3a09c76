/** What operators edit: servers, policies and verdicts. */

import { read, type Schema, type Session, type TableRow } from "./session.ts";
import { changeIfAsShown, write } from "./writing.ts";

export type Server = TableRow<"mcp_servers">;
export type Policy = TableRow<"retry_policies">;
export type Breaker = TableRow<"retry_breakers">;
export type Verdict = Pick<TableRow<"retry_fingerprints">, "failure_fingerprint" | "verdict">;
export type Draft<Name extends keyof Schema["Tables"]> = Schema["Tables"][Name]["Insert"];

/** Stands for a backend where null means everyone, as in a rule's user. */
export const BACKEND_ID = "00000000-0000-0000-0000-000000000000";

export const SECRET_NAME = /^\$\{MCP_\w+\}$/;

export function listBreakers({ client }: Session): Promise<Breaker[]> {
  return read(client.from("retry_breakers").select().order("server"));
}

export function listServers({ client }: Session): Promise<Server[]> {
  return read(client.from("mcp_servers").select().order("name"));
}

/** A breaker outlasts a server that was disabled or deleted, since only a call can close it. */
export async function listOpenBreakers(session: Session): Promise<Breaker[]> {
  const open = (await listBreakers(session)).filter((breaker) => breaker.open_until);
  if (open.length === 0) return open;
  const servers = await listServers(session);
  return open.filter(({ server }) =>
    servers.some(({ name, enabled }) => enabled && name === server)
  );
}

export function addServer({ client }: Session, draft: Draft<"mcp_servers">): Promise<void> {
  return write(client.from("mcp_servers").insert(draft).select());
}

export function changeServer(
  session: Session,
  shown: Server,
  change: Partial<Server>,
): Promise<void> {
  return changeIfAsShown(session, "mcp_servers", shown, change);
}

export function deleteServer(session: Session, shown: Server): Promise<void> {
  return changeIfAsShown(session, "mcp_servers", shown, "delete");
}

export function listPolicies({ client }: Session): Promise<Policy[]> {
  return read(client.from("retry_policies").select().order("server").order("tool_pattern"));
}

export function savePolicy(
  session: Session,
  draft: Draft<"retry_policies">,
  shown?: Policy,
): Promise<void> {
  if (shown) return changeIfAsShown(session, "retry_policies", shown, draft);
  return write(session.client.from("retry_policies").insert(draft).select());
}

export function deletePolicy(session: Session, shown: Policy): Promise<void> {
  return changeIfAsShown(session, "retry_policies", shown, "delete");
}

/** The kinds of failure seen since then whose class an operator may set. */
export function listVerdicts({ client }: Session, since: string): Promise<Verdict[]> {
  return read(
    client.from("retry_fingerprints").select("failure_fingerprint, verdict")
      .eq("takes_verdict", true).gte("last_seen", since).order("occurrences", { ascending: false }),
  );
}

export function setVerdict(
  { client }: Session,
  shown: Verdict,
  verdict: string | null,
): Promise<void> {
  return write(
    client.from("retry_fingerprints").update({ verdict })
      .eq("failure_fingerprint", shown.failure_fingerprint)
      .filter("verdict", shown.verdict === null ? "is" : "eq", shown.verdict).select(),
    "Someone has set this failure's class meanwhile, so nothing was saved. Open it again to see it.",
  );
}
