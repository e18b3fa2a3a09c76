import assert from "node:assert/strict";
import { z } from "zod";
import { READ, startMcpServer } from "../support/mcp-server.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { startStack } from "../support/stack.ts";
import { bundle } from "../unit/classification/fixtures.ts";
import { PHONE, startBrowser } from "./browser.ts";

const TEMPLATE = '{"count": {{ left }}}';
const COUNTS = { type: "object", properties: { count: { type: "integer", minimum: 1 } } };

Deno.test("the console shows how things stand now", async (t) => {
  await using model = startScriptedModel();
  await using stack = await startStack({ env: model.env });
  await using shop = await startMcpServer({ refund: { input: z.object({ order: z.number() }) } });
  await using crm = await startMcpServer({ lookup: { annotations: READ } });
  await stack.addServer("shop", shop.url);
  await stack.addServer("crm", crm.url);
  await using browser = await startBrowser(`${stack.url}/console/`);
  await using tab = await browser.openAs(await stack.signUp({ operator: true }), PHONE);
  const { page, visit, sees, press, follow, field, audit } = tab;

  const post = async (path: string, body: object) => (await stack.call(path, body)).body;
  const resolve = async ({ escalation }, action: string, input?: unknown) =>
    (await post(`escalations/${escalation.id}/resolve`, { action, input })).result;
  const loseAnswer = () => {
    shop.failNext({ connection: "end-stream", afterEffect: true });
    const request = { server: "shop", tool: "refund", arguments: { order: 7 }, retry: true };
    return post("mcp-execute", request);
  };
  const render = (sample_data: object[]) =>
    post("correct-template", {
      template: TEMPLATE,
      target_schema: COUNTS,
      sample_data,
      max_attempts: 1,
    });
  const changed = async () =>
    (await page.locator(".timeline del, .timeline ins").allInnerTexts()).map((one) => one.trim());

  await t.step("the editor does not open on a template that was refused", async () => {
    const template = '{"count": {{ left }}, "code": "{{ code }}"}';
    model.reply('{"count": {{ left }}, "code": "AA"}');
    const { escalation, error } = await post("correct-template", {
      template,
      target_schema: { type: "object", properties: { code: { pattern: "^[A-Z]{2}$" } } },
      sample_data: [{ left: 1, code: "x-1" }, { left: 2, code: "y-2" }],
      max_attempts: 2,
    });
    assert.match(error, /was refused/);
    await visit(`escalations/${escalation.id}`);
    await page.getByLabel("Edit the template").check();
    assert.equal(await field("Template").inputValue(), template);
  });

  await t.step("only a run that still needs a person is marked as may have run", async () => {
    const runs = [];
    for (let i = 0; i < 4; i++) runs.push(await loseAnswer());
    for (const [index, action] of ["abort", "accept", "resend"].entries()) {
      await resolve(runs[index], action);
    }
    await visit("runs");
    for (const [index, status] of ["Closed", "Accepted", "Resumed", "Escalated"].entries()) {
      const row = page.locator(`tr:has(a[href$="${runs[index].run_id}"])`);
      await row.waitFor();
      assert.deepEqual(
        await row.locator(".badge").allInnerTexts(),
        status === "Escalated" ? ["may have run", status] : [status],
      );
    }
    await visit(`runs/${runs[0].run_id}`);
    assert.equal(await page.getByLabel("Summary").locator(".badge").innerText(), "Closed");
  });

  await t.step("a resumed run shows what the person changed", async () => {
    const edited = await resolve(await loseAnswer(), "manual_fix", { order: 8 });
    await visit(`runs/${edited.run_id}`);
    await sees("What the person changed");
    assert.deepEqual(await changed(), ['"order": 7', '"order": 8']);
    assert.equal(await page.getByText("The input was unchanged").count(), 0);
    await audit();

    const rows = await resolve(await render([{ left: 0 }]), "correct_source", [{ left: 5 }]);
    await visit(`runs/${rows.run_id}`);
    await sees("1 of 1 row passed");
    assert.deepEqual(await changed(), ['"left": 0', '"left": 5']);
  });

  await t.step("open escalations do not hide a server that refuses every call", async () => {
    await stack.addServer("wiki", crm.url);
    for (const [server, status] of [["crm", 401], ["wiki", 404]] as const) {
      crm.faultFor = () => ({ status });
      await post("mcp-execute", { server, tool: "lookup", arguments: {}, retry: true });
    }
    await visit("");
    await sees(/writes? may have run/);
    for (const server of ["crm", "wiki"]) await sees(`Every call to ${server} failed`);
    assert.equal(await page.getByText("Nothing is waiting for a person").count(), 0);
    await audit();
  });

  await t.step("a server that worked and then refuses is named, with all its users", async () => {
    await stack.addServer("erp", crm.url);
    const users = [await stack.signUp(), await stack.signUp()];
    const lookUp = (as) => stack.call("mcp-execute", { server: "erp", tool: "lookup" }, { as });
    crm.faultFor = () => undefined;
    await lookUp(users[0]);
    crm.faultFor = () => ({ status: 401 });
    for (const user of [0, 0, 1, 1, 1]) await lookUp(users[user]);
    await visit("servers");
    await sees("Last 5 calls failed");
    await visit("");
    await page.locator(".notice", { hasText: "The last 5 calls to erp failed" }).getByRole("link")
      .click();
    for (const { email } of users) await sees(email);
    await audit();

    await visit("servers");
    crm.gate = () => new Response(null, { status: 401 });
    await press("Test erp");
    await sees("Test failed");
    [crm.gate, crm.faultFor] = [undefined, () => undefined];
    await lookUp(users[0]);
    await page.reload();
    await sees("Working again");
    await visit("");
    await page.getByTitle("Whom erp's failed calls hit").click();
    await sees(users[1].email);
  });

  await t.step("the rows of a resolution can be had later, until they expire", async () => {
    const parent = await render([{ left: 3 }, { left: 0 }]);
    const { run_id } = await resolve(parent, "skip_problematic");
    await visit(`escalations/${parent.escalation.id}`);
    await sees("Resumed as");
    await page.locator(`a[href$="${run_id}"]`).click();
    await sees("Succeeded, but 1 row was skipped");
    const [file] = await Promise.all([
      page.waitForEvent("download"),
      press("Download rows as JSON"),
    ]);
    assert.deepEqual(JSON.parse(await Deno.readTextFile(await file.path())), [{ count: 3 }]);
    await audit();
    await stack.sql(`delete from retry_run_answers where run_id = '${run_id}'`);
    await page.reload();
    await sees("The result is no longer kept");
  });

  await t.step("a resolution that fails again lists its rows' problems", async () => {
    const parent = await render([{ left: 3 }, { left: 0 }]);
    const child = await resolve(parent, "correct_source", [{ left: 0 }, { left: 1 }, { left: -4 }]);
    await visit(`escalations/${child.escalation.id}`);
    await sees("2 rows failed");
    const failed = page.locator("section", { hasText: "2 rows failed" });
    assert.deepEqual(await failed.locator("td.number").allTextContents(), ["0", "2"]);
    await audit();
  });

  await t.step("a resolution whose checks lacked input is no plain success", async () => {
    const { classification, document } = bundle();
    const { escalation } = await post("verify-classification", {
      classification,
      document: { total_pages: 1 },
    });
    await visit(`escalations/${escalation.id}`);
    await page.getByLabel("Correct the document").check();
    await field("Document").fill(JSON.stringify({ total_pages: document.total_pages, Pages: [] }));
    await press("Resolve");
    await sees(/^Not checked: /);
    await press("Confirm and resolve");
    await sees(/^Succeeded, but \d+ checks lacked input$/);
    await follow("See the run");
    await sees("No `text` was given for the page.");
    await sees(/^Succeeded, but \d+ checks lacked input$/);
    await audit();
  });
});
