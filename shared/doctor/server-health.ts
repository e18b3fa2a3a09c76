/** What an operator can do about one server: test it, or reset its breaker. */

import type { RequestContext } from "../http/handler.ts";
import { Refusal } from "../http/refusal.ts";
import { beginServerTest, deleteBreaker, endServerTest } from "../store/server-health.ts";
import { isOperator } from "../store/servers.ts";
import { judgeMissingKey } from "./accounts.ts";
import { hasFailed, type ServerTestAnswer } from "./finding.ts";
import { perform } from "./perform.ts";
import { checkServer } from "./servers.ts";

async function admit({ runtime, caller }: RequestContext, name: string): Promise<void> {
  if (!await isOperator(runtime.store, caller)) {
    throw new Refusal("forbidden", "Only an operator may test a server or reset its breaker.");
  }
  if (name.includes("\0")) throw new Refusal("bad_request", "A server's name holds no NUL.");
}

/** It tries a disabled server too, and stores the result for the console. */
export async function testServer(context: RequestContext, name: string): Promise<ServerTestAnswer> {
  const { runtime, runtime: { store, settings }, caller } = context;
  await admit(context, name);
  const tested = await beginServerTest(store, name, caller, settings.requestsPerMinute);
  const verdict = await perform(
    runtime,
    () => judgeMissingKey([tested], settings) ?? checkServer(runtime, tested),
  );
  await endServerTest(store, tested, verdict);
  return { success: !hasFailed(verdict), ...verdict };
}

export async function resetBreaker(context: RequestContext, name: string): Promise<void> {
  await admit(context, name);
  await deleteBreaker(context.runtime.store, name);
}
