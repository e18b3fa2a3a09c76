/** Servers' tests, and the reset of their breakers. */

import type { Caller } from "../http/authenticate.ts";
import { Refusal } from "../http/refusal.ts";
import { callFunction, type Store } from "./client.ts";
import type { AccountConfig } from "./connections.ts";
import { jsonbText } from "./loggable.ts";
import { type Refused, throwIfRefused } from "./refusals.ts";
import type { ServerRecord } from "./servers.ts";

/** Where and how a server is reached. */
export type ServerReach = { server: ServerRecord; account?: AccountConfig | null };

/** `digest` tells whether the server is still reached in this way when its test ends. */
type TestedServer = ServerReach & { digest: string };

/** It counts as one of the caller's requests. */
export async function beginServerTest(
  store: Store,
  name: string,
  caller: Caller,
  perMinute: number,
): Promise<TestedServer> {
  const begun = await callFunction<{ found: TestedServer | null } | Refused>(
    store,
    "retry_begin_server_test",
    { server_name: name, caller: caller.userId ?? undefined, per_minute: perMinute },
  );
  throwIfRefused(begun);
  if (begun.found) return begun.found;
  throw new Refusal("unknown_server", `No server is named ${JSON.stringify(name)}.`);
}

export function endServerTest(
  store: Store,
  { server, digest }: TestedServer,
  verdict: { status: string; message: string; fix?: string },
): Promise<void> {
  return callFunction(store, "retry_end_server_test", {
    server_name: server.name,
    digest,
    verdict: jsonbText(verdict),
  });
}

export function deleteBreaker(store: Store, name: string): Promise<void> {
  return callFunction(store, "retry_reset_breaker", { server_name: name });
}
