import assert from "node:assert/strict";
import { createClient } from "@supabase/supabase-js";
import { useStack } from "../support/tool-calls.ts";

const t = useStack({
  MULLIGAN_REQUESTS_PER_MINUTE: "60",
  MULLIGAN_ALLOWED_ORIGINS: "https://app.example/",
});
const FUNCTIONS = [
  "mcp-execute",
  "chat",
  "verify-classification",
  "correct-template",
  `escalations/${crypto.randomUUID()}/resolve`,
];

Deno.test("every function refuses callers who are not signed in", async () => {
  const { token } = await t.stack.signUp();
  const [header, , signature] = token.split(".");
  const claims = btoa(JSON.stringify({ sub: crypto.randomUUID(), role: "authenticated", exp: 4e9 }))
    .replaceAll("=", "");
  for (const path of FUNCTIONS) {
    for (
      const token of [
        t.stack.publishableKey,
        "nonsense",
        "a.b.c",
        `${header}.${claims}.${signature}`,
      ]
    ) {
      const { status, body } = await t.stack.call(path, {}, { as: { token } });
      assert.deepEqual([status, body.success, body.code], [401, false, "unauthenticated"], path);
    }
  }
});

Deno.test("every function answers a preflight, a wrong method and a wrong route alike", async () => {
  for (const path of FUNCTIONS) {
    const preflight = (origin: string) =>
      t.stack.call(path, undefined, { method: "OPTIONS", headers: { origin } });
    const { headers } = await preflight("https://app.example");
    assert.equal(headers.get("access-control-allow-origin"), "https://app.example");
    assert.match(headers.get("access-control-allow-headers")!, /x-client-info.*traceparent/);
    assert.equal(
      (await preflight("https://other.example")).headers.get("access-control-allow-origin"),
      null,
    );
    const wrong = await t.stack.call(path, {}, {
      method: "PUT",
      headers: { origin: "https://app.example" },
    });
    assert.deepEqual([wrong.status, wrong.body.code, wrong.headers.get("allow")], [
      405,
      "method_not_allowed",
      "POST",
    ]);
    assert.equal(wrong.headers.get("access-control-allow-origin"), "https://app.example");
    assert.equal((await t.stack.call(`${path}/nowhere`, {})).body.code, "unknown_route");
  }
});

Deno.test("a server is for operators and backends unless it is opened to users", async () => {
  await using server = await t.serve({ echo: {} }, { access: "operators" });
  const refused = await server.heal("echo", {}, { as: await t.stack.signUp() });
  assert.deepEqual([refused.status, refused.body.code, server.methods], [403, "forbidden", []]);
  const operator = await t.stack.signUp({ operator: true });
  const { data } = await operator.client.functions.invoke("mcp-execute", {
    body: { server: server.name, tool: "echo" },
  });
  assert.equal((await t.runOf(data)).user_id, operator.id);
  assert.equal((await t.runOf((await server.heal("echo")).body)).user_id, null);

  await t.stack.sql("delete from retry_operators where user_id = $1", [operator.id]);
  assert.equal((await server.heal("echo", {}, { as: operator })).status, 403);
  await t.stack.sql("update mcp_servers set enabled = false where name = $1", [server.name]);
  assert.equal((await server.heal("echo")).body.code, "unknown_server");
});

Deno.test("one user never sees another's rows, also under 100 concurrent requests", async () => {
  await using server = await t.serve({ write: {} });
  const [ann, bob] = [await t.stack.signUp(), await t.stack.signUp()];
  server.failNext({ connection: "drop" }, { connection: "drop" });
  for (const as of [ann, bob]) await server.heal("write", {}, { as });
  const tables = ["retry_runs", "retry_logs", "retry_escalations", "retry_run_failures"];
  await Promise.all(Array.from({ length: 100 }, async (_, i) => {
    if (i % 3 === 0) {
      return assert.equal(
        (await server.heal("write", {}, { as: i % 2 ? bob : undefined })).status,
        200,
      );
    }
    const { data } = await ann.client.from(tables[i % 4]).select("user_id");
    assert.deepEqual(data, [{ user_id: ann.id }]);
  }));
  const operator = await t.stack.signUp({ operator: true });
  assert.equal((await operator.client.from("retry_escalations").select()).data?.length, 2);
});

