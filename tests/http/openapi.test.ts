import assert from "node:assert/strict";
import { Ajv2020 } from "ajv/dist/2020.js";
import published from "../../docs/openapi.json" with { type: "json" };
import clinical from "../../examples/clinical/request.json" with { type: "json" };
import orders from "../../examples/templates/orders.json" with { type: "json" };
import { openApiDocument } from "../../scripts/openapi.ts";
import { type ScriptedModel, startScriptedModel } from "../support/scripted-model.ts";
import { useStack } from "../support/tool-calls.ts";

let model: ScriptedModel;
const t = useStack(() => (model = startScriptedModel()).env);
Deno.test.afterAll(() => model.stop());

Deno.test("docs/openapi.json is current; `deno task openapi` rewrites it", () => {
  assert.deepEqual(published, JSON.parse(JSON.stringify(openApiDocument())));
});

Deno.test("real requests and answers fit the published schemas", async () => {
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  const fits = (name: keyof typeof published.components.schemas, value: unknown) =>
    assert.ok(
      ajv.validate(published.components.schemas[name], value),
      `${name}: ${ajv.errorsText()}`,
    );
  await using server = await t.serve({ write: {} });
  server.failNext({ connection: "drop" });
  model.reply({ toolCalls: [{ name: "write", arguments: {} }] }, "Done.");
  model.always("No idea.");

  const call = { server: server.name, tool: "write", arguments: "{}", retry: true };
  const { body: escalated } = await t.stack.call("mcp-execute", call);
  fits("ToolRequest", call);
  fits("ToolAnswer", escalated);
  fits("ToolList", (await t.stack.call("mcp-execute/tools")).body);
  fits("Refusal", (await t.stack.call("mcp-execute", "{")).body);
  for (
    const [name, path, request] of [
      ["Resolve", `escalations/${escalated.escalation.id}/resolve`, { action: "resend" }],
      ["Chat", "chat", { messages: [{ role: "user", content: "Write" }] }],
      ["Classification", "verify-classification", clinical],
      ["Template", "correct-template", orders],
    ] as const
  ) {
    fits(`${name}Request`, request);
    fits(`${name}Answer`, (await t.stack.call(path, request)).body);
  }
});
