/**
 * Reads what an MCP client or `fetch` threw, on Node or on Deno, by its shape. Only the signs in
 * `neverConnected` prove that nothing was sent. After any other, the tool may have run.
 */

import { type Json, objectOf } from "../json/value.ts";
import type { Evidence } from "./evidence.ts";

type Thrown = { [field: string]: unknown };

const MOST_CAUSES = 8;
const STATUS_BY_NAME = new Map([["UnauthorizedError", 401], ["InsufficientScopeError", 403]]);
/** The official v1 client reports these of its own as if the server had sent them. */
const V1_NO_ANSWER = /^MCP error -3200[01]: (?:Connection closed|Request timed out|Maximum total)/;
const V1_HTTP = /^(?:Streamable HTTP error: )?Error POSTing to endpoint(?: \(HTTP (\d{3})\))?: /;
const NO_ANSWER =
  /^(?:fetch failed|terminated|connection closed|error sending request|error reading a body)|\btime(?:d )?out\b|ECONNRESET|EPIPE|UND_ERR_/i;

export function messageOf(error: unknown): string {
  const hasMessage = typeof error === "object" && error !== null && "message" in error;
  return String(hasMessage ? error.message : error);
}

/** Carries evidence through an SDK that would otherwise lose part of it. */
export class EvidenceError extends Error {
  constructor(message: string, readonly evidence: Evidence) {
    super(message);
  }
}

function neverConnected({ code, syscall, message, errors }: Thrown): boolean {
  // Node tries each address of a host, and reports them together.
  if (Array.isArray(errors)) return errors.length > 0 && errors.every(isFailedConnect);
  return isFailedConnect({ syscall }) ||
    /^(?:UND_ERR_CONNECT_TIMEOUT|ECONNREFUSED|ENOTFOUND|NOT_CONNECTED)$|_CERT|^CERT_/.test(
      `${code}`,
    ) ||
    // An SDK that has no transport, and then Deno's two wordings.
    /^Not connected$|^error sending request.*: (?:client error \(Connect\)|error trying to connect)/
      .test(`${message}`);
}

function isFailedConnect(error: unknown): boolean {
  return ["connect", "getaddrinfo"].includes(`${objectOf(error).syscall}`);
}

function endpointAnswer(error: Thrown, message: string): Evidence | undefined {
  const { name, code, data } = error;
  const v1 = V1_HTTP.exec(message);
  const [status, body] = name === "SdkHttpError"
    ? [error.status, objectOf(data).text]
    : name === "MCPClientError"
    ? [error.statusCode, error.responseBody]
    : [v1 ? Number(v1[1] ?? code) : STATUS_BY_NAME.get(`${name}`), message.replace(V1_HTTP, "")];
  if (typeof status === "number" && status >= 300) {
    return { type: "http", status, headers: {}, body: typeof body === "string" ? body : message };
  }
  const isRpc = typeof code === "number" && (code < 0 || /^(?:Mcp|Protocol)/i.test(`${name}`));
  if (!isRpc || V1_NO_ANSWER.test(message)) return undefined;
  return { type: "jsonrpc_error", code, message, data: data as Json | undefined };
}

function read(thrown: unknown): Evidence {
  const chain: Thrown[] = [];
  for (let link = thrown; link instanceof Object && chain.length < MOST_CAUSES;) {
    if (link instanceof EvidenceError) return link.evidence;
    chain.push(link as Thrown);
    link = (link as Thrown).cause;
  }
  const message = messageOf(thrown);
  const answer = chain.length > 0 ? endpointAnswer(chain[0], message) : undefined;
  if (answer) return answer;

  // Deno puts the server's address before its reason, and only operators should see that address.
  const reason = (chain.map(messageOf).findLast(Boolean) ?? message)
    .replace(/^error sending request.*?: (client error \(\w+\): )?/, "");
  if (chain.some(neverConnected)) {
    return { type: "network", cause: "unreachable", message: `Could not connect: ${reason}` };
  }
  const signs = chain.flatMap((link) => [`${link.message}`, `${link.code}`]);
  if (!V1_NO_ANSWER.test(message) && !signs.some((sign) => NO_ANSWER.test(sign))) {
    const status = chain[0]?.status ?? chain[0]?.statusCode;
    return {
      type: "thrown",
      message: typeof status === "number" ? `HTTP ${status}: ${message}` : message,
    };
  }
  return /time(?:d )?out/i.test(reason)
    ? { type: "network", cause: "timeout", message: `No answer came: ${reason}` }
    : { type: "network", cause: "dropped", message: `The connection dropped: ${reason}` };
}

/** Takes any value at all, and never throws. */
export function evidenceOfThrow(thrown: unknown): Evidence {
  try {
    return read(thrown);
  } catch {
    return { type: "thrown", message: "The client threw a value that cannot be read." };
  }
}

/** `fetch` and the store wrap what went wrong, and only the cause says what that was. */
export function messageOfCause(error: unknown): string {
  return messageOf((error as Error | undefined)?.cause ?? error);
}
