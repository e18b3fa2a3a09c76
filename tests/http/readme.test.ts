import assert from "node:assert/strict";
import { parse } from "jsonc-parser";
import { createExampleServer } from "../../cli/servers/example.ts";
import { listen } from "../../cli/stack/listen.ts";
import { startStack } from "../support/stack.ts";

Deno.test("the README's request gets the README's answer", async () => {
  const readme = await Deno.readTextFile(new URL("../../README.md", import.meta.url));
  const [request, shown] = [...readme.matchAll(/```jsonc\n([^`]+)```/g)]
    .map(([, text]) => parse(text));
  await using stack = await startStack();
  await using mail = listen(0, createExampleServer());
  await stack.addServer("mail", mail.url);
  assert.partialDeepStrictEqual((await stack.call("mcp-execute", request)).body, shown);
});
