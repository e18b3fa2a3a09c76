/** A registered server's address and headers, with secrets and the user's own values filled in. */

import { pastedCredentials, SECRET_PLACEHOLDER } from "../core/json/credentials.ts";
import { spellings } from "./secrets.ts";

export interface Endpoint {
  url: URL;
  headers: Headers;
}

export type Address =
  & { secrets: string[] }
  & ({ ok: true; endpoint: Endpoint } | { ok: false; error: string; unsetSecrets: string[] });

/** Whose request it is. A null id is a backend. */
export interface Sender {
  userId: string | null;
  /** The user's own key, or their OAuth access token. */
  key?: string;
  token?: string;
}

const IN_HEADER = /\$\{(MCP_\w+|USER_ID|USER_KEY)\}/g;
/** What `${USER_ID}` becomes where no user is calling. */
export const BACKEND_ID = "00000000-0000-0000-0000-000000000000";

/** Without a key, a header that would hold it is left out. A key that none names is a bearer token. */
function headersFor(given: Record<string, string>, { key, token }: Sender): [string, string][] {
  const namesKey = ([, value]: [string, string]): boolean => value.includes("${USER_KEY}");
  const all = Object.entries(given);
  if (key !== undefined && all.some(namesKey)) return all;
  const others = all.filter((header) => !namesKey(header));
  if ((key ?? token) === undefined) return others;
  const kept = others.filter(([name]) => name.toLowerCase() !== "authorization");
  return [...kept, ["authorization", "Bearer ${USER_KEY}"]];
}

/** Text such as `${TOKEN}`, which looks like a secret's name but is none. */
export function unfilledPlaceholderIn(
  { url, headers }: { url: string; headers: Record<string, string> },
): string | undefined {
  const values = Object.values(headers).map((value) => value.replace(IN_HEADER, ""));
  return /\$\{[\w:]+\}/.exec([url.replace(SECRET_PLACEHOLDER, ""), ...values].join(" "))?.[0];
}

/** `subject` begins the sentence of an error. */
export function resolveEndpoint(
  server: { name: string; url: string; headers: Record<string, string> },
  available: ReadonlyMap<string, string>,
  sender: Sender,
  subject: string = `The server ${JSON.stringify(server.name)}`,
): Address {
  const used: string[] = [];
  const missing = new Set<string>();
  function secret(name: string): string {
    const value = name === "USER_KEY" ? sender.key ?? sender.token : available.get(name);
    if (value === undefined) missing.add(name);
    else used.push(value);
    return value ?? "";
  }
  // One pass, so that a user's key which looks like a placeholder stays as it is.
  const headersWith = (userId: string): [string, string][] =>
    headersFor(server.headers, sender).map(([header, value]) => [
      header,
      value.replace(IN_HEADER, (_, name: string) => name === "USER_ID" ? userId : secret(name)),
    ]);

  const query = server.url.indexOf("?");
  const url = server.url.replace(
    SECRET_PLACEHOLDER,
    (_, name: string, offset: number) =>
      query >= 0 && offset > query ? encodeURIComponent(secret(name)) : secret(name),
  );
  const headers = headersWith(sender.userId ?? BACKEND_ID);
  // Read once filled in, since a secret that is a whole URL or cookie has credentials within it. A
  // user's id looks like one too, and belongs in results.
  const pasted = pastedCredentials(url, Object.fromEntries(headersWith("")))
    .map(({ value }) => value);
  const secrets = spellings([...used, ...pasted]);
  const broken = (fault: string): Address => ({
    ok: false,
    secrets,
    unsetSecrets: [...missing],
    error: `${subject} ${fault}.`,
  });

  if (missing.size > 0) {
    return broken(`needs the secret ${[...missing].join(", ")}, which is not set`);
  }
  if (!/^https?:/i.test(url) || !URL.canParse(url)) return broken("has no valid http(s) URL");
  try {
    return { ok: true, secrets, endpoint: { url: new URL(url), headers: new Headers(headers) } };
  } catch {
    return broken("has a header whose name or value HTTP does not allow");
  }
}
