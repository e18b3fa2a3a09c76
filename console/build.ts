/** Builds the console into static files. Run as a script, it also writes `config.json`. */

import { cp } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { type Config, parseConfig } from "./config.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const SOURCES = [
  "console",
  "shared/core/call/policy.ts",
  "shared/core/json",
  "shared/rows/papaparse.d.ts",
  "shared/shipping/fields.ts",
  "shared/store/database.types.ts",
  "shared/store/file-servers.ts",
  "examples/templates",
];
const PACKAGES = ["@supabase/supabase-js", "chart.js", "diff", "papaparse", "preact"];
const STATIC_FILES = ["index.html", "icon.svg"];
const STYLES = ["theme", "layout", "controls", "content", "tables"];
const USAGE = "Usage: deno task console:build --url URL --publishable-key KEY [--out DIR]";

export async function buildConsole(outDir: string): Promise<void> {
  const out = resolve(outDir);
  await Deno.mkdir(out, { recursive: true });
  await bundle(join(out, "console.js"));
  const styles = STYLES.map((name) => Deno.readTextFile(join(ROOT, `console/styles/${name}.css`)));
  await Deno.writeTextFile(join(out, "console.css"), (await Promise.all(styles)).join("\n"));
  for (const file of STATIC_FILES) await cp(join(ROOT, "console", file), join(out, file));
}

/** Bundles a copy: Deno takes whatever lies in `node_modules` for a package that is built already. */
async function bundle(output: string): Promise<void> {
  const copy = await Deno.makeTempDir({ prefix: "mulligan-console-" });
  try {
    for (const path of SOURCES) await cp(join(ROOT, path), join(copy, path), { recursive: true });
    const { imports } = JSON.parse(await Deno.readTextFile(join(ROOT, "deno.json")));
    await Deno.writeTextFile(
      join(copy, "deno.json"),
      JSON.stringify({
        nodeModulesDir: "none",
        compilerOptions: { jsx: "react-jsx", jsxImportSource: "preact" },
        imports: Object.fromEntries(PACKAGES.map((name) => [name, imports[name]])),
      }),
    );
    const { success, stderr } = await new Deno.Command(Deno.execPath(), {
      args: ["bundle", "--platform=browser", "--minify", "--output", output, "console/main.tsx"],
      cwd: copy,
      env: { NO_COLOR: "1", DENO_NO_UPDATE_CHECK: "1" },
    }).output();
    if (!success) throw new Error(`The console did not build: ${new TextDecoder().decode(stderr)}`);
  } finally {
    await Deno.remove(copy, { recursive: true });
  }
}

/** Builds the console with the `config.json` that a static host must serve beside it. */
export async function publishConsole(out: string, config: Config): Promise<void> {
  await buildConsole(out);
  await Deno.writeTextFile(join(out, "config.json"), JSON.stringify(config, null, 2) + "\n");
  console.log(`The console is in ${resolve(out)}. Copy that folder to any static host.`);
}

async function main(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args: args.filter((arg) => arg !== "--"),
    options: {
      url: { type: "string" },
      "publishable-key": { type: "string" },
      out: { type: "string", default: "dist/console" },
    },
  });
  const config = parseConfig({ url: values.url, publishable_key: values["publishable-key"] });
  await publishConsole(values.out, config);
}

if (import.meta.main) {
  await main(Deno.args).catch((error: Error) => {
    console.error(`${error.message}\n${USAGE}`);
    Deno.exit(1);
  });
}
