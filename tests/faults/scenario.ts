/** Drives planned calls through worker processes while things break, and gathers the evidence. */

import { setTimeout as delay } from "node:timers/promises";
import { until } from "../support/until.ts";
import type { TestPostgres } from "../support/postgres.ts";
import { startStack, type TestStack } from "../support/stack.ts";
import type { TestWorker, WorkerOptions } from "../support/worker.ts";
import { type Client, isFinal, makeCall, metBreaker, type Reply, request } from "./client.ts";
import { startFleet } from "./fleet.ts";
import { type History, readRuns } from "./history.ts";
import { type Call, isWrite, planCalls, SERVERS } from "./plan.ts";
import { type FaultyServer, startFaultyServer } from "./servers.ts";

export type Disruption = "kill" | "restart" | "crash" | "outage";

export interface Scenario {
  seed: number;
  calls: number;
  atOnce: number;
  users: number;
  /** Spread evenly over the run. `restart` and `crash` need `postgres`. */
  disruptions: Disruption[];
  schemaChanges: number;
  /** How often the servers forget every session, as a restart makes them. */
  sessionLosses: number;
  /** Without it, the embedded database. */
  postgres?: TestPostgres;
  /** How long a `slow_*` tool is waited for. */
  stallTimeoutMs: number;
  /** Without it, dead workers' deadlines are moved up at the end, not waited for. */
  requestTimeoutMs?: number;
  worker?: Pick<WorkerOptions, "deno" | "denoArgs">;
}

/** About the smallest run that meets every fault, but for a restart of Postgres. */
export const SMALL_SCENARIO: Scenario = {
  seed: 1,
  calls: 150,
  atOnce: 12,
  users: 2,
  disruptions: ["kill", "outage"],
  schemaChanges: 1,
  sessionLosses: 2,
  stallTimeoutMs: 1_000,
};

const SWEEP_INTERVAL_MS = 2_000;
const BREAKER_OPEN_MS = 300;

async function signUpCallers(stack: TestStack, users: number): Promise<Client["callers"]> {
  const signedUp = await Promise.all(Array.from({ length: users }, () => stack.signUp()));
  return [
    { userId: null, headers: { apikey: stack.secretKey } },
    ...signedUp.map(({ id, token }) => ({
      userId: id,
      headers: { apikey: stack.publishableKey, authorization: `Bearer ${token}` },
    })),
  ];
}

