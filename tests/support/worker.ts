/** An Edge Function's own `index.ts` in a process of its own, on loopback. */

import { spawn } from "node:child_process";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { PACKAGE_ROOT } from "../../cli/files.ts";

export interface WorkerOptions {
  /** A function's name, or a file that calls `Deno.serve`. */
  entry: string;
  stack: { url: string; publishableKey: string; secretKey: string };
  /** Settings. One that is `undefined` is left out. */
  env?: Record<string, string | undefined>;
  /** Flags for `deno run`. Without `--config`, the project's `deno.json` is used. */
  denoArgs?: string[];
  /** The path of another Deno. */
  deno?: string;
  /** By default a free one. */
  port?: number;
}

export type TestWorker = Awaited<ReturnType<typeof startWorker>>;

const KEPT_LINES = 200;

export function functionFolder(name: string): string {
  return join(PACKAGE_ROOT, "supabase", "functions", name);
}

export async function startWorker(options: WorkerOptions) {
  const { entry, stack, denoArgs = [], deno = Deno.execPath() } = options;
  const file = /^[\w-]+$/.test(entry) ? join(functionFolder(entry), "index.ts") : entry;
  const hasConfig = denoArgs.some((flag) => /^(--config|-c$|--no-config)/.test(flag));
  const ambient = Object.entries(Deno.env.toObject())
    .filter(([name]) => !/^(OPENAI_|MULLIGAN_|SUPABASE_|MCP_)/.test(name));
  const env = Object.entries({
    // An older Deno trusts only its own certificates, and could not fetch packages behind a proxy.
    DENO_TLS_CA_STORE: "system,mozilla",
    ...Object.fromEntries(ambient),
    NO_COLOR: "1",
    DENO_NO_UPDATE_CHECK: "1",
    SUPABASE_URL: stack.url,
    SUPABASE_PUBLISHABLE_KEYS: JSON.stringify({ default: stack.publishableKey }),
    SUPABASE_SECRET_KEYS: JSON.stringify({ default: stack.secretKey }),
    ...options.env,
  }).filter(([, value]) => value !== undefined);

  const child = spawn(deno, [
    ...["run", "-A", "--quiet", ...denoArgs],
    ...hasConfig ? [] : ["--config", join(PACKAGE_ROOT, "deno.json")],
    join(PACKAGE_ROOT, "tests", "support", "worker-main.ts"),
    file.startsWith("file:") ? file : pathToFileURL(resolve(file)).href,
    String(options.port ?? 0),
  ], { env: Object.fromEntries(env) });

  /** The last lines that it printed. */
  const logs: string[] = [];
  const listening = Promise.withResolvers<number>();
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on("line", (line) => {
      const ready = /^worker listening on (\d+)$/.exec(line);
      if (ready) listening.resolve(Number(ready[1]));
      else if (logs.push(line) > KEPT_LINES) logs.shift();
    });
  }
  child.on("error", listening.reject);
  const ended = new Promise<void>((resolve) => child.on("close", () => resolve()));
  ended.then(() => listening.reject(new Error(`${entry} did not start:\n${logs.join("\n")}`)));
  const end = (signal: "SIGKILL" | "SIGTERM") => {
    if (child.exitCode === null && child.signalCode === null) child.kill(signal);
    return ended;
  };

  const port = await listening.promise;
  return {
    /** Without a path: a function expects `/NAME/...`, as Supabase's gateway sends it. */
    url: `http://127.0.0.1:${port}`,
    port,
    pid: Number(child.pid),
    logs,
    /** Resolves once the process is gone, whatever the cause. */
    ended,
    kill: () => end("SIGKILL"),
    stop: () => end("SIGTERM"),
    [Symbol.asyncDispose]: () => end("SIGTERM"),
  };
}
