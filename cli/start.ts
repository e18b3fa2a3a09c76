/** `mulligan start`: the local stack with its servers, until it is told to stop. */

import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import type { StartOptions } from "./arguments.ts";
import { banner, connectionsUrl, type Ready, readyLine } from "./banner.ts";
import { messageOf } from "./errors.ts";
import { loadProjectTools } from "./project.ts";
import { Detection } from "./servers/detection.ts";
import { readServersFile, type ServerEntry } from "./servers/file.ts";
import { EXAMPLE_SERVER, type HostedServers, hostServers } from "./servers/host.ts";
import { hasConnections, listOperatorsOnly, listUnconnected } from "./servers/register.ts";
import { register, toRegistration } from "./servers/register.ts";
import { embeddedFolder } from "./stack/data-folder.ts";
import { ensureOperator } from "./stack/operator.ts";
import { ensurePersonalToken } from "./stack/personal-token.ts";
import { openStack } from "./stack/stack.ts";
import { startSweeping } from "./stack/sweep.ts";

/** How long a slow stdio server holds back the banner. Calls to it wait for it. */
const SERVER_WAIT_MS = 15_000;

const warn = (message: string) => console.error(message);

function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    const signals: Deno.Signal[] = ["SIGINT", "SIGTERM", "SIGHUP"];
    for (const signal of signals) Deno.addSignalListener(signal, resolve);
    // The launcher holds our input open, so that even a kill -9 of it reaches us.
    if (Deno.env.has("MULLIGAN_LAUNCHER")) {
      Deno.stdin.readable.pipeTo(new WritableStream()).then(resolve, () => resolve());
    }
  });
}

/** A stray error from one request, such as a driver's when Postgres restarts, must not end all. */
function surviveStrayErrors(): void {
  const report = (event: Event, error: unknown) => {
    event.preventDefault();
    warn(JSON.stringify({ level: "error", event: "uncaught", error: messageOf(error) }));
  };
  addEventListener("error", (event) => report(event, event.error));
  addEventListener("unhandledrejection", (event) => report(event, event.reason));
}

function describeServers({ servers, started }: HostedServers): Promise<string[]> {
  const overdue = delay(SERVER_WAIT_MS, "overdue" as const, { ref: false });
  return Promise.all([...servers.keys()].map(async (name) => {
    const state = await Promise.race([started.get(name) ?? true, overdue]);
    if (state === "overdue") return `${name} (still starting)`;
    return state ? name : `${name} (did not start)`;
  }));
}

/** The printed entry may be pasted into the servers file, and the gateway would then call itself. */
function refuseOwnGateway(entry: ServerEntry, port: number): ServerEntry {
  const own = new RegExp(`//(127\\.0\\.0\\.1|localhost):${port}/functions/v1/mcp-gateway`);
  if (!own.test(JSON.stringify(entry))) return entry;
  return { name: entry.name, kind: "broken", cause: "it is this gateway itself" };
}

async function bringUp(options: StartOptions, resources: AsyncDisposableStack): Promise<Ready> {
  const { port, dataFolder, databaseUrl, serversFile, userFolder } = options;
  const entries = serversFile
    ? readServersFile(serversFile, userFolder).map((entry) => refuseOwnGateway(entry, port))
    : "example";
  const hosted = resources.use(await hostServers(entries, warn));
  const registration = toRegistration(hosted.servers);
  // The servers are asked while the database opens.
  const detection = resources.use(new Detection(hosted.servers, warn));

  if (!databaseUrl && !existsSync(embeddedFolder(dataFolder))) {
    warn(`Setting up ${dataFolder}. The first start takes longer.`);
  }
  const env = { ...Deno.env.toObject(), ...registration.secrets };
  const internalTools = await loadProjectTools(userFolder, warn);
  const stack = resources.use(
    await openStack({ port, dataFolder, databaseUrl, env, internalTools, log: warn }),
  );
  const { url, keys, database, settings } = stack;
  await ensureOperator(stack);
  if (!serversFile && await hasConnections(database, EXAMPLE_SERVER)) {
    warn(`The example server is left out: users are connected to another "${EXAMPLE_SERVER}".`);
    hosted.servers.delete(EXAMPLE_SERVER);
  }
  const rows = registration.rows.filter(({ name }) => hosted.servers.has(name));
  const registered = await register(database, rows);
  const detected = detection.record(database, connectionsUrl(url));
  // No verdict may be stored once the database is closing.
  resources.use(detection);
  for (const name of hosted.servers.keys()) {
    if (registered.get(name)) continue;
    const cause = registered.has(name)
      ? "an operator has disabled or deleted it. Enable it in the console, under Settings"
      : "an operator has registered another under that name";
    warn(`Server "${name}" is left out: ${cause}.`);
    hosted.servers.delete(name);
  }
  for (const name of await listOperatorsOnly(database)) {
    warn(
      `Server "${name}" is open to operators only, so the personal token does not reach it. ` +
        "Open it to all users, or give your MCP client the secret key in place of the token.",
    );
  }
  resources.use(await startSweeping(database, settings.retentionDays, warn));
  const personalToken = await ensurePersonalToken(stack, dataFolder, warn);
  const [servers] = await Promise.all([describeServers(hosted), detected]);

  return {
    url,
    keys,
    personalToken,
    dataFolder,
    model: settings.model?.chatModel,
    servers,
    unconnected: await listUnconnected(database, keys.operator.email),
    example: !serversFile && registered.get(EXAMPLE_SERVER) ? EXAMPLE_SERVER : undefined,
  };
}

export async function start(options: StartOptions): Promise<void> {
  const stopped = stopRequested();
  await using resources = new AsyncDisposableStack();
  const ready = await Promise.race([bringUp(options, resources), stopped]);
  if (!ready) return;
  surviveStrayErrors();
  console.log(options.json ? readyLine(ready) : banner(ready));
  await stopped;
}