export async function runScenario(scenario: Scenario) {
  const { postgres, disruptions } = scenario;
  await using resources = new AsyncDisposableStack();
  const plan = planCalls(scenario.seed, scenario.calls, scenario.users + 1);
  const stack = resources.use(await startStack({ databaseUrl: postgres?.url }));
  const fleet = resources.use(
    await startFleet({
      ...scenario.worker,
      entry: "mcp-execute",
      stack,
      env: {
        MULLIGAN_BACKOFF_MS: "20",
        MULLIGAN_BREAKER_OPEN_MS: String(BREAKER_OPEN_MS),
        MULLIGAN_REQUESTS_PER_MINUTE: String(scenario.calls * 10),
        MULLIGAN_REQUEST_TIMEOUT_MS: scenario.requestTimeoutMs?.toString(),
      },
    }),
  );

  const replies = new Map<string, Reply[]>(plan.map(({ id }) => [id, []]));
  const workerOf = new Map<string, TestWorker>();
  const underWay = new Set<string>();
  const metStoreDown = new Set<string>();
  const struck: { disruption: Disruption; call: string }[] = [];
  const due: Disruption[] = [];
  let recovery: Promise<void> | undefined;
  let storeIsDown = false;
  let onBreakerOpen: (() => void) | undefined;

  /** Each does its harm, and gives what undoes it. */
  const strikes: Record<Disruption, (call: Call) => Promise<() => Promise<void>>> = {
    async kill(call) {
      await fleet.kill(workerOf.get(call.id)!);
      return fleet.replace;
    },
    restart: () => stopPostgres("fast"),
    crash: () => stopPostgres("immediate"),
    outage(call) {
      const server = servers.find(({ name }) => name === call.server)!;
      server.isDown = true;
      const opened = new Promise<void>((resolve) => onBreakerOpen = resolve);
      return Promise.resolve(() => opened.then(() => void (server.isDown = false)));
    },
  };

  async function stopPostgres(mode: "fast" | "immediate") {
    storeIsDown = true;
    for (const id of underWay) metStoreDown.add(id);
    await postgres!.halt(mode);
    return () => postgres!.resume().then(() => void (storeIsDown = false));
  }

  /** A disruption strikes at the worst moment: between a write's effect and its reply. */
  function strikeIfDue(call: Call): Promise<void> | undefined {
    const isPlain = call.tool === "write" && call.faults.length === 0;
    // Victims with and without a key take turns.
    const client = struck.length % 2 === 0 ? "keyed" : "once";
    if (recovery || due.length === 0 || !isPlain || call.client !== client) return;
    const disruption = due.shift()!;
    struck.push({ disruption, call: call.id });
    const harm = strikes[disruption](call);
    recovery = harm.then((undo) => undo()).then(() => recovery = undefined);
    return harm.then(() => {});
  }

  const byId = new Map(plan.map((call) => [call.id, call]));
  const servers: FaultyServer[] = [];
  for (const name of SERVERS) {
    const server = resources.use(await startFaultyServer(name, byId, strikeIfDue));
    servers.push(server);
    await stack.addServer(name, server.url);
  }
  await stack.sql("insert into retry_policies (tool_pattern, timeout_ms) values ('slow_*', $1)", [
    scenario.stallTimeoutMs,
  ]);

  const client: Client = {
    callers: await signUpCallers(stack, scenario.users),
    pickWorker: ({ id }) => workerOf.set(id, fleet.pick()).get(id)!,
    onReply({ id }, reply) {
      replies.get(id)!.push(reply);
      if (metBreaker(reply.body)) onBreakerOpen?.();
    },
  };

  /** Whether `index` is one of `count` marks that divide the run evenly. */
  const isMark = (index: number, count: number): boolean =>
    index > 0 && index % Math.ceil(plan.length / (count + 1)) === 0;
  const waiting = [...disruptions];
  const queue = plan.entries();
  async function lane(): Promise<void> {
    for (const [index, call] of queue) {
      if (isMark(index, disruptions.length)) due.push(waiting.shift()!);
      if (isMark(index, scenario.schemaChanges)) servers.forEach((server) => server.changeSchema());
      if (isMark(index, scenario.sessionLosses)) servers.forEach((server) => server.loseSessions());
      // One disruption at a time, however fast the calls go. An outage needs calls to end it.
      if (due.length > 0 && !servers.some((server) => server.isDown)) await recovery;
      underWay.add(call.id);
      if (storeIsDown) metStoreDown.add(call.id);
      const { body } = await makeCall(client, call);
      underWay.delete(call.id);
      // Refusals are quick: a lane that did not pause would spend the whole plan on them.
      if (body?.code === "store_unavailable" && storeIsDown) await recovery;
      await delay(body?.metadata?.retry_after_ms ?? 0);
    }
  }

  const sweep = () => stack.sql("select retry_sweep()");
  const sweeper = setInterval(() => sweep().catch(() => {}), SWEEP_INTERVAL_MS);
  resources.defer(() => clearInterval(sweeper));
  const started = performance.now();
  await Promise.all(Array.from({ length: scenario.atOnce }, lane));
  const seconds = (performance.now() - started) / 1_000;
  clearInterval(sweeper);
  onBreakerOpen?.();
  await recovery;

  if (scenario.requestTimeoutMs === undefined) {
    await stack.sql("update retry_runs set deadline_at = now() where status = 'running'");
  }
  const inTime = "select from retry_runs where status = 'running' and deadline_at >= now()";
  await until(async () => (await stack.sql(inTime)).length === 0);
  await sweep();

  // Clients that never heard the end of a write come back with their keys.
  const unsettled = plan.filter((call) =>
    call.client !== "once" && isWrite(call) && !replies.get(call.id)!.some(isFinal)
  );
  for (const call of unsettled) await request(client, call);

  const runs = Map.groupBy(await readRuns(stack), (run) => run.call);
  const effects = Map.groupBy(servers.flatMap((s) => s.effects), (effect) => effect.arguments.id);
  const histories = plan.map((call): History => ({
    call,
    userId: client.callers[call.caller].userId,
    replies: replies.get(call.id)!,
    runs: runs.get(call.id) ?? [],
    effects: (effects.get(call.id) ?? []).map((effect) => effect.arguments),
    sends: servers.flatMap((server) => server.sendsOf(call.id)),
    lostWorker: replies.get(call.id)!.some(({ worker, body }) => !body && fleet.killed.has(worker)),
    metStoreDown: metStoreDown.has(call.id),
  }));
  return { scenario, histories, struck, seconds };
}

export type Evidence = Awaited<ReturnType<typeof runScenario>>;
