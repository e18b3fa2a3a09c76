import assert from "node:assert/strict";
import { READ, startMcpServer, toolError } from "../support/mcp-server.ts";
import { startStack } from "../support/stack.ts";
import { PHONE, startBrowser } from "./browser.ts";

const CRM = "crm <img src=x>";

Deno.test("whom an outage or a failure hit", async (t) => {
  await using stack = await startStack();
  await using crm = await startMcpServer({ lookup: { annotations: READ } });
  await using mail = await startMcpServer({
    list: { annotations: READ, run: () => toolError("401 Unauthorized: <b>expired</b>") },
  });
  await stack.addServer(CRM, crm.url);
  await stack.addServer("mail", mail.url);
  await using browser = await startBrowser(`${stack.url}/console/`);
  const operator = await stack.signUp({ operator: true });
  const [ann, bob] = [await stack.signUp(), await stack.signUp()];
  await using tab = await browser.openAs(operator);
  const { page, visit, sees, follow, audit } = tab;

  const call = (as, server = CRM, tool = "lookup") =>
    stack.call("mcp-execute", { server, tool }, { as });
  const pauseFor = (interval: string) =>
    stack.sql("update retry_breakers set open_until = now() + $1::interval", [interval]);
  const overview = async (by = tab) => {
    await by.visit("");
    await by.page.reload();
    await by.sees("Rules against model");
  };
  /** The first cells of each row in a card. */
  const rowsOf = (title: string, cells: number, within = page) =>
    within.locator("section", { has: within.getByRole("heading", { name: title }) })
      .locator("tbody tr").evaluateAll(
        (rows, cells) =>
          rows.map((row) => [...row.cells].slice(0, cells).map((cell) => cell.textContent)),
        cells,
      );
  const listsRuns = (count: number) =>
    page.waitForFunction(
      (count) => document.querySelectorAll("tbody a[href^='#/runs/']").length === count,
      count,
    );

  await t.step("an outage tells how many calls it hit, and lists their users", async () => {
    await call(bob);
    crm.faultFor = () => ({ status: 502 });
    await call(bob);
    for (let i = 0; i < 5; i++) await call(ann);
    await pauseFor("1 hour");
    for (let i = 0; i < 6; i++) await call(ann);
    await overview();
    await sees("has hit 12 calls");
    await audit();
    await follow("See who is hit");
    await sees(ann.email);
    assert.deepEqual(await rowsOf("Who was hit", 2), [[ann.email, "11"], [bob.email, "1"]]);
    assert.match(
      await page.getByLabel("Summary").innerText(),
      /Failed\s+6\s+Refused by the breaker\s+6/,
    );
    await audit();
    await follow("See the runs");
    await listsRuns(12);
    await page.goBack();
    await follow(bob.email);
    await listsRuns(1);
  });

  await t.step("once over, it stays on the overview of its period", async () => {
    crm.faultFor = () => undefined;
    await pauseFor("0");
    await call(ann);
    await using phone = await browser.openAs(operator, PHONE);
    await overview(phone);
    assert.deepEqual(await rowsOf("Incidents", 3, phone.page), [
      [CRM, "Over after <1 min", "12"],
    ]);
    await phone.audit();
    await phone.page.getByRole("link", { name: CRM, exact: true }).click();
    await phone.sees(ann.email);
    await phone.audit();

    await stack.sql(`update retry_incidents
      set started_at = now() - interval '5 hours', ended_at = now() - interval '3 hours'`);
    await overview();
    assert.deepEqual(await rowsOf("Incidents", 3), []);
    await visit("?period=24h");
    await sees("Over after 2 h");
  });

  await t.step("a user sees only their own part, and no address", async () => {
    await using theirs = await browser.openAs(bob, PHONE);
    await theirs.visit("?period=24h");
    await theirs.page.getByRole("link", { name: CRM, exact: true }).click();
    await theirs.sees("Who was hit");
    assert.deepEqual(await rowsOf("Who was hit", 2, theirs.page), [["You", "1"]]);
    await theirs.audit();
    await theirs.visit(`incidents/${crypto.randomUUID()}`);
    await theirs.sees("There is no such incident");
  });

  await t.step("a failure that opens no breaker lists its users too", async () => {
    for (const as of [ann, ann, ann, bob, bob, undefined]) await call(as, "mail", "list");
    await overview();
    await page.locator("tr", { hasText: "401" }).getByRole("link", { name: "2 users" }).click();
    await sees(ann.email);
    await sees(/unauthorized/i);
    assert.deepEqual(await rowsOf("Who was hit", 2), [
      [ann.email, "3"],
      [bob.email, "2"],
      ["A backend", "1"],
    ]);
    await audit();
    await page.setViewportSize(PHONE.viewport);
    await audit();
    await follow(bob.email);
    await listsRuns(2);
  });
});
