/** The folder that `--data` names: its lock, and the embedded database inside it. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { CliError, messageOf } from "../errors.ts";
import { removeIfPresent } from "../files.ts";
import { type Database, openEmbedded } from "./database.ts";

/** Creates and locks the folder. The system holds the lock, so it ends with the process. */
export async function lockDataFolder(folder: string): Promise<Disposable> {
  const path = join(folder, "mulligan.lock");
  let lock: Deno.FsFile;
  try {
    await Deno.mkdir(folder, { recursive: true, mode: 0o700 });
    const isNew = [...Deno.readDirSync(folder)].length === 0;
    if (isNew) await Deno.writeTextFile(join(folder, ".gitignore"), "*\n");
    lock = await Deno.open(path, { create: true, write: true });
  } catch (error) {
    throw new CliError(`Cannot keep data in ${folder}: ${messageOf(error)}`);
  }
  if (await lock.tryLock(true)) {
    await lock.truncate();
    await lock.write(new TextEncoder().encode(String(Deno.pid)));
    return lock;
  }
  lock.close();
  const holder = await Deno.readTextFile(path).catch(() => "") || "unknown";
  throw new CliError(
    `Another mulligan start (process ${holder}) is using ${folder}. ` +
      "Stop it, or give this one its own --data folder.",
  );
}

export function embeddedFolder(dataFolder: string): string {
  return join(dataFolder, "pglite");
}

export async function openEmbeddedIn(dataFolder: string): Promise<Database> {
  const folder = embeddedFolder(dataFolder);
  if (!existsSync(folder)) {
    // A half-written cluster cannot be opened, so it gets its name only once it is whole.
    const partial = `${folder}.partial`;
    await removeIfPresent(partial);
    await (await openEmbedded(partial)).close();
    await Deno.rename(partial, folder);
  }
  try {
    return await openEmbedded(folder);
  } catch (error) {
    throw new CliError(`Cannot open the database in ${folder}: ${messageOf(error)}`);
  }
}
