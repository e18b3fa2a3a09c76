import assert from "node:assert/strict";
import { z } from "zod";
import { startMcpServer } from "../support/mcp-server.ts";
import { startStack } from "../support/stack.ts";
import { until } from "../support/until.ts";
import { startWorker } from "../support/worker.ts";
import { PHONE, startBrowser } from "./browser.ts";

const COUNTS = { type: "object", properties: { count: { type: "integer", minimum: 1 } } };

Deno.test("resolving works on the real input", async (t) => {
  await using stack = await startStack();
  await using shop = await startMcpServer({
    refund: { input: z.object({ order: z.number(), reason: z.enum(["late", "damaged"]) }) },
  });
  await stack.addServer("shop", shop.url);
  await using browser = await startBrowser(`${stack.url}/console/`);
  await using tab = await browser.openAs(await stack.signUp({ operator: true }), PHONE);
  const { page, visit, sees, press, field, audit } = tab;

  const post = async (path, body) => (await stack.call(path, body)).body;
  const refund = (args) => ({ server: "shop", tool: "refund", arguments: args, retry: true });
  const open = ({ escalation }) => visit(`escalations/${escalation.id}`);
  const edit = async (label, from, to) =>
    field(label).fill((await field(label).inputValue()).replace(from, to));
  const changed = async (within) =>
    (await page.locator(within).locator("del, ins").allInnerTexts()).map((one) => one.trim());
  async function leave() {
    await visit("waiting");
    await page.getByRole("heading", { level: 1, name: /Wait/ }).waitFor();
  }
  async function download(button) {
    const [file] = await Promise.all([page.waitForEvent("download"), press(button)]);
    return JSON.parse(await Deno.readTextFile(await file.path()));
  }

  await t.step("what rules would change in an edit is shown before it is sent", async () => {
    await open(await post("mcp-execute", refund({ order: "?", reason: "?" })));
    await sees("2 problems");
    await field("Arguments").fill('{"order": "7", "reason": "?"}');
    await press("Resolve");
    await sees("Nothing has run yet: this would not go through");
    await sees("1 problem");
    await page.getByRole("button", { name: "Resolve anyway" }).waitFor();

    await edit("Arguments", '"?"', '"late"');
    await tab.pressTwice("Resolve", () => sees("Nothing has run yet: rules would change this"));
    assert.deepEqual(await changed("form"), ['"order": "7"', '"order": 7']);
    await audit();
    assert.equal(shop.sends.length, 0);
    await press("Confirm and resolve");
    await sees("Succeeded");
    assert.deepEqual(shop.sends.map((send) => send.arguments), [{ order: 7, reason: "late" }]);
  });

  await t.step("checking an edit that has no fault sends nothing", async () => {
    await open(await post("mcp-execute", refund({ order: 8, reason: "?" })));
    await edit("Arguments", '"?"', '"late"');
    await press("Check only");
    await sees("No problems, and no rule would change it");
    assert.equal(shop.sends.length, 1);
  });

  await t.step("a check that has gone out of date is made again, and stops the send", async () => {
    const { refund: before } = shop.tools;
    shop.tools.refund = { input: z.object({ order: z.string(), reason: z.string() }) };
    await press("Resolve");
    await sees("Nothing has run yet: rules would change this");
    assert.equal(shop.sends.length, 1);
    shop.tools.refund = before;
  });

  await t.step("a resolution whose answer is lost is shown to have arrived", async () => {
    await page.route(/resolve$/, async (route) => {
      await route.fetch();
      await route.abort();
    }, { times: 1 });
    await press("Confirm and resolve");
    await sees("Your resolution arrived, but its answer was lost");
    assert.equal(await page.getByText("That did not work").count(), 0);
  });

  await t.step("nothing is sent if the form is changed, or left, during its check", async () => {
    const sends = shop.sends.length;
    const duringCheck = (act) =>
      page.route(/preview$/, async (route) => {
        await act();
        await route.fallback();
      }, { times: 1 });
    await open(await post("mcp-execute", refund({ order: 9, reason: "?" })));
    await sees("1 problem");
    await edit("Arguments", '"?"', '"late"');
    await duringCheck(() => edit("Arguments", "9", '"10"'));
    await press("Resolve");
    await sees("You changed the form during its check");
    await duringCheck(leave);
    await press("Resolve");
    await sees("Nothing was run. Go back");
    await press("Dismiss");
    assert.equal(shop.sends.length, sends);
  });

  await t.step("a resolution that fails after its page was left is reported", async () => {
    await open(await post("mcp-execute", refund({ order: 9, reason: "?" })));
    await edit("Arguments", '"?"', '"late"');
    shop.failNext({ connection: "end-stream" });
    await page.route(/resolve$/, async (route) => {
      await leave();
      await route.fallback();
    }, { times: 1 });
    await press("Resolve");
    await sees("refund: that failed after you left");
    await press("Dismiss");
    await stack.sql("delete from retry_runs");
  });

  await t.step("a long template with a secret is edited whole", async () => {
    const template = `{"api_key": "k-12345", "pad": "${"p".repeat(3_000)}", "count": {{ left }}}`;
    const sample_data = [{ left: 0, ordered: 2 }];
    await open(await post("correct-template", { template, target_schema: COUNTS, sample_data }));
    await page.getByLabel("Edit the template").check();
    assert.equal(await field("Template").inputValue(), template.replace("k-12345", "[masked#1]"));
    await field("Template").fill("Spoilt");
    page.once("dialog", (dialog) => dialog.accept());
    await press("Discard my edit");
    await edit("Template", "left", "ordered");
    await press("Resolve");
    await tab.follow("See the run");
    assert.deepEqual(await download("Download rows as JSON"), [
      { api_key: "k-12345", pad: "p".repeat(3_000), count: 2 },
    ]);
  });

  await t.step("every bad row is listed, and one past the hundredth can be mended", async () => {
    const lines = Array.from({ length: 150 }, (_, row) => row === 3 || row === 140 ? -row : 1);
    await open(
      await post("correct-template", {
        template: '{"count": {{ left }}}',
        target_schema: COUNTS,
        sample_csv: ["left", ...lines].join("\n"),
      }),
    );
    await sees("Rows are counted from 0, and a file's lines from 1.");
    await sees("2 problems");
    assert.deepEqual(await page.locator("td.number").allTextContents(), ["3", "5", "140", "142"]);
    await audit();
    await page.getByLabel("Correct the rows").check();
    await press("Edit row 140");
    assert.ok(await field("Rows").evaluate(({ scrollTop }) => scrollTop > 0));
    await page.keyboard.type('{"left":140},');
    await press("Resolve");
    await sees("1 problem");
    await page.getByLabel("Skip bad rows").check();
    await sees("This choice ignores your edit under “Correct the rows”");
    await page.getByLabel("Correct the rows").check();
    await press("Edit row 3");
    await page.keyboard.type('{"left":3},');
    await sees("You have edited it since this check");
    await press("Resolve");
    await tab.follow("See the run");
    const counts = (await download("Download rows as JSON")).map(({ count }) => count);
    assert.deepEqual(counts, lines.map(Math.abs));
  });

  await t.step("a killed worker's call shows as it went out, repairs included", async () => {
    await using worker = await startWorker({ entry: "mcp-execute", stack });
    const sends = shop.sends.length;
    shop.failNext({ connection: "stall" });
    const lost = fetch(`${worker.url}/mcp-execute`, {
      method: "POST",
      headers: { apikey: stack.secretKey },
      body: JSON.stringify(refund({ order: "41", reason: "late" })),
    }).catch(() => {});
    await until(() => shop.sends.length > sends);
    await worker.kill();
    await lost;
    await stack.sql("update retry_runs set deadline_at = now() where status = 'running'");
    await stack.sql("select retry_sweep()");

    await visit("escalations");
    await sees('{"order": 41, "reason": "late"}');
    await tab.follow(/^Resolve$/);
    await sees("The worker stopped, and the call may have gone out.");
    assert.deepEqual(await changed(".timeline"), ['"order": "41"', '"order": 41']);
    assert.match(await page.locator("form pre").innerText(), /"order": 41,/);
  });

  await t.step("a group is closed together, but for those that opened since", async () => {
    await stack.sql("delete from retry_runs");
    const escalate = (order) => post("mcp-execute", refund({ order, reason: "?" }));
    for (const order of [1, 2, 3]) await escalate(order);
    const other = await post("mcp-execute", refund({ reason: "late" }));
    await visit("escalations");
    await sees("3 open");
    await audit();
    const late = await escalate(4);
    page.once("dialog", (dialog) => dialog.accept());
    await press("Close all 3");
    await sees("Closed 3 escalations of refund");
    const left = await stack.sql("select id from retry_open_escalations order by created_at");
    assert.deepEqual(left.map(({ id }) => id), [other.escalation.id, late.escalation.id]);
  });
});
