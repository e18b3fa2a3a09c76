/** Repairs a tool call's arguments by rules that never guess. Pure: the input is left untouched. */

import { MASK } from "../json/mask.ts";
import { valueAt } from "../json/pointer.ts";
import { isJsonObject, type Json, jsonEqual, type JsonObject } from "../json/value.ts";
import type { Fix } from "../loop/fix.ts";
import { Budget, isExhaustion } from "../schema/budget.ts";
import { Evaluator } from "../schema/evaluate.ts";
import { IssueList } from "../schema/issues.ts";
import { type CompiledSchema, compileLeniently, type SchemaIssue } from "../schema/mod.ts";
import { DEFAULT_MAX_DEPTH } from "./decode/mod.ts";
import { decodeBySchema } from "./decode/by-schema.ts";
import { issuesBehind, summariseJournal, UNREAD_KEYS } from "./journal.ts";
import { Mender } from "./mend.ts";
import { type CustomRule, toValueRule } from "./rules/custom.ts";
import { asksForTrial } from "./rules/unknown.ts";
import { impliedSchema } from "./server-error/implied-schema.ts";
import { blanksNamedBy, issuesFromServerError, type ServerError } from "./server-error/mod.ts";
import type { MendOptions, UnknownKeys } from "./site.ts";
import { Slot } from "./slot.ts";
import { applyStoredRules, type StoredRule } from "./stored.ts";

export { decodeArguments } from "./decode/mod.ts";
export { asksForTrial, issuesFromServerError };
export type { CustomRule, ServerError, StoredRule, UnknownKeys };

export type RepairRequest = {
  /** An object, or the model's raw text. */
  arguments: Json;
  schema: Json | undefined;
  /** The tool's name, which a model may have wrapped the arguments in. */
  tool?: string;
  /** Allows the lossy rules. */
  readOnly: boolean;
  /** The tool says that it destroys data, so any key that it is not sent may widen its reach. */
  destructive?: boolean;
  /** For an undeclared key that no rule can place; `warn` by default. `drop` serves writes too. */
  unknownKeys?: UnknownKeys;
  rules?: readonly StoredRule[];
  /** Tried before the built-in rules on a value that fails its schema. */
  valueRules?: readonly CustomRule[];
  /** Set when the server rejected these very arguments. */
  serverError?: ServerError;
  /** How deeply decoded text may nest. */
  maxDepth?: number;
};

/** How far the rules got, and the issues that are left. */
type Progress = { arguments: JsonObject; fixes: Fix[]; warnings: string[]; issues: SchemaIssue[] };

export type RepairResult =
  /** `issues` is what was wrong with the input. */
  | Progress & { status: "unchanged" | "repaired" }
  /** `arguments` are only decoded; `partial` is as far as the rules got, and what is left. */
  | Progress & { status: "invalid"; partial: Omit<Progress, "warnings"> }
  | { status: "undecodable"; reason: string; truncated: boolean };

type DecodedResult = Exclude<RepairResult, { status: "undecodable" }>;

const TOO_COSTLY = "The tool's schema takes too much work to apply to these arguments.";

/** All the passes of a repair together may cost this many checks of its arguments. */
const CHECKS_PER_REPAIR = 6;

const isBlocking = (issue: SchemaIssue) => issue.blocking;
const masksIn = (args: JsonObject) => JSON.stringify(args).split(MASK).length - 1;
const isKeyConflict = (issue: SchemaIssue) => issue.keyword === "undeclared";

/** `faults` is the schema's verdict on `args`, where that is already known. */
function mendBySchema(
  schema: CompiledSchema | undefined,
  args: JsonObject,
  options: MendOptions,
  faults?: SchemaIssue[],
): Progress {
  if (!schema) return { arguments: args, fixes: [], warnings: [], issues: [] };
  const mender = new Mender(options, faults && { args, faults });
  const site = { slot: Slot.of([schema.root], options.budget), at: undefined };
  const mended = mender.mend(
    site,
    args,
    0,
    faults && (faults.length > 0 ? "fails" : "undeclared-keys"),
  );
  if (mender.journal.length === 0 || !isJsonObject(mended)) {
    return { arguments: args, fixes: [], warnings: [], issues: faults ?? schema.check(args) };
  }
  const { fixes, warnings, conflicts } = summariseJournal(mender.journal);
  const left = mended === args && faults ? faults : schema.check(mended);
  const issues = conflicts.length > 0 ? [...conflicts, ...left] : left;
  return { arguments: mended, fixes, warnings, issues };
}

