/** The pinned programs that stand for the platform. npx fetches each once. */

import { execFile } from "node:child_process";
import { tmpdir } from "node:os";
import { promisify } from "node:util";

const SUPABASE_CLI = "supabase@3.5.0";
export const HOSTED_DENO_VERSION = "2.1.4";

/** Gives what the program prints, or throws with all that it said. */
export async function run(program: string, args: string[], cwd = tmpdir()): Promise<string> {
  const env = { ...Deno.env.toObject(), DO_NOT_TRACK: "1", NO_COLOR: "1" };
  try {
    return (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 })).stdout;
  } catch (cause) {
    const { message, stdout = "" } = cause as Error & { stdout?: string };
    throw new Error(`${message}\n${stdout}`, { cause });
  }
}

export function supabase(args: string[], cwd: string): Promise<string> {
  return run("npx", ["-y", SUPABASE_CLI, ...args], cwd);
}

/** The path of the Deno that hosted Edge Functions run on. */
export async function hostedDeno(): Promise<string> {
  const script = "console.log(JSON.stringify([Deno.version.deno, Deno.execPath()]))";
  const printed = await run("npx", ["-y", `deno@${HOSTED_DENO_VERSION}`, "eval", script]);
  const [version, path] = JSON.parse(printed);
  if (version !== HOSTED_DENO_VERSION) throw new Error(`npx ran Deno ${version}, from ${path}`);
  return path;
}
