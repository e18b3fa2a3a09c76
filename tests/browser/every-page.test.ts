/** Follows every link of a console whose every name, value and message is awkward text. */

import assert from "node:assert/strict";
import { z } from "zod";
import { READ, startMcpServer, toolError } from "../support/mcp-server.ts";
import { startStack } from "../support/stack.ts";
import { PHONE, startBrowser } from "./browser.ts";

/** Markup, what a Data API filter or a URL would read as syntax, and a word wider than a phone. */
const TEXT = `<img src=x onerror="throw 1"><i>'a",b.eq.(c)&d=#?%\\${"W".repeat(70)}`;

Deno.test("every page", async (t) => {
  await using stack = await startStack({ env: { MULLIGAN_BACKOFF_MS: "1" } });
  await using shop = await startMcpServer({
    [TEXT]: { description: TEXT, input: z.object({ order: z.number() }) },
    look: { annotations: READ, run: () => toolError(TEXT) },
    ask: {},
  });
  await stack.addServer(TEXT, shop.url);
  await stack.addServer(`down ${TEXT}`, shop.url);
  await stack.addServer(`key ${TEXT}`, shop.url);
  const [user, operator] = [await stack.signUp(), await stack.signUp({ operator: true })];
  const post = async (path, body) => (await stack.call(path, body, { as: user })).body;
  const call = (tool, args, more = {}) =>
    post("mcp-execute", {
      ...{ server: TEXT, tool, arguments: args, retry: true, conversation_id: TEXT },
      ...more,
    });

  await call(TEXT, { order: "1", [TEXT]: TEXT });
  await call(TEXT, { order: 1 });
  await call("look", {});
  await call(TEXT, { order: TEXT });
  const { escalation } = await call(TEXT, { order: TEXT });
  await post(`escalations/${escalation.id}/resolve`, {
    action: "manual_fix",
    input: { order: 2, note: TEXT },
    note: TEXT,
  });
  shop.failNext({ connection: "end-stream" });
  await call(TEXT, { order: 3, note: TEXT });
  const requestedSchema = {
    type: "object",
    properties: { [TEXT]: { type: "string", title: TEXT, description: TEXT, enum: [TEXT] } },
  };
  const asked = { method: "elicitation/create", params: { message: TEXT, requestedSchema } };
  shop.failNext({
    rawResult: JSON.stringify({ resultType: "input_required", inputRequests: { asked } }),
  });
  await call("ask", {}, { durable: true });
  await post("correct-template", {
    template: `{"count": {{ left }}, "note": ${JSON.stringify(TEXT)}}`,
    target_schema: { type: "object", properties: { count: { type: "integer" } } },
    sample_data: [{ left: 1 }, { left: TEXT, [TEXT]: TEXT }],
  });
  const segment_composition = [{ document_type: TEXT, segment_share: 1 }];
  await post("verify-classification", {
    classification: { segments: [{ start_page: 1, end_page: 5, segment_composition }] },
    document: { total_pages: 3 },
    document_types: [`other ${TEXT}`],
  });
  await post("mcp-accounts/tokens", { name: TEXT.slice(0, 100) });
  shop.faultFor = () => ({ status: 503, body: TEXT });
  for (let i = 0; i < 3; i++) await call("look", {}, { server: `down ${TEXT}` });
  shop.faultFor = () => undefined;
  await stack.sql("update mcp_servers set auth = 'key' where name like 'key %'");
  await call("look", {}, { server: `key ${TEXT}`, durable: true });
  for (
    const insert of [
      "retry_policies (server, tool_pattern, mode) values ($1, 'x' || $1, 'deny')",
      "retry_rules (server, tool_pattern, from_path, from_value, to_value) values ($1, $1, '/' || $1, $1, $1)",
      "retry_webhooks (url, secret) values ('http://127.0.0.1:9/' || $1, '${MCP_ALERTS_KEY}')",
    ]
  ) await stack.sql(`insert into ${insert}`, [TEXT]);

  await using browser = await startBrowser(`${stack.url}/console/`);

  /** Returns the text of each page that it reached, by its path. */
  async function crawl({ page, visit, audit }) {
    const texts = new Map<string, string>();
    async function check(path) {
      await audit();
      assert.equal(await page.locator("main img, main i").count(), 0, path);
      assert.doesNotMatch(await page.innerText("main"), /could not be loaded|No run matches/, path);
    }
    const paths = new Set(["", `runs?q=${encodeURIComponent(TEXT)}`]);
    for (const path of paths) {
      await visit(path);
      await page.reload();
      await check(path);
      texts.set(path, await page.innerText("main"));
      const links = await page.locator('a[href^="#/"]').evaluateAll((all) =>
        all.map((link) => link.getAttribute("href").slice(2))
      );
      // The period and the removal of filters multiply the lists without showing anything new.
      for (const link of links) if (!/24h|7d/.test(link) && !path.includes("?")) paths.add(link);
      for (const edit of await page.getByRole("button", { name: /^Edit (?!row)/ }).all()) {
        await edit.click();
        await check(path);
        await page.getByRole("button", { name: "Cancel" }).click();
      }
    }
    return texts;
  }

  await t.step("shows text as text, passes axe and fits a phone, for an operator", async () => {
    await using tab = await browser.openAs(operator, PHONE);
    const texts = await crawl(tab);
    const withText = ["", "escalations", "waiting", "runs", "connections", "servers", "rules"];
    for (const path of [...withText, "webhooks"]) assert.match(texts.get(path), /<img src=x/, path);
  });

  await t.step("and on a desktop, where a user who is no operator has no settings", async () => {
    await using tab = await browser.openAs(user);
    const texts = await crawl(tab);
    assert.match(texts.get("connect"), /<img src=x/);
    assert.deepEqual(["servers", "rules", "webhooks"].filter((path) => texts.has(path)), []);
  });
});
