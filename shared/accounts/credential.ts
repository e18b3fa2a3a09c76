/** A user's credential for one server, as it is sealed, and the OAuth client that goes with it. */

import { secretNameIn } from "../core/json/credentials.ts";
import type { Authority, Grant, OAuthClient } from "../mcp/oauth/grant.ts";
import type { Settings } from "../runtime/settings.ts";
import type { ConfiguredClient, Holder } from "../store/connections.ts";
import type { Binding } from "./sealing.ts";

/** `origin` is the server's at the time, and the only one that is ever sent the credential. */
export type Credential = { origin: string } & ({ key: string } | { grant: Grant });

export const bindingOf = ({ userId, server }: Holder): Binding => ["connection", userId, server];

/** Undefined where the operator has configured none. Its secret is absent where that is not set. */
export function configuredClient(
  { client_id, client_secret: name }: ConfiguredClient,
  { serverSecrets }: Settings,
): OAuthClient | undefined {
  if (client_id === null) return undefined;
  const secret = name === null ? undefined : serverSecrets.get(secretNameIn(name));
  return { client_id, client_secret: secret };
}

/** The name of the client's secret, where the functions have no such secret. */
export function unsetClientSecret(
  { client_secret: placeholder }: ConfiguredClient,
  { serverSecrets }: Settings,
): string | undefined {
  const name = placeholder === null ? undefined : secretNameIn(placeholder);
  return name === undefined || serverSecrets.has(name) ? undefined : name;
}

/** An operator may have changed their client's secret since the user connected. */
export function withCurrentClient(grant: Grant, configured: OAuthClient | undefined): Grant {
  if (!isIssuedTo(grant.authority, configured)) return grant;
  return { ...grant, authority: { ...grant.authority, client: configured! } };
}

export const isIssuedTo = ({ client }: Authority, configured: OAuthClient | undefined): boolean =>
  client.client_id === configured?.client_id;
