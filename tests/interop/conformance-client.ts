/**
 * The client that the conformance suite runs. It speaks no MCP: it starts Mulligan, registers the
 * suite's server, and calls the tools through `mcp-execute`. Each scenario gets its own Mulligan,
 * because the suite waits for every connection to close, and a running one keeps its sessions.
 */

import assert from "node:assert/strict";
import { type Loose, startStack } from "../support/stack.ts";

const context = JSON.parse(Deno.env.get("MCP_CONFORMANCE_CONTEXT") ?? "{}");

/** Numbers go as text, so that the suite's check of the arguments is a check of the repair too. */
const SAMPLES: Record<string, unknown> = {
  string: "text",
  number: "2",
  integer: "2",
  boolean: true,
  object: {},
  array: [],
  null: null,
};

function inputFor({ required = [], properties }: Loose) {
  return Object.fromEntries(required.map((key: string) => [key, SAMPLES[properties[key].type]]));
}

{
  await using stack = await startStack();
  await stack.addServer("suite", Deno.args.at(-1) ?? "");
  const listing = await stack.call("mcp-execute/tools");
  assert.deepEqual(listing.body.unavailable, [], listing.text);

  console.log(listing.body.tools.map((tool: Loose) => tool.name).join(", "));
  const calls = context.toolCalls ??
    listing.body.tools.map((tool: Loose) => ({
      name: tool.name,
      arguments: inputFor(tool.inputSchema),
    }));
  for (const { name: tool, arguments: input } of calls) {
    const body = { server: "suite", tool, arguments: input, retry: true };
    console.log((await stack.call("mcp-execute", body)).text);
  }
}
Deno.exit();
