import assert from "node:assert/strict";
import axe from "axe-core";
import { z } from "zod";
import { READ, startMcpServer, toolError } from "../support/mcp-server.ts";
import { startStack } from "../support/stack.ts";
import { startBrowser } from "./browser.ts";

Deno.test("an operator sets the class of a kind of failure, and takes it back", async () => {
  await using stack = await startStack();
  await using shop = await startMcpServer({
    list: { annotations: READ, run: () => toolError("The gremlins are out to lunch") },
    refund: { input: z.object({ order: z.number() }) },
  });
  await stack.addServer("shop", shop.url);
  const call = async (tool) =>
    (await stack.call("mcp-execute", { server: "shop", tool, retry: true })).body;
  for (const tool of ["list", "refund", "absent"]) await call(tool);
  await using browser = await startBrowser(`${stack.url}/console/`);
  await using tab = await browser.openAs(await stack.signUp({ operator: true }));
  const { page, sees, press, field, visit } = tab;
  await page.evaluate(axe.source);
  async function checkAccessibility() {
    const { violations } = await page.evaluate("axe.run()");
    assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`), []);
  }

  // Of the three kinds, only the server's own error has a class to set.
  await press("Set class");
  await field("Class").selectOption("quota");
  await checkAccessibility();
  await press("Save");
  await sees("Raise the quota with the provider.");
  await checkAccessibility();
  const { code, run_id } = await call("list");
  assert.equal(code, "quota");
  await visit(`runs/${run_id}`);
  await sees("classified by an operator");

  await visit("");
  await press("Set to quota");
  await field("Class").selectOption("");
  await press("Save");
  await sees("Set class");
  assert.equal((await call("list")).code, "tool_failure");

  await press("Set class");
  await field("Class").selectOption("transient");
  await stack.sql("update retry_fingerprints set verdict = 'permission' where takes_verdict");
  await press("Save");
  await sees("Someone has set this failure's class meanwhile");
  assert.equal((await call("list")).code, "permission");
});
