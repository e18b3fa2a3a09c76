/** Routes a request as Supabase's gateway does: to Auth, the Data API, a function or the console. */

import { messageOf } from "../errors.ts";
import type { ConsoleFiles } from "./console.ts";
import type { Handler } from "./functions.ts";
import type { SupabaseApi } from "./supabase.ts";

export interface Services {
  api: SupabaseApi;
  functions: Map<string, Handler>;
  consoleFiles: ConsoleFiles;
  log(line: string): void;
}

const LOOPBACK_NAME = /^(127\.0\.0\.1|\[::1\]|(.+\.)?localhost)$/;
const MAX_API_BODY_BYTES = 32 * 1024 * 1024;

function refuse(status: number, code: string, error: string): Response {
  return Response.json({ success: false, code, error }, {
    status,
    headers: { "access-control-allow-origin": "*" },
  });
}

/** `signal` aborts when the client disconnects. */
export async function route(
  services: Services,
  request: Request,
  signal: AbortSignal,
): Promise<Response> {
  const url = new URL(request.url);
  try {
    return await dispatch(services, request, url, signal) ??
      refuse(404, "unknown_route", `Nothing is served at ${url.pathname}.`);
  } catch (cause) {
    const error = messageOf(cause);
    if (!signal.aborted) {
      services.log(JSON.stringify({ level: "error", path: url.pathname, error }));
    }
    return refuse(500, "internal", error);
  }
}

function dispatch(
  { api, functions, consoleFiles }: Services,
  request: Request,
  url: URL,
  signal: AbortSignal,
): Promise<Response | undefined> | Response | undefined {
  const path = url.pathname;
  if (/^\/(auth|rest)\/v1\//.test(path)) return serveApi(api, request);
  if (path.startsWith("/functions/v1/")) {
    const { method, headers, body } = request;
    const inner = url.origin + path.slice("/functions/v1".length) + url.search;
    return functions.get(path.split("/")[3])?.(
      new Request(inner, { method, headers, body, signal }),
    );
  }
  if (path === "/" || path === "/console") return Response.redirect(new URL("/console/", url));
  if (!path.startsWith("/console/")) return;
  // A page that points its own name at 127.0.0.1 could read the publishable key, and sign up.
  if (!LOOPBACK_NAME.test(url.hostname)) {
    return refuse(403, "forbidden", "Open the console at 127.0.0.1 or localhost.");
  }
  return consoleFiles(path.slice("/console/".length));
}

async function serveApi(api: SupabaseApi, request: Request): Promise<Response> {
  const { method, headers } = request;
  if (method === "OPTIONS" && headers.has("access-control-request-method")) {
    return new Response(null, {
      status: 204,
      headers: {
        "access-control-allow-origin": "*",
        "access-control-allow-methods": "GET, HEAD, POST, PUT, PATCH, DELETE",
        "access-control-allow-headers": headers.get("access-control-request-headers") ?? "",
        "access-control-max-age": "86400",
      },
    });
  }
  // Read first: a slow sender must not hold the database while its body trickles in.
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of request.body ?? []) {
    size += chunk.length;
    if (size > MAX_API_BODY_BYTES) return refuse(413, "too_large", "The body is over 32 MB.");
    chunks.push(chunk);
  }
  const body = size > 0 ? new Blob(chunks) : null;
  const response = await api(new Request(request.url, { method, headers, body }));
  response.headers.set("access-control-allow-origin", "*");
  response.headers.set("access-control-expose-headers", "*");
  return response;
}

/** A `fetch` that reaches Auth and the Data API without a socket. */
export function inProcessFetch(api: SupabaseApi): typeof fetch {
  return (input, init) =>
    new Promise((resolve, reject) => {
      const request = new Request(input, init);
      const abort = () => reject(request.signal.reason);
      request.signal.addEventListener("abort", abort);
      api(request).then(resolve, reject)
        .finally(() => request.signal.removeEventListener("abort", abort));
    });
}
