/** An HTTP server on loopback, whose handler is told when the client disconnects. */

import { CliError, messageOf } from "../errors.ts";

export interface Listener extends AsyncDisposable {
  url: string;
}

const GRACE_MS = 2_000;

export function listen(
  port: number,
  handle: (request: Request, disconnected: AbortSignal) => Promise<Response>,
): Listener {
  let server: Deno.HttpServer<Deno.NetAddr>;
  try {
    server = Deno.serve(
      { hostname: "127.0.0.1", port, onListen() {} },
      (request, info) => {
        // `request.signal` will not do: Deno also aborts it after a response that was delivered.
        const disconnected = new AbortController();
        info.completed.catch(() => disconnected.abort());
        return handle(request, disconnected.signal);
      },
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
