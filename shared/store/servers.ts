/** The configuration that a tool call is judged by, as the SQL functions return it. */

import type { Caller } from "../http/authenticate.ts";
import { callFunction, type Store } from "./client.ts";
import { type Refused, throwIfRefused } from "./refusals.ts";

export interface ServerRecord {
  name: string;
  /** May name `${MCP_*}` secrets, as may the headers. */
  url: string;
  headers: Record<string, string>;
}

export interface PolicyRecord {
  server: string | null;
  tool_pattern: string;
  mode: "allow" | "ask" | "deny" | null;
  max_retries: number | null;
  timeout_ms: number | null;
  read_only: boolean | null;
  repeatable: boolean | null;
  validate: boolean | null;
  error_envelopes: boolean | null;
  model_share: number | null;
}

export interface RuleRecord {
  id: string;
  source: "builtin" | "operator" | "learned";
  tool_pattern: string;
  from_path: string;
  to_path: string | null;
  from_value: string | null;
  to_value: string | null;
  schema_fingerprint: string | null;
}

export interface ServerConfig {
  server: ServerRecord;
  policies: PolicyRecord[];
  /** Those that serve this caller: operators' first, then learned, then built in. */
  rules: RuleRecord[];
}

/** The servers that a caller may use. With `perMinute`, it counts as one of their requests. */
export async function listServers(
  store: Store,
  caller: Caller,
  perMinute?: number,
): Promise<ServerConfig[]> {
  const listed = await callFunction<{ servers: ServerConfig[] } | Refused>(
    store,
    "retry_list_servers",
    { caller: caller.userId ?? undefined, per_minute: perMinute },
  );
  throwIfRefused(listed);
  return listed.servers;
}
