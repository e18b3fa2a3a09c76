import assert from "node:assert/strict";
import { listen } from "../../cli/stack/listen.ts";
import { until } from "../support/until.ts";
import { startStack } from "../support/stack.ts";

Deno.test("the embedded stack", async (t) => {
  await using stack = await startStack();
  const [ann, bob] = [await stack.signUp(), await stack.signUp()];
  await stack.sql("create table notes (owner uuid)");
  await stack.sql("alter table notes enable row level security");
  await stack.sql("create policy own on notes using (owner = auth.uid())");
  await stack.sql("grant select on notes to authenticated, service_role");
  await stack.sql("insert into notes values ($1), ($2), ($2)", [ann.id, bob.id]);

  await t.step("keeps roles apart under 120 requests at once", async () => {
    const callers = [[ann.client, 1], [bob.client, 2], [stack.admin, 3]];
    await Promise.all(Array.from({ length: 120 }, async (_, n) => {
      const [client, rows] = callers[n % 3];
      assert.equal((await client.from("notes").select()).data.length, rows);
    }));
  });

  await t.step("grants nothing that the migrations did not", async () => {
    const granted = await stack.sql(
      `select relname from pg_class where relnamespace = 'public'::regnamespace and relkind = 'r'
       and has_table_privilege('anon', oid, 'select, insert, update, delete')`,
    );
    assert.deepEqual(granted, []);
  });

  await t.step("serves others while one client's body is still arriving", async () => {
    const { readable, writable } = new TransformStream();
    const writer = writable.getWriter();
    const slow = fetch(`${stack.url}/auth/v1/token?grant_type=password`, {
      method: "POST",
      headers: { apikey: stack.publishableKey, "content-type": "application/json" },
      body: readable.pipeThrough(new TextEncoderStream()),
    });
    await writer.write(`{"email": "${ann.email}",`);
    assert.equal((await bob.client.from("notes").select()).data.length, 2);
    await writer.write(`"password": "${ann.password}"}`);
    await writer.close();
    assert.equal((await (await slow).json()).user.id, ann.id);
  });

  await t.step("lets a page on another origin reach Auth, the Data API and functions", async () => {
    const origin = "http://localhost:3000";
    for (const path of ["auth/v1/signup", "rest/v1/retry_runs", "functions/v1/mcp-execute"]) {
      const asks = {
        "access-control-request-method": "POST",
        "access-control-request-headers": "apikey",
      };
      const url = `${stack.url}/${path}`;
      const preflight = await fetch(url, { method: "OPTIONS", headers: { origin, ...asks } });
      const answer = await fetch(url, { method: "POST", headers: { origin } });
      for (const response of [preflight, answer]) {
        await response.text();
        assert.ok(
          ["*", origin].includes(response.headers.get("access-control-allow-origin")),
          path,
        );
      }
      assert.ok(preflight.ok, path);
      assert.match(preflight.headers.get("access-control-allow-headers"), /apikey/);
    }
  });

  await t.step("answers an unknown function in the common error shape", async () => {
    const { status, body } = await stack.call("constructor", {});
    assert.deepEqual([status, body.success, body.code], [404, false, "unknown_route"]);
  });

  await t.step("gives the console its address and the publishable key alone", async () => {
    const config = await (await fetch(`${stack.url}/console/config.json`)).json();
    assert.deepEqual(config, { url: stack.url, publishable_key: stack.publishableKey });
  });

  await t.step("keeps that key from a page under another name", async () => {
    using socket = await Deno.connect({ hostname: "127.0.0.1", port: +new URL(stack.url).port });
    const request = "GET /console/config.json HTTP/1.0\r\nHost: rebound.example\r\n\r\n";
    await socket.write(new TextEncoder().encode(request));
    const reply = new Uint8Array(12);
    await socket.read(reply);
    assert.match(new TextDecoder().decode(reply), / 403$/);
  });
});

Deno.test("a handler's signal aborts when the client disconnects, and only then", async () => {
  const signals = new Map();
  await using server = listen(0, async (request, signal) => {
    const path = new URL(request.url).pathname;
    signals.set(path, signal);
    if (path === "/waits") await until(() => signal.aborted);
    const events = new ReadableStream({
      start(controller) {
        controller.enqueue(new Uint8Array(1));
        if (path !== "/streams") controller.close();
      },
    });
    return new Response(events, { headers: { "content-type": "text/event-stream" } });
  });
  await (await fetch(`${server.url}/ends`)).text();
  await (await fetch(`${server.url}/streams`)).body.cancel();
  const client = new AbortController();
  const waiting = fetch(`${server.url}/waits`, { signal: client.signal });
  await until(() => signals.has("/waits"));
  client.abort();
  await assert.rejects(waiting);
  await until(() => signals.get("/waits").aborted && signals.get("/streams").aborted);
  assert.equal(signals.get("/ends").aborted, false);
});
