import assert from "node:assert/strict";
import { register, toRegistration } from "../../cli/servers/register.ts";
import { READ, startMcpServer } from "../support/mcp-server.ts";
import { startStack } from "../support/stack.ts";
import { PHONE, startBrowser } from "./browser.ts";

const TOKEN = "token-of-the-crm-server-1";
const MARKUP = "<img src=x onerror=alert(1)>";

Deno.test("the Servers page tells the truth about each server", async (t) => {
  await using crm = await startMcpServer({ find: { annotations: READ } });
  const fromFile = toRegistration(
    new Map([["notes", { endpoint: { url: crm.url, headers: {} }, account: {} }]]),
  );
  await using stack = await startStack({ env: { MCP_CRM: TOKEN, ...fromFile.secrets } });
  await using browser = await startBrowser(`${stack.url}/console/`);
  const operator = await stack.signUp({ operator: true });
  await using tab = await browser.openAs(operator);
  const { page, visit, sees, press, field, audit } = tab;
  const shows = (name: string, state: string) =>
    page.getByRole("row").filter({ has: page.getByRole("link", { name, exact: true }) })
      .getByText(state, { exact: true }).waitFor();
  const call = async () =>
    (await stack.call("mcp-execute", { server: "crm", tool: "find", arguments: {} })).body;
  const start = (rows = fromFile.rows) => register({ query: stack.sql }, rows);
  async function save(): Promise<void> {
    await press("Save");
    await page.getByRole("dialog").waitFor({ state: "detached" });
  }
  async function auditBothWidths(): Promise<void> {
    await audit();
    await using phone = await browser.openAs(operator, PHONE);
    await phone.visit("servers");
    await phone.sees("Add a server");
    await phone.audit();
  }
  async function openBreaker(): Promise<void> {
    crm.gate = () => new Response(null, { status: 503 });
    for (let failures = 0; failures < 5; failures++) await call();
    crm.gate = undefined;
    await page.reload();
    await shows("crm", "Breaker open");
  }

  await t.step("a server that cannot work says why as soon as it is saved", async () => {
    await visit("servers");
    await press("Add a server");
    await field("Name").fill("crm");
    await field("URL").fill(crm.url);
    await field("Headers").fill('{"X-Key": "${MCP_TYPO}"}');
    await save();
    await shows("crm", "Test failed");
    await sees("needs the secret MCP_TYPO, which is not set");

    crm.gate = () => Response.json({ error: `Bad key ${TOKEN} ${MARKUP}` }, { status: 401 });
    await press("Edit crm");
    await field("Headers").fill('{"X-Key": "${MCP_CRM}"}');
    await save();
    await sees(`Bad key [masked] ${MARKUP}`);
    assert.ok(!(await page.content()).includes(TOKEN));
    await auditBothWidths();

    crm.gate = undefined;
    await press("Test crm");
    await shows("crm", "Test passed");
    await sees("It lists 1 tool.");
  });

  await t.step("a breaker is reset by its button, and by a corrected URL", async () => {
    await openBreaker();
    await auditBothWidths();
    await press("Reset the breaker of crm");
    await shows("crm", /^Last \d+ calls failed$/);
    assert.equal((await call()).success, true);

    await openBreaker();
    await press("Edit crm");
    await field("URL").fill(`${crm.url}?v=2`);
    await save();
    await shows("crm", "Test passed");
    assert.equal((await call()).success, true);
  });

  await t.step("a disabled server is contacted only on request, and stays disabled", async () => {
    let requests = 0;
    crm.gate = () => void requests++;
    await press("Edit crm");
    await field("URL").fill(crm.url);
    await field("Enabled").uncheck();
    await save();
    await shows("crm", "Disabled");
    await audit();
    assert.equal(requests, 0);
    await press("Test crm");
    await sees("It lists 1 tool.");
    await shows("crm", "Disabled");
  });

  await t.step("a server for users' own keys is only said to be reachable", async () => {
    crm.gate = () => new Response(null, { status: 401 });
    await stack.sql("update mcp_servers set auth = 'key', enabled = true");
    await page.reload();
    await shows("crm", "Not tested");
    await press("Test crm");
    await shows("crm", "Reachable");
    await sees("Only a user who has connected can list its tools.");
    crm.gate = undefined;
  });

  await t.step("a server from the file offers only what a restart keeps", async () => {
    await start();
    await page.reload();
    await shows("notes", "From the servers file");
    await press("Edit notes");
    await sees("The servers file sets its URL, headers and credential");
    const offered = await page.locator("dialog :is(label, button)").allInnerTexts();
    assert.deepEqual(offered, ["Open to", "Enabled", "Save", "Cancel"]);
    await audit();
    await field("Open to").selectOption("operators");
    await save();
    await shows("notes", "Test passed");
    await start();
    await page.reload();
    await shows("notes", "Operators");
  });

  await t.step("once it has left the file, it is deleted and keeps its settings", async () => {
    await stack.sql("insert into mcp_connections (user_id, server) values ($1, 'notes')", [
      operator.id,
    ]);
    await start([]);
    await page.setViewportSize(PHONE.viewport);
    await page.reload();
    await shows("notes", "Not in the file");
    await press("Edit notes");
    await audit();
    assert.equal(await field("Enabled").isChecked(), true);
    await field("Enabled").uncheck();
    await save();
    await page.reload();
    await press("Edit notes");
    page.once("dialog", (dialog) => dialog.accept());
    await press("Delete");
    await page.getByText("Not in the file").waitFor({ state: "detached" });
    await start();
    await page.reload();
    await shows("notes", "Disabled");
    await shows("notes", "Operators");
  });
});
