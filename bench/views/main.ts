/** Whether the console's pages slow down as the log grows. */

import postgres from "postgres";
import { startPostgres, type TestPostgres } from "../../tests/support/postgres.ts";
import { startStack } from "../../tests/support/stack.ts";
import { race, report } from "../timing.ts";
import { fillLog } from "./log.ts";
import { pagesOf } from "./pages.ts";

const SIZES = [100_000, 1_000_000];
const ROUNDS = 9;
const TARGET_RATIO = 2;

const SETTINGS = {
  shared_preload_libraries: "pg_stat_statements",
  "pg_stat_statements.track_planning": "on",
  // Only reads are timed, so the logs may be written in haste.
  fsync: "off",
  max_wal_size: "4GB",
  shared_buffers: "512MB",
};

/** A stack with a log of that size, and the pages of each reader. */
async function openLog(server: TestPostgres, size: number, now: Date, open: AsyncDisposableStack) {
  const databaseUrl = await server.createDatabase(`log_${size}`);
  const stack = open.use(await startStack({ databaseUrl, wakes: false }));
  const [operator, busy, quiet] = [
    await stack.signUp({ operator: true }),
    await stack.signUp(),
    await stack.signUp(),
  ];
  await fillLog(stack, size, { busy: busy.id, quiet: quiet.id }, now);
  const config = { url: stack.url, publishable_key: stack.publishableKey };
  const pagesAs = ({ id, email, client }: typeof busy, owner: typeof busy) =>
    pagesOf(stack, { config, client, userId: id, email, isOperator: id === operator.id }, owner);
  return {
    "operator": await pagesAs(operator, busy),
    "busy user": await pagesAs(busy, busy),
    "quiet user": await pagesAs(quiet, quiet),
  };
}

/** The time that Postgres plans and executes. HTTP's share is constant, and would hide a slowdown. */
async function databaseMs(monitor: postgres.Sql, load: () => Promise<unknown>): Promise<number> {
  await monitor`select pg_stat_statements_reset()`;
  await load();
  const [{ ms }] = await monitor`
    select sum(total_plan_time + total_exec_time) as ms
    from pg_stat_statements join pg_database d on d.oid = dbid where datname <> current_database()`;
  return ms;
}

export async function benchViews(): Promise<void> {
  await using open = new AsyncDisposableStack();
  const server = open.use(await startPostgres({ settings: SETTINGS }));
  const monitor = open.adopt(postgres(server.url, { max: 1 }), (sql) => sql.end());
  await monitor`create extension pg_stat_statements`;
  const now = new Date();
  const small = await openLog(server, SIZES[0], now, open);
  const large = await openLog(server, SIZES[1], now, open);

  console.log(`Postgres's time with ${SIZES.join(" and ")} runs, the median of ${ROUNDS}.`);
  for (const reader of Object.keys(small) as (keyof typeof small)[]) {
    console.log(`\nAs the ${reader}:`);
    for (const page of Object.keys(small[reader])) {
      const [few, many] = await race(
        ROUNDS,
        [small, large].map((log) => () => databaseMs(monitor, log[reader][page])),
      );
      report(page, many / few, TARGET_RATIO, `${few.toFixed(2)} ms, ${many.toFixed(2)} ms`);
    }
  }
}
