/** Runs the `mulligan` command as a process, as a user does. */

import { spawn } from "node:child_process";
import { join } from "node:path";
import { PACKAGE_ROOT, removeIfPresent } from "../../cli/files.ts";
import type { Loose } from "./stack.ts";
import { until } from "./until.ts";

function denoRun(script: string): string[] {
  const config = join(PACKAGE_ROOT, "deno.json");
  const flags = ["-A", "--quiet", "--unstable-no-legacy-abort", "--config", config];
  return [Deno.execPath(), "run", ...flags, join(PACKAGE_ROOT, script)];
}

export const MULLIGAN = denoRun("cli/main.ts");

/** A servers file's entry for tests/support/stdio-server.ts. */
export function stdioEntry(kind: "both" | "stateless" | "old") {
  const [command, ...args] = denoRun("tests/support/stdio-server.ts");
  return { command, args: [...args, kind] };
}

export function tempFolder() {
  const path = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "mulligan cli " }));
  return { path, [Symbol.asyncDispose]: () => removeIfPresent(path) };
}

export function isRunning(pid: number): boolean {
  try {
    Deno.kill(pid, 0);
    return true;
  } catch {
    return false;
  }
}

interface LaunchOptions {
  cwd?: string;
  env?: Record<string, string>;
}

export function launch([command, ...args]: string[], { cwd, env }: LaunchOptions = {}) {
  const ambient = Object.entries(Deno.env.toObject())
    .filter(([name]) => !/^(OPENAI_|MULLIGAN_|INIT_CWD)/.test(name));
  const child = spawn(command, args, {
    cwd,
    env: { ...Object.fromEntries(ambient), NO_COLOR: "1", ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => output.stdout += text);
  child.stderr.setEncoding("utf8").on("data", (text) => output.stderr += text);
  let exited = false;
  let closed = false;
  child.on("exit", () => exited = true);
  const ended = new Promise<{ code: number | null } & typeof output>((resolve, reject) => {
    child.on("error", reject).on("close", (code) => {
      closed = true;
      resolve({ code, ...output });
    });
  });
  const stop = (
    signal: Deno.Signal = "SIGTERM",
  ) => (exited || Deno.kill(Number(child.pid), signal), ended);
  const printed = (pattern: RegExp, stream: keyof typeof output = "stdout") =>
    until(() => {
      const match = pattern.exec(output[stream]);
      if (match || !closed) return match;
      throw new Error(`It ended without printing ${pattern}:\n${output.stderr}`);
    });
  return { output, ended, stop, printed, [Symbol.asyncDispose]: async () => void await stop() };
}

/** Starts a command that ends in `start`, and waits until it is ready. */
export async function launchStart(command: string[], options?: LaunchOptions) {
  const process = launch([...command, "--json", "--port", "0"], options);
  const ready = JSON.parse((await process.printed(/^(\{.*)\n/m))[1]);
  /** A GET, or with a body a POST, as the backend. */
  const request = async (path: string, body?: unknown): Promise<Loose> => {
    const response = await fetch(ready.url + path, {
      method: body === undefined ? "GET" : "POST",
      headers: { apikey: ready.secret_key, "content-type": "application/json" },
      body: JSON.stringify(body),
    });
    return JSON.parse(await response.text() || "null");
  };
  const execute = (server: string, tool: string, input: unknown) =>
    request("/functions/v1/mcp-execute", { server, tool, arguments: input, retry: true });
  const findInvoices = () =>
    execute("mail", "microsoft_outlook_find_emails", { instructions: "invoices" });
  return { ...process, ready, request, execute, findInvoices };
}
