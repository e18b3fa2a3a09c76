/** What an MCP server's refusal says of the authorisation that it wants. */

import {
  computeScopeUnion,
  extractWWWAuthenticateParams,
  isStrictScopeSuperset,
} from "@modelcontextprotocol/client";
import type { Endpoint } from "../endpoint.ts";
import { type Network, OAUTH_TIMEOUT_MS } from "./requests.ts";

export type Challenge = ReturnType<typeof extractWWWAuthenticateParams>;

/** The characters that OAuth allows in a scope. */
const SCOPE = /^[ !#-[\]-~]{1,2000}$/;
const LIST_TOOLS = JSON.stringify({ jsonrpc: "2.0", id: 0, method: "tools/list" });

/**
 * Asks for the tool list with no session, since some servers let anyone make a handshake. Only the
 * answer's status and headers are kept. A GET asks a server on the old HTTP+SSE transport instead.
 */
export async function knock(
  fetch: Network["fetch"],
  endpoint: Endpoint,
  signal: AbortSignal,
  method: "POST" | "GET" = "POST",
): Promise<Response> {
  const headers = new Headers(endpoint.headers);
  headers.set("content-type", "application/json");
  headers.set("accept", "application/json, text/event-stream");
  const body = method === "POST" ? LIST_TOOLS : undefined;
  const response = await fetch(endpoint.url, { method, headers, body, redirect: "manual", signal });
  await response.body?.cancel().catch(() => {});
  return response;
}

/** Undefined where the server lists its tools to anyone. It throws where nobody answers. */
export async function askForChallenge(
  { fetch }: Network,
  endpoint: Endpoint,
): Promise<Challenge | undefined> {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), OAUTH_TIMEOUT_MS);
  const response = await knock(fetch, endpoint, timeout.signal).finally(() => clearTimeout(timer));
  return response.status === 401 ? extractWWWAuthenticateParams(response) : undefined;
}

/** Reads a `WWW-Authenticate` header. */
export const challengeIn = (header: string | null | undefined): Challenge =>
  extractWWWAuthenticateParams({ headers: { get: () => header } } as unknown as Response);

/** For a 403: the scope that would mend it, with what is `granted`. Undefined where none would. */
export function widerScope(
  header: string | null | undefined,
  granted: string | undefined,
): string | undefined {
  if (!header) return undefined;
  const { error, scope } = challengeIn(header);
  const union = computeScopeUnion(granted, scope);
  const helps = error === "insufficient_scope" && isStrictScopeSuperset(union, granted);
  return helps && SCOPE.test(union!) ? union : undefined;
}
