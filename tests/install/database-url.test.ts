import assert from "node:assert/strict";
import { join } from "node:path";
import { launch, launchStart, MULLIGAN, tempFolder } from "../support/cli.ts";
import { until } from "../support/until.ts";
import { startPostgres } from "../support/postgres.ts";

Deno.test("--database-url on an empty Postgres", async (t) => {
  await using postgres = await startPostgres();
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
      await postgres.halt(mode);
      assert.equal((await second.findInvoices()).code, "store_unavailable");
      await postgres.resume();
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
    const missing = `${postgres.url.replace("@", ":hush@")}_x`;
    const { code, stderr } = await launch([...command("c", missing), "--port", "0"])
      .ended;
    assert.equal(code, 1);
    assert.match(stderr, /database "postgres_x" does not exist/);
    assert.doesNotMatch(stderr, /hush/);
  });

  await t.step("refuses a database whose Auth belongs to a Supabase project", async () => {
    await postgres.sql(
      "create role supabase_auth_admin; alter table auth.users owner to supabase_auth_admin",
    );
    const { code, stderr } = await launch([...command("c"), "--port", "0"]).ended;
    assert.equal(code, 1);
    assert.match(stderr, /Supabase project's database/);
  });
});
