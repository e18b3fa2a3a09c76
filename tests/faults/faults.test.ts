import { startPostgres } from "../support/postgres.ts";
import { checkEvidence } from "./checks.ts";
import { runScenario } from "./scenario.ts";

/** The seed fixes the calls and their faults, but not how the processes interleave. */
const seed = Number(Deno.env.get("FAULTS_SEED") ?? 1);
const calls = Number(Deno.env.get("FAULTS_CALLS") ?? 5_000);

Deno.test("two workers on a Postgres server keep their promises while things break", async (t) => {
  await using postgres = await startPostgres();
  const evidence = await runScenario({
    seed,
    calls,
    atOnce: 50,
    users: 8,
    postgres,
    disruptions: ["kill", "kill", "crash", "outage", "kill", "restart", "kill"],
    schemaChanges: Math.ceil(calls / 500),
    sessionLosses: Math.ceil(calls / 400),
    stallTimeoutMs: 3_000,
    requestTimeoutMs: 45_000,
  });
  await checkEvidence(t, evidence);
});
