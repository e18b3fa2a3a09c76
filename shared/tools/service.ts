/** A worker's way to tools: their catalog, and the opening of each call's run. */

import { LRUCache } from "lru-cache";
import { advance, startCall } from "../core/call/advance.ts";
import { circuitOpen } from "../core/call/failures.ts";
import { holdBack } from "../core/call/pauses.ts";
import type { Rulebook } from "../core/call/rulebook.ts";
import type { ToolList } from "../core/call/source.ts";
import type { CallState } from "../core/call/state.ts";
import { repairFor, staysInvalid } from "../core/call/target.ts";
import { parseJson } from "../core/json/parse.ts";
import { isJsonObject, type Json, jsonEqual, type JsonObject } from "../core/json/value.ts";
import type { Fix } from "../core/loop/fix.ts";
import { decodeArguments } from "../core/repair/mod.ts";
import type { RequestContext } from "../http/handler.ts";
import { Refusal } from "../http/refusal.ts";
import type { ServerSession } from "../mcp/session.ts";
import type { Preview } from "../runs/preview.ts";
import { Run, type RunContext } from "../runs/run.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Payload } from "../store/escalations.ts";
import type { Usage } from "../store/runs.ts";
import { listServers, type ServerConfig } from "../store/servers.ts";
import type { Claimed } from "../store/waits.ts";
import { abandonedAnswer, type DryRunAnswer, type ToolAnswer } from "./answer.ts";
import { runCall } from "./call.ts";
import { type Catalog, type CatalogTool, readCatalog, usableServers } from "./catalog.ts";
import { dryRun, previewCall } from "./dry-run.ts";
import type { InternalTool } from "./internal.ts";
import { durableFor, IMPATIENT, type Manner, type Patience } from "./manner.ts";
import { type Listeners, type OpenedRun, termsOf } from "./opened-run.ts";
import { keepToWaits, Reach } from "./reach.ts";
import { resumedRequest, type ToolRequest } from "./request.ts";
import { driveClaimed } from "./woken.ts";

export interface CallExtras
  extends
    Listeners,
    Pick<OpenedRun, "turn" | "gate">,
    Partial<Pick<Manner, "callerIsModel" | "fixes" | "warnings">> {
  patience?: Patience;
  /** The arguments that a person replaced with the request's. */
  replaced?: Json;
  /** Set where a person has approved or resumed the call. */
  needsFreshList?: boolean;
}

export interface CallResult {
  answer: ToolAnswer;
  /** True where an idempotency key gave an earlier answer, and nothing was sent. */
  replayed: boolean;
  usage: Usage;
  /** The last state of a call that has ended here, and what it was judged by. */
  ended?: { call: CallState; rulebook: Rulebook };
}

export interface Repaired {
  arguments: JsonObject;
  fixes: Fix[];
  warnings: string[];
  valid: boolean;
}

const MOST_CONFIGS = 600;

const MANUAL_FIX: Fix = {
  rule: "manual_fix",
  path: "",
  description: "A person corrected the arguments.",
  lossy: false,
  fixed_by: "person",
};

function asObject(args: Json | undefined): JsonObject | undefined {
  if (typeof args !== "string") return isJsonObject(args) ? args : undefined;
  const decoded = decodeArguments(args);
  return decoded.ok ? decoded.arguments : undefined;
}

export class ToolService {
  readonly #reach: Reach;
  /** By caller and server, the configuration that the last call was given. */
  readonly #lastConfigs = new LRUCache<string, ServerConfig>({ max: MOST_CONFIGS });

  constructor(private readonly runtime: Runtime, internalTools: readonly InternalTool[] = []) {
    this.#reach = new Reach(runtime, internalTools);
  }

  /** Some servers list a tool only for a client that can be asked its questions. */
  catalog(
    context: RequestContext,
    servers?: readonly string[],
    elicitation?: JsonObject,
  ): Promise<Catalog> {
    const sourceOf = (config: ServerConfig) =>
      this.#reach.to(config, context.caller, elicitation).source;
    return readCatalog(context, sourceOf, servers);
  }

  /** For requests other than tool calls. Undefined for the internal server, which has only tools. */
  async sessionWith(context: RequestContext, name: string): Promise<ServerSession | undefined> {
    const [config] = await usableServers(context, [name]);
    return this.#reach.session(config, context.caller);
  }

  /** The arguments as the rules would send them. Null where the text cannot be decoded. */
  preview(tool: CatalogTool, args: Json): Repaired | null {
    const repair = repairFor(tool, args, { maxDepth: this.runtime.settings.maxNesting });
    if (repair.status === "undecodable") return null;
    const { arguments: repaired, fixes, warnings } = repair;
    return { arguments: repaired, fixes, warnings, valid: !staysInvalid(repair) };
  }

  async dryRun(context: RequestContext, request: ToolRequest): Promise<DryRunAnswer> {
    const [config] = await usableServers(context, [request.server]);
    return await dryRun(context, request, this.#reach.to(config, context.caller));
  }

  /** The call, taken as far as the tool list at hand allows. No I/O. */
  #start(
    context: RunContext,
    request: ToolRequest,
    manner: Manner,
    config: ServerConfig,
  ): { call: CallState; tools?: ToolList } {
    const { rulebook, source } = this.#reach.to(config, context.caller, manner.elicitation);
    const call = startCall(request, rulebook, this.runtime.random);
    const listing = source.cachedListing();
    if (!listing || call.step.kind !== "list_tools") return { call };
    const moment = this.#reach.momentOf({ rulebook, context, manner });
    return { call: advance(call, { kind: "listed", listing }, moment), tools: listing.tools };
  }

