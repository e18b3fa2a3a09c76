/** One repairable call in a chat turn, beside the AI SDK's own tool loop. Counts, not times. */

import { createMCPClient } from "@ai-sdk/mcp";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs } from "ai";
import { startScriptedModel } from "../tests/support/scripted-model.ts";
import { CORRECT, REPAIRABLE, type Rig, TOOL } from "./rig.ts";

const PROMPT = "Find my invoices.";

export async function benchChat(rig: Rig): Promise<void> {
  await using model = startScriptedModel();
  // It gets the call wrong, mends it if it is shown the error, and answers once the tool has run.
  model.always(({ messages, tools }) => {
    if (rig.server.effects.length > 0) return "Here they are.";
    const { name } = tools.map((tool: { function: object }) => tool.function)
      .find(({ name }: { name: string }) => name.endsWith(TOOL));
    return {
      toolCalls: [{ name, arguments: messages.at(-1).role === "tool" ? CORRECT : REPAIRABLE }],
    };
  });
  async function count(turn: () => Promise<unknown>): Promise<string> {
    rig.forget();
    model.requests.length = 0;
    await turn();
    if (rig.server.effects.length !== 1) throw new Error("The turn did not run the tool once.");
    return `${model.requests.length} model calls and ${rig.server.sends.length} sent`;
  }

  await using chat = await rig.startFunction("chat", model.env);
  const user = await rig.stack.signUp();
  const ours = await count(() => chat.post(user, JSON.stringify({ message: PROMPT })));

  const client = await createMCPClient({ transport: { type: "http", url: rig.server.url } });
  const provider = createOpenAICompatible({ name: "scripted", baseURL: model.env.OPENAI_BASE_URL });
  const tools = await client.tools();
  const theirs = await count(() =>
    generateText({ model: provider("scripted"), prompt: PROMPT, tools, stopWhen: stepCountIs(5) })
  );
  await client.close();
  console.log(`a chat turn with one repairable call: ${ours}; the AI SDK's loop: ${theirs}`);
}
