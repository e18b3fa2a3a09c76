/** Whether a server works: its last test, a new one, and the reset of its breaker. */

import { call } from "./functions.ts";
import { read, type Session, type TableRow } from "./session.ts";

export type ServerTest = TableRow<"mcp_server_tests"> & {
  /** Whether the test failed, and a call has succeeded since. */
  isDisproved: boolean;
};

const pathOf = (server: string): string => `retry-runs/servers/${encodeURIComponent(server)}`;

async function hasSucceededSince(
  { client }: Session,
  server: string,
  since: string,
): Promise<boolean> {
  const found = await Promise.all(
    ["succeeded", "recovered"].map((status) =>
      read(client.rpc("retry_find_runs", { of_server: server, of_status: status, since, most: 1 }))
    ),
  );
  return found.flat().length > 0;
}

export async function listServerTests(session: Session): Promise<ServerTest[]> {
  const tests = await read(session.client.from("mcp_server_tests").select());
  return Promise.all(tests.map(async (test) => ({
    ...test,
    isDisproved: test.status === "failure" &&
      await hasSucceededSince(session, test.server, test.tested_at),
  })));
}

/** The backend stores the result, for `listServerTests`. */
export function testServer(session: Session, server: string): Promise<void> {
  return call(session, `${pathOf(server)}/test`, undefined, "POST");
}

export function resetBreaker(session: Session, server: string): Promise<void> {
  return call(session, `${pathOf(server)}/breaker`, undefined, "DELETE");
}
