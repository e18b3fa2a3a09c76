import assert from "node:assert/strict";
import { z } from "zod";
import { startMcpServer } from "../support/mcp-server.ts";
import { startStack } from "../support/stack.ts";
import { PHONE, startBrowser } from "./browser.ts";

Deno.test("the overview's figures agree with the lists", async (t) => {
  await using stack = await startStack();
  await using shop = await startMcpServer({
    refund: { input: z.object({ order: z.number(), reason: z.string() }) },
  });
  await stack.addServer("shop", shop.url);
  await using browser = await startBrowser(`${stack.url}/console/`);
  await using tab = await browser.openAs(await stack.signUp({ operator: true }), PHONE);
  const { page, visit, sees, audit } = tab;

  const [INCOMPLETE, WHOLE] = [{ reason: "Broken" }, { reason: "Broken", order: 7 }];
  const refund = async (args: object, conversation_id?: string) =>
    (await stack.call("mcp-execute", {
      server: "shop",
      tool: "refund",
      arguments: args,
      retry: true,
      conversation_id,
    })).body;
  const overview = async () => {
    await visit("");
    await page.reload();
    await sees("Rules against model");
  };
  const figure = (card: string, label: string) =>
    page.locator("section", { has: page.getByRole("heading", { name: card, exact: true }) })
      .locator(`td[data-label="${label}"]`).allInnerTexts();
  const statuses = async () => {
    await page.getByRole("heading", { name: "Runs" }).waitFor();
    await page.locator("tbody").waitFor();
    return page.locator('td[data-label="Status"]').allInnerTexts();
  };

  await t.step("a run that a corrected call replaced reads Superseded", async () => {
    const { run_id } = await refund(INCOMPLETE, "talk");
    await refund(WHOLE, "talk");
    await visit("runs");
    assert.deepEqual(await statuses(), ["Succeeded", "Superseded"]);
    await visit(`runs/${run_id}`);
    assert.equal(await page.getByLabel("Summary").locator(".badge").innerText(), "Superseded");
  });

  await t.step("a manual fix that is refused before any send counts against its rate", async () => {
    for (const input of [WHOLE, WHOLE, { reason: "Still no order" }]) {
      const { escalation } = await refund(INCOMPLETE);
      await stack.call(`escalations/${escalation.id}/resolve`, { action: "manual_fix", input });
    }
    await overview();
    assert.deepEqual(await figure("Repairs", "Repair"), ["manual_fix"]);
    assert.deepEqual(await figure("Repairs", "Runs"), ["3"]);
    assert.deepEqual(await figure("Repairs", "Recovered"), ["67%"]);
  });

  await t.step("only a run that still needs a person counts as escalated", async () => {
    const LISTS = {
      Escalated: ["Escalated"],
      Settled: ["Resumed", "Resumed", "Resumed", "Superseded"],
    };
    for (const [label, listed] of Object.entries(LISTS)) {
      await overview();
      await sees("1 escalation to resolve");
      const total = page.getByLabel("Outcomes", { exact: true }).getByRole("link", { name: label });
      assert.equal(await total.locator("strong").innerText(), `${listed.length}`);
      assert.deepEqual(await figure("Tools", label), [`${listed.length}`]);
      await audit();
      await total.click();
      assert.deepEqual(await statuses(), listed);
    }
  });

  await t.step("a success with a caveat says so in the list", async () => {
    const file = new URL("../../examples/templates/orders.json", import.meta.url);
    const { body } = await stack.call("correct-template", await Deno.readTextFile(file));
    await stack.call(`escalations/${body.escalation.id}/resolve`, { action: "skip_problematic" });
    await visit("runs?kind=template");
    await page.locator(".badge.warning", { hasText: /^Recovered, but \d+ rows? \w+ skipped$/ })
      .waitFor();
    await audit();
  });
});