/** Carries on from `progress` with what the server said about `sent`. */
function mendByServer(
  progress: Progress,
  sent: JsonObject,
  complaints: SchemaIssue[],
  schema: CompiledSchema | undefined,
  options: MendOptions,
): Progress {
  const isStillIn = (args: JsonObject) => ({ path }: SchemaIssue) =>
    jsonEqual(valueAt(args, path), valueAt(sent, path));
  const open = complaints.filter(isStillIn(progress.arguments));
  if (open.length === 0) return progress;
  const { budget } = options;
  const declared = Slot.of(schema ? [schema.root] : [], budget);
  const implied = compileLeniently(impliedSchema(progress.arguments, open, declared, budget));
  const mended = mendBySchema(implied.ok ? implied.schema : undefined, progress.arguments, options);
  // Where the server's error contradicts its own schema, the error is believed.
  const named = new Set(open.map(({ path }) => path));
  const others = (schema?.check(mended.arguments) ?? []).filter(({ path }) => !named.has(path));
  const conflicts = progress.issues.filter(isKeyConflict);
  for (const { path } of conflicts) named.add(path);
  const left = open.filter(isStillIn(mended.arguments));
  return {
    arguments: mended.arguments,
    fixes: [...progress.fixes, ...mended.fixes],
    warnings: progress.warnings.filter((warning) =>
      !mended.fixes.some(({ path }) => warning.includes(` ${path} `))
    ),
    issues: [
      ...conflicts,
      ...others,
      ...left,
      ...mended.issues.filter(({ path }) => !named.has(path)),
    ],
  };
}

function repairObject(
  args: JsonObject,
  schema: CompiledSchema | undefined,
  faults: SchemaIssue[],
  request: RepairRequest,
): DecodedResult {
  const { serverError, rules } = request;
  const options: MendOptions = {
    budget: new Budget(args, CHECKS_PER_REPAIR),
    readOnly: request.readOnly,
    destructive: request.destructive,
    maxDepth: request.maxDepth ?? DEFAULT_MAX_DEPTH,
    tool: request.tool,
    unknownKeys: request.unknownKeys,
    customRules: request.valueRules?.map(toValueRule),
  };
  const complaints = serverError ? issuesFromServerError(serverError, args) : [];
  if (serverError && complaints.length === 0) complaints.push(...blanksNamedBy(serverError, args));
  const isNew = ({ path }: SchemaIssue) => !faults.some((fault) => fault.path === path);
  const issues = serverError ? [...faults, ...complaints.filter(isNew)] : faults;
  const mendFrom = (start: JsonObject) => {
    const progress = mendBySchema(schema, start, options, start === args ? faults : undefined);
    return serverError ? mendByServer(progress, args, complaints, schema, options) : progress;
  };

  let best = mendFrom(args);
  const hasFailed = serverError ||
    issues.length + best.issues.length + best.fixes.length + best.warnings.length > 0;
  if (rules?.length && hasFailed) {
    const failed = { root: schema?.root, issues, rejected: serverError !== undefined };
    const stored = applyStoredRules(args, rules, failed);
    const after = stored.fixes.length > 0 ? mendFrom(stored.arguments) : undefined;
    // A stored rule that has gone stale must not spoil a repair that works without it.
    if (after && (!after.issues.some(isBlocking) || best.issues.some(isBlocking))) {
      best = { ...after, fixes: [...stored.fixes, ...after.fixes] };
    }
  }
  // A server's error may offer a choice that was masked, and the mask is not that choice.
  const addsMask = best.fixes.length > 0 && masksIn(best.arguments) > masksIn(args);
  return toResult(args, issues, addsMask ? { ...best, arguments: args, fixes: [], issues } : best);
}

/** `issues` is what was wrong with `args`, the arguments as they were given. */
function toResult(args: JsonObject, issues: SchemaIssue[], best: Progress): DecodedResult {
  const { fixes, warnings, issues: left } = best;
  if (fixes.length > 0 && !left.some(isBlocking)) {
    for (const { message } of left) warnings.push(`${message}.`);
    const found = issues.length > 0 ? issues : issuesBehind(fixes);
    return { status: "repaired", arguments: best.arguments, fixes, warnings, issues: found };
  }
  if (left.length === 0) return { status: "unchanged", arguments: args, fixes, warnings, issues };
  const known = left === issues ? issues.slice() : [...left.filter(isKeyConflict), ...issues];
  // A blocking issue must be listed, or the caller would send the arguments as they were given.
  if (!known.some(isBlocking)) known.push(...left.filter(isBlocking));
  const partial = { arguments: best.arguments, fixes, issues: left };
  return { status: "invalid", arguments: args, fixes: [], warnings, issues: known, partial };
}

