/** Finds runs from one piece of text. */

import type { Query } from "../routes.ts";
import { isId, pageOf, readFound, type RunList } from "./runs.ts";
import { read, type Session } from "./session.ts";

/** `query` names the page. */
export async function searchRuns(session: Session, typed: string, query: Query): Promise<RunList> {
  const found = await read(session.client.rpc("retry_search_runs", { typed, ...pageOf(query) }));
  return readFound(session, found);
}

/** What a whole id stands for, of the things that have a page or a list of their own. */
export async function identify(
  { client }: Session,
  id: string,
): Promise<"run" | "escalation" | "incident" | "user" | undefined> {
  if (!isId(id)) return undefined;
  const [runs, escalations, incidents, ofUser] = await Promise.all([
    read(client.from("retry_runs").select("id").eq("id", id)),
    read(client.from("retry_escalations").select("id").eq("id", id)),
    read(client.from("retry_incidents").select("id").eq("id", id)),
    read(client.rpc("retry_find_runs", { of_user: id, most: 1 })),
  ]);
  if (runs.length > 0) return "run";
  if (escalations.length > 0) return "escalation";
  if (incidents.length > 0) return "incident";
  return ofUser.length > 0 ? "user" : undefined;
}
