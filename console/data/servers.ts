/** Whether a server works: its last test, a new one, and the reset of its breaker. */

import { call } from "./functions.ts";
import { read, type Session, type TableRow } from "./session.ts";

export type ServerTest = TableRow<"mcp_server_tests">;

const pathOf = (server: string): string => `retry-runs/servers/${encodeURIComponent(server)}`;

export function listServerTests({ client }: Session): Promise<ServerTest[]> {
  return read(client.from("mcp_server_tests").select());
}

/** The backend stores the result, for `listServerTests`. */
export function testServer(session: Session, server: string): Promise<void> {
  return call(session, `${pathOf(server)}/test`, undefined, "POST");
}

export function resetBreaker(session: Session, server: string): Promise<void> {
  return call(session, `${pathOf(server)}/breaker`, undefined, "DELETE");
}
