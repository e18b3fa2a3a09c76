/** Finds things in a user's Supabase project. */

import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { InternalTool } from "../shared/tools/mod.ts";
import { messageOf } from "./errors.ts";

export const CONFIG_FILES = ["config.toml", "config.jsonc", "config.json"];
/** What `mulligan install` wrote. */
export const RECORD = "mulligan.json";

/** The folder may be the project, or its `supabase` folder. */
export function supabaseFolderOf(folder: string): string {
  const isSupabase = basename(folder) === "supabase" &&
    CONFIG_FILES.some((file) => existsSync(join(folder, file)));
  return isSupabase ? folder : join(folder, "supabase");
}

/** The project's internal tools, if Mulligan is installed there. Servers work without them. */
export async function loadProjectTools(
  folder: string,
  warn: (message: string) => void,
): Promise<InternalTool[] | undefined> {
  const supabase = supabaseFolderOf(folder);
  if (!existsSync(join(supabase, RECORD))) return undefined;
  const path = join(supabase, "functions", "_shared", "internal-tools.ts");
  try {
    const fault = Deno.env.get("MULLIGAN_TOOLS_FAULT");
    if (fault) throw new Error(fault);
    const { internalTools } = await import(pathToFileURL(path).href);
    if (Array.isArray(internalTools)) return internalTools;
    throw new Error("It exports no list named internalTools.");
  } catch (error) {
    warn(`The tools in ${path} are left out: ${messageOf(error)}`);
    return [];
  }
}
