/** What rules would send for a call. Nothing is sent or logged, and no model is asked. */

import { connectField } from "../accounts/wording.ts";
import { needsAccount } from "../core/call/account.ts";
import { advance, startCall } from "../core/call/advance.ts";
import { concludeCall } from "../core/call/conclusion.ts";
import { connectionFailure } from "../core/call/failures.ts";
import { refuse } from "../core/call/prepare.ts";
import type { CallState } from "../core/call/state.ts";
import { repairFor } from "../core/call/target.ts";
import type { SchemaIssue } from "../core/schema/mod.ts";
import type { RequestContext } from "../http/handler.ts";
import { holdsSecret, type Preview } from "../runs/preview.ts";
import type { DryRunAnswer } from "./answer.ts";
import type { Link } from "./reach.ts";
import type { ToolRequest } from "./request.ts";

/** The call as it stands just before its first send, or its refusal. */
async function prepareCall(
  { runtime: { settings, clock, random }, deadline }: RequestContext,
  request: ToolRequest,
  { rulebook, source }: Link,
): Promise<CallState> {
  const call = startCall(request, rulebook, random);
  if (call.step.kind !== "list_tools") return call;
  const timeoutMs = Math.min(settings.sendTimeoutMs, deadline - clock.now());
  const listing = await source.listTools({ timeoutMs, refresh: true });
  const now = clock.now();
  const moment = { rulebook, deadline, now, backoffMs: 0, hasModel: false, cancelled: false };
  return listing.ok
    ? advance(call, { kind: "listed", listing }, moment)
    : refuse(call, connectionFailure(listing.exchange, now));
}

function problemOf({ path, message, expected, actual }: SchemaIssue): Preview["problems"][number] {
  const quotesSecret = actual !== undefined && holdsSecret(path);
  return { path, message: quotesSecret ? `${path}: expected ${expected}` : message };
}

export async function previewCall(
  context: RequestContext,
  request: ToolRequest,
  link: Link,
): Promise<Preview> {
  const call = await prepareCall(context, request, link);
  const { target, refusal, warnings, state } = call;
  // A refused call is left as it was given, and the rules' partial repair shows what is still wrong.
  const repair = repairFor(target, state.arguments, link.rulebook);
  const partial = repair.status === "invalid" ? repair.partial : undefined;
  const issues = partial?.issues.map(problemOf) ?? [];
  const repaired = refusal && request.retry ? partial : undefined;
  return {
    passes: !refusal,
    problems: refusal && issues.length === 0 ? [{ path: "", message: refusal.message }] : issues,
    fixes: repaired?.fixes ?? call.fixes,
    warnings,
    before: request.arguments,
    after: repaired?.arguments ?? state.arguments,
  };
}

export async function dryRun(
  context: RequestContext,
  request: ToolRequest,
  link: Link,
): Promise<DryRunAnswer> {
  const { rulebook } = link;
  const call = await prepareCall(context, { ...request, retry: true }, link);
  const { ending: _, ...fields } = concludeCall(call, rulebook);
  return {
    ...fields,
    ...connectField(context, rulebook.serverName, needsAccount(call)),
    success: fields.code === null,
    dry_run: true,
    tool: call.state.tool,
    arguments: call.state.arguments,
    fixes: call.fixes,
    attempts: 0,
    run_id: null,
    escalation: null,
  };
}
