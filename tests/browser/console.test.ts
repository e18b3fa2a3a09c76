import assert from "node:assert/strict";
import { z } from "zod";
import { READ, startMcpServer, toolError } from "../support/mcp-server.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { startStack } from "../support/stack.ts";
import { startBrowser } from "./browser.ts";

const MARKUP = `<img src=x onerror="document.title='ran'">`;
const LONG_NUMBER = "12345678901234567890123";

Deno.test("calls and escalations in the console", async (t) => {
  await using model = startScriptedModel();
  await using stack = await startStack({ env: model.env });
  await using shop = await startMcpServer({
    refund: { input: z.object({ order: z.number(), reason: z.enum(["duplicate", "late"]) }) },
    lookup: { annotations: READ, run: () => toolError(`No such page: ${MARKUP}`) },
    wipe: { annotations: { destructiveHint: true } },
  });
  await stack.addServer("shop", shop.url);
  await using browser = await startBrowser(`${stack.url}/console/`);
  const [operator, user] = [await stack.signUp({ operator: true }), await stack.signUp()];
  await using tab = await browser.openAs(operator);
  const { page, visit, sees, press, follow, field } = tab;

  const call = async (tool: string, args: object, as = user) =>
    (await stack.call("mcp-execute", { server: "shop", tool, arguments: args, retry: true }, {
      as,
    }))
      .body;
  const edit = async (label: string, from: string, to: string) => {
    const text = await field(label).inputValue();
    assert.ok(text.includes(from), text);
    await field(label).fill(text.replace(from, to));
  };
  const loseAnswer = async () => {
    shop.failNext({ connection: "end-stream", afterEffect: true });
    return (await call("refund", { order: 7, reason: "late" })).escalation.id;
  };

  await t.step("a call fails, is found, edited and resolved, and succeeds", async () => {
    await sees("No runs in this period");
    await follow(/^Try$/);
    await field("Tool").selectOption("shop / refund");
    await field("Arguments").fill(
      `{"order": ${LONG_NUMBER}, "reason": "?", "password": "hunter22"}`,
    );
    await press("Call the tool");
    await sees("Escalated: no safe fix");
    assert.equal(shop.sends.length, 0);

    await follow("Escalations");
    await follow("Resolve");
    await sees("Nothing was sent");
    assert.doesNotMatch(await page.content(), /hunter22/);
    await edit("Arguments", '"?"', "late");
    await press("Resolve");
    await sees("Arguments: this is not valid JSON");
    await edit("Arguments", "late", '"late"');
    await press("Resolve");
    await sees(/\/password/);
    await press("Confirm and resolve");
    await sees("Succeeded");
    assert.equal(shop.effects.length, 1);
    assert.ok(shop.sends[0].text.includes(`"order":${LONG_NUMBER}`), shop.sends[0].text);
    assert.equal(shop.sends[0].arguments.password, "hunter22");

    await follow("See the run");
    await sees("Attempt 1");
    await follow("Escalations");
    await sees("Nothing is waiting.");
  });

  await t.step("a repair shows as a difference from what was given", async () => {
    await visit(`runs/${(await call("refund", { order: "12", reason: "late" })).run_id}`);
    assert.equal((await page.locator("del").innerText()).trim(), '"order": "12"');
    assert.equal((await page.locator("ins").innerText()).trim(), '"order": 12');
  });

  await t.step("markup in a tool's error or arguments shows as text", async () => {
    const { run_id } = await call("lookup", { page: MARKUP }, operator);
    for (const path of ["runs", `runs/${run_id}`, ""]) {
      await visit(path);
      await sees(path ? MARKUP : "<img src=x onerror=");
      assert.equal(await page.locator("main img").count(), 0);
    }
  });

  await t.step(
    "a write that may have run is sent again only once the person confirms",
    async () => {
      const id = await loseAnswer();
      const effects = shop.effects.length;
      await page.reload();
      await sees("1 write may have run");
      await visit(`escalations/${id}`);
      await sees("This write may have run");
      assert.equal(await page.locator("input:checked").count(), 0);
      await page.getByLabel("Send again").check();
      await press("Send it a second time");
      assert.equal(await page.locator("input[type=checkbox]:invalid").count(), 1);
      await page.getByLabel("I checked").check();
      await page.getByRole("button", { name: "Send it a second time" }).dblclick();
      await sees("Sent again");
      assert.equal(shop.effects.length, effects + 1);
    },
  );

  await t.step("saying that it took effect sends nothing, and keeps the note", async () => {
    await visit(`escalations/${await loseAnswer()}`);
    const sends = shop.sends.length;
    await page.getByLabel("It took effect").check();
    await field("Note (optional)").fill("Seen in the ledger");
    await press("Resolve");
    await sees("Seen in the ledger");
    assert.equal(shop.sends.length, sends);
  });

  await t.step("the model's proposal can be the starting point", async () => {
    const proposal = { order: 9, reason: "duplicate" };
    model.reply(JSON.stringify({ class: "invalid_arguments", confidence: 1, arguments: proposal }));
    const { escalation } = await call("refund", { order: 9, reason: "charged two times" });
    await visit(`escalations/${escalation.id}`);
    await press("Start from the proposal");
    await press("Resolve");
    await sees("Succeeded");
    assert.deepEqual(shop.effects.at(-1).arguments, proposal);
  });

  await t.step("a classification is resolved by an edit, or by another document", async () => {
    const segment_composition = [{ document_type: "Invoice", segment_share: 1 }];
    const open = async () => {
      const { body } = await stack.call("verify-classification", {
        classification: { segments: [{ start_page: 1, end_page: 5, segment_composition }] },
        document: { total_pages: 3 },
      });
      await visit(`escalations/${body.escalation.id}`);
    };
    await open();
    await edit("Classification", '"end_page": 5', '"end_page": 3');
    await press("Resolve");
    await press("Confirm and resolve");
    await sees("Succeeded");
    await open();
    await page.getByLabel("Correct the document").check();
    await field("Document").fill('{"total_pages": 5}');
    await press("Resolve");
    await press("Confirm and resolve");
    await sees("Succeeded");
  });

  await t.step("a template is resolved by an edit, other rows, or skipping rows", async () => {
    const open = async () => {
      const { body } = await stack.call("correct-template", {
        template: '{"count": {{ left }}}',
        target_schema: { type: "object", properties: { count: { type: "integer", minimum: 1 } } },
        sample_data: [{ left: 3, ordered: 4 }, { left: 0, ordered: 2 }],
        max_attempts: 1,
      });
      await visit(`escalations/${body.escalation.id}`);
    };
    await open();
    await page.getByLabel("Edit the template").check();
    await edit("Template", "{{ left }}", "{{ ordered }}");
    await press("Resolve");
    await sees("Succeeded");
    await open();
    await page.getByLabel("Correct the rows").check();
    await field("Rows").fill('[{"left": 3}, {"left": 1}]');
    await press("Resolve");
    await sees("Succeeded");
    await open();
    await page.getByLabel("Skip bad rows").check();
    await press("Resolve");
    await press("Confirm and resolve");
    await sees("Bad rows skipped");
  });

  await t.step("chat waits for approval before a destructive tool runs", async () => {
    const effects = shop.effects.length;
    model.reply((request) => {
      const { name } = request.tools.find((tool) => tool.function.name.includes("wipe")).function;
      return { toolCalls: [{ name, arguments: {} }] };
    }, `Done. ${MARKUP}`);
    await visit("chat");
    await field("Message").fill("Wipe it");
    await press("Send");
    await sees("shop / wipe needs your approval");
    assert.equal(shop.effects.length, effects);
    await follow("Runs");
    await follow("Chat");
    await field("Call wipe?").selectOption("approve");
    await press("Continue");
    await sees(`Done. ${MARKUP}`);
    assert.equal(shop.effects.length, effects + 1);
  });

  await t.step("a user who is no operator sees only their own runs", async () => {
    await using theirs = await browser.openAs(user);
    const runs = await stack.sql("select id, user_id from retry_runs order by id");
    await theirs.visit("runs");
    await theirs.sees("refund");
    const links = await theirs.page.locator("tbody a").evaluateAll((all) => all.map((a) => a.hash));
    const own = runs.filter((run) => run.user_id === user.id);
    assert.deepEqual(links.sort(), own.map((run) => `#/runs/${run.id}`));

    await theirs.visit(`runs/${runs.find((run) => run.user_id === operator.id).id}`);
    await theirs.sees("There is no such run");
    await theirs.visit("servers");
    await theirs.sees("For operators only");
  });
});
