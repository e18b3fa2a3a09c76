import { checkEvidence } from "../faults/checks.ts";
import { runScenario, SMALL_SCENARIO } from "../faults/scenario.ts";

Deno.test("two workers on the embedded database keep their promises under faults", async (t) => {
  await checkEvidence(t, await runScenario(SMALL_SCENARIO));
});
