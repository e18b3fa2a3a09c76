import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../../cli/files.ts";
import { functionNames, readPayload } from "../../../cli/install/payload.ts";
import root from "../../../deno.json" with { type: "json" };

/** The root's entry for each package that a module reaches, lazily or for its types too. */
function packagesOf(entry) {
  const args = ["info", "--json", "--config", join(PACKAGE_ROOT, "deno.json"), entry];
  const graph = JSON.parse(execFileSync(Deno.execPath(), args, { maxBuffer: 2 ** 26 }));
  const imported = graph.modules.flatMap((module) => module.dependencies ?? []);
  return Object.fromEntries(
    Object.entries(root.imports).filter(([name]) =>
      imported.some(({ specifier }) => specifier === name || specifier.startsWith(`${name}/`))
    ),
  );
}

for (const name of functionNames(readPayload())) {
  Deno.test(`${name}'s deno.json pins what it imports, at the root's versions`, () => {
    const folder = join(PACKAGE_ROOT, "supabase", "functions", name);
    const { imports } = JSON.parse(Deno.readTextFileSync(join(folder, "deno.json")));
    assert.deepEqual(imports, packagesOf(join(folder, "index.ts")));
  });
}
