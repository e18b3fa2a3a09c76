/** Whether the last hour's views and the run list slow down as older rows pile up. */

import postgres from "postgres";
import { openPostgres } from "../cli/stack/postgres.ts";
import { readMigrations } from "../cli/stack/migrations.ts";
import { setUpDatabase } from "../cli/stack/supabase.ts";

type Sql = postgres.Sql;

const OLDER_ROWS = [100_000, 1_000_000];
const RECENT_RUNS = 2_000;
/** The two sizes are timed minutes apart, and only the fastest sample is free of other load. */
const SAMPLES = 100;
const TARGET_RATIO = 2;

const userId = (number: number) => `00000000-0000-4000-8000-${String(number).padStart(12, "0")}`;
/** The busy user owns a fifth of all runs, old and new. The quiet one owns five recent runs. */
const READERS = { operator: userId(900), "busy user": userId(0), "quiet user": userId(901) };
type Reader = keyof typeof READERS;

/** As the console asks for it: a user's list names the user. */
function runList(reader: Reader, condition: string): string {
  const own = reader === "operator" ? "" : `and user_id = '${READERS[reader]}'`;
  return `select * from retry_runs where ${condition} ${own}
    order by created_at desc, id desc limit 51`;
}

const QUERIES: Record<string, (reader: Reader) => string> = {
  retry_tool_stats: () =>
    "select * from retry_tool_stats where hour >= date_trunc('hour', now() - interval '1 hour')",
  retry_top_failures: () => "select * from retry_top_failures",
  retry_open_escalations: () => "select * from retry_open_escalations",
  retry_failed_writes: () =>
    "select * from retry_failed_writes where created_at >= now() - interval '1 hour'",
  retry_escalation_groups: () => "select * from retry_escalation_groups",
  retry_fix_stats: () => "select * from retry_fix_stats",
  retry_arm_stats: () => "select * from retry_arm_stats",
  retry_outcomes_since: () => "select * from retry_outcomes_since(now() - interval '1 hour', 2)",
  retry_tool_stats_since: () => "select * from retry_tool_stats_since(now() - interval '1 hour')",
  "run list": (reader) => runList(reader, "true"),
  "run list, escalated": (reader) => runList(reader, "status = 'escalated'"),
};

interface Batch {
  runs: number;
  /** Minutes before now. */
  from: number;
  to: number;
  escalations: "open" | "resolved";
  owner?: string;
}

/** Each run has one log row. Of a hundred, 15 are recovered, 4 fail and one is escalated. */
async function addRuns(sql: Sql, { runs, from, to, escalations, owner }: Batch): Promise<void> {
  await sql.unsafe(
    `with runs as (
      insert into retry_runs (
        user_id, kind, server, tool, input, status, executed, attempts, arm, duration_ms,
        created_at, closed_at
      )
      select coalesce($4::uuid, ('00000000-0000-4000-8000-' ||
          lpad((case when n % 11 < 2 or n % 55 = 2 then 0 else 1 + n % 199 end)::text, 12, '0'))::uuid),
        'tool_call', 'server_' || n % 3, 'tool_' || n % 21, jsonb_build_object('query', md5(n::text)),
        case when n % 100 = 1 then 'escalated' when n % 100 < 5 then 'failed'
          when n % 100 < 20 then 'recovered' else 'succeeded' end,
        'yes', 1, case when n % 2 = 0 then 'rules' else 'model' end, 20 + n % 900, at, at
      from generate_series(1, $1::integer) n, lateral (
        select now() - ($2::float - ($2::float - $3::float) * n / $1::integer) * interval '1 minute'
      ) times (at)
      returning *
    ), logs as (
      insert into retry_logs (run_id, user_id, attempt, input, fixes, created_at)
      select id, user_id, 1, input, case status
        when 'recovered' then '[{"rule": "key_spelling", "fixed_by": "rule", "lossy": false}]'
        else '[]' end::jsonb, created_at
      from runs
    ), failures as (
      insert into retry_run_failures (
        run_id, failure_fingerprint, user_id, server, tool, code, message, recovered, created_at
      )
      select id, md5(tool), user_id, server, tool, 'invalid_arguments', 'Invalid arguments',
        status = 'recovered', created_at
      from runs where status <> 'succeeded'
    )
    insert into retry_escalations (run_id, user_id, failure_fingerprint, reason, message, status, created_at)
    select id, user_id, md5(tool), 'no_safe_fix', 'Invalid arguments', $5, created_at
    from runs where status = 'escalated'`,
    [runs, from, to, owner ?? null, escalations],
  );
}

