/** A stack, a scripted model and a mail server, shared by the tests of one file. */

import assert from "node:assert/strict";
import { z } from "zod";
import { READ, startMcpServer, type TestMcpServer, type TestTool } from "./mcp-server.ts";
import { type ScriptedModel, startScriptedModel } from "./scripted-model.ts";
import { type Loose, startStack, type TestStack, type TestUser } from "./stack.ts";

export const MAIL = { to: "ann@example.com", text: "Lunch at one?" };

export function mailTools(): Record<string, TestTool> {
  return {
    search: {
      input: z.object({ query: z.string(), limit: z.number().optional() }),
      annotations: READ,
    },
    send: { input: z.object({ to: z.string(), text: z.string() }), run: () => "sent" },
    purge: {
      input: z.object({ folder: z.string(), days: z.number().optional() }),
      annotations: { destructiveHint: true },
      run: () => "purged",
    },
  };
}

export const user = (content: string) => ({ role: "user", content });
export const codes = (body: Loose) => body.tool_calls.map((call: Loose) => call.code);
/** What a request to the model says of each call so far. */
export const reportsIn = (request: Loose) =>
  request.messages.filter(({ role }: Loose) => role === "tool")
    .map(({ content }: Loose) => JSON.parse(content));

export function gate() {
  const { promise: opened, resolve: open } = Promise.withResolvers<void>();
  return { opened, open };
}

function sceneOf(stack: TestStack, model: ScriptedModel, mail: TestMcpServer, me: TestUser) {
  const server = `mail${mail.port}`;
  const call = (tool: string, args: unknown) => ({ name: `${server}__${tool}`, arguments: args });
  const post = (body: Loose, as = me) => stack.call("chat", { servers: [server], ...body }, { as });
  return {
    stack,
    model,
    mail,
    me,
    server,
    call,
    /** A step in which the model makes one call. */
    calls: (tool: string, args: unknown) => ({ toolCalls: [call(tool, args)] }),
    post,
    /** The answer to a request that must not be refused. */
    async chat(body: Loose, as = me): Promise<Loose> {
      const answer = await post(body, as);
      assert.equal(answer.status, 200, answer.text);
      return answer.body;
    },
    escalations: () =>
      stack.sql("select * from retry_escalations where user_id = $1 order by created_at", [me.id]),
  };
}
export type Scene = ReturnType<typeof sceneOf>;

/** Like `Deno.test`. Each test gets its own user and its own mail server. */
export function chatTests(env: Record<string, string> = {}) {
  let model: ScriptedModel;
  let stack: TestStack;
  Deno.test.beforeAll(async () => {
    model = startScriptedModel();
    stack = await startStack({ env: { ...model.env, MULLIGAN_BACKOFF_MS: "1", ...env } });
  });
  Deno.test.afterAll(async () => {
    await stack.stop();
    await model.stop();
  });
  return (name: string, run: (scene: Scene) => Promise<void>): void =>
    Deno.test(name, { sanitizeOps: false, sanitizeResources: false }, async () => {
      model.reset();
      await using mail = await startMcpServer(mailTools());
      const scene = sceneOf(stack, model, mail, await stack.signUp());
      await stack.sql("delete from mcp_servers");
      await stack.addServer(scene.server, mail.url);
      await run(scene);
    });
}
