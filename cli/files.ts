/** Where the package's own files are, and file operations that a kill cannot leave half done. */

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const PACKAGE_ROOT: string = dirname(dirname(fileURLToPath(import.meta.url)));

export async function readTextIfPresent(path: string): Promise<string | undefined> {
  try {
    return await Deno.readTextFile(path);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw error;
  }
}

export async function writeAtomically(path: string, text: string, mode?: number): Promise<void> {
  await Deno.mkdir(dirname(path), { recursive: true });
  const partial = `${path}.mulligan-partial`;
  await Deno.writeTextFile(partial, text, { mode });
  await Deno.rename(partial, path);
}

export async function removeIfPresent(path: string): Promise<void> {
  if (existsSync(path)) await Deno.remove(path, { recursive: true });
}

/** Every file below `folder`, sorted, as relative paths with forward slashes. */
export function listFiles(folder: string): string[] {
  return [...Deno.readDirSync(folder)].flatMap((entry) =>
    entry.isDirectory
      ? listFiles(join(folder, entry.name)).map((path) => `${entry.name}/${path}`)
      : [entry.name]
  ).sort();
}
