/**
 * Asks one question through supabase-js, and asks you before any tool that needs approval.
 *
 *     SUPABASE_URL=... SUPABASE_SECRET_KEY=... deno run -A examples/chat/ask.ts "Find my invoices"
 */

import { createClient, FunctionsHttpError } from "@supabase/supabase-js";

interface Answer {
  error: string | null;
  message: { content: string };
  messages: object[];
  tool_calls: { tool: string; error: string | null; fixes: { description: string }[] }[];
  pending: { id: string; tool: string; arguments: object; reason: string }[];
}

const { SUPABASE_URL, SUPABASE_SECRET_KEY } = Deno.env.toObject();
if (!SUPABASE_URL || !SUPABASE_SECRET_KEY || Deno.args.length === 0) {
  console.error("Set SUPABASE_URL and SUPABASE_SECRET_KEY, and give a question as the argument.");
  Deno.exit(2);
}
const supabase = createClient(SUPABASE_URL, SUPABASE_SECRET_KEY, {
  auth: { autoRefreshToken: false },
});

const conversation_id = crypto.randomUUID();
const messages: object[] = [{ role: "user", content: Deno.args.join(" ") }];
const approvals: Record<string, boolean> = {};

while (true) {
  const { data, error } = await supabase.functions.invoke<Answer>("chat", {
    body: { conversation_id, messages, approvals },
  });
  if (!data) {
    console.error(error instanceof FunctionsHttpError ? (await error.context.json()).error : error);
    Deno.exit(1);
  }
  messages.push(...data.messages);
  for (const call of data.tool_calls) {
    console.log(`${call.tool}: ${call.error ?? "done"}`);
    for (const fix of call.fixes) console.log(`  ${fix.description}`);
  }
  if (data.pending.length === 0) {
    console.log(data.error ?? data.message.content);
    break;
  }
  for (const call of data.pending) {
    approvals[call.id] = confirm(
      `${call.reason} Run ${call.tool} with ${JSON.stringify(call.arguments)}?`,
    );
  }
}
