/** Runs tool calls for a worker: each opens a run, goes through the coordinator, and closes. */

import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { Caller } from "../http/authenticate.ts";
import { parseFields } from "../http/body.ts";
import type { RequestContext } from "../http/handler.ts";
import { Refusal } from "../http/refusal.ts";
import { parseJson } from "../json/parse.ts";
import { isJsonObject, type Json, type JsonObject } from "../json/value.ts";
import type { Fix } from "../loop/fix.ts";
import type { Outcome } from "../loop/loop.ts";
import { SessionPool } from "../mcp/pool.ts";
import type { ToolList, ToolSource } from "../mcp/source.ts";
import { createModel, type Model } from "../model/mod.ts";
import { decodeArguments } from "../repair/mod.ts";
import { type Journal, Run, type RunContext } from "../runs/run.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Health, Usage } from "../store/runs.ts";
import type { ServerConfig } from "../store/servers.ts";
import { abandonedAnswer, type ToolAnswer } from "./answer.ts";
import { type Catalog, type CatalogTool, readCatalog } from "./catalog.ts";
import { conclude, lessonsOf } from "./conclusion.ts";
import { Coordinator, type Report, type ToolEvent } from "./coordinator.ts";
import { Executor } from "./executor.ts";
import { circuitOpen, toRecord } from "./failures.ts";
import { INTERNAL_SERVER, internalSource, type InternalTool } from "./internal.ts";
import { type CallState, type Plan, planCall, staysInvalid } from "./plan.ts";
import { toolArguments, type ToolRequest } from "./request.ts";
import { repairFor } from "./target.ts";

export interface Executed {
  answer: ToolAnswer;
  /** True where an idempotency key gave an earlier answer, and nothing was sent. */
  replayed: boolean;
  usage: Usage;
}

interface Extras {
  onEvent?: (event: ToolEvent) => void;
  /** Warnings about the request itself. */
  warnings?: string[];
  /** The arguments that a person replaced with the request's. */
  replaced?: Json;
}

const MOST_CONFIGS = 600;

const MANUAL_FIX: Fix = {
  rule: "manual_fix",
  path: "",
  description: "A person corrected the arguments.",
  lossy: false,
  fixed_by: "person",
};

const healthOf = ({ failure }: Report): Health => failure?.transport ? "down" : "up";

function asObject(args: Json | undefined): JsonObject | undefined {
  if (typeof args !== "string") return isJsonObject(args) ? args : undefined;
  const decoded = decodeArguments(args);
  return decoded.ok ? decoded.arguments : undefined;
}

