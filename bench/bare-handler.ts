/** The least that a logging proxy could do: one MCP call between two inserts, and no checks. */

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { createClient } from "@supabase/supabase-js";

const env = Deno.env.toObject();
const store = createClient(env.SUPABASE_URL, JSON.parse(env.SUPABASE_SECRET_KEYS).default, {
  auth: { persistSession: false, autoRefreshToken: false },
});
const client = new Client({ name: "bare", version: "1" }, { versionNegotiation: { mode: "auto" } });
await client.connect(new StreamableHTTPClientTransport(new URL(env.BENCH_MCP_URL)));

/** Through a SQL function, the same insert shows what the Data API charges for a function call. */
const log = (tool: string, detail: unknown) =>
  (env.BENCH_THROUGH_FUNCTION
    ? store.rpc("bench_log", { tool, detail })
    : store.from("bench_rows").insert({ tool, detail })).throwOnError();

Deno.serve(async (request) => {
  const { tool, arguments: args } = await request.json();
  await log(tool, args);
  const data = await client.callTool({ name: tool, arguments: args });
  await log(tool, { ok: !data.isError });
  return Response.json({ success: !data.isError, data });
});
