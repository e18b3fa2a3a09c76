import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { launch, launchStart, MULLIGAN, tempFolder, until } from "../support/cli.ts";

const VERSIONS = "/usr/lib/postgresql";
const newest = existsSync(VERSIONS) ? readdirSync(VERSIONS).sort().pop() : undefined;

/** An empty Postgres server of its own, from Debian's binaries or those on the PATH. */
function startPostgres() {
  const folder = Deno.makeTempDirSync({ prefix: "mulligan-postgres-" });
  // Postgres refuses to run as root.
  const user = Deno.uid() === 0 ? { uid: 65534, gid: 65534 } : {};
  if (user.uid) Deno.chownSync(folder, user.uid, user.gid);
  const run = (program, ...args) =>
    execFileSync(newest ? join(VERSIONS, newest, "bin", program) : program, args, {
      ...user,
      cwd: folder,
      stdio: "ignore",
    });
  const probe = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const { port } = probe.addr;
  probe.close();
  const settings = `-p ${port} -h 127.0.0.1 -k ${folder}`;
  const control = (...args) => run("pg_ctl", "-D", "data", "-l", "log", "-o", settings, ...args);
  run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync");
  control("start");
  return {
    url: `postgres://postgres:hush@127.0.0.1:${port}/postgres`,
    control,
    sql: (text) => run("psql", "-h", folder, "-p", String(port), "-U", "postgres", "-c", text),
    [Symbol.dispose]() {
      if (existsSync(join(folder, "data", "postmaster.pid"))) control("stop", "-m", "immediate");
      Deno.removeSync(folder, { recursive: true });
    },
  };
}

Deno.test("--database-url on an empty Postgres", async (t) => {
  using postgres = startPostgres();
  await using folder = tempFolder();
  const command = (
    data,
    url = postgres.url,
  ) => [...MULLIGAN, "start", "--data", join(folder.path, data), "--database-url", url];
  const starting = [launchStart(command("a")), launchStart(command("b"))];
  await using first = await starting[0];
  await using second = await starting[1];

  await t.step("serves two starts that set it up at once", async () => {
    for (const worker of [first, second]) assert.equal((await worker.findInvoices()).success, true);
    assert.equal((await first.request("/rest/v1/retry_runs?select=id")).length, 2);
  });

  for (const mode of ["fast", "immediate"]) {
    await t.step(`outlives that server's ${mode} stop under load`, async () => {
      let busy = true;
      let answered = 0;
      const load = Array.from({ length: 40 }, async () => {
        for (; busy; answered++) await first.request("/rest/v1/retry_runs?select=id");
      });
      await until(() => answered > 100);
      postgres.control("stop", "-m", mode);
      assert.equal((await second.findInvoices()).code, "store_unavailable");
      postgres.control("start");
      busy = false;
      await Promise.all(load);
      for (const worker of [first, second]) {
        await until(async () => (await worker.findInvoices()).success);
        const answers = await Promise.all(Array.from({ length: 30 }, worker.findInvoices));
        assert.deepEqual(answers.filter((answer) => !answer.success), []);
      }
    });
  }

  await t.step("names a database that is missing, without the password", async () => {
    const { code, stderr } = await launch([...command("c", `${postgres.url}_x`), "--port", "0"])
      .ended;
    assert.equal(code, 1);
    assert.match(stderr, /database "postgres_x" does not exist/);
    assert.doesNotMatch(stderr, /hush/);
  });

  await t.step("refuses a database whose Auth belongs to a Supabase project", async () => {
    postgres.sql(
      "create role supabase_auth_admin; alter table auth.users owner to supabase_auth_admin",
    );
    const { code, stderr } = await launch([...command("c"), "--port", "0"]).ended;
    assert.equal(code, 1);
    assert.match(stderr, /Supabase project's database/);
  });
});
