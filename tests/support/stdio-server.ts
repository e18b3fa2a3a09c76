/**
 * A stdio MCP server to run as a child. Its argument picks the kind: "both" and "stateless" are
 * on the official SDK; "old" speaks 2024-11-05 directly, exits on any opening but `initialize`,
 * and answers each call with the very text that it received.
 */

import { createInterface } from "node:readline";
import process from "node:process";

async function serveSdk(legacy: "serve" | "reject") {
  const { McpServer } = await import("@modelcontextprotocol/server");
  const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
  const { z } = await import("zod");
  serveStdio(() => {
    const server = new McpServer({ name: "fixture", version: "1" });
    server.registerTool("describe", {
      inputSchema: z.object({ variable: z.string() }),
      annotations: { readOnlyHint: true },
    }, ({ variable }) => {
      const facts = { pid: Deno.pid, cwd: Deno.cwd(), value: Deno.env.get(variable) ?? null };
      return { content: [{ type: "text", text: JSON.stringify(facts) }] };
    });
    return server;
  }, { legacy });
  // Like a careless server, it would outlive its closed input.
  setTimeout(() => Deno.exit(), 120_000);
}

function serveOld() {
  let initialized = false;
  const cancelled: unknown[] = [];
  console.log("listening (a line that is not JSON)");
  createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const reply = (result: string) =>
      console.log(`{"result":${result},"jsonrpc":"2.0","id":${JSON.stringify(id)}}`);
    if (method === "initialize" && !initialized) {
      initialized = true;
      const serverInfo = { name: "old", version: "1" };
      const capabilities = { tools: {} };
      return reply(JSON.stringify({ protocolVersion: "2024-11-05", capabilities, serverInfo }));
    }
    if (!initialized || method === "initialize" || params?.name === "crash") {
      console.error("fatal: out of cheese");
      Deno.exit(3);
    }
    if (method === "notifications/cancelled") cancelled.push(params.requestId);
    if (id === undefined) return;
    const facts = `"pid":${Deno.pid},"cancelled":${cancelled.length}`;
    setTimeout(
      () => reply(`{"content":[],"structuredContent":{${facts},"received":${line}}}`),
      params?.arguments?.delay ?? 0,
    );
  }).on("close", () => Deno.exit());
}

if (Deno.args[0] === "old") serveOld();
else await serveSdk(Deno.args[0] === "stateless" ? "reject" : "serve");
