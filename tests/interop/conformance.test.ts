import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { launch, tempFolder } from "../support/cli.ts";
import { startStack } from "../support/stack.ts";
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
  await using stack = await startStack();
  const env = { INTEROP_URL: stack.url, INTEROP_KEY: stack.secretKey };
  const client = `${Deno.execPath()} run -A --no-config ${CLIENT}`;

  for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
    for (const scenario of scenarios) {
      await t.step(`${scenario} passes on revision ${revision}`, async () => {
        const suite = [NODE, installed("node_modules/.bin/conformance"), "client"];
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
