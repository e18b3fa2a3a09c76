/** The files that `mulligan install` puts into a project's `supabase` folder. */

import { join } from "node:path";
import { listFiles, PACKAGE_ROOT } from "../files.ts";

/** Text by path, relative to the `supabase` folder. */
export type Files = Map<string, string>;

/** Supabase deploys no folder that starts with an underscore, and this name is nobody else's. */
const SHARED_FOLDER = "_mulligan";

export function readPayload(): Files {
  const files: Files = new Map();
  const add = (from: string, to: string, edit = (text: string) => text) => {
    for (const file of listFiles(join(PACKAGE_ROOT, from))) {
      if (!/^[^.].*\.(ts|js|json|sql)$/.test(file)) continue;
      files.set(`${to}/${file}`, edit(Deno.readTextFileSync(join(PACKAGE_ROOT, from, file))));
    }
  };
  add("shared", `functions/${SHARED_FOLDER}`);
  add(
    "supabase/functions",
    "functions",
    (text) => text.replaceAll('"../../../shared/', `"../${SHARED_FOLDER}/`),
  );
  add("supabase/migrations", "migrations");
  files.set(
    `functions/${SHARED_FOLDER}/LICENSE`,
    Deno.readTextFileSync(join(PACKAGE_ROOT, "LICENSE")),
  );
  return files;
}

export function functionNames(files: Files): string[] {
  return [...files.keys()].flatMap((path) =>
    /^functions\/([^_/][^/]*)\/index\.ts$/.exec(path)?.[1] ?? []
  );
}