/** A repair that ran out of budget reports what the schema check found. */
function withoutRepair(
  args: JsonObject,
  faults: SchemaIssue[],
  hasStrayKeys: boolean,
): DecodedResult {
  // An undeclared key may be a misspelled `dryRun`, and no rule has checked for that.
  const issues = hasStrayKeys && !faults.some(isBlocking) ? [...faults, UNREAD_KEYS] : faults;
  const progress = { arguments: args, fixes: [], warnings: [TOO_COSTLY], issues };
  if (issues.length === 0) return { ...progress, status: "unchanged" };
  return { ...progress, status: "invalid", partial: { arguments: args, fixes: [], issues } };
}

/**
 * Looks for an undeclared top-level key, which a check that ran out of budget may not have reached.
 */
function hasStrayOuterKey(args: JsonObject, schema: CompiledSchema | undefined): boolean {
  const declared = schema?.root.additionalProperties ? undefined : schema?.root.properties;
  return declared !== undefined && Object.keys(args).some((key) => !declared.has(key));
}

/**
 * A schema that allows extra keys accepts a `dry_run`, although the server may ignore it and write.
 */
function hasExtraTrialKey(args: JsonObject, schema: CompiledSchema | undefined): boolean {
  const rest = schema?.root.additionalProperties;
  if ((!rest || rest.never) && !schema?.root.composed) return false;
  return Object.keys(args).some((key) => asksForTrial(key, args[key]));
}

function checkAndRepair(
  args: JsonObject,
  schema: CompiledSchema | undefined,
  request: RepairRequest,
): DecodedResult {
  const evaluator = new Evaluator(new Budget(args));
  const found = new IssueList();
  try {
    if (schema) evaluator.passes(schema.root, args, found);
    const faults = found.toArray();
    const isClean = faults.length === 0 && evaluator.undeclaredKeys === 0;
    if (isClean && !request.serverError && !hasExtraTrialKey(args, schema)) {
      return { status: "unchanged", arguments: args, fixes: [], warnings: [], issues: [] };
    }
    return repairObject(args, schema, faults, request);
  } catch (error) {
    if (!isExhaustion(error)) throw error;
    const hasStrayKeys = evaluator.undeclaredKeys > 0 || hasStrayOuterKey(args, schema) ||
      hasExtraTrialKey(args, schema);
    return withoutRepair(args, found.toArray(), hasStrayKeys);
  }
}

function repairDecoded(args: JsonObject, request: RepairRequest): DecodedResult {
  const compiled = request.schema === undefined || request.schema === null
    ? undefined
    : compileLeniently(request.schema);
  const schema = compiled?.ok ? compiled.schema : undefined;
  const result = checkAndRepair(args, schema, request);
  if (!compiled) return result;
  if (!compiled.ok) result.warnings.push(`${compiled.error} The arguments were not checked.`);
  else if (compiled.schema.unchecked.length > 0) {
    result.warnings.push(`In the tool's schema, ${compiled.schema.unchecked[0]}.`);
  }
  return result;
}

export function repairArguments(request: RepairRequest): RepairResult {
  if (isJsonObject(request.arguments)) return repairDecoded(request.arguments, request);
  const { arguments: given, schema, readOnly, maxDepth = DEFAULT_MAX_DEPTH } = request;
  const decoded = decodeBySchema(given, schema, readOnly, maxDepth);
  if (!decoded.ok) {
    return { status: "undecodable", reason: decoded.reason, truncated: decoded.truncated };
  }
  const result = repairDecoded(decoded.arguments, request);
  if (decoded.fixes.length === 0) return result;
  const fixes = [...decoded.fixes, ...result.fixes];
  if (result.status !== "invalid") return { ...result, status: "repaired", fixes };
  const partial = { ...result.partial, fixes: [...decoded.fixes, ...result.partial.fixes] };
  return { ...result, fixes, partial };
}