/** Older rows reach to two hours ago. Recent ones are written last, as they would be. */
async function fill(sql: Sql, olderRows: number): Promise<void> {
  await sql`truncate retry_runs cascade`;
  await addRuns(sql, { runs: olderRows, from: 24 * 60, to: 121, escalations: "resolved" });
  await addRuns(sql, { runs: RECENT_RUNS, from: 50, to: 0, escalations: "open" });
  await addRuns(sql, {
    runs: 5,
    from: 50,
    to: 0,
    escalations: "open",
    owner: READERS["quiet user"],
  });
  await sql`vacuum analyze`;
}

interface Measure {
  ms: number;
  /** Pages read, which a busy machine does not change. */
  pages: number;
}

function measure(sql: Sql, reader: Reader, query: string): Promise<Measure> {
  return sql.begin(async (session) => {
    await session.unsafe("select set_config('request.jwt.claim.sub', $1, true)", [READERS[reader]]);
    await session.unsafe("set local role authenticated");
    const times: number[] = [];
    for (let sample = 0; sample < SAMPLES; sample++) {
      const started = performance.now();
      const rows = await session.unsafe(query);
      times.push(performance.now() - started);
      if (rows.length === 0) throw new Error(`The ${reader} got no rows from: ${query}`);
    }
    const [explained] = await session.unsafe(`explain (analyze, buffers, format json) ${query}`);
    const plan = explained["QUERY PLAN"][0].Plan;
    return {
      ms: Math.min(...times),
      pages: plan["Shared Hit Blocks"] + plan["Shared Read Blocks"],
    };
  });
}

function report(measures: Map<string, Measure[]>): void {
  const [few, many] = OLDER_ROWS.map((rows) => rows.toLocaleString("en"));
  console.log(`Fastest of ${SAMPLES}, with ${RECENT_RUNS} runs in the last hour.\n`);
  console.log(`| Query | Reader | ${few} older rows | ${many} | Ratio | Pages read |`);
  console.log("|---|---|---|---|---|---|");
  let worst = 0;
  for (const [name, [small, large]] of measures) {
    const ratio = large.ms / small.ms;
    worst = Math.max(worst, ratio);
    const times = `${small.ms.toFixed(2)} ms | ${large.ms.toFixed(2)} ms | ${ratio.toFixed(2)}`;
    console.log(`| ${name} | ${times} | ${small.pages}, ${large.pages} |`);
  }
  const verdict = worst <= TARGET_RATIO ? "met" : "MISSED";
  console.log(`\nWorst ratio ${worst.toFixed(2)}; the target of ${TARGET_RATIO} is ${verdict}.`);
}

/** `databaseUrl` names an empty scratch database. */
export async function benchViews(databaseUrl: string): Promise<void> {
  const database = await openPostgres(databaseUrl);
  await setUpDatabase(database, readMigrations()).finally(() => database.close());
  const sql = postgres(databaseUrl, { max: 1, onnotice: () => {} });
  try {
    if ((await sql`select from retry_runs limit 1`).length > 0) {
      throw new Error("This benchmark deletes every run, so it needs a database that has none.");
    }
    await sql`insert into auth.users (id) values (${READERS.operator})`;
    await sql`insert into retry_operators (user_id) values (${READERS.operator})`;
    const measures = new Map<string, Measure[]>();
    for (const olderRows of OLDER_ROWS) {
      await fill(sql, olderRows);
      for (const [name, query] of Object.entries(QUERIES)) {
        for (const reader of Object.keys(READERS) as Reader[]) {
          const row = `${name} | ${reader}`;
          measures.set(row, [
            ...measures.get(row) ?? [],
            await measure(sql, reader, query(reader)),
          ]);
        }
      }
    }
    report(measures);
  } finally {
    await sql.end();
  }
}
