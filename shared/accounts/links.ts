/** Connects a user to an OAuth server: starts the link, and finishes it for that same user. */

import { randomBytes } from "node:crypto";
import { Refusal } from "../http/refusal.ts";
import type { Endpoint } from "../mcp/endpoint.ts";
import { type Grant, type OAuthClient, revokeGrant } from "../mcp/oauth/grant.ts";
import { beginLink, finishLink, issuerOf, LinkFailure } from "../mcp/oauth/link.ts";
import type { LinkRequest, PendingLink } from "../mcp/oauth/link.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { AccountConfig, LinkFault, StoredClient } from "../store/connections.ts";
import { addLink, prepareLink, saveConnection, takeLink } from "../store/connections.ts";
import {
  bindingOf,
  configuredClient,
  type Credential,
  isIssuedTo,
  unsetClientSecret,
} from "./credential.ts";
import type { Seat } from "./keyring.ts";
import type { Binding, Sealer } from "./sealing.ts";
import { hashToken } from "./token.ts";

/** A server that one user may connect to. `endpoint` has no credential of theirs. */
export interface Destination {
  seat: Seat;
  account: AccountConfig;
  endpoint: Endpoint;
  secrets: string[];
}

const LIFETIME_MS = 600_000;
/** Each may register a client, and an authorisation server must not be flooded with those. */
const MOST_OPEN_LINKS = 10;
/** The address under which an operator's own client is stored. */
const ANY_ADDRESS = "";

const FAULTS: Record<LinkFault, string> = {
  unknown: "This `state` is unknown, or a later link has replaced it. Start again.",
  other_user: "Another user started this link, and only they can finish it.",
  other_server: "This `state` was issued for another server.",
  used: "This `state` has already been used. Start again.",
  expired: `This \`state\` has expired, after ${LIFETIME_MS / 60_000} minutes. Start again.`,
};

const linkBinding = ({ userId, server }: Seat): Binding => ["link", userId, server];
const clientBinding = ({ server }: Seat): Binding => ["client", server];

function refuse(error: unknown): never {
  if (!(error instanceof LinkFailure)) throw error;
  throw new Refusal(error.isCallers ? "bad_request" : "authorization_failed", error.message);
}

export class Links {
  constructor(private readonly runtime: Runtime, private readonly sealer: Sealer) {}

  /** Gives the address to send the user's browser to. */
  async start(destination: Destination, redirectUri: string): Promise<string> {
    const { runtime, runtime: { store, settings }, sealer } = this;
    const { seat, account: { scope, connection }, endpoint, secrets } = destination;
    sealer.requireKey();
    if (!settings.redirectUrls.includes(new URL(redirectUri).href)) {
      throw new Refusal(
        "bad_request",
        "This redirect_uri is neither the console's address (MULLIGAN_CONSOLE_URL) nor listed in " +
          "MULLIGAN_REDIRECT_URLS. It must match exactly, and have no fragment.",
      );
    }
    const state = randomBytes(32).toString("base64url");
    const { url, pending } = await beginLink(runtime, {
      ...await this.#clientFor(destination, redirectUri),
      endpoint,
      secrets,
      redirectUri,
      state,
      scope: scope ?? undefined,
      moreScope: connection?.wanted_scope ?? connection?.scope ?? undefined,
      clientMetadataUrl: settings.clientMetadataUrl,
    }).catch(refuse);
    await addLink(store, seat, hashToken(state), await sealer.seal(pending, linkBinding(seat)));
    return url.href;
  }

  async #clientFor(
    { seat, account }: Destination,
    redirectUri: string,
  ): Promise<Pick<LinkRequest, "client" | "isClientFixed">> {
    const { store, settings, clock } = this.runtime;
    const configured = configuredClient(account, settings);
    if (unsetClientSecret(account, settings)) {
      const message = `The server's OAuth client needs ${account.client_secret}, which is not set.`;
      throw new Refusal("authorization_failed", message);
    }
    const address = configured ? ANY_ADDRESS : redirectUri;
    const { open_links, client: stored } = await prepareLink(store, seat, address, LIFETIME_MS);
    if (open_links >= MOST_OPEN_LINKS) {
      throw new Refusal(
        "too_many_links",
        `You have ${MOST_OPEN_LINKS} unfinished links to this server. Finish one, or wait ten minutes.`,
      );
    }
    const issuer = stored?.issuer;
    if (configured) return { client: { ...configured, issuer }, isClientFixed: true };
    // An authorisation server that has forgotten our client tells only the user's browser. So a user
    // who did not come back from their last link gets a new registration.
    const known = stored?.sealed && open_links === 0 &&
      await this.sealer.open<OAuthClient>(stored.sealed, clientBinding(seat));
    if (!known) return {};
    const isValid =
      (known.client_secret_expires_at || Infinity) * 1_000 > clock.now() + LIFETIME_MS;
    return isValid ? { client: { ...known, issuer } } : {};
  }

  /** Gives the scope that was granted. */
  async finish(
    { seat, account }: Destination,
    answer: { code: string; state: string; iss?: string },
  ): Promise<string | undefined> {
    const { runtime, runtime: { store, clock }, sealer } = this;
    sealer.requireKey();
    const taken = await takeLink(store, seat, hashToken(answer.state), LIFETIME_MS);
    if ("fault" in taken) {
      const code = taken.fault === "other_user" ? "forbidden" : "bad_request";
      throw new Refusal(code, FAULTS[taken.fault]);
    }
    const pending = await sealer.open<PendingLink>(taken.sealed, linkBinding(seat));
    if (pending?.authority.serverOrigin !== seat.origin) {
      const message = "The encryption key or the server's address has changed since. Start again.";
      throw new Refusal("bad_request", message);
    }
    const grant = await finishLink(runtime, pending, answer, clock.now()).catch(refuse);
    await saveConnection(store, seat, {
      sealed: await sealer.seal({ origin: seat.origin, grant }, bindingOf(seat)),
      scope: grant.scope,
      client: await this.#provenClient(seat, account, pending),
    });
    runtime.keepAlive(this.#revokeReplaced(seat, account, grant));
    return grant.scope;
  }

  /** Some issuers keep one grant for a user and client, so revoking the old would end the new too. */
  async #revokeReplaced(seat: Seat, { connection }: AccountConfig, grant: Grant): Promise<void> {
    const old = connection?.sealed &&
      await this.sealer.open<Credential>(connection.sealed, bindingOf(seat));
    if (!old || !("grant" in old) || isIssuedTo(old.grant.authority, grant.authority.client)) {
      return;
    }
    await revokeGrant(this.runtime, old.grant);
  }

  async #provenClient(
    seat: Seat,
    account: AccountConfig,
    { authority, redirectUri }: PendingLink,
  ): Promise<StoredClient> {
    const issuer = issuerOf(authority);
    if (isIssuedTo(authority, configuredClient(account, this.runtime.settings))) {
      return { redirect_uri: ANY_ADDRESS, issuer, sealed: null };
    }
    const sealed = await this.sealer.seal(authority.client, clientBinding(seat));
    return { redirect_uri: redirectUri, issuer, sealed };
  }
}
