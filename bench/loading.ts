/** What Mulligan's own code adds to a cold start, beside importing only its dependencies. */

import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { race, report } from "./timing.ts";

const FOLDER = new URL("../supabase/functions/mcp-execute/", import.meta.url);
const CONFIG = fileURLToPath(new URL("deno.json", FOLDER));
const ENTRY = new URL("index.ts", FOLDER).href;
const ROUNDS = 31;

interface Module {
  specifier: string;
  dependencies?: { specifier: string; isDynamic?: boolean; code?: { specifier: string } }[];
}

function deno(command: string, ...args: string[]): string {
  const env = {
    ...Deno.env.toObject(),
    SUPABASE_URL: "http://127.0.0.1",
    SUPABASE_SERVICE_ROLE_KEY: "unused",
  };
  const flags = ["--quiet", "--config", CONFIG];
  return execFileSync(Deno.execPath(), [command, ...flags, ...args], { env, encoding: "utf8" });
}

/** The packages that load with the function, as opposed to on first use. */
function eagerPackages(): string[] {
  const { modules }: { modules: Module[] } = JSON.parse(deno("info", "--json", ENTRY));
  const reached = new Set([ENTRY]);
  const packages = new Set<string>();
  for (const specifier of reached) {
    const { dependencies = [] } = modules.find((module) => module.specifier === specifier) ?? {};
    for (const { specifier, isDynamic, code } of dependencies) {
      if (isDynamic || !code) continue;
      if (code.specifier.startsWith("npm:")) packages.add(specifier);
      else reached.add(code.specifier);
    }
  }
  return [...packages];
}

export async function benchLoading(): Promise<void> {
  const packages = eagerPackages();
  const folder = await Deno.makeTempDir({ prefix: "mulligan-loading-" });
  // A whole process is timed, since Deno fetches and compiles modules before any of them runs.
  const contenders = [[ENTRY], packages, []].map((specifiers, index) => {
    const file = `${folder}/${index}.js`;
    const imports = ["./no-serve.js", ...specifiers].map((name) =>
      `import ${JSON.stringify(name)};`
    );
    Deno.writeTextFileSync(file, imports.join("\n"));
    return () => {
      const started = performance.now();
      deno("run", "-A", file);
      return Promise.resolve(performance.now() - started);
    };
  });
  Deno.writeTextFileSync(
    `${folder}/no-serve.js`,
    'Object.defineProperty(Deno, "serve", { value() {} });',
  );
  const [whole, dependencies, empty] = await race(ROUNDS, contenders);
  await Deno.remove(folder, { recursive: true });

  const times = `${(whole - empty).toFixed(0)} ms against ${(dependencies - empty).toFixed(0)} ms`;
  report("loading, beside its dependencies", (whole - empty) / (dependencies - empty), 1.2, times);
  console.log(`  loaded at start: ${packages.join(", ")}`);
}
