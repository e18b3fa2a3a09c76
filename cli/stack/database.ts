/** What the local stack needs of a database, and the embedded one, PGlite. */

import { setImmediate } from "node:timers";
import type { Connection } from "@supabase/lite";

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
