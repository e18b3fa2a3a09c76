/** What `mcp-execute` adds to a call, what a repair adds to that, and how both grow with size. */

import { callBody, CORRECT, inParallel, REPAIRABLE, type Rig } from "./rig.ts";
import { milliseconds, race, report } from "./timing.ts";

const WARM_CALLS = 1_000;
const TIMED_CALLS = 1_000;
const AT_ONCE = 32;
const BURST = 320;
const BURSTS = 10;
/** Just under the limit on a body. */
const MOST_ROWS = 48_000;

export async function benchCalls(rig: Rig): Promise<void> {
  await rig.stack.sql(
    "create table bench_rows (id bigint generated always as identity primary key, tool text, detail jsonb)",
  );
  await rig.stack.sql("grant insert on bench_rows to service_role");
  await rig.stack.sql(
    `create function bench_log(tool text, detail jsonb) returns void language plpgsql
     as 'begin insert into public.bench_rows (tool, detail) values (tool, detail); end'`,
  );
  await using mulligan = await rig.startFunction("mcp-execute");
  const bareEntry = import.meta.resolve("./bare-handler.ts");
  await using bare = await rig.startFunction(bareEntry);
  await using bareRpc = await rig.startFunction(bareEntry, { BENCH_THROUGH_FUNCTION: "1" });
  const user = await rig.stack.signUp();
  const calls = [
    () => bare.post(user, callBody(CORRECT)),
    () => bareRpc.post(user, callBody(CORRECT)),
    () => mulligan.post(user, callBody(CORRECT)),
    () => mulligan.post(user, callBody(REPAIRABLE)),
  ];
  const timed = (work: () => Promise<void>) => () => (rig.forget(), milliseconds(work));
  const ms = (a: number, b: number): string => `${a.toFixed(2)} ms against ${b.toFixed(2)} ms`;

  for (const call of calls) await inParallel(WARM_CALLS, 8, call);
  const [plain, plainRpc, correct, repaired] = await race(TIMED_CALLS, calls.map(timed));
  report("a correct call, beside a bare handler", correct / plain, 1.25, ms(correct, plain));
  console.log(
    `  the bare handler takes ${plainRpc.toFixed(2)} ms with its inserts in SQL functions`,
  );
  report("a repaired call, beside a correct one", repaired / correct, 1.1, ms(repaired, correct));

  const bursts = calls.slice(0, 3).map((call) => timed(() => inParallel(BURST, AT_ONCE, call)));
  const [plainRate, rpcRate, rate] = (await race(BURSTS, bursts)).map((time) =>
    BURST / time * 1_000
  );
  const rates = `${rate.toFixed(0)} calls a second against ${plainRate.toFixed(0)}`;
  report(`${AT_ONCE} at once, beside a bare handler`, plainRate / rate, 1.25, rates);
  console.log(`  the bare handler makes ${rpcRate.toFixed(0)} with its inserts in SQL functions`);

  for (const [kind, quantity] of [["correct", Number], ["repaired", String]] as const) {
    const sized = (length: number) => {
      const rows = Array.from(
        { length },
        (_, n) => ({ sku: `item-${n}`.padEnd(55, "x"), quantity: quantity(n) }),
      );
      const body = callBody({ rows }, "store");
      return timed(() => mulligan.post(user, body));
    };
    const [small, large] = await race(9, [sized(MOST_ROWS / 10), sized(MOST_ROWS)]);
    report(`4 MB of ${kind} arguments, beside 0.4 MB`, large / small, 12, ms(large, small));
  }
}
