import assert from "node:assert/strict";
import { startMcpServer } from "../support/mcp-server.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { startStack } from "../support/stack.ts";
import { PHONE, startBrowser } from "./browser.ts";

const QUESTION = {
  message: "Who is coming?",
  requestedSchema: {
    type: "object",
    properties: {
      name: { type: "string" },
      room: { type: "string", enum: ["single", "double"] },
      wishes: { type: "string", default: "Quiet\nHigh up" },
    },
    required: ["name", "room", "wishes"],
  },
};

Deno.test("what was typed outlasts a visit to another page", async (t) => {
  await using model = startScriptedModel();
  await using stack = await startStack({ env: model.env });
  await using hotel = await startMcpServer({ reserve: {} });
  await stack.addServer("hotel", hotel.url);
  const operator = await stack.signUp({ operator: true });
  await using browser = await startBrowser(`${stack.url}/console/`);
  await using tab = await browser.openAs(operator, PHONE);
  const { page, visit, sees, press, field, audit } = tab;
  const dialog = page.getByRole("dialog");
  const valuesOf = (...labels: string[]) =>
    Promise.all(labels.map((label) => field(label).inputValue()));

  async function leave(): Promise<void> {
    await visit("runs");
    await page.getByRole("heading", { name: "Runs", level: 1 }).waitFor();
  }
  async function leaveAndReturn(): Promise<void> {
    await leave();
    await page.goBack();
    await page.getByRole("heading", { name: "Runs", level: 1 }).waitFor({ state: "detached" });
    await audit();
  }
  async function close(button: string): Promise<void> {
    await press(button);
    await dialog.waitFor({ state: "detached" });
  }
  function willAsk(): void {
    const inputRequests = { asked: { method: "elicitation/create", params: QUESTION } };
    hotel.failNext({ rawResult: JSON.stringify({ resultType: "input_required", inputRequests }) });
  }
  async function answerAfterLeaving(button: string): Promise<object> {
    await field("name").fill("Alma");
    await field("room").selectOption({ label: "double" });
    await field("wishes").fill("Low\ndown");
    await leaveAndReturn();
    await press(button);
    await sees(/The tool's result|Reserved\./);
    return JSON.parse(hotel.sends.at(-1).text).params.inputResponses.asked.content;
  }
  const ANSWER = { name: "Alma", room: "double", wishes: "Low\ndown" };

  await t.step("a server's dialog returns with each kind of field, until Cancel", async () => {
    await visit("servers");
    await press("Add a server");
    await field("Name").fill("crm");
    await field("URL").fill(hotel.url);
    await field("Credential").selectOption("oauth");
    await field("Client id (optional)").fill("mulligan");
    await field("Headers").fill('{"X-Team": "sales"}');
    await field("Enabled").uncheck();
    await leaveAndReturn();
    await leaveAndReturn();
    await close("Save");
    assert.deepEqual(
      await stack.sql(
        "select url, auth, oauth_client_id id, headers, enabled from mcp_servers where name = 'crm'",
      ),
      [{
        url: hotel.url,
        auth: "oauth",
        id: "mulligan",
        headers: { "X-Team": "sales" },
        enabled: false,
      }],
    );
    await press("Add a server");
    await field("Name").fill("dropped");
    await leaveAndReturn();
    await close("Cancel");
    await press("Add a server");
    assert.deepEqual(await valuesOf("Name", "URL", "Credential"), ["", "", "shared"]);
    await close("Cancel");
  });

  await t.step("a kept edit does not undo a change that was made meanwhile", async () => {
    await stack.sql("insert into retry_policies (server, mode) values ('hotel', 'allow')");
    await page.reload();
    await press("Edit the policy for * on hotel");
    await field("Mode").selectOption("ask");
    await field("Retries").fill("2");
    await stack.sql("update retry_policies set timeout_ms = 9000");
    await leaveAndReturn();
    assert.deepEqual(await valuesOf("Mode", "Retries"), ["ask", "2"]);
    await press("Save");
    await sees("Someone has changed this policy meanwhile");
    await close("Cancel");
  });

  await t.step("a rule's dialog returns with the fields of the kind that was chosen", async () => {
    await visit("rules");
    await press("Add a rule");
    await field("What it does").selectOption("map");
    await field("Replace").fill("asap");
    await leaveAndReturn();
    assert.deepEqual(await valuesOf("What it does", "Replace"), ["map", "asap"]);
    await close("Cancel");
  });

  await t.step("a webhook's dialog returns, but not once its save has ended", async () => {
    await visit("webhooks");
    await press("Add a webhook");
    await field("URL").fill("${MCP_ALERTS_URL}");
    await field("Signing secret").fill("${MCP_ALERTS_KEY}");
    await leaveAndReturn();
    const released = Promise.withResolvers<void>();
    await page.route(/retry_webhooks/, (route) => released.promise.then(() => route.continue()), {
      times: 1,
    });
    await press("Save");
    await leave();
    released.resolve();
    await page.waitForResponse(/retry_webhooks/);
    await page.goBack();
    await sees("${MCP_ALERTS_KEY}");
    assert.equal(await dialog.count(), 0);
  });

  await t.step("an answer to a run's question is kept", async () => {
    willAsk();
    const request = { server: "hotel", tool: "reserve", arguments: {}, durable: true };
    const { body } = await stack.call("mcp-execute", request, { as: operator });
    await visit(`runs/${body.run_id}`);
    assert.deepEqual(await answerAfterLeaving("Send the answer"), ANSWER);
  });

  await t.step("an answer to a question in chat is kept", async () => {
    willAsk();
    model.reply({ toolCalls: [{ name: "hotel__reserve", arguments: {} }] }, "Reserved.");
    await visit("chat");
    await field("Message").fill("Reserve a room");
    await press("Send");
    assert.deepEqual(await answerAfterLeaving("Continue"), ANSWER);
  });

  await t.step("a user's key is not kept", async () => {
    await stack.sql("update mcp_servers set auth = 'key', enabled = true where name = 'crm'");
    await visit("connections");
    await press("Add a key: crm");
    await field("Key").fill("my-own-key");
    await leaveAndReturn();
    await press("Add a key: crm");
    assert.equal(await field("Key").inputValue(), "");
    await close("Cancel");
  });

  await t.step("erasure clears every draft and result, also one that arrives later", async () => {
    await visit("template");
    await field("Template").fill("Zebedee's template");
    await visit("try");
    await field("Arguments").fill('{"guest": "Zebedee"}');
    const [answered, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    await page.route("**/mcp-execute", async (route) => {
      const response = await route.fetch();
      answered.resolve();
      await released.promise;
      await route.fulfill({ response });
    });
    await press("Call the tool");
    await answered.promise;
    await visit("connections");
    page.once("dialog", (confirmation) => confirmation.accept());
    await press("Erase my data");
    await sees("Your data is erased");
    released.resolve();
    await page.waitForResponse("**/mcp-execute");

    await visit("template");
    assert.doesNotMatch(await field("Template").inputValue(), /Zebedee/);
    await visit("try");
    assert.equal(await field("Arguments").inputValue(), "{}");
    assert.doesNotMatch(await page.locator("main").innerText(), /Zebedee|Succeeded/);
    await visit("chat");
    await sees("Ask for something");
  });
});
