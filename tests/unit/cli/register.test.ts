import assert from "node:assert/strict";
import { toRegistration } from "../../../cli/servers/register.ts";

const register = (headers) =>
  toRegistration(new Map([["s", { url: "https://example.com/abc123/mcp?key=1", headers }]]));

Deno.test("an address, and any header that might be a credential, is kept out of the row", () => {
  const headers = {
    "Authorization": "Bearer plainword",
    "X-Api-Key": "letmein",
    "X-Account": "f3a9c2d1e0",
    "X-Tenant": "1234-5678-9012",
    "X-Other": "${MCP_ELSE}",
  };
  const { rows: [row], secrets } = register(headers);
  const valueOf = (placeholder) => secrets[/^\$\{(MCP_START_\w+)\}$/.exec(placeholder)[1]];
  assert.equal(valueOf(row.url), "https://example.com/abc123/mcp?key=1");
  for (const [name, value] of Object.entries(headers)) {
    assert.equal(valueOf(row.headers[name]), value);
  }
});

Deno.test("a plain setting is no secret, so that results which mention it stay whole", () => {
  const headers = {
    "X-MCP-Toolsets": "issues,pull_requests",
    "Notion-Version": "2022-06-28",
    "Accept": "application/json",
    "X-Api-Key": "",
  };
  assert.deepEqual(register(headers).rows[0].headers, headers);
});
