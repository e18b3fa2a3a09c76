/** An HTTP server on loopback, whose handler is told when the client disconnects. */

import { CliError, messageOf } from "../errors.ts";

export interface Listener extends AsyncDisposable {
  url: string;
}

const GRACE_MS = 2_000;

export type Handle = (request: Request, disconnected: AbortSignal) => Promise<Response>;

/** `request.signal` alone will not do: Deno also aborts it after a response that was delivered. */
async function watchClient(request: Request, handle: Handle): Promise<Response> {
  const disconnected = new AbortController();
  const abort = () => disconnected.abort();
  const forget = () => request.signal.removeEventListener("abort", abort);
  request.signal.addEventListener("abort", abort);
  const response = await handle(request, disconnected.signal).finally(forget);
  if (!response.body || !response.headers.get("content-type")?.includes("event-stream")) {
    return response;
  }
  const reader = response.body.getReader();
  const events = new ReadableStream({
    async pull(controller) {
      const { done, value } = await reader.read();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel(reason) {
      abort();
      return reader.cancel(reason);
    },
  });
  return new Response(events, response);
}

export function listen(port: number, handle: Handle): Listener {
  let server: Deno.HttpServer<Deno.NetAddr>;
  try {
    server = Deno.serve(
      { hostname: "127.0.0.1", port, onListen() {} },
      (request) => watchClient(request, handle),
    );
  } catch (error) {
    throw new CliError(
      error instanceof Deno.errors.AddrInUse
        ? `Port ${port} is in use. Stop what is using it, or pass --port (0 picks a free one).`
        : `Cannot listen on port ${port}: ${messageOf(error)}`,
    );
  }
  return {
    url: `http://127.0.0.1:${server.addr.port}`,
    async [Symbol.asyncDispose]() {
      const { promise: overdue, resolve } = Promise.withResolvers<void>();
      const timer = setTimeout(resolve, GRACE_MS);
      await Promise.race([server.shutdown(), overdue]);
      clearTimeout(timer);
    },
  };
}
