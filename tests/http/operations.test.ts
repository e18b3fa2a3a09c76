import assert from "node:assert/strict";
import { z } from "zod";
import { READ, startMcpServer, toolError } from "../support/mcp-server.ts";
import { startStack } from "../support/stack.ts";
import { addWebhook } from "../support/webhooks.ts";

const manual = await Deno.readTextFile(new URL("../../docs/operations.md", import.meta.url));
const statements = [...manual.matchAll(/```sql\n([^`]+)```/g)].map(([, sql]) => sql);

Deno.test("the operations manual's SQL explains a real incident", async (t) => {
  await using stack = await startStack({ env: { MULLIGAN_BACKOFF_MS: "1" } });
  await using mail = await startMcpServer({
    find: { input: z.object({ limit: z.number() }), annotations: READ },
    folders: { annotations: READ, run: () => toolError("401 Unauthorized: the token has expired") },
  });
  await using billing = await startMcpServer({
    create_refund: { input: z.object({ order: z.number() }) },
  });
  await using crm = await startMcpServer({ lookup: { annotations: READ } });
  for (const [name, { url }] of Object.entries({ mail, billing, crm })) {
    await stack.addServer(name, url);
  }
  await using hook = await addWebhook(stack, { events: ["run.finished"] });
  const user = await stack.signUp();
  const call = async (server: string, tool: string, args = {}, as = user) =>
    (await stack.call("mcp-execute", { server, tool, arguments: args, retry: true }, { as })).body;

  await call("mail", "find", { limit: 5 });
  const repaired = await call("mail", "find", { limit: "5" });
  for (let i = 0; i < 6; i++) await call("mail", "folders");
  billing.failNext({ connection: "drop", afterEffect: true });
  const lost = await call("billing", "create_refund", { order: "17" });
  billing.tools.create_refund.run = () => toolError("Refunded, but the ledger rejected the entry");
  const broken = await call("billing", "create_refund", { order: "18" });
  crm.faultFor = () => ({ status: 502 });
  // It takes five callers whose calls fail to pause a server for everyone.
  for (let i = 0; i < 5; i++) await call("crm", "lookup", {}, await stack.signUp());
  await stack.call(`retry-runs/webhooks/${hook.id}/test`, {});

  const checks = {
    "which writes may have run": (rows) =>
      assert.deepEqual(rows.map(({ id, last_input }) => [id, last_input]), [
        [lost.escalation.id, { order: 17 }],
      ]),
    "which writes failed after reaching their tool": (rows) =>
      assert.deepEqual(rows.map(({ run_id, last_input }) => [run_id, last_input]), [
        [broken.run_id, { order: 18 }],
      ]),
    "what is failing": ([top]) => {
      assert.deepEqual([top.tool, top.code, Number(top.recent_count)], ["folders", "auth", 6]);
      assert.equal(top.example, "401 Unauthorized: the token has expired");
    },
    "which server is down": (rows) =>
      assert.deepEqual(rows.filter((row) => row.next_probe).map((row) => row.server), ["crm"]),
    "when it started": (rows) =>
      assert.equal(rows.reduce((sum, row) => sum + Number(row.failed), 0), 12),
    "who is hit": ([top]) =>
      assert.deepEqual([top.user_id, top.tools], [user.id, ["create_refund", "folders"]]),
    "whom an outage hit": (rows) => {
      assert.deepEqual(
        rows.map((row) => [row.server, Number(row.runs)]),
        Array(5).fill(["crm", 1]),
      );
      assert.equal(new Set(rows.map((row) => row.email)).size, 5);
    },
    "what happened in one run": (rows) =>
      assert.deepEqual(rows.map(({ input, fixes }) => [input, fixes[0].path]), [
        [{ limit: 5 }, "/limit"],
      ]),
    "which tools are least reliable": (rows) => {
      assert.deepEqual(rows.map((row) => row.tool), ["folders", "lookup", "create_refund", "find"]);
      assert.equal(Number(rows.at(-1).first_time_percent), 50);
    },
    "which repairs do the work": (rows) =>
      assert.deepEqual(rows.map((row) => [row.rule, Number(row.recovered)]), [
        [repaired.fixes[0].rule, 1],
      ]),
    "how the arms compare": (rows) =>
      assert.deepEqual(rows.map((row) => [row.arm, row.recovery_rate]), [["rules", 1 / 14]]),
    "what is waiting": (rows) =>
      assert.deepEqual(rows.map((row) => [row.tool, row.reason]), [
        ["create_refund", "outcome_unknown"],
      ]),
    "that a tool can be hidden": async () => {
      assert.equal((await call("billing", "create_refund")).success, false);
      assert.equal(billing.sends.length, 2);
    },
    "that a server can be taken out": async () =>
      assert.equal((await call("mail", "find", { limit: 5 })).code, "unknown_server"),
    "which alerts have not arrived": (rows) =>
      assert.deepEqual(rows.map((row) => [row.url, row.error]), [
        [hook.url, "The webhook needs the secret MCP_ALERTS_KEY, which is not set."],
      ]),
  };
  assert.equal(statements.length, Object.keys(checks).length, "each statement has a check");
  for (const [index, [name, check]] of Object.entries(checks).entries()) {
    await t.step(`it shows ${name}`, async () => {
      await check(await stack.sql(statements[index].replace("RUN_ID", repaired.run_id)));
    });
  }

  await t.step("a server that was taken out no longer shows as down", async () => {
    await stack.sql("update mcp_servers set enabled = false where name = 'crm'");
    const rows = await stack.sql(statements.find((sql) => sql.includes("retry_breakers")));
    assert.ok(rows.every((row) => row.server !== "crm"));
  });
});
