/**
 * Builds the failures that Mulligan finds without sending, and converts any failure for the log and
 * for repair.
 */

import type { AccountNews, Exchange } from "../diagnosis/evidence.ts";
import { diagnose, type Failure, type FailureCode, maskFailure } from "../diagnosis/mod.ts";
import { maskValues } from "../json/mask.ts";
import type { Json } from "../json/value.ts";
import type { SchemaIssue } from "../schema/mod.ts";
import type { FailureKind } from "./kind.ts";

export type Decider = "rules" | "model" | "operator";

/** A failure as the log holds it, for any subject. */
export interface FailureRecord {
  code: string;
  error: string;
  /** The error with its ids and values masked, so that one kind of failure has one text. */
  pattern: string;
  /** For a tool call. Any other failure's kind is its code and its pattern. */
  kind?: FailureKind;
  /** Set where `code` is a model's new class, which is to be remembered. */
  modelConfidence?: number;
  decidedBy?: Decider;
  mcpErrorCode?: number | null;
  httpStatus?: number | null;
}

const ISSUES_NAMED = 5;

function unsent(code: FailureCode, message: string, reason: string): Failure {
  return {
    ok: false,
    code,
    message,
    reason,
    executed: "no",
    retryAfterMs: null,
    confidence: 1,
    mcpErrorCode: null,
    httpStatus: null,
    sessionLost: false,
    transport: false,
  };
}

/** The message is also used for a denied tool, so it must not reveal whether the tool exists. */
export function unknownTool(server: string, tool: string): Failure {
  const subject = server ? `The server ${JSON.stringify(server)}` : "The server";
  const message = `${subject} has no tool ${JSON.stringify(tool)} that you may call.`;
  return unsent(
    "unknown_tool",
    message,
    "The tool is not in the server's list, or a policy denies it.",
  );
}

export function undecodable(reason: string): Failure {
  return unsent("invalid_arguments", reason, "The arguments cannot be read as one JSON object.");
}

export function failsSchema(issues: readonly SchemaIssue[]): Failure {
  const named = issues.slice(0, ISSUES_NAMED).map(({ message }) => message);
  if (issues.length > ISSUES_NAMED) named.push(`and ${issues.length - ISSUES_NAMED} more`);
  const message = `Invalid arguments: ${named.join("; ")}.`;
  return unsent("invalid_arguments", message, "The arguments do not fit the tool's schema.");
}

export function circuitOpen(waitMs: number): Failure {
  const message = "Calls to this server are paused, because it keeps failing.";
  return {
    ...unsent("circuit_open", message, "The server's breaker is open."),
    retryAfterMs: waitMs,
  };
}

export function statedWait(code: FailureCode, waitMs: number): Failure {
  const message = "Not sent: the server has asked for a wait, which is not over.";
  const reason = "The server stated a wait in answer to an earlier call.";
  return { ...unsent(code, message, reason), retryAfterMs: waitMs };
}

/** The tool had begun, and may have gone on without its answer. */
export function leftUnanswered(question: string): Failure {
  const message = `The server's question got no answer, so it was cancelled. ${question}`.trim();
  const reason = "The server asked with its call still open, and nobody answered in time.";
  return { ...unsent("needs_input", message, reason), executed: "maybe" };
}

export function declined(): Failure {
  return unsent(
    "permission",
    "The user declined this call.",
    "The call needs the user's approval.",
  );
}

const ACCOUNT_CLASSES = {
  renewed: { code: "auth", reason: "The access token had expired." },
  needed: { code: "auth", reason: "The user has no working account on this server." },
  unrenewed: { code: "transient", reason: "The user's token could not be renewed just now." },
} as const;

/** Whether the tool ran stays as the server's own answer showed. */
export function withAccountNews(failure: Failure, { state, message }: AccountNews): Failure {
  return { ...failure, ...ACCOUNT_CLASSES[state], message, confidence: 1, account: state };
}

/** Why the handshake or the tool list failed. An unexplained failure is most often a wrong URL. */
export function connectionFailure(exchange: Exchange, now: number): Failure {
  const call = { tool: "", arguments: {}, listed: true, failsSchema: false, errorEnvelopes: true };
  const failure = diagnose(exchange, { ...call, now });
  if (failure.ok) throw new Error("A failed connection was diagnosed as a success");
  if (exchange.account) return withAccountNews(failure, exchange.account);
  if (failure.code !== "tool_failure" && failure.code !== "not_found") return failure;
  const status = failure.httpStatus ?? 500;
  const advice = status >= 500
    ? ""
    : status >= 300 && status < 400
    ? " The server's URL redirects; register the URL that it leads to."
    : " Check that the server's URL is its MCP endpoint.";
  const cause = failure.message.replace(/\.?$/, ".");
  return { ...failure, message: `Connecting to the server failed: ${cause}${advice}` };
}

/** A failure as repair reads it. */
export function serverErrorOf({ message, detail }: Failure): { message: string; data?: Json } {
  return { message, data: detail };
}

export function toRecord(
  failure: Failure,
  decidedBy: Decider = "rules",
  secrets: readonly string[] = [],
): FailureRecord {
  const { code, message: error, mcpErrorCode, httpStatus } = failure;
  // Mask secrets first: once a secret's digits are masked, the rest of it is no longer recognised.
  const pattern = maskFailure(maskValues(error, secrets));
  return { code, error, pattern, decidedBy, mcpErrorCode, httpStatus };
}

/** Schema faults are one kind of failure when their paths and keywords are the same. */
export function issuesRecord(issues: readonly SchemaIssue[]): FailureRecord {
  const segment = (name: string): string =>
    /^[A-Za-z_$][A-Za-z_$-]{0,63}\d?$/.test(name) ? name : "*";
  const kinds = issues.map(({ path, keyword }) =>
    `${path.replace(/[^/]+/g, segment) || "the arguments"} (${keyword})`
  );
  const pattern = `Invalid arguments at ${
    [...new Set(kinds)].sort().slice(0, ISSUES_NAMED).join(", ")
  }`;
  return { code: "invalid_arguments", error: pattern, pattern };
}
