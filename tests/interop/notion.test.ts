import assert from "node:assert/strict";
import { tempFolder } from "../support/cli.ts";
import { installed, NODE } from "./install.ts";
import { assertAnswer, REPAIRED, startProduct } from "./product.ts";

type Refusal = [status: number, code: string, message: string];

const UNAVAILABLE: Refusal = [
  503,
  "service_unavailable",
  "Notion is unavailable, please try again later.",
];

const FINAL: [string, Refusal][] = [
  ["auth", [401, "unauthorized", "API token is invalid."]],
  ["permission", [403, "restricted_resource", "Insufficient permissions for this endpoint."]],
  ["not_found", [404, "object_not_found", "Could not find page with ID: 503."]],
  ["rate_limited", [429, "rate_limited", "You have been rate limited."]],
];

/** Notion's API: it gives the queued refusals, then succeeds. */
function mockApi() {
  const api = { refusals: [] as Refusal[], requests: [] as { path: string; body: string }[] };
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    api.requests.push({ path: new URL(request.url).pathname, body: await request.text() });
    const refusal = api.refusals.shift();
    if (!refusal) return Response.json({ object: "page", id: "p1" });
    const [status, code, message] = refusal;
    return Response.json({ object: "error", status, code, message }, { status });
  });
  return {
    url: `http://127.0.0.1:${server.addr.port}`,
    /** Starts afresh, and returns the list that the coming requests are added to. */
    expect: (...refusals: Refusal[]) =>
      Object.assign(api, { refusals, requests: [] }).requests as typeof api.requests,
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}

Deno.test("Notion's server, which returns its API's errors as ordinary results", async (t) => {
  await using folder = tempFolder();
  await using api = mockApi();
  await using product = await startProduct(folder.path, {
    notion: {
      command: NODE,
      args: [installed("node_modules/.bin/notion-mcp-server")],
      env: { BASE_URL: api.url, NOTION_TOKEN: "test-token", NO_PROXY: "127.0.0.1" },
    },
  });
  const notion = product.on("notion");
  const comment = { parent: { page_id: "p1" }, rich_text: [{ text: { content: "Hello" } }] };

  await t.step("a respelled key reaches the API in the path", async () => {
    const requests = api.expect();
    assertAnswer(await notion.run("API-retrieve-a-page", { pageId: "p1" }), REPAIRED);
    assert.deepEqual(requests.map(({ path }) => path), ["/v1/pages/p1"]);
  });

  await t.step("a misshapen comment is posted once, in the right shape", async () => {
    const requests = api.expect();
    const input = { parent: comment.parent, richText: JSON.stringify(comment.rich_text) };
    assertAnswer(await notion.run("API-create-a-comment", input), REPAIRED);
    assert.deepEqual(requests.map(({ body }) => JSON.parse(body)), [comment]);
  });

  for (const [code, refusal] of FINAL) {
    await t.step(`a ${refusal[0]} is ${code}, and is not retried`, async () => {
      const requests = api.expect(refusal);
      const answer = await notion.run("API-retrieve-a-page", { page_id: "p1" });
      assertAnswer(answer, { success: false, code, requires_retry: false });
      assert.equal(requests.length, 1);
    });
  }

  await t.step("a 400 is invalid_arguments", async () => {
    api.expect([
      400,
      "validation_error",
      "path failed validation: path.page_id should be a valid uuid.",
    ]);
    assertAnswer(await notion.send("API-retrieve-a-page", { page_id: "p1" }), {
      code: "invalid_arguments",
    });
  });

  await t.step("a read outlasts a 503", async () => {
    const requests = api.expect(UNAVAILABLE);
    assertAnswer(await notion.run("API-retrieve-a-page", { page_id: "p1" }), {
      success: true,
      attempts: 2,
    });
    assert.equal(requests.length, 2);
  });

  await t.step("a write that meets a 503 goes to a person, not out again", async () => {
    const requests = api.expect(UNAVAILABLE);
    const answer = await notion.run("API-create-a-comment", comment);
    assertAnswer(answer, { code: "transient", executed: "maybe", requires_retry: false });
    assert.equal(answer.escalation.reason, "outcome_unknown");
    assert.equal(requests.length, 1);
  });

  await t.step("an unknown tool is recognised under -32603", async () => {
    const answer = await notion.send("API-teleport", {});
    assertAnswer(answer, { code: "unknown_tool", executed: "no", mcp_error_code: -32603 });
  });
});