Deno.test("a user cannot make themselves an operator, nor touch configuration or logs", async () => {
  await using server = await t.serve({ write: {} });
  const user = await t.stack.signUp();
  const { client } = user;
  const { body } = await server.heal("write", {}, { as: user });
  await client.auth.updateUser({ data: { role: "operator", operator: true } });
  assert.ok((await client.from("retry_operators").insert({ user_id: user.id })).error);
  assert.ok((await client.from("mcp_servers").insert({ name: "mine", url: server.url })).error);
  assert.ok((await client.from("retry_policies").insert({ repeatable: true })).error);
  assert.ok((await client.from("retry_runs").delete().eq("id", body.run_id)).error);
  assert.ok((await client.rpc("retry_sweep")).error);
  for (const table of ["mcp_servers", "retry_rules", "retry_fingerprints", "retry_operators"]) {
    assert.deepEqual((await client.from(table).select()).data, [], table);
  }
  const anonymous = createClient(t.stack.url, t.stack.publishableKey, {
    auth: { persistSession: false, autoRefreshToken: false },
  });
  assert.ok((await anonymous.from("retry_runs").select()).error);
});

Deno.test("every table has row-level security, and clients hold only the stated rights", async () => {
  const unprotected =
    "select relname from pg_class where relnamespace = 'public'::regnamespace and relkind = 'r' and not relrowsecurity";
  assert.deepEqual(await t.stack.sql(unprotected), []);
  const granted = (role: string, right: string) =>
    t.stack.sql(
      `select relname from pg_class where relnamespace = 'public'::regnamespace and relkind in ('r', 'v')
      and has_table_privilege($1, oid, $2) order by 1`,
      [role, right],
    ).then((rows) => rows.map((row) => row.relname));
  assert.deepEqual(await granted("anon", "select, insert, update, delete, truncate"), []);
  assert.deepEqual(await granted("authenticated", "insert, update, delete, truncate"), [
    "mcp_servers",
    "retry_policies",
    "retry_rules",
    "retry_stated_waits",
    "retry_webhooks",
  ]);
  const readable = await granted("authenticated", "select");
  assert.ok(
    !readable.includes("retry_run_payloads") && !readable.includes("retry_idempotency_keys"),
  );
  const callable = await t.stack.sql(
    `select proname, prosecdef from pg_proc where pronamespace = 'public'::regnamespace and proname like 'retry%'
    and (has_function_privilege('anon', oid, 'execute') or (provolatile = 'v' and has_function_privilege('authenticated', oid, 'execute')))`,
  );
  // With only its caller's rights, a function can do no more than the policies allow.
  assert.deepEqual(callable, [{ proname: "retry_change_rule", prosecdef: false }]);
});

Deno.test("a user past the request limit is refused until the minute ends, and others are not", async () => {
  await using server = await t.serve({ echo: {} });
  const [ann, bob] = [await t.stack.signUp(), await t.stack.signUp()];
  const answers = await Promise.all(
    Array.from({ length: 63 }, () => server.heal("echo", {}, { as: ann })),
  );
  const refused = answers.filter(({ status }) => status === 429);
  assert.deepEqual([refused.length, refused[0].body.code, server.sends.length], [
    3,
    "too_many_requests",
    60,
  ]);
  assert.ok(Number(refused[0].headers.get("retry-after")) > 0);
  assert.equal((await server.heal("echo", {}, { as: bob })).status, 200);
  await t.stack.sql("update retry_request_counts set created_at = now() - interval '61 s'");
  assert.equal((await server.heal("echo", {}, { as: ann })).status, 200);
});
