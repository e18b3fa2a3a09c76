import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { launch, tempFolder } from "../support/cli.ts";
import { seedDataFolder } from "../support/stack.ts";
import { installed, NODE } from "./install.ts";

/** The scenarios on connecting and calling tools. The rest are on OAuth, elicitation and skills. */
const SCENARIOS = {
  "2025-06-18": ["initialize", "tools_call"],
  "2025-11-25": ["initialize", "tools_call", "sse-retry"],
  "2026-07-28": [
    "tools_call",
    "request-metadata",
    "http-standard-headers",
    "http-custom-headers",
    "http-invalid-tool-headers",
    "json-schema-ref-no-deref",
  ],
};

const CLIENT = fileURLToPath(new URL("conformance-client.ts", import.meta.url));

Deno.test("the official conformance suite's client scenarios", async (t) => {
  await using folder = tempFolder();
  // Builds the database that each client copies, outside any scenario's time limit.
  await seedDataFolder(folder.path);
  // The suite splits its command at spaces and runs it in a shell, so paths go in variables.
  const env = { DENO: Deno.execPath(), CLIENT };
  const client = '"$DENO" run -A "$CLIENT"';

  for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
    for (const scenario of scenarios) {
      await t.step(`${scenario} passes on revision ${revision}`, async () => {
        const suite = [
          NODE,
          installed("node_modules/.bin/conformance"),
          "client",
          "--timeout",
          "120000",
        ];
        const options = ["--command", client, "--scenario", scenario, "--spec-version", revision];
        const { code, stdout, stderr } = await launch([...suite, ...options], {
          cwd: folder.path,
          env,
        }).ended;
        assert.equal(code, 0, stdout + stderr);
        assert.match(stdout + stderr, /Passed: ([1-9]\d*)\/\1, 0 failed/);
      });
    }
  }
});
