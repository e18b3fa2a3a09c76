/** Checks one registered server. It asks for the tool list, and never calls a tool. */

import { unsetClientSecret } from "../accounts/credential.ts";
import { connectionFailure } from "../core/call/failures.ts";
import type { Listing } from "../core/call/source.ts";
import type { FailureCode } from "../core/diagnosis/mod.ts";
import { type Address, resolveEndpoint, unfilledPlaceholderIn } from "../mcp/endpoint.ts";
import { discoverOffer } from "../mcp/oauth/discovery.ts";
import { describeFailure } from "../mcp/oauth/grant.ts";
import { Session } from "../mcp/session.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { AccountConfig } from "../store/connections.ts";
import type { ServerReach } from "../store/server-health.ts";
import { counted, failure, fixForUnsetSecrets, ok, type Verdict, warning } from "./finding.ts";

const LIST_TIMEOUT_MS = 20_000;
const CORRECT_THE_ROW = "Correct its URL and headers.";
const FIXES: Partial<Record<FailureCode, string>> = {
  auth: "Correct the credential in its headers, or set its auth to oauth or key.",
  transient: "Start the server, or correct its URL or command. The functions must reach it.",
  rate_limited: "Check again once the server's limit has passed.",
  quota: "Raise the quota of the server's account.",
};

/** A session of its own, since a list that a worker has kept would hide a server that is down. */
async function listAfresh(runtime: Runtime, address: Address): Promise<Listing> {
  const session = new Session(runtime, address, (tools) => new Map(tools.map((t) => [t.name, t])));
  try {
    return await session.listTools({ timeoutMs: LIST_TIMEOUT_MS });
  } finally {
    session.evict();
  }
}

async function faultOfOAuth(
  runtime: Runtime,
  account: AccountConfig,
  { endpoint, secrets }: Address & { ok: true },
): Promise<Verdict | undefined> {
  const { settings } = runtime;
  const unset = unsetClientSecret(account, settings);
  if (unset) {
    const message = `Its OAuth client needs the secret ${unset}, which is not set.`;
    return failure(message, fixForUnsetSecrets([unset])!);
  }
  if (settings.redirectUrls.length === 0) {
    return failure(
      "An OAuth link has no page to return to.",
      "Set MULLIGAN_CONSOLE_URL or MULLIGAN_REDIRECT_URLS.",
    );
  }
  const checkAuth =
    "Check that the server uses MCP's OAuth. If it takes a key, set its auth to key.";
  try {
    const offer = await discoverOffer(runtime, endpoint);
    if (!offer) return warning("It publishes no OAuth metadata.", checkAuth);
    const hasDocument = offer.takesMetadataDocuments && settings.clientMetadataUrl;
    if (account.client_id !== null || offer.registersClients || hasDocument) return undefined;
    return failure(
      "Its authorisation server registers no clients.",
      "Register Mulligan there, and set oauth_client_id in mcp_servers.",
    );
  } catch (error) {
    const cause = describeFailure(error, secrets);
    return failure(`Its OAuth metadata could not be read: ${cause}`, checkAuth);
  }
}

export async function checkServer(
  runtime: Runtime,
  { server, account }: ServerReach,
): Promise<Verdict> {
  const address = resolveEndpoint(server, runtime.settings.serverSecrets, { userId: null });
  if (!address.ok) {
    return failure(address.error, fixForUnsetSecrets(address.unsetSecrets) ?? CORRECT_THE_ROW);
  }
  const listing = await listAfresh(runtime, address);
  if (!listing.ok) {
    const { code, message } = connectionFailure(listing.exchange, runtime.clock.now());
    // A backend has no account, so a server that wants one is right to refuse it.
    if (!account || code !== "auth") return failure(message, FIXES[code] ?? CORRECT_THE_ROW);
  }
  const fault = account?.auth === "oauth" && await faultOfOAuth(runtime, account, address);
  if (fault) return fault;
  const unfilled = unfilledPlaceholderIn(server);
  if (unfilled) {
    const message = `${unfilled} is not filled in, and is sent as it stands.`;
    return warning(message, "A secret's name must start with MCP_.");
  }
  if (!listing.ok) return ok("It answers. Only a user who has connected can list its tools.");
  if (listing.tools?.size) return ok(`It lists ${counted(listing.tools.size, "tool")}.`);
  if (account) return ok("It answers, and lists no tools without a user's account.");
  return warning("It lists no tools.", "Check that its credential may see some.");
}
