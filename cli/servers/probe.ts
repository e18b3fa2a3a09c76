/**
 * Asks a remote server whether it wants OAuth. A change of `auth` voids every user's connection, so
 * only a clear answer is a verdict: an error page or a 401 with no metadata is none.
 */

import { discoverOAuthServerInfo } from "@modelcontextprotocol/client";
import { BACKEND_ID } from "../../shared/mcp/endpoint.ts";
import { challengeIn, knock } from "../../shared/mcp/oauth/challenge.ts";
import { guardedFetch, isPassing, OAUTH_TIMEOUT_MS } from "../../shared/mcp/oauth/requests.ts";
import { lookUp } from "../../shared/runtime/look-up.ts";
import type { Endpoint } from "./file.ts";

/** A server that is `down` is worth asking again. */
export type Verdict = "oauth" | "shared" | "unclear" | "down";

async function hasMetadata(url: URL, refusal: Response, signal: AbortSignal): Promise<boolean> {
  if (challengeIn(refusal.headers.get("www-authenticate")).resourceMetadataUrl) return true;
  const network = {
    fetch: (address: RequestInfo | URL, init?: RequestInit) => fetch(address, { ...init, signal }),
    lookUp,
  };
  const found = await discoverOAuthServerInfo(url, { fetchFn: guardedFetch(network, url) });
  return (found.resourceMetadata ?? found.authorizationServerMetadata) !== undefined;
}

async function judge(entry: Endpoint, signal: AbortSignal): Promise<Verdict> {
  const filled = Object.entries(entry.headers)
    .map(([name, value]): [string, string] => [name, value.replaceAll("${USER_ID}", BACKEND_ID)]);
  const endpoint = { url: new URL(entry.url), headers: new Headers(filled) };
  const posted = await knock(fetch, endpoint, signal);
  // A server on the old HTTP+SSE transport takes only a GET at this address.
  const response = [404, 405].includes(posted.status)
    ? await knock(fetch, endpoint, signal, "GET")
    : posted;
  const { ok, status, headers } = response;
  if (isPassing(status)) return "down";
  if (status === 401) {
    return await hasMetadata(endpoint.url, response, signal) ? "oauth" : "unclear";
  }
  // A server that has sessions lets the request in, and then misses its session.
  const isLetIn = ok || status === 400;
  const isMcp = /^(?:application\/json|text\/event-stream)/i.test(
    headers.get("content-type") ?? "",
  );
  return isLetIn && isMcp ? "shared" : "unclear";
}

/** It never throws. */
export function probe(endpoint: Endpoint, stopped: AbortSignal): Promise<Verdict> {
  const signal = AbortSignal.any([stopped, AbortSignal.timeout(OAUTH_TIMEOUT_MS)]);
  return judge(endpoint, signal).catch(() => "down");
}