export class ToolService {
  readonly #pool: SessionPool;
  readonly #internal: (caller: Caller) => ToolSource;
  readonly #model: Model | null;
  /** The configuration that each caller's last call to a server met. */
  readonly #lastConfigs = new LRUCache<string, { config: ServerConfig; text: string }>({
    max: MOST_CONFIGS,
  });

  constructor(private readonly runtime: Runtime, internalTools: readonly InternalTool[] = []) {
    this.#pool = new SessionPool(runtime);
    this.#internal = internalSource(internalTools);
    this.#model = createModel(runtime);
  }

  #sourceOf({ server }: ServerConfig, caller: Caller): ToolSource {
    return server.name === INTERNAL_SERVER
      ? this.#internal(caller)
      : this.#pool.sessionFor(server, caller);
  }

  catalog(context: RequestContext, servers?: readonly string[]): Promise<Catalog> {
    return readCatalog(context, (config) => this.#sourceOf(config, context.caller), servers);
  }

  /** The arguments as the rules would send them. Null where the text cannot be decoded. */
  preview(
    tool: CatalogTool,
    args: Json,
  ): { arguments: JsonObject; fixes: Fix[]; valid: boolean } | null {
    const repair = repairFor(tool, args, this.runtime.settings.maxNesting);
    if (repair.status === "undecodable") return null;
    return { arguments: repair.arguments, fixes: repair.fixes, valid: !staysInvalid(repair) };
  }

  execute(
    context: RunContext,
    request: ToolRequest,
    onEvent?: Extras["onEvent"],
    warnings?: string[],
  ): Promise<Executed> {
    return this.#run(context, request, { onEvent, warnings });
  }

  /** Runs an escalated call again, on a person's word. `context.resolves` names the escalation. */
  async resume(
    context: RunContext,
    stored: { request: Json; state: Json | undefined },
    action: "manual_fix" | "resend",
    input: Json | undefined,
  ): Promise<ToolAnswer> {
    const original = stored.request as unknown as ToolRequest;
    const request = { ...original, ...stored.state as Partial<ToolRequest> | undefined };
    if (action === "resend") return (await this.#run(context, request, {})).answer;
    const { input: args } = parseFields(z.object({ input: toolArguments }), { input });
    const fixed = { ...request, arguments: args };
    return (await this.#run(context, fixed, { replaced: request.arguments })).answer;
  }

  async #run(context: RunContext, request: ToolRequest, extras: Extras): Promise<Executed> {
    const { runtime } = this;
    const { server, tool, retry, conversation_id: conversationId } = request;
    const maxDepth = runtime.settings.maxNesting;
    const given: CallState = { tool, arguments: request.arguments };
    const run = new Run(context, { kind: "tool_call", server, tool });

    // Opening returns the configuration, yet must already store what will be sent. So the call is
    // planned first on what this worker saw last; only a wrong guess costs another round trip.
    const key = JSON.stringify([context.caller.userId, server]);
    const last = this.#lastConfigs.get(key);
    const lastTools = last && this.#sourceOf(last.config, context.caller).lastTools();
    const guess = last && lastTools !== undefined
      ? await planCall(given, { tools: lastTools, config: last.config, retry, maxDepth })
      : undefined;
    const opened = await run.open({
      request: request as JsonObject,
      input: request.arguments,
      conversationId,
      repeatable: guess?.target.policy.repeatable,
      state:
        guess?.kind === "ready" && (guess.fixes.length > 0 || guess.arguments !== given.arguments)
          ? { tool: guess.target.definition.name, arguments: guess.arguments }
          : undefined,
    });
    if ("replay" in opened || "abandoned" in opened) {
      const answer = "replay" in opened
        ? parseJson(opened.replay) as unknown as ToolAnswer
        : abandonedAnswer(opened.abandoned, request);
      return { answer, replayed: true, usage: run.usage };
    }
    const config = opened.config!;
    const text = JSON.stringify(config);
    if (text !== last?.text) this.#lastConfigs.set(key, { config, text });
    const plan = (call: CallState, tools: ToolList): Promise<Plan> =>
      guess && call === given && tools === lastTools && text === last?.text
        ? Promise.resolve(guess)
        : planCall(call, { tools, config, retry, maxDepth });

    const executor = new Executor(
      runtime,
      this.#sourceOf(config, context.caller),
      config,
      context.deadline,
    );
    const coordinator = await Coordinator.create({
      context,
      run,
      request,
      config,
      executor,
      plan,
      model: this.#model,
      onEvent: extras.onEvent,
    });
    coordinator.taught = asObject(extras.replaced);
    const { probe, wait_ms: pausedMs } = opened.breaker ?? {};
    const outcome = pausedMs === undefined
      ? await run.correct(coordinator, given, journalOf(coordinator, server, extras))
      : refuseWhileOpen(coordinator, server, pausedMs);

    const resumed = context.resolves !== undefined;
    const finished = { request, coordinator, outcome, halt: run.halt, resumed, maxDepth };
    const conclusion = conclude(finished);
    conclusion.extra.warnings = [...extras.warnings ?? [], ...conclusion.extra.warnings];
    const lastReport = run.hasUnstoredAttempt ? outcome.attempts.at(-1)?.report : undefined;
    const untested = probe && outcome.attempts.length === 0 ? "untested" : undefined;
    const neverStored = run.halt !== null && outcome.attempts.length === 0;
    const pupils = [
      context.caller.userId,
      ...context.resolves ? [context.resolves.resolvedBy] : [],
    ];
    const answer = await run.close({
      ...conclusion,
      ...neverStored && { code: "store_unavailable", error: NOT_STORED },
      health: server === INTERNAL_SERVER ? undefined : lastReport ? healthOf(lastReport) : untested,
      lessons: await lessonsOf(finished, pupils),
    });
    if (neverStored) throw new Refusal("store_unavailable", NOT_STORED);
    return { answer, replayed: false, usage: run.usage };
  }
}

const NOT_STORED = "The database could not store the call, so it was not sent.";

function refuseWhileOpen(
  coordinator: Coordinator,
  server: string,
  waitMs: number,
): Outcome<CallState, Report> {
  coordinator.refusal = circuitOpen(server, waitMs);
  coordinator.faults.push(toRecord(coordinator.refusal));
  return { ending: { kind: "stop" }, attempts: [] };
}

function journalOf(
  coordinator: Coordinator,
  server: string,
  extras: Extras,
): Journal<CallState, Report> {
  return {
    get maxAttempts() {
      return coordinator.target.policy.maxRetries + 1;
    },
    fixes: extras.replaced === undefined ? [] : [MANUAL_FIX],
    input: (state) => state.arguments,
    failure: ({ failure, decidedBy }) => failure && toRecord(failure, decidedBy),
    executed: (report) => report.executed,
    progress: (latest) => ({
      repeatable: coordinator.target.policy.repeatable,
      health: latest && server !== INTERNAL_SERVER ? healthOf(latest) : undefined,
      spendsBudget: latest?.failure?.code === "transient",
    }),
  };
}
