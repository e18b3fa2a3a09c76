import assert from "node:assert/strict";
import { z } from "zod";
import { startMcpServer, toolError } from "../support/mcp-server.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { startStack } from "../support/stack.ts";
import { until } from "../support/until.ts";
import { PHONE, startBrowser } from "./browser.ts";

const MARKUP = `<img src=x onerror="document.title='ran'">`;
const CHAT = "**/functions/v1/chat";

const calling = (tool: string, args: object = {}, text?: string) => ({
  text,
  toolCalls: [{ name: `shop__${tool}`, arguments: args }],
});

Deno.test("the Chat page", async (t) => {
  await using model = startScriptedModel();
  await using stack = await startStack({ env: model.env });
  await using shop = await startMcpServer({
    wipe: { input: z.object({ shelf: z.number() }), annotations: { destructiveHint: true } },
    order: {},
    charge: { run: () => toolError("Internal server error") },
  });
  await stack.addServer("shop", shop.url);
  await using browser = await startBrowser(`${stack.url}/console/`);
  await using tab = await browser.openAs(await stack.signUp(), PHONE);
  const { page, visit, sees, press, field, audit } = tab;

  async function say(text: string): Promise<void> {
    await field("Message").fill(text);
    await press("Send");
  }
  async function begin(text: string): Promise<void> {
    shop.effects.length = 0;
    await visit("chat");
    await press("New chat");
    await sees("Ask for something");
    await say(text);
  }
  async function leaveAndReturn(): Promise<void> {
    await visit("runs");
    await page.getByRole("heading", { name: "Runs", level: 1 }).waitFor();
    await visit("chat");
    await sees("New chat");
  }
  /** The next request is carried out, and its answer never reaches the page. */
  const loseNextAnswer = () =>
    page.route(CHAT, async (route) => {
      await route.fetch();
      await route.abort();
    }, { times: 1 });
  const log = () => page.getByRole("log").innerText();

  await t.step("an approval under way is not offered again after leaving", async () => {
    const end = Promise.withResolvers<string>();
    model.reply(calling("wipe", { shelf: 1 }), () => end.promise);
    await begin("Wipe shelf 1");
    await field("Call wipe?").selectOption("approve");
    await press("Continue");
    try {
      await until(() => shop.effects.length);
      await leaveAndReturn();
      await sees("You approved shop / wipe");
      await sees("Working on it");
      assert.equal(await field("Call wipe?").isVisible(), false);
      await audit();
      await page.getByRole("button", { name: "Working…" }).press("Enter");
    } finally {
      end.resolve("Wiped.");
    }
    await sees("Wiped.");
    await sees("shop / wipe · Succeeded");
    assert.doesNotMatch(await log(), /denied/);
    assert.equal(shop.effects.length, 1);
  });

  await t.step("a turn under way and an unsent message survive leaving", async () => {
    const end = Promise.withResolvers<string>();
    model.reply(calling("order"), () => end.promise);
    await begin("Order one");
    try {
      await until(() => shop.effects.length);
      await field("Message").fill("And another");
      await leaveAndReturn();
      await sees("Order one");
      await field("Message").press("Enter");
      await page.getByRole("button", { name: "New chat" }).press("Enter");
    } finally {
      end.resolve("Ordered.");
    }
    await sees("Ordered.");
    assert.doesNotMatch(await log(), /And another/);
    assert.equal(await field("Message").inputValue(), "And another");
    assert.equal(shop.effects.length, 1);
  });

  await t.step("an approval whose answer is lost cannot turn into a denial", async () => {
    model.reply(calling("wipe", { shelf: 2 }), "Lost.", "Wiped.");
    await begin("Wipe shelf 2");
    await field("Call wipe?").selectOption("approve");
    await loseNextAnswer();
    await press("Continue");
    await sees("This got no answer");
    await leaveAndReturn();
    await sees("This got no answer");
    assert.equal(await field("Call wipe?").count(), 0);
    await audit();
    await press("Try again");
    await sees("shop / wipe · Not sent again. The earlier call: Succeeded");
    assert.equal(shop.effects.length, 1);
  });

  await t.step("asking in other words after a lost answer writes once", async () => {
    model.reply(calling("order"), "Lost.", calling("order"), "Ordered.");
    await loseNextAnswer();
    await begin("Order one");
    await sees("This got no answer");
    await say("Please order it");
    await sees("shop / order · Not sent again");
    assert.equal(shop.effects.length, 1);
  });

  await t.step("Try again repeats a turn, and the same words said again do not", async () => {
    model.reply(
      calling("order"),
      "Lost.",
      calling("order"),
      "Ordered.",
      calling("order"),
      "Again.",
    );
    await loseNextAnswer();
    await begin("Order one");
    await press("Try again");
    await sees("Ordered.");
    assert.equal(shop.effects.length, 1);
    await say("Order one");
    await sees("Again.");
    assert.equal(shop.effects.length, 2);
  });

  await t.step("an approval shows its repairs, and a denial sends nothing", async () => {
    model.reply(calling("wipe", { shelf: "3" }), "Left alone.");
    await begin("Wipe shelf 3");
    await sees('"shelf": 3');
    assert.match(await page.locator("form .fixes").innerText(), /shelf/);
    await audit();
    await press("Continue");
    await sees("Left alone.");
    assert.match(await log(), /You denied shop \/ wipe/);
    assert.equal(shop.effects.length, 0);
  });

  await t.step("an approval says that its call may repeat a write", async () => {
    model.reply(calling("charge", { sum: 1 }), calling("charge", { sum: 2 }));
    await begin("Charge it");
    await sees("This one may repeat it.");
    assert.equal(shop.effects.length, 1);
  });

  await t.step("words and calls come in order, and a repeat is no second success", async () => {
    const order = (text: string) => calling("order", { item: MARKUP }, text);
    model.reply(order(`First ${MARKUP}`), order("Once more."), "All done.");
    await begin("Order it");
    await sees("All done.");
    assert.match(
      await log(),
      /First <img.*shop \/ order · Succeeded.*"item": "<img.*Once more.*Not sent again.*All done/s,
    );
    assert.equal(await page.locator("[role=log] .notice.good").count(), 1);
    assert.equal(await page.locator("main img").count(), 0);
    await audit();
  });

  await t.step("the end of a long conversation is in view, also on return", async () => {
    const showsEnd = () =>
      page.waitForFunction(() =>
        scrollY > innerHeight &&
        document.querySelector("main form")!.getBoundingClientRect().bottom <= innerHeight
      );
    model.reply(`${"A line\n".repeat(100)}The end.`);
    await begin("Say much");
    await sees("The end.");
    await showsEnd();
    await leaveAndReturn();
    await showsEnd();
    assert.ok(await page.evaluate("scrollY > innerHeight"));
  });

  await t.step("a server that is down and the turn's warnings are told", async () => {
    const gone = await startMcpServer({});
    await gone[Symbol.asyncDispose]();
    await stack.addServer("depot", gone.url);
    // The page itself sends nothing that chat warns of.
    await page.route(
      CHAT,
      (route) => route.continue({ postData: { ...route.request().postDataJSON(), colour: 1 } }),
      { times: 1 },
    );
    model.reply("Hello.");
    await begin("Hello?");
    await sees("Server depot did not list its tools");
    assert.match(await log(), /Warning: .*colour/);
    await audit();
  });
});
