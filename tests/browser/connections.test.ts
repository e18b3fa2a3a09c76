import assert from "node:assert/strict";
import { READ, startMcpServer } from "../support/mcp-server.ts";
import { signInAt, startAuthServer, startNotesServer } from "../support/oauth.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { startStack } from "../support/stack.ts";
import { PHONE, startBrowser } from "./browser.ts";
import { allowAs, watchFinishes } from "./provider.ts";

const MARKUP = `<img src=x onerror="document.title='ran'">`;

Deno.test("users' own accounts in the console", async (t) => {
  await using model = startScriptedModel();
  await using stack = await startStack({ env: model.env });
  await using auth = await startAuthServer();
  await using notes = await startNotesServer(auth);
  await using keyed = await startMcpServer({ ping: { annotations: READ } });
  await stack.addServer("notes", notes.url);
  await stack.addServer(MARKUP, keyed.url, { headers: { "x-api-key": "${USER_KEY}" } });
  await stack.sql(
    "update mcp_servers set auth = case name when 'notes' then 'oauth' else 'key' end",
  );
  const home = `${stack.url}/console/`;
  const [annUser, bobUser] = [await stack.signUp(), await stack.signUp({ operator: true })];
  await using browser = await startBrowser(home);
  await using ann = await browser.open();
  await using bob = await browser.openAs(bobUser, PHONE);
  type Tab = typeof ann;
  const finishes = watchFinishes(ann.page);

  const execute = async (as, tool: string, fields = {}) =>
    (await stack.call("mcp-execute", { server: "notes", tool, ...fields }, { as })).body;
  const connectedUsers = async () =>
    (await stack.sql("select user_id from mcp_connections where server = 'notes'"))
      .map(({ user_id }) => user_id);
  async function tryCall(tab: Tab, tool: string, args = {}) {
    await tab.visit("try");
    await tab.field("Tool").selectOption(tool);
    await tab.field("Arguments").fill(JSON.stringify(args));
    await tab.press("Call the tool");
  }
  /** Starts a link in the tab, and gives the address that the provider would send it back to. */
  async function answerFor(tab: Tab, login: string): Promise<string> {
    await tab.visit("connections");
    const leaving = tab.page.waitForRequest((request) => request.url().startsWith(auth.issuer));
    await tab.press(/^Connect( again)?: notes$/);
    const query = await signInAt((await leaving).url(), login);
    await tab.field("Account").waitFor();
    return `${home}?${new URLSearchParams(query)}`;
  }

  await t.step("connect.url leads to the page, through signing in", async () => {
    await ann.page.goto((await execute(annUser, "whoami")).connect.url);
    await ann.signIn(annUser);
    await ann.sees("Not connected");
    assert.equal(await ann.page.title(), "Connections · Mulligan");
    await ann.sees(MARKUP);
    assert.equal(await ann.page.locator("main img").count(), 0);
    await ann.audit();
  });

  await t.step("trying a call and chat offer to connect, and call no server broken", async () => {
    await bob.visit("try");
    await bob.sees(`Connect to use the tools of ${MARKUP} and notes`);
    assert.equal(await bob.page.getByText("did not list its tools").count(), 0);
    await bob.visit("servers");
    await bob.sees("Each user's own, by OAuth");
    assert.deepEqual(await bob.page.locator("td .badge").allInnerTexts(), [
      "Not tested",
      "Not tested",
    ]);

    model.reply("Connect first.");
    await bob.visit("chat");
    await bob.field("Message").fill("My notes?");
    await bob.press("Send");
    await bob.sees("Connect to use the tools of");
    await bob.audit();
    await bob.follow("Connect your account");
    await bob.sees("Not connected");
  });

  await t.step("a denial at the provider is told, and connects nothing", async () => {
    await ann.press("Connect: notes");
    await ann.press("Deny");
    await ann.sees("Access to notes was denied");
    await ann.sees("The provider said: The user said no.");
    assert.deepEqual([ann.page.url(), finishes], [`${home}#/connections`, []]);
    assert.deepEqual(await connectedUsers(), []);
  });

  await t.step("a run that waits for the account leads to it, and then goes on", async () => {
    const { run_id } = await execute(annUser, "add_note", {
      arguments: { text: "of ann" },
      durable: true,
    });
    await bob.visit(`runs/${run_id}`);
    await bob.sees("Only the run's own user can connect their account.");
    assert.equal(await bob.page.getByRole("link", { name: "Connect your account" }).count(), 0);

    await ann.visit(`runs/${run_id}`);
    await ann.sees("Waiting for an account");
    await ann.audit();
    await ann.follow("Connect your account");
    await ann.press("Connect: notes");
    await allowAs(ann.page, "ann");
    await ann.sees("notes is connected");
    await ann.sees("Granted: notes:read notes:write");
    assert.equal(ann.page.url(), `${home}#/connections`);
    await ann.page.reload();
    await ann.sees(/^Connected$/);
    assert.equal(finishes.length, 1);
    await ann.visit(`runs/${run_id}`);
    await ann.sees(/^added$/);
  });

  await t.step("a second user connects, and each sees only their own notes", async () => {
    await bob.visit("connections");
    await bob.press("Connect: notes");
    await allowAs(bob.page, "bob");
    await bob.sees("notes is connected");
    await bob.audit();
    await tryCall(bob, "notes / add_note", { text: "of bob" });
    await bob.sees(/^added$/);
    for (const [tab, own, other] of [[ann, "of ann", "of bob"], [bob, "of bob", "of ann"]]) {
      await tryCall(tab, "notes / list_notes");
      await tab.sees(own);
      assert.ok(!(await tab.page.content()).includes(other));
    }
  });

  await t.step("a call that needs more scope leads to connecting again", async () => {
    await tryCall(bob, "notes / wipe");
    await bob.sees("Needs your account on notes");
    await bob.audit();
    await bob.follow("Connect your account");
    await bob.sees("Needs more access");
    await bob.sees("Connect again to grant: notes:read notes:write notes:admin");
    await bob.audit();
    await bob.press("Connect again: notes");
    await allowAs(bob.page, "bob");
    await bob.sees("Granted: notes:read notes:write notes:admin");
    assert.equal((await execute(bobUser, "wipe")).success, true);
  });

  await t.step("an account that was revoked at the provider shows as expired", async () => {
    await auth.revoke("ann");
    assert.equal((await execute(annUser, "whoami")).code, "auth");
    await ann.visit("connections");
    await ann.sees("Expired");
  });

  await t.step("a link is finished only in its own browser, by its own user, once", async () => {
    const address = await answerFor(ann, "ann");
    finishes.length = 0;
    await bob.page.goto(address);
    await bob.sees("It was started in another browser");
    assert.equal(bob.page.url(), `${home}#/connections`);

    await ann.visit("");
    await ann.press("Sign out");
    await ann.sees("Sign in to Mulligan");
    await ann.page.goto(address);
    await ann.sees("Sign in to finish connecting your account");
    assert.equal(ann.page.url(), `${home}#/connections`);
    await ann.signIn(bobUser);
    await ann.sees("Another user started this link");
    await ann.press("Sign out");
    await ann.signIn(annUser);
    await ann.sees("notes is connected");

    await ann.page.goto(address);
    await ann.sees("This link cannot be finished here");
    assert.equal(finishes.length, 1);
    assert.equal((await execute(annUser, "whoami")).data.content[0].text, "ann");
    assert.equal((await execute(bobUser, "whoami")).data.content[0].text, "bob");
  });

  await t.step("a link that has expired says so", async () => {
    const address = await answerFor(ann, "ann");
    await stack.sql("update mcp_oauth_links set created_at = now() - interval '11 minutes'");
    await ann.page.goto(address);
    await ann.sees("Connecting notes failed");
    await ann.sees("has expired, after 10 minutes");
  });

  await t.step("a provider's error stays text, and shows only for a link from here", async () => {
    const state = new URL(await answerFor(ann, "ann")).searchParams.get("state");
    const query = new URLSearchParams({ state, error: "server_error", error_description: MARKUP });
    await ann.page.goto(`${home}?${query}`);
    await ann.sees(`The provider said: ${MARKUP}`);
    assert.equal(await ann.page.locator("main img").count(), 0);
    await ann.page.goto(`${home}?${query}`);
    await ann.sees("This link cannot be finished here");
    assert.equal(await ann.page.getByText("The provider said").count(), 0);
  });

  await t.step("a provider that is down is named as the cause", async () => {
    auth.outage = 503;
    await ann.press("Connect again: notes");
    await ann.sees("The server's authorisation could not be started");
    auth.outage = undefined;
  });

  await t.step("a key is refused with its cause, or saved, sent and not kept", async () => {
    await bob.press(`Add a key: ${MARKUP}`);
    await bob.field("Key").fill("ключ");
    await bob.press("Save");
    await bob.sees("must be one line of ASCII");
    assert.equal(await bob.field("Key").inputValue(), "ключ");
    await bob.audit();
    await bob.field("Key").fill("bobs-own-key");
    await bob.press("Save");
    await bob.sees("Key saved");
    const kept = await bob.page.evaluate("JSON.stringify([localStorage, sessionStorage])");
    assert.ok(!(await bob.page.content() + kept).includes("bobs-own-key"));
    await tryCall(bob, `${MARKUP} / ping`);
    await bob.sees("Succeeded");
    assert.equal(keyed.sends[0].headers.get("x-api-key"), "bobs-own-key");
  });

  await t.step("disconnecting takes a confirmation, and touches nobody else", async () => {
    ann.page.once("dialog", (dialog) => dialog.dismiss());
    await ann.press("Disconnect: notes");
    assert.equal((await connectedUsers()).length, 2);
    ann.page.once("dialog", (dialog) => dialog.accept());
    await ann.press("Disconnect: notes");
    await ann.sees("notes is disconnected");
    await ann.field("Connect: notes").waitFor();
    assert.deepEqual(await connectedUsers(), [bobUser.id]);
  });

  await t.step("erasing asks first, repeats after a 202, and ends operator rights", async () => {
    const runsOf = async ({ id }) =>
      (await stack.sql("select from retry_runs where user_id = $1", [id])).length;
    const annsRuns = await runsOf(annUser);
    await bob.visit("connections");
    let asked = "";
    bob.page.once("dialog", (dialog) => (asked = dialog.message(), dialog.dismiss()));
    await bob.press("Erase my data");
    assert.match(asked, /personal tokens.*no longer be an operator/);
    assert.ok(await runsOf(bobUser) > 0);

    // A real 202 takes a history too long to erase before the request's deadline.
    const unfinished = { status: 202, json: { erased: false } };
    await bob.page.route("**/mcp-accounts/data", (route) => route.fulfill(unfinished), {
      times: 1,
    });
    bob.page.once("dialog", (dialog) => dialog.accept());
    await bob.press("Erase my data");
    await bob.sees("Your data is erased");
    await bob.page.getByRole("link", { name: "Settings" }).waitFor({ state: "detached" });
    await bob.field("Connect: notes").waitFor();
    assert.deepEqual([await runsOf(bobUser), await runsOf(annUser)], [0, annsRuns]);
    assert.deepEqual(await stack.sql("select from mcp_connections"), []);
  });
});
