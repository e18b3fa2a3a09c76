import assert from "node:assert/strict";
import { z } from "zod";
import { READ, startMcpServer } from "../support/mcp-server.ts";
import { startStack } from "../support/stack.ts";
import { PHONE, startBrowser } from "./browser.ts";

const BOX = "An id, conversation, user, server or tool";
const CONVERSATION = `Ticket 7, (a) <img src=x> 100%`;

Deno.test("the search box", async (t) => {
  await using stack = await startStack();
  await using server = await startMcpServer({
    refund: { input: z.object({ order: z.number() }) },
    lookup: { annotations: READ },
  });
  await stack.addServer("shop", server.url);
  await stack.addServer("crm", server.url);
  await using browser = await startBrowser(`${stack.url}/console/`);
  const [ann, bob] = [await stack.signUp(), await stack.signUp()];
  await using tab = await browser.openAs(await stack.signUp({ operator: true }), PHONE);
  const { page, sees, follow, audit } = tab;

  const call = async (as, server: string, tool: string, more = {}) =>
    (await stack.call("mcp-execute", { server, tool, arguments: {}, retry: true, ...more }, { as }))
      .body;
  const refund = await call(ann, "shop", "refund", { conversation_id: CONVERSATION });
  const [inShop, inCrm] = [await call(ann, "shop", "lookup"), await call(bob, "crm", "lookup")];

  async function search(text: string, { visit, field, press } = tab) {
    await visit("runs");
    await field("Status").waitFor();
    await field(BOX).fill(text);
    await press("Search");
  }
  async function listed(within = page) {
    await within.locator("main .card").waitFor();
    const links = await within.locator("tbody a").evaluateAll((all) => all.map((a) => a.hash));
    return links.map((link) => link.replace("#/runs/", "")).sort();
  }
  async function finds(text: string, runs: { run_id: string }[], by = tab) {
    await search(text, by);
    await by.page.getByRole("heading", { name: "Search" }).waitFor();
    assert.deepEqual(await listed(by.page), runs.map((run) => run.run_id).sort(), text);
  }

  await t.step(
    "finds short ids, an email address, a conversation, a server and a tool",
    async () => {
      for (const id of [refund.run_id, refund.escalation.id]) {
        await finds(id.slice(0, 8).toUpperCase(), [refund]);
      }
      await finds(`"${refund.run_id.slice(0, 13)}",`, [refund]);
      await finds(bob.id.slice(-8), [inCrm]);
      await finds(bob.email, [inCrm]);
      await sees(bob.email);
      await finds("shop", [refund, inShop]);
      await finds("lookup", [inShop, inCrm]);
      await finds("shop / lookup", [inShop]);
      await finds("nothing like it", []);
      const [{ failure_fingerprint }] = await stack.sql("select * from retry_run_failures");
      await search(failure_fingerprint);
      await page.waitForURL(/fingerprint=/);
      await finds(CONVERSATION, [refund]);
      await audit();
    },
  );

  await t.step("a whole id leads to its page, and Back returns to the list", async () => {
    for (const id of [refund.run_id, refund.escalation.id]) {
      await search(id);
      await sees("What should happen?");
    }
    await page.goBack();
    await page.waitForURL(/#\/runs$/);
    await search(ann.id);
    await page.getByRole("link", { name: "Remove the filter: User" }).waitFor();
    assert.deepEqual(await listed(), [refund.run_id, inShop.run_id].sort());
    await audit();
  });

  await t.step("a user finds only their own runs", async () => {
    await using theirs = await browser.openAs(bob);
    await finds("lookup", [inCrm], theirs);
    for (
      const text of [
        refund.run_id,
        refund.escalation.id.slice(0, 8),
        ann.id,
        ann.email,
        CONVERSATION,
      ]
    ) {
      await finds(text, [], theirs);
    }
  });

  await t.step("runs are found behind any number of newer ones, a page at a time", async () => {
    await stack.sql(`insert into retry_runs (kind, server, tool, status)
      select 'tool_call', 'bulk', case when n <= 60 then 'rare' else 'usual' end, 'succeeded'
      from generate_series(1, 1000) n`);
    for (
      const text of [refund.run_id.slice(0, 8), refund.escalation.id.slice(0, 13), CONVERSATION]
    ) {
      await finds(text, [refund]);
    }
    await finds("crm", [inCrm]);
    await finds(ann.id.slice(-8), [refund, inShop]);

    await search("rare");
    await sees("Older");
    const first = await listed();
    await audit();
    await follow("Older");
    await page.waitForFunction(() => document.querySelectorAll("tbody tr").length === 10);
    assert.equal(new Set([...first, ...await listed()]).size, 60);
  });
});
