/** The two databases that the local stack runs on: embedded PGlite, or a Postgres server. */

import { setImmediate } from "node:timers";
import type { Connection } from "@supabase/lite";
import { CliError, messageOf } from "../errors.ts";

export type Row = Record<string, unknown>;
type Guard = <T>(work: () => Promise<T>) => Promise<T>;

export interface Database {
  /** For `@supabase/lite`. Use it only inside `use`. */
  connection: Connection;
  /** Runs work that touches `connection`, in turn if the database has only one session. */
  use: Guard;
  /** Runs work while no other process is setting this database up. */
  whileSettingUp: Guard;
  /** One statement, as the database's owner. */
  query(text: string, params?: unknown[]): Promise<Row[]>;
  /** Any number of statements, in one transaction. */
  script(text: string): Promise<void>;
  /** Does what a server's background processes would: frees dead rows, shortens recovery. */
  tidy(): Promise<void>;
  close(): Promise<void>;
}

function oneAtATime(): Guard {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    // PGlite never yields to the event loop, so a long queue would starve sockets and timers.
    const result = last.then(() => new Promise((resolve) => setImmediate(resolve))).then(work);
    last = result.catch(() => {});
    return result;
  };
}

export async function openEmbedded(folder: string): Promise<Database> {
  const { createPgliteConnection } = await import("@supabase/lite/pglite");
  const connection = await createPgliteConnection({ url: folder });
  const { driver } = connection;
  // PGlite is one session: interleaved requests would run under each other's roles.
  const inTurn = oneAtATime();
  // Postgres in WebAssembly sets this process's exit code when it starts, and on each SQL error.
  const use: Guard = (work) => inTurn(() => work().finally(() => Deno.exitCode = 0));
  await use(() => driver.exec("set time zone 'UTC'"));
  return {
    connection,
    use,
    whileSettingUp: (work) => work(),
    query: (text, params) => use(async () => (await driver.query<Row>(text, params)).rows),
    script: (text) => use(async () => void await driver.exec(text)),
    tidy: () =>
      use(async () => {
        await driver.exec("vacuum");
        await driver.exec("checkpoint");
      }),
    close: () => use(() => connection.close()),
  };
}

const SET_UP_LOCK = "hashtext('mulligan start')";

export async function openPostgres(url: string): Promise<Database> {
  if (!/^postgres(ql)?:\/\//.test(url) || !URL.canParse(url)) {
    throw new CliError("--database-url must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE");
  }
  const { createPostgresConnection } = await import("@supabase/lite/postgres");
  const connection = createPostgresConnection({
    url,
    postgresOptions: { onnotice: () => {}, connect_timeout: 10, max: 20 },
  });
  const { driver } = connection;
  const database: Database = {
    connection,
    use: (work) => work(),
    whileSettingUp: async (work) => {
      const { result } = await driver.begin(async (session) => {
        await session.unsafe(`select pg_advisory_xact_lock(${SET_UP_LOCK})`);
        return { result: await work() };
      });
      return result;
    },
    query: async (text, params = []) => [...await driver.unsafe(text, params as never[])],
    script: async (text) => void await driver.unsafe(text),
    tidy: () => Promise.resolve(),
    close: () => driver.end({ timeout: 2 }),
  };
  try {
    await database.query("select 1");
  } catch (error) {
    await database.close();
    const { host, pathname } = new URL(url);
    throw new CliError(`Cannot use Postgres at ${host}${pathname}: ${messageOf(error)}`);
  }
  return database;
}
