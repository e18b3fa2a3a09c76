/** `deno task bench [CASES_FOLDER] [--only NAME,NAME]`. docs/benchmarks.md explains each part. */

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import type { Rig } from "./rig.ts";

const { values, positionals: [given] } = parseArgs({
  args: Deno.args.filter((arg) => arg !== "--"),
  options: { only: { type: "string" }, set: { type: "string" }, errors: { type: "string" } },
  allowPositionals: true,
});
const located = (path?: string): string | undefined =>
  path && resolve(Deno.env.get("INIT_CWD") ?? ".", path);
const cases = located(given);

async function withDatabase(work: (url: string) => Promise<void>): Promise<void> {
  await using postgres = await (await import("../tests/support/postgres.ts")).startPostgres();
  await work(await postgres.createDatabase("bench"));
}

const withRig = (work: (rig: Rig) => Promise<void>): Promise<void> =>
  withDatabase(async (url) => {
    await using rig = await (await import("./rig.ts")).startRig(url);
    await work(rig);
  });

// Each loads only when it runs, so that the accuracy figures need no Postgres.
const PARTS: Record<string, () => Promise<void>> = {
  async accuracy() {
    const unseen = fileURLToPath(new URL("unseen", import.meta.url));
    for (const folder of cases ? [unseen, cases] : [unseen]) {
      console.log(folder);
      await (await import("./repair-accuracy.ts")).benchRepairAccuracy(folder);
      await (await import("./diagnosis-accuracy.ts")).benchDiagnosisAccuracy(folder);
    }
  },
  async repair() {
    if (!cases) return console.log("Skipped: it needs the folder of cases as an argument.");
    await (await import("./repair-speed.ts")).benchRepairSpeed(cases);
  },
  library: async () => (await import("./library.ts")).benchLibrary(),
  wrap: async () => (await import("./wrap.ts")).benchWrap(),
  calls: async () => withRig((await import("./calls.ts")).benchCalls),
  accounts: async () => withRig((await import("./accounts.ts")).benchAccounts),
  gateway: async () => withRig((await import("./gateway.ts")).benchGateway),
  chat: async () => withRig((await import("./chat.ts")).benchChat),
  backlog: async () => withRig((await import("./backlog.ts")).benchBacklog),
  async waiting() {
    const { benchWaiting } = await import("./waiting.ts");
    await withRig((few) => withRig((many) => benchWaiting(few, many)));
  },
  model: async () =>
    (await import("./model.ts")).benchModel({ set: values.set, errors: located(values.errors) }),
  loading: async () => (await import("./loading.ts")).benchLoading(),
  memory: async () => withRig((await import("./memory.ts")).benchMemory),
  limits: async () => withRig((await import("./limits/main.ts")).benchLimits),
  classification: async () => (await import("./classification.ts")).benchClassification(),
  templates: async () => (await import("./templates.ts")).benchTemplates(),
  views: async () => (await import("./views/main.ts")).benchViews(),
};

// A model may cost money, so it is asked only by name.
const chosen = values.only?.split(",") ?? Object.keys(PARTS).filter((name) => name !== "model");
const unknown = chosen.find((name) => !Object.hasOwn(PARTS, name));
if (unknown !== undefined) {
  console.error(`There is no benchmark "${unknown}". There are: ${Object.keys(PARTS).join(", ")}.`);
  Deno.exit(2);
}
for (const name of chosen) {
  console.log(`\n## ${name}`);
  await PARTS[name]();
}
