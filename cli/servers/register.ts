/**
 * Registers servers in `mcp_servers`. An address or a header may hold a credential, so a row has
 * `${MCP_START_*}` names for them, whose values go to the functions as secrets. That prefix also
 * tells these rows from an operator's own.
 */

import { createHash } from "node:crypto";
import { FILE_SECRET_PREFIX, FILE_URL_START, SET_ASIDE } from "../../shared/store/file-servers.ts";
import type { Database } from "../stack/database.ts";
import type { Auth } from "./account.ts";
import { USER_VARIABLES } from "./variables.ts";
import type { Endpoint, Hosted } from "./file.ts";

/** Without `auth`, a row keeps the one that it has. */
interface Row extends Endpoint {
  name: string;
  auth?: Auth;
  oauth_client_id?: string;
  oauth_client_secret?: string;
  oauth_scope?: string;
}

/** Makes a secret of the value, and gives its placeholder. */
type Hide = (label: string, value: string) => string;

export interface Registration {
  rows: Row[];
  secrets: Record<string, string>;
}

const CREDENTIAL_NAME = /auth|key|token|secret|pass|cred|cookie|session|sig|access|\bpat\b/i;
const WORD_OR_DATE = /^(?:[A-Za-z][a-z]{0,15}|\d{0,4})$/;
const USER_PLACEHOLDER = new RegExp(`(\\$\\{(?:${USER_VARIABLES.join("|")})\\})`);
/** A scheme, separators and a `name=` are no part of a secret, and must not be masked in results. */
const AROUND_A_VALUE =
  /^((?:(?:Bearer|Basic|Token|(?:Api-?)?Key) )?[\s:;,"]*)(.*?)([\s:;,"]*(?:(?<![^\s;,])[a-z_-]{1,16}="?)?)$/is;

/**
 * Secrets are masked in a tool's results, so a plain setting such as `X-MCP-Toolsets: issues`
 * must not become one. In doubt, a header is a credential.
 */
function isSetting(name: string, value: string): boolean {
  if (value.trim() === "") return true;
  const parts = value.split(/[\s,/._-]/);
  const isNumeric = /\d/.test(value) && value.length > "2026-01-31".length;
  return !CREDENTIAL_NAME.test(name) && !isNumeric &&
    parts.every((part) => WORD_OR_DATE.test(part));
}

/** The functions fill a user's values only into the row's own text, so those stay outside secrets. */
function hideInHeader(name: string, value: string, hide: Hide): string {
  const parts = value.split(USER_PLACEHOLDER);
  if (parts.length === 1) return isSetting(name, value) ? value : hide(`header ${name}`, value);
  return parts.map((part, index) => {
    if (index % 2 === 1) return part;
    const [, before, text, after] = AROUND_A_VALUE.exec(part)!;
    return isSetting(name, text) ? part : before + hide(`header ${name} ${index}`, text) + after;
  }).join("");
}

export function toRegistration(servers: Map<string, Hosted>): Registration {
  const secrets: Record<string, string> = {};
  const rows = [...servers].map(([name, { endpoint: { url, headers }, account }]): Row => {
    const hide: Hide = (label, value) => {
      const hash = createHash("sha256").update(JSON.stringify([name, label])).digest("hex");
      const key = FILE_SECRET_PREFIX + hash.slice(0, 12).toUpperCase();
      secrets[key] = value;
      return `\${${key}}`;
    };
    const hidden = Object.entries(headers)
      .map(([header, value]) => [header, hideInHeader(header, value, hide)]);
    return {
      name,
      url: hide("url", url),
      headers: Object.fromEntries(hidden),
      auth: account.auth,
      oauth_client_id: account.clientId,
      oauth_client_secret: account.clientSecret && hide("client secret", account.clientSecret),
      oauth_scope: account.scope,
    };
  });
  return { rows, secrets };
}

/** Sets aside the rows whose servers have left the file, and deletes those that nobody is connected to. */
async function removeMissing(database: Database, rows: Row[]): Promise<void> {
  const isMissing =
    "starts_with(url, $2) and name not in (select jsonb_array_elements_text($1::text::jsonb))";
  const params = [JSON.stringify(rows.map(({ name }) => name)), FILE_URL_START];
  await database.query(
    `update public.mcp_servers
     set enabled = false, url = split_part(url, '#', 1) || case when enabled then $3 else $4 end
     where ${isMissing} and (enabled or strpos(url, '#') = 0)`,
    [...params, SET_ASIDE.enabled, SET_ASIDE.disabled],
  );
  // A trigger copies their settings to `mcp_removed_servers`.
  await database.query(
    `delete from public.mcp_servers
     where ${isMissing} and not exists (select from public.mcp_connections where server = name)`,
    params,
  );
}

/**
 * Gives each name that was registered, and whether it is enabled. A name that an operator's own row
 * has is left out. The file sets all but `access` and `enabled`, which stay as an operator left them.
 */
export async function register(database: Database, rows: Row[]): Promise<Map<string, boolean>> {
  await removeMissing(database, rows);
  const registered = await database.query(
    `with wanted as (
       select * from jsonb_populate_recordset(null::public.mcp_servers, $1::text::jsonb)
     ), registered as (
       insert into public.mcp_servers as existing (
         name, url, headers, access, enabled, auth, oauth_client_id, oauth_client_secret, oauth_scope)
       select name, w.url, w.headers, coalesce(removed.access, 'users'),
         coalesce(removed.enabled, true), coalesce(w.auth, earlier.auth, 'shared'),
         w.oauth_client_id, w.oauth_client_secret, w.oauth_scope
       from wanted w left join public.mcp_servers earlier using (name)
         left join public.mcp_removed_servers removed using (name)
       on conflict (name) do update set
         url = excluded.url, headers = excluded.headers, auth = excluded.auth,
         oauth_client_id = excluded.oauth_client_id, oauth_scope = excluded.oauth_scope,
         oauth_client_secret = excluded.oauth_client_secret,
         enabled = existing.enabled or strpos(existing.url, $3) > 0
         where starts_with(existing.url, $2)
       returning name, enabled
     ), recalled as (
       delete from public.mcp_removed_servers where name in (select name from registered)
     ),
     -- A row does not show that its address in the file has changed, so each start begins afresh.
     untested as (
       delete from public.mcp_server_tests where server in (select name from registered)
     ), unpaused as (
       delete from public.retry_breakers where server in (select name from registered)
     )
     select * from registered`,
    [JSON.stringify(rows), FILE_URL_START, SET_ASIDE.enabled],
  );
  return new Map(registered.map(({ name, enabled }) => [String(name), enabled === true]));
}

/** Returns whether that changed the row. An operator's own row is left alone. */
export async function setAuth(database: Database, name: string, auth: Auth): Promise<boolean> {
  const changed = await database.query(
    `update public.mcp_servers set auth = $2
     where name = $1 and auth <> $2 and starts_with(url, $3) returning name`,
    [name, auth, FILE_URL_START],
  );
  return changed.length > 0;
}

export async function hasConnections(database: Database, name: string): Promise<boolean> {
  const query = "select from public.mcp_connections where server = $1 limit 1";
  return (await database.query(query, [name])).length > 0;
}

/** The enabled servers that need an account, where the user with this email has none that works. */
export async function listUnconnected(database: Database, email: string): Promise<string[]> {
  const rows = await database.query(
    `select name from public.mcp_servers where enabled and auth <> 'shared' and not exists (
       select from public.mcp_connections c join auth.users u on u.id = c.user_id
       where c.server = name and c.sealed is not null and u.email = $1)
     order by name`,
    [email],
  );
  return rows.map(({ name }) => String(name));
}

/** The enabled servers that an operator has kept from other users. */
export async function listOperatorsOnly(database: Database): Promise<string[]> {
  const rows = await database.query(
    "select name from public.mcp_servers where enabled and access <> 'users' order by name",
  );
  return rows.map(({ name }) => String(name));
}
