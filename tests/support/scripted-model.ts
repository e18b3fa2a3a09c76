/** An OpenAI-compatible server on loopback that says what a test tells it to. */

// Not imported from stack.ts, which would load the whole stack.
type Loose = ReturnType<typeof JSON.parse>;

export interface ScriptedCall {
  name: string;
  /** An object, or raw text. */
  arguments: unknown;
  id?: string;
  extra_content?: unknown;
}

export interface ScriptedReply {
  text?: string;
  refusal?: string;
  toolCalls?: ScriptedCall[];
  finishReason?: string;
}

/** Sent as it is. */
export interface RawReply {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

type Said = string | ScriptedReply | RawReply | Response;
export type Step = Said | ((request: Loose) => Said | Promise<Said>);
export type ScriptedModel = ReturnType<typeof startScriptedModel>;

export const SCRIPTED_USAGE = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 };

/** Server-sent events, one for each chunk. */
export function eventStream(chunks: Iterable<unknown> | AsyncIterable<unknown>): Response {
  async function* lines() {
    for await (const chunk of chunks) yield `data: ${JSON.stringify(chunk)}\n\n`;
    yield "data: [DONE]\n\n";
  }
  return new Response(ReadableStream.from(lines()).pipeThrough(new TextEncoderStream()), {
    headers: { "content-type": "text/event-stream" },
  });
}

export function deltaChunk(delta: unknown, finish_reason: string | null = null) {
  return { object: "chat.completion.chunk", choices: [{ index: 0, delta, finish_reason }] };
}

const pieces = (text = "") => text.match(/[^]{1,8}/gu) ?? [];

function completion(reply: ScriptedReply, request: Loose): Response {
  const calls = reply.toolCalls?.map((call) => ({
    id: call.id ?? `call_${crypto.randomUUID().slice(0, 8)}`,
    type: "function",
    function: {
      name: call.name,
      arguments: typeof call.arguments === "string"
        ? call.arguments
        : JSON.stringify(call.arguments),
    },
    extra_content: call.extra_content,
  }));
  const finish_reason = reply.finishReason ?? (calls ? "tool_calls" : "stop");
  if (!request.stream) {
    const { text: content = null, refusal } = reply;
    const message = { role: "assistant", content, refusal, tool_calls: calls };
    const choices = [{ index: 0, message, finish_reason }];
    return Response.json({ object: "chat.completion", choices, usage: SCRIPTED_USAGE });
  }
  return eventStream([
    deltaChunk({ role: "assistant", refusal: reply.refusal }),
    ...pieces(reply.text).map((content) => deltaChunk({ content })),
    ...(calls ?? []).flatMap((call, index) =>
      [
        { ...call, index, function: { name: call.function.name, arguments: "" } },
        ...pieces(call.function.arguments).map((text) => ({
          index,
          function: { arguments: text },
        })),
      ].map((part) => deltaChunk({ tool_calls: [part] }))
    ),
    deltaChunk({}, finish_reason),
    ...request.stream_options?.include_usage ? [{ choices: [], usage: SCRIPTED_USAGE }] : [],
  ]);
}

export function startScriptedModel() {
  const UNSCRIPTED = { status: 418, body: { error: { message: "no reply is scripted" } } };
  const requests: Loose[] = [];
  const queue: Step[] = [];
  let fallback: Step = UNSCRIPTED;

  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (incoming) => {
    const request = await incoming.json();
    requests.push(request);
    const step = queue.shift() ?? fallback;
    const said = typeof step === "function" ? await step(request) : step;
    if (said instanceof Response) return said;
    if (typeof said === "string") return completion({ text: said }, request);
    if (!("status" in said)) return completion(said, request);
    return typeof said.body === "string"
      ? new Response(said.body, said)
      : Response.json(said.body ?? {}, said);
  });

  const stop = () => server.shutdown();
  return {
    /** The settings that point a stack at this server. */
    env: {
      OPENAI_BASE_URL: `http://127.0.0.1:${server.addr.port}/v1`,
      OPENAI_API_KEY: "scripted-model-key",
    },
    /** The bodies received so far. */
    requests,
    /** Queues one step for each request to come. */
    reply(...steps: Step[]): void {
      queue.push(...steps);
    },
    /** What to say whenever the queue is empty. */
    always(step: Step): void {
      fallback = step;
    },
    reset(): void {
      requests.length = queue.length = 0;
      fallback = UNSCRIPTED;
    },
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
