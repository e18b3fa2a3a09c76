/** Regenerates the database's types from the migrations. It needs Postgres installed, and npx. */

import { startProject, TYPES_FILE } from "../tests/platform/project.ts";

await using project = await startProject();
await project.push();
await Deno.writeTextFile(TYPES_FILE, await project.types());
console.log(`Wrote ${TYPES_FILE}`);
