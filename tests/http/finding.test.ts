import assert from "node:assert/strict";
import { z } from "zod";
import { READ, startMcpServer, toolError } from "../support/mcp-server.ts";
import { startStack, type TestUser } from "../support/stack.ts";

const CONVERSATION = `Ticket 7, ('a') \\ 100%_`;
const idsOf = (...answers) => answers.map((answer) => answer.run_id);

async function found(as: TestUser, name: string, args: object) {
  const { data, error } = await as.client.rpc(name, args);
  assert.equal(error, null);
  return idsOf(...data);
}
const find = (as: TestUser, args: object = {}) => found(as, "retry_find_runs", args);
const search = (as: TestUser, typed: string, args: object = {}) =>
  found(as, "retry_search_runs", { typed, ...args });

Deno.test("finding runs", async (t) => {
  await using stack = await startStack();
  await using server = await startMcpServer({
    refund: { input: z.object({ order: z.number() }) },
    lookup: { annotations: READ },
    post: { run: () => toolError("The ledger rejected the entry") },
  });
  for (const name of ["shop", "crm"]) await stack.addServer(name, server.url);
  const operator = await stack.signUp({ operator: true });
  const [ann, bob] = [await stack.signUp(), await stack.signUp()];
  const call = async (as, server: string, tool: string, more = {}) =>
    (await stack.call("mcp-execute", { server, tool, retry: true, ...more }, { as })).body;

  const open = await call(ann, "shop", "refund", { conversation_id: CONVERSATION });
  const closed = await call(ann, "shop", "refund");
  await stack.call(`escalations/${closed.escalation.id}/resolve`, { action: "abort" });
  const write = await call(ann, "shop", "post");
  const bobs = await call(bob, "crm", "lookup");
  const backends = await call(undefined, "shop", "lookup");
  const [{ failure_fingerprint: fingerprint }] = await stack.sql(
    "select failure_fingerprint from retry_run_failures where run_id = $1",
    [open.run_id],
  );
  const ABOUT_ANN = [
    [{ of_user: ann.id }, [write, closed, open]],
    [{ of_status: "escalated" }, [open]],
    [{ of_status: "settled" }, [closed]],
    [{ of_status: "failed" }, [write]],
    [{ of_status: "failed_write" }, [write]],
    [{ of_tool: "refund", of_kind: "tool_call" }, [closed, open]],
    [{ part_of_tool: "FUN" }, [closed, open]],
    [{ of_server: "shop", of_user: ann.id, most: 2 }, [write, closed]],
    [{ conversation: CONVERSATION }, [open]],
    [{ fingerprint }, [closed, open]],
    [{ fingerprint, of_status: "settled" }, [closed]],
  ];
  const NAMING_ANN = [
    [open.run_id.slice(0, 8).toUpperCase(), [open]],
    [open.run_id, [open]],
    [open.escalation.id.slice(0, 13), [open]],
    [open.run_id.slice(-8), [open]],
    [open.escalation.id.slice(-12), [open]],
    [CONVERSATION, [open]],
    [CONVERSATION.slice(1, -1), [open]],
    ["Shop / Ref", [closed, open]],
    ...[ann.id.slice(0, 23), ann.id.slice(-8), ann.id, ann.email.toUpperCase()]
      .map((text) => [text, [write, closed, open]]),
  ];

  await t.step("an operator and the owner find runs by each filter and each text", async () => {
    for (const as of [operator, ann]) {
      for (const [args, runs] of ABOUT_ANN) {
        assert.deepEqual(await find(as, args), idsOf(...runs), JSON.stringify(args));
      }
      for (const [text, runs] of NAMING_ANN) {
        assert.deepEqual(await search(as, text), idsOf(...runs), text);
      }
    }
    assert.deepEqual(await find(operator), idsOf(backends, bobs, write, closed, open));
    assert.deepEqual(await search(operator, "lookup"), idsOf(backends, bobs));
  });

  await t.step("another user learns nothing of those runs, nor an email address", async () => {
    for (const [args] of ABOUT_ANN) assert.deepEqual(await find(bob, args), []);
    for (const [text] of NAMING_ANN) assert.deepEqual(await search(bob, text), []);
    assert.deepEqual(await find(bob), idsOf(bobs));
    assert.deepEqual(await search(bob, "lookup"), idsOf(bobs));
    const emails = async ({ client }) =>
      (await client.rpc("retry_user_emails", { ids: [ann.id] })).data;
    assert.deepEqual(await emails(bob), []);
    assert.deepEqual(await emails(operator), [{ user_id: ann.id, email: ann.email }]);
  });

  await t.step("nobody finds anything without signing in", async () => {
    const { client } = await stack.signUp();
    await client.auth.signOut();
    const calls = {
      retry_find_runs: {},
      retry_search_runs: { typed: "shop" },
      retry_user_emails: { ids: [ann.id] },
    };
    for (const [name, args] of Object.entries(calls)) {
      assert.match((await client.rpc(name, args)).error.message, /permission denied/);
    }
  });

  await t.step("text is never a pattern, and part of an address finds nobody", async () => {
    for (
      const text of ["", "%%", "T_cket", "sh_p", ".*", "''", "\\d", "--------", "@example.com"]
    ) {
      assert.deepEqual(await search(operator, text), [], text);
    }
    assert.deepEqual(await find(operator, { part_of_tool: "%" }), []);
  });

  await t.step("a run is found while it runs, and with very long names after", async () => {
    const long = Array.from({ length: 500 }, () => crypto.randomUUID()).join("");
    const [{ id }] = await stack.sql(
      `insert into retry_runs (user_id, kind, server, tool, conversation_id)
       values ($1, 'tool_call', 'slow', $2, 'brief') returning id`,
      [bob.id, long],
    );
    for (const text of ["slow", "brief"]) assert.deepEqual(await search(bob, text), [id]);
    assert.deepEqual(await find(operator, { of_status: "running" }), [id]);
    assert.deepEqual(await search(ann, "slow"), []);
    await stack.sql(
      "update retry_runs set status = 'failed', conversation_id = tool where id = $1",
      [
        id,
      ],
    );
    for (const args of [{ conversation: long }, { of_tool: long }]) {
      assert.deepEqual(await find(operator, args), [id]);
    }
  });

  await t.step("pages hold each run once, also where many began at one moment", async () => {
    const rows = await stack.sql(
      `with runs as (
        insert into retry_runs (user_id, kind, server, tool, conversation_id, status, created_at)
        select $1, 'tool_call', 'bulk', 'tool_' || n % 2, 'talk', 'failed',
          now() + n / 7 * interval '1 hour'
        from generate_series(1, 23) n returning *
      )
      insert into retry_run_failures (
        run_id, failure_fingerprint, user_id, code, message, recovered, created_at
      )
      select id, 'bulky', user_id, 'auth', 'No', false, now() + random() * interval '1 day' from runs
      returning run_id`,
      [bob.id],
    );
    const since = new Date(Date.now() - 60_000).toISOString();
    const lookups = [
      (page) => find(bob, { of_server: "bulk", since, ...page }),
      (page) => find(operator, { conversation: "talk", ...page }),
      (page) => find(operator, { fingerprint: "bulky", ...page }),
      (page) => search(operator, "bulk", page),
    ];
    for (const lookUp of lookups) {
      const seen = [];
      for (let page = {};;) {
        const ids = await lookUp({ ...page, most: 5 });
        if (ids.length === 0) break;
        seen.push(...ids);
        const { data } = await stack.admin.from("retry_runs").select().eq("id", ids.at(-1))
          .single();
        page = { before_at: data.created_at, before_id: data.id };
      }
      assert.deepEqual(seen.sort(), idsOf(...rows).sort());
    }
  });
});
