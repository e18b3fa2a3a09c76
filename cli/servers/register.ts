/**
 * Registers servers in `mcp_servers`. An address or a header may hold a credential, so a row has
 * only `${MCP_START_*}` names, whose values go to the functions as secrets. That prefix also
 * tells these rows from an operator's own.
 */

import { createHash } from "node:crypto";
import type { Database } from "../stack/database.ts";
import type { Endpoint } from "./file.ts";

const PREFIX = "MCP_START_";

export interface Registration {
  rows: (Endpoint & { name: string })[];
  secrets: Record<string, string>;
}

export function toRegistration(endpoints: Map<string, Endpoint>): Registration {
  const secrets: Record<string, string> = {};
  const rows = [...endpoints].map(([name, { url, headers }]) => {
    const hide = (label: string, value: string) => {
      const hash = createHash("sha256").update(JSON.stringify([name, label])).digest("hex");
      const key = PREFIX + hash.slice(0, 12).toUpperCase();
      secrets[key] = value;
      return `\${${key}}`;
    };
    // A blank secret counts as unset, and a blank header has nothing to hide.
    const hidden = Object.entries(headers)
      .map(([header, value]) => [header, value.trim() && hide(`header ${header}`, value)]);
    return { name, url: hide("url", url), headers: Object.fromEntries(hidden) };
  });
  return { rows, secrets };
}

/** Returns the names that were registered: not those that an operator's own row has. */
export async function register(database: Database, { rows }: Registration): Promise<string[]> {
  // An operator's change to `access` or `enabled` outlasts a restart.
  const registered = await database.query(
    `with wanted as (
       select * from jsonb_to_recordset($1::text::jsonb) as t (name text, url text, headers jsonb)
     ), removed as (
       delete from public.mcp_servers
       where starts_with(url, $2) and name not in (select name from wanted)
     )
     insert into public.mcp_servers as existing (name, url, headers, access)
     select name, url, headers, 'users' from wanted
     on conflict (name) do update set url = excluded.url, headers = excluded.headers
       where starts_with(existing.url, $2)
     returning name`,
    [JSON.stringify(rows), `\${${PREFIX}`],
  );
  return registered.map(({ name }) => String(name));
}
