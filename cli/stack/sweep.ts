/** Stands in for pg_cron: runs `retry_sweep()` now and each minute. */

import { messageOf } from "../errors.ts";
import type { Database } from "./database.ts";

const INTERVAL_MS = 60_000;

export async function startSweeping(
  database: Database,
  retentionDays: number,
  warn: (message: string) => void,
): Promise<Disposable> {
  const sweep = () =>
    database.query("select public.retry_sweep($1::integer)", [retentionDays])
      .then(() => database.tidy())
      .catch((error) => warn(`The sweep failed, and runs again in a minute: ${messageOf(error)}`));
  await sweep();
  const timer = setInterval(sweep, INTERVAL_MS);
  return { [Symbol.dispose]: () => clearInterval(timer) };
}
