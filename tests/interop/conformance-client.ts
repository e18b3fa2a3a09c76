/**
 * The client that the conformance suite runs. It speaks no MCP: it registers the suite's server with
 * a running Mulligan, and calls the tools through `mcp-execute`.
 */

const { INTEROP_URL, INTEROP_KEY, MCP_CONFORMANCE_CONTEXT = "{}" } = Deno.env.toObject();
const server = `conformance-${Deno.pid}`;

async function request(method: string, path: string, body?: unknown) {
  const response = await fetch(INTEROP_URL + path, {
    method,
    headers: { apikey: INTEROP_KEY, "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
  return JSON.parse(text || "null");
}

await request("POST", "/rest/v1/mcp_servers", { name: server, url: Deno.args.at(-1) });
try {
  const listing = await request("GET", `/functions/v1/mcp-execute/tools?server=${server}`);
  console.log(JSON.stringify(listing));
  const calls = JSON.parse(MCP_CONFORMANCE_CONTEXT).toolCalls ??
    listing.tools.map(({ name }: { name: string }) => (
      // As text, so that the suite's check of the arguments is a check of the repair too.
      { name, arguments: name === "add_numbers" ? { a: "2", b: "3" } : {} }
    ));
  for (const { name: tool, arguments: input } of calls) {
    const body = { server, tool, arguments: input, retry: true };
    const answer = await request("POST", "/functions/v1/mcp-execute", body);
    console.log(JSON.stringify(answer));
  }
} finally {
  await request("DELETE", `/rest/v1/mcp_servers?name=eq.${server}`);
}
