import assert from "node:assert/strict";
import { join } from "node:path";
import { launchStart, MULLIGAN, tempFolder } from "../support/cli.ts";
import { READ, startMcpServer } from "../support/mcp-server.ts";
import { seedDataFolder } from "../support/stack.ts";

Deno.test("what an operator set on the file's servers outlasts restarts", async (t) => {
  await using folder = tempFolder();
  const cwd = folder.path;
  await seedDataFolder(join(cwd, ".mulligan"));
  await using remote = await startMcpServer({ read: { annotations: READ } });
  const names = ["closed", "connected", "deleted", "off", "plain"];
  const file = Object.fromEntries(names.map((name) => [name, { url: remote.url, auth: "shared" }]));

  async function start(mcpServers: object) {
    await Deno.writeTextFile(join(cwd, "mcp.json"), JSON.stringify({ mcpServers }));
    const started = await launchStart([...MULLIGAN, "start", "--servers", "mcp.json"], { cwd });
    async function change(method: string, name: string, fields?: object): Promise<void> {
      const response = await fetch(`${started.ready.url}/rest/v1/mcp_servers?name=eq.${name}`, {
        method,
        headers: { apikey: started.ready.secret_key, "content-type": "application/json" },
        body: JSON.stringify(fields),
      });
      assert.ok(response.ok, await response.text());
    }
    const settings = async () =>
      (await started.request("/rest/v1/mcp_servers?order=name"))
        .map(({ name, access, enabled }) => `${name} ${access} ${enabled}`);
    return { ...started, change, settings };
  }

  await t.step("a deleted server returns disabled, and a corrected URL works at once", async () => {
    {
      await using first = await start({ ...file, plain: { url: `${remote.url}/typo` } });
      await first.change("PATCH", "closed", { access: "operators" });
      await first.change("PATCH", "off", { enabled: false });
      await first.change("PATCH", "deleted", { access: "operators" });
      await first.change("DELETE", "deleted");
      const [{ user_id }] = await first.request("/rest/v1/retry_operators");
      await first.request("/rest/v1/mcp_connections", { user_id, server: "connected" });
      remote.gate = () => new Response(null, { status: 503 });
      for (let failures = 0; failures < 5; failures++) await first.execute("plain", "read", {});
      assert.equal((await first.execute("plain", "read", {})).code, "circuit_open");
      remote.gate = undefined;
    }
    await using second = await start(file);
    assert.ok((await second.settings()).includes("deleted operators false"));
    assert.match(second.output.stderr, /"deleted" is left out: an operator has disabled or del/);
    assert.equal((await second.execute("plain", "read", {})).success, true);
  });

  await t.step("entries that were missing for a start return as they were left", async () => {
    {
      await using without = await start({});
      await without.change("PATCH", "connected", { enabled: true });
      assert.deepEqual(await without.settings(), ["connected users false"]);
      await without.change("PATCH", "connected", { enabled: false });
    }
    await using again = await start(file);
    assert.deepEqual(await again.settings(), [
      "closed operators true",
      "connected users false",
      "deleted operators false",
      "off users false",
      "plain users true",
    ]);
  });
});
