/** Calls to the Edge Functions. None is ever repeated, and no number is rounded on the way. */

import type { TokenAnswer, TokenList } from "../../shared/accounts/schemas.ts";
import type { Connect } from "../../shared/accounts/wording.ts";
import type { WebhookTestAnswer } from "../../shared/alerts/schemas.ts";
import type { ClassificationAnswer } from "../../shared/classification/answer.ts";
import { tryParseJson } from "../../shared/core/json/parse.ts";
import { isJsonObject, type Json, type JsonObject } from "../../shared/core/json/value.ts";
import type { Fix } from "../../shared/core/loop/fix.ts";
import type { TemplateAnswer } from "../../shared/templates/contract.ts";
import { cellOf } from "../ui/kept.ts";
import type { Session } from "./session.ts";
import type { Question, Wait } from "./waiting.ts";

/** What a subject's function answers. */
export type Answer = JsonObject & {
  success: boolean;
  code: string | null;
  error: string | null;
  run_id: string | null;
  attempts: number;
  fixes: Fix[];
  escalation: { id: string; reason: string } | null;
  warnings?: string[];
  waiting?: Wait;
  connect?: Connect;
  /** True where nothing was sent, and this is the answer of an identical earlier write. */
  replayed?: boolean;
};

/** Whether a call that failed may have changed something all the same. */
export function mayHaveWritten({ success, waiting, metadata }: Answer): boolean {
  if (success || waiting || !isJsonObject(metadata)) return false;
  return metadata.executed !== "no" && metadata.read_only !== true;
}

export type TemplateResult =
  & Answer
  & Pick<TemplateAnswer, "template" | "output" | "row_errors" | "row_lines">;
export type ClassificationResult = Answer & Pick<ClassificationAnswer, "classification" | "report">;

export function isTemplateResult(answer: Answer): answer is TemplateResult {
  return Array.isArray(answer.row_errors);
}

export function isClassificationResult(answer: Answer): answer is ClassificationResult {
  return isJsonObject(answer.report);
}

/** `answer` is null until the run has ended, and for a run whose answer is not kept. */
export interface Standing {
  status: string;
  waiting: Wait | null;
  answer: Answer | null;
}

export interface Reply {
  action: "accept" | "decline";
  content?: JsonObject;
}

export interface Tool {
  server: string;
  name: string;
  description?: string;
  inputSchema: JsonObject;
  mode: "allow" | "ask";
  read_only: boolean;
  repeatable: boolean;
}

/** A server that did not list its tools. With `connect`, it only lacks the user's account. */
export interface Unavailable {
  server: string;
  error: string;
  connect?: Connect;
}

export interface Catalogue {
  tools: Tool[];
  unavailable: Unavailable[];
}

export interface PendingCall {
  id: string;
  server: string;
  tool: string;
  arguments: Json;
  fixes: Fix[];
  reason: string;
  /** `error` says why the last answer was not taken. */
  question?: Question & { id: string; error?: string };
}

/** `server` is null where the model searched for tools, or named one that does not exist. */
export type ChatCall = Answer & {
  id: string;
  server: string | null;
  tool: string;
  arguments: Json;
};

export interface ChatAnswer {
  error: string | null;
  messages: Json[];
  tool_calls: ChatCall[];
  pending: PendingCall[];
  unavailable: Unavailable[];
  warnings: string[];
  finish_reason: string;
}

export const ACCOUNTS = "mcp-accounts";
const TOKENS = `${ACCOUNTS}/tokens`;
const WEBHOOKS = "retry-runs/webhooks";
const RUNS_NOTHING = new RegExp(`^${ACCOUNTS}|/(abort|preview|test)$`);

/** No answer came, so the request may have taken effect. */
export class NoAnswer extends Error {}

export async function call<Body>(
  session: Session,
  path: string,
  body?: object,
  method = body ? "POST" : "GET",
  headers: Record<string, string> = {},
): Promise<Body> {
  const { config, client } = session;
  const { data } = await client.auth.getSession();
  const response = await fetch(`${config.url}/functions/v1/${path}`, {
    method,
    headers: {
      ...headers,
      apikey: config.publishable_key,
      authorization: `Bearer ${data.session?.access_token}`,
      "content-type": "application/json",
    },
    body: JSON.stringify(body),
  }).catch(() => {
    const caution = body && !RUNS_NOTHING.test(path)
      ? " The request may have arrived: look under Runs before repeating it."
      : "";
    throw new NoAnswer(`No answer from ${config.url}.${caution}`);
  });
  const answer = tryParseJson(await response.text());
  if (!isJsonObject(answer)) throw new NoAnswer(`The function answered HTTP ${response.status}.`);
  // A call that stops for good, or a turn that fails after its tools ran, still has runs to show.
  const hasRuns = answer.run_id || (Array.isArray(answer.tool_calls) && answer.tool_calls.length);
  if (response.ok || hasRuns) return answer as Body;
  throw new Error(String(answer.error ?? answer.message ?? `HTTP ${response.status}`));
}

/** Sending the same request again after its answer was lost gets that answer, and runs nothing. */
async function callOnce<Body>(session: Session, path: string, body: object): Promise<Body> {
  // The idempotency key of each request that has had no answer.
  const unanswered = cellOf(session.userId, "unanswered", new Map<string, string>()).value;
  const request = JSON.stringify([path, body]);
  const key = unanswered.get(request) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  unanswered.set(request, key);
  const answer = await call<Body>(session, path, body, "POST", { "idempotency-key": key });
  unanswered.delete(request);
  return answer;
}

export function listTools(session: Session): Promise<Catalogue> {
  return call(session, "mcp-execute/tools");
}

export function executeTool(
  session: Session,
  request: {
    server: string;
    tool: string;
    arguments: Json;
    retry: boolean;
    durable?: true;
    context?: string;
  },
): Promise<Answer> {
  return callOnce(session, "mcp-execute", request);
}

export function correctTemplate(session: Session, request: JsonObject): Promise<TemplateResult> {
  return call(session, "correct-template", request);
}

export function verifyClassification(
  session: Session,
  request: JsonObject,
): Promise<ClassificationResult> {
  return call(session, "verify-classification", request);
}

export function sendChat(
  session: Session,
  request: {
    messages: Json[];
    conversation_id: string;
    approvals?: Record<string, boolean>;
    answers?: Record<string, Reply & { id: string }>;
  },
): Promise<ChatAnswer> {
  return call(session, "chat", { ...request, questions: true });
}

export function lookAtRun(session: Session, runId: string): Promise<Standing> {
  return call(session, `retry-runs/${runId}`);
}

/** `id` is the wait's, so that the answer cannot serve a later question. */
export function answerRun(
  session: Session,
  runId: string,
  reply: Reply & { id: string },
): Promise<Standing> {
  return call(session, `retry-runs/${runId}/input`, reply);
}

export function cancelRun(session: Session, runId: string): Promise<Standing> {
  return call(session, `retry-runs/${runId}/cancel`, {});
}

export function testWebhook(session: Session, id: string): Promise<WebhookTestAnswer> {
  return call(session, `${WEBHOOKS}/${id}/test`, {});
}

export function listTokens(session: Session): Promise<TokenList> {
  return call(session, TOKENS);
}

export function createToken(session: Session, name: string): Promise<TokenAnswer> {
  return call(session, TOKENS, { name });
}

export function revokeToken(session: Session, id: string): Promise<void> {
  return call(session, `${TOKENS}/${id}`, undefined, "DELETE");
}