  #mannerOf(
    { resolves, caller }: RunContext,
    { durable }: ToolRequest,
    extras: CallExtras,
  ): Manner {
    const { patience = IMPATIENT, warnings = [], fixes = [], replaced, gate } = extras;
    return {
      ...durable ? durableFor(caller) : patience,
      callerIsModel: extras.callerIsModel,
      isGuarded: gate !== undefined,
      fixes: replaced === undefined ? fixes : [MANUAL_FIX],
      warnings,
      // What is stored of one user's run holds nothing of another, who may be erased meanwhile.
      resolves: resolves && { ...resolves, note: undefined, resolvedBy: caller.userId },
      expiresAt: this.runtime.clock.now() + this.runtime.settings.maxWaitMs,
    };
  }

  /** Throws a refusal where no run could be opened. */
  async execute(
    given: RunContext,
    asked: ToolRequest,
    extras: CallExtras = {},
  ): Promise<CallResult> {
    // A durable run is the caller's to cancel, and does not end because they hung up.
    const [context, request] = asked.durable
      ? [{ ...given, signal: undefined }, { ...asked, retry: true }]
      : [given, asked];
    const { replaced, needsFreshList, turn, gate, onEvent, onProgress } = extras;
    const { server, tool, arguments: input, conversation_id: conversationId } = request;
    const manner = this.#mannerOf(context, request, extras);
    // Opening a run returns the server's configuration, yet must already store what will be sent.
    // So the call starts on the last configuration, and only a change costs another round trip.
    const configKey = JSON.stringify([context.caller.userId, server]);
    const lastConfig = this.#lastConfigs.get(configKey);
    const early = lastConfig && !needsFreshList
      ? this.#start(context, request, manner, lastConfig)
      : undefined;
    const run = new Run(context, { kind: "tool_call", server, tool });
    const { usage } = run;
    const opened = await run.open({
      request: request as JsonObject,
      input,
      conversationId,
      given: { tool, arguments: input },
      state: early?.call.state,
      pendingInput: early?.call.state.arguments,
      repeatable: early?.call.target.policy.repeatable,
      durable: request.durable
        ? { terms: termsOf(context, manner), snapshot: { manner } }
        : undefined,
    });
    if ("replay" in opened) {
      return { answer: parseJson(opened.replay) as unknown as ToolAnswer, replayed: true, usage };
    }
    if ("abandoned" in opened) {
      return { answer: abandonedAnswer(opened.abandoned, request), replayed: true, usage };
    }

    const config = opened.config!;
    this.#lastConfigs.set(configKey, config);
    const link = this.#reach.to(config, context.caller, manner.elicitation);
    const { rulebook, source, credential } = link;
    const { wait_ms: pausedMs, probe: isProbe = false } = opened.breaker ?? {};
    const earlyHolds = early && pausedMs === undefined && jsonEqual(config, lastConfig) &&
      early.tools === source.cachedListing()?.tools;
    const fresh = earlyHolds
      ? early.call
      : startCall({ ...request, needsFreshList }, rulebook, this.runtime.random);
    const moment = this.#reach.momentOf({ rulebook, context, manner });
    const first = pausedMs === undefined
      ? keepToWaits(fresh, opened.stated_waits, credential, moment)
      : holdBack(fresh, circuitOpen(pausedMs), moment);
    const { answer, call } = await runCall({ ...first, taught: asObject(replaced) }, {
      ...link,
      context,
      run,
      manner,
      isProbe,
      mayReplace: !context.resolves && Boolean(opened.follows_escalation || turn?.seen.length),
      turn,
      gate,
      onEvent,
      onProgress,
    });
    return { answer, replayed: false, usage, ended: call && { call, rulebook } };
  }

  /** Goes on with a run that has waited, until it ends or waits again. */
  async wake(
    context: RequestContext,
    claimed: Claimed,
    listeners: Listeners = {},
  ): Promise<ToolAnswer> {
    return (await driveClaimed(context, claimed, this.#reach, listeners)).answer;
  }

  /** Runs an escalated call again, on a person's word. `context.resolves` names the escalation. */
  async resume(context: RunContext, stored: Payload, input: Json | undefined): Promise<ToolAnswer> {
    const { request, replaced } = resumedRequest(stored, input);
    return (await this.execute(context, request, { replaced, needsFreshList: true })).answer;
  }

  async previewResumption(
    context: RunContext,
    stored: Payload,
    input: Json | undefined,
  ): Promise<Preview> {
    const { request } = resumedRequest(stored, input);
    const config = (await listServers(this.runtime.store, context.caller))
      .find(({ server }) => server.name === request.server);
    if (!config) {
      const name = JSON.stringify(request.server);
      throw new Refusal("unknown_server", `No server named ${name} is open to the run's caller.`);
    }
    return await previewCall(context, request, this.#reach.to(config, context.caller));
  }
}
