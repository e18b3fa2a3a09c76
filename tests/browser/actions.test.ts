import assert from "node:assert/strict";
import { z } from "zod";
import { startMcpServer, toolError } from "../support/mcp-server.ts";
import { startStack } from "../support/stack.ts";
import { until } from "../support/until.ts";
import { PHONE, startBrowser } from "./browser.ts";

Deno.test("actions in the console", async (t) => {
  await using stack = await startStack();
  await using shop = await startMcpServer({
    archive: {},
    refund: { input: z.object({ order: z.number(), reason: z.enum(["duplicate", "late"]) }) },
  });
  await stack.addServer("shop", shop.url);
  await using browser = await startBrowser(`${stack.url}/console/`);
  await using tab = await browser.openAs(await stack.signUp({ operator: true }), PHONE);
  const { page, visit, sees, press, pressTwice, field, audit } = tab;
  page.setDefaultTimeout(15_000);
  const leave = async () => {
    await visit("waiting");
    await page.getByRole("heading", { level: 1, name: /Wait/ }).waitFor();
  };
  /** Holds the next request of that method back until the returned function is called. */
  const hold = async (url: RegExp, method: string) => {
    const [arrival, gate] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    await page.route(url, async (route) => {
      if (route.request().method() === method) {
        arrival.resolve();
        await gate.promise;
      }
      await route.fallback();
    });
    return { arrived: arrival.promise, release: gate.resolve };
  };

  await t.step("a double click calls a tool once", async () => {
    await visit("try");
    await field("Tool").selectOption("shop / refund");
    await field("Arguments").fill('{"order": 1, "reason": "late"}');
    await pressTwice("Call the tool", () => sees("Succeeded"));
    await sees("Succeeded");
    assert.equal(shop.effects.length, 1);
  });

  await t.step("a call whose answer was lost is not run again, but a new one is", async () => {
    await page.route(/mcp-execute$/, async (route) => {
      await route.fetch();
      await route.abort();
    }, { times: 1 });
    await press("Call the tool");
    await sees("No answer from");
    assert.equal(shop.effects.length, 2);
    await press("Call the tool");
    await sees("Succeeded");
    assert.equal(shop.effects.length, 2);
  });

  await t.step("a call under way, and its form, survive leaving the page", async () => {
    const { release } = await hold(/mcp-execute$/, "POST");
    await field("Context (optional)").fill("Refund it");
    await field("Repair and retry").uncheck();
    await press("Call the tool");
    await leave();
    await page.goBack();
    await press("Calling…");
    assert.equal(await field("Tool").inputValue(), "shop / refund");
    assert.match(await field("Arguments").inputValue(), /"order": 1/);
    assert.equal(await field("Context (optional)").inputValue(), "Refund it");
    assert.equal(await field("Repair and retry").isChecked(), false);
    release();
    await sees("Succeeded");
    assert.equal(shop.effects.length, 3);
  });

  await t.step("Enter, pressed twice or held, calls a tool once", async () => {
    const before = shop.effects.length;
    await page.getByRole("button", { name: "Call the tool" }).focus();
    await page.keyboard.down("Enter");
    await until(() => shop.effects.length > before);
    await sees("Succeeded");
    await page.keyboard.down("Enter");
    await page.keyboard.up("Enter");
    // Two presses close together, however slow the machine: the events carry their own times.
    const keyboard = await page.context().newCDPSession(page);
    const enter = { type: "keyDown", key: "Enter", text: "\r", windowsVirtualKeyCode: 13 };
    const timestamp = Date.now() / 1000 + 1;
    await field("Context (optional)").focus();
    await keyboard.send("Input.dispatchKeyEvent", { ...enter, timestamp });
    await until(() => shop.effects.length > before + 1);
    await sees("Succeeded");
    await keyboard.send("Input.dispatchKeyEvent", { ...enter, timestamp: timestamp + 0.15 });
    await sees("Succeeded");
    assert.equal(shop.effects.length, before + 2);
  });

  await t.step("a write that may have run says so, and is repeated only if confirmed", async () => {
    const before = shop.sends.length;
    shop.failNext({ connection: "end-stream", afterEffect: true });
    await press("Call the tool");
    await sees("This call may have taken effect");
    await Promise.all([
      page.waitForEvent("dialog").then((one) => one.dismiss()),
      press("Call the tool"),
    ]);
    await tab.follow("Resolve it");
    await page.getByLabel("It took effect").check();
    await press("Resolve");
    await sees("Nothing more was run");
    await page.goBack();
    await sees("Escalated, and since settled");
    assert.equal(shop.sends.length, before + 1);
  });

  await t.step("a failed write is still in doubt after a call to another tool", async () => {
    const call = async (tool, outcome) => {
      await field("Tool").selectOption(tool);
      await press("Call the tool");
      await outcome;
    };
    shop.failNext({
      rawResult: JSON.stringify(toolError("The ledger crashed")),
      afterEffect: true,
    });
    await call("shop / refund", sees("The ledger crashed"));
    await call("shop / archive", sees("Succeeded"));
    const before = shop.sends.length;
    await call("shop / refund", page.waitForEvent("dialog").then((one) => one.dismiss()));
    assert.equal(shop.sends.length, before);
  });

  await t.step("the second of two resolvers keeps the refusal and their text", async () => {
    const before = shop.effects.length;
    const { body: { escalation } } = await stack.call("mcp-execute", {
      server: "shop",
      tool: "refund",
      arguments: { order: 2, reason: "?" },
      retry: true,
    });
    await visit(`escalations/${escalation.id}`);
    await sees("What should happen?");
    await field("Arguments").fill('{"order": 4242, "reason": "late"}');
    await field("Note (optional)").fill("Mine");
    await leave();
    await page.goBack();
    assert.equal(await field("Note (optional)").inputValue(), "Mine");
    await stack.call(`escalations/${escalation.id}/resolve`, { action: "abort", note: "Theirs" });
    await press("Resolve");
    await sees("Theirs");
    await sees("This escalation is already");
    for (const typed of ["4242", "Mine"]) await sees(typed);
    await audit();
    assert.equal(shop.effects.length, before);
  });

  await t.step("a change that lands while a save is on its way is not undone", async () => {
    const addresses: string[] = [];
    page.on("request", (request) => addresses.push(request.url()));
    await stack.sql(`update mcp_servers set headers = '{"X-Key": "pasted-key"}'`);
    await visit("servers");
    await press("Edit shop");
    const { arrived, release } = await hold(/mcp_servers/, "PATCH");
    await press("Save");
    await arrived;
    await stack.sql("update mcp_servers set enabled = false");
    release();
    await sees("Someone has changed this server meanwhile");
    assert.deepEqual(await stack.sql("select enabled from mcp_servers"), [{ enabled: false }]);
    assert.doesNotMatch(addresses.join(), /pasted-key/);
    await press("Cancel");
  });

  await t.step("an older dialog neither saves nor deletes a changed policy", async () => {
    await stack.sql("insert into retry_policies (server, mode) values ('shop', 'allow')");
    await page.reload();
    await press("Edit the policy for * on shop");
    await stack.sql("update retry_policies set mode = 'deny'");
    await field("Retries").fill("1");
    await press("Save");
    await sees("Someone has changed this policy meanwhile");
    assert.equal(await field("Retries").inputValue(), "1");
    page.once("dialog", (dialog) => dialog.accept());
    await press("Delete");
    await page.locator("form[aria-busy=false]").getByRole("alert").waitFor();
    assert.deepEqual(await stack.sql("select mode from retry_policies"), [{ mode: "deny" }]);
    await press("Cancel");
  });

  await t.step("a huge timeout, a blank pattern and a blank name are refused plainly", async () => {
    await press("Add a policy");
    await field("Timeout (ms)").fill("99999999999");
    await field("Tool pattern").fill(" ");
    assert.equal(await page.locator("input:invalid").count(), 2);
    await press("Cancel");
    await press("Add a server");
    await field("Name").fill(" ");
    await field("URL").fill(shop.url);
    await press("Save");
    await sees("Give the server a name");
  });

  await t.step("a hung save says so, and its failure is told after its dialog closed", async () => {
    await page.clock.install();
    const { arrived, release } = await hold(/mcp_servers/, "POST");
    await field("Name").fill("shop");
    await press("Save");
    await arrived;
    await page.clock.fastForward(10_000);
    await sees("No answer yet");
    await press("Cancel");
    await leave();
    release();
    await sees("Add a server: that failed after you left");
    await sees("A server of that name exists already.");
    await audit();
    await press("Dismiss");
    await page.getByRole("alert").waitFor({ state: "detached" });
  });

  await t.step("Back returns to the same place, and a new visit starts at the top", async () => {
    await visit("rules");
    await sees("*send_sms");
    await page.evaluate("scrollTo(0, 500)");
    await leave();
    assert.equal(await page.evaluate("scrollY"), 0);
    await page.goBack();
    await sees("*send_sms");
    assert.equal(await page.evaluate("scrollY"), 500);
  });
});
