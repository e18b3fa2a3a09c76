import { checkEvidence } from "../faults/checks.ts";
import { runScenario } from "../faults/scenario.ts";

Deno.test("two workers on the embedded database keep their promises while things break", async (t) => {
  const evidence = await runScenario({
    seed: 1,
    calls: 150,
    atOnce: 12,
    users: 2,
    disruptions: ["kill", "outage"],
    schemaChanges: 3,
    stallTimeoutMs: 1_000,
  });
  await checkEvidence(t, evidence);
});
