import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { posix } from "node:path";

/** Top first. A folder may import only from the layers below its own. */
const LAYERS = [
  ["chat", "escalations"],
  ["tools", "classification", "templates"],
  ["runs"],
  ["mcp", "model"],
  ["store"],
  ["http"],
  ["runtime"],
  ["repair"],
  ["schema", "loop"],
  ["json"],
];

const SHARED = new URL("../../shared/", import.meta.url);
const IMPORT = /^(?:import|export) (type )?[^;"]*?\bfrom "([^"]+)";|\bimport[ (]"([^"]+)"/gm;

const folderOf = (file) => file.split("/")[0];
const layerOf = (file) => LAYERS.findIndex((layer) => layer.includes(folderOf(file)));

const imports = readdirSync(SHARED, { recursive: true })
  .map((file) => file.replaceAll("\\", "/")).filter((file) => file.endsWith(".ts"))
  .flatMap((file) =>
    [...Deno.readTextFileSync(new URL(file, SHARED)).matchAll(IMPORT)].map((match) => ({
      file,
      onlyTypes: match[1] !== undefined,
      specifier: match[2] ?? match[3],
    }))
  );

Deno.test("imports run downwards, but for the runtime naming the type of the store it holds", () => {
  const others = imports.filter(({ specifier }) => specifier.startsWith("."))
    .map((one) => ({ ...one, target: posix.join(posix.dirname(one.file), one.specifier) }))
    .filter(({ file, target }) => folderOf(file) !== folderOf(target))
    .filter(({ file, target }) => layerOf(file) < 0 || layerOf(target) <= layerOf(file));
  assert.deepEqual(others.map(({ file, target, onlyTypes }) => ({ file, target, onlyTypes })), [
    { file: "runtime/runtime.ts", target: "store/client.ts", onlyTypes: true },
  ]);
});

Deno.test("only mcp/ imports the MCP SDK, and only model/ the OpenAI SDK", () => {
  const importersOf = (name) => [
    ...new Set(
      imports.filter(({ specifier }) => name.test(specifier)).map(({ file }) => folderOf(file)),
    ),
  ];
  assert.deepEqual(importersOf(/^(npm:)?@modelcontextprotocol\//), ["mcp"]);
  assert.deepEqual(importersOf(/^(npm:)?openai\b/), ["model"]);
});
