/** What came of talking to an MCP server, as plain data. */

import type { Json, JsonObject } from "../json/value.ts";

/** `hadSession` tells whether the request carried a session id, where that is known. */
export type Evidence =
  /** A `tools/call` result, whole: `content`, `structuredContent`, `isError`, `resultType`... */
  | { type: "result"; result: JsonObject }
  /** The server answered with a JSON-RPC error. */
  | { type: "jsonrpc_error"; code: number; message: string; data?: Json; hadSession?: boolean }
  /** The MCP endpoint answered with something that is no JSON-RPC reply, whatever the status. */
  | {
    type: "http";
    status: number;
    /** Names are in lower case. */
    headers: Record<string, string>;
    body: string;
    hadSession?: boolean;
  }
  /** No answer: the connection failed, dropped or stalled. */
  | { type: "network"; cause: "unreachable" | "dropped" | "timeout"; message: string }
  /** Our own host would not let the request out, which says nothing of the server. */
  | { type: "withheld"; message: string; retryAfterMs: number | null }
  /** The client threw something that says neither how far the request got nor who refused it. */
  | { type: "thrown"; message: string }
  /** The tool was alive and at work when the time for it ran out. */
  | { type: "unfinished"; message: string }
  /** Our own side stopped listening, which says nothing of the server. */
  | { type: "interrupted"; message: string }
  /** The answer was past the size limit, or was no valid MCP. */
  | { type: "unusable_reply"; message: string };

/** What a source knows of the user's own account, where that is why a request failed. */
export interface AccountNews {
  /**
   * `renewed`: the token was refreshed. `unrenewed`: refreshing failed, but may work later.
   * `needed`: the user must connect.
   */
  state: "renewed" | "unrenewed" | "needed";
  message: string;
}

export interface Exchange {
  /**
   * `connect` covers the handshake and the tool list, `call` the `tools/call` request. A failure
   * while connecting, or an `unreachable` or `withheld` one, proves that the tool did not run.
   */
  phase: "connect" | "call";
  evidence: Evidence;
  /** Where the call started a task in a session: what the source needs to find that again. */
  session?: JsonObject;
  /** The server asked the user something with the call still open, and was told `cancel`. */
  unansweredQuestion?: string;
  account?: AccountNews;
}
