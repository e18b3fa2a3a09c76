/** The tool that a call is aimed at, with all that its server's list and the rulebook say of it. */

import {
  holdsExactNumber,
  type Json,
  type JsonObject,
  WRITES_EXACT_NUMBERS,
} from "../json/value.ts";
import type { Fix } from "../loop/fix.ts";
import { repairArguments, type RepairResult, type ServerError } from "../repair/mod.ts";
import type { SchemaIssue } from "../schema/mod.ts";
import { matchesPattern, type Policy, policyFor } from "./policy.ts";
import type { Rulebook, RuleRow } from "./rulebook.ts";
import type { ToolDefinition, ToolList } from "./source.ts";
import { nearestNames, toolsMeantBy } from "./tool-names.ts";

export interface Target {
  definition: ToolDefinition;
  /** False if the server's list lacks the tool. True if the server does not list its tools at all. */
  listed: boolean;
  policy: Policy;
  /** Absent where there is none to check against, or a policy turned the check off. */
  schema: JsonObject | undefined;
  rules: RuleRow[];
  /** The ids of rules that were learned under another schema. */
  outdatedRules: string[];
  /** For a tool that is not listed: the one that its name must mean, and those that it is like. */
  meant?: string;
  nearest?: string[];
}

/** For a name that is not listed. A denied tool stays denied under any other spelling. */
function lookUp(
  name: string,
  tools: NonNullable<ToolList>,
  { policies, serverName }: Rulebook,
): Pick<Target, "meant" | "nearest"> & { denied: boolean } {
  const all = [...tools.values()].map((tool) => ({
    name: tool.name,
    ...policyFor(policies, tool),
  }));
  const visible = new Set(all.filter(({ mode }) => mode !== "deny").map(({ name }) => name));
  const matches = toolsMeantBy(name, serverName, all);
  const denied = matches.some((match) => !visible.has(match));
  const meant = matches.length === 1 && !denied ? matches[0] : undefined;
  return { denied, meant, nearest: nearestNames(name, [...visible]) };
}

export function findTarget(name: string, tools: ToolList, rulebook: Rulebook): Target {
  const found = tools?.get(name);
  const definition = found ?? { name, inputSchema: {} };
  const policy = policyFor(rulebook.policies, definition);
  const other = tools && !found ? lookUp(name, tools, rulebook) : undefined;
  const rules = rulebook.rules.filter((rule) => matchesPattern(rule.tool_pattern, name));
  const isCurrent = ({ schema_fingerprint: learnedUnder }: RuleRow): boolean =>
    !learnedUnder || learnedUnder === rulebook.fingerprint?.(definition.inputSchema);
  return {
    definition,
    listed: other === undefined,
    policy: other?.denied ? { ...policy, mode: "deny" } : policy,
    schema: policy.validate ? found?.inputSchema : undefined,
    rules: rules.filter(isCurrent),
    outdatedRules: found ? rules.filter((rule) => !isCurrent(rule)).map(({ id }) => id!) : [],
    meant: other?.meant,
    nearest: other?.nearest,
  };
}

export function renameFix(from: string, to: string): Fix {
  const description = `Called the tool ${JSON.stringify(to)} in place of ${JSON.stringify(from)}.`;
  return { rule: "tool_name", path: "", description, lossy: false, fixed_by: "rule" };
}

export function repairFor(
  { definition: { name: tool, annotations }, schema, rules, policy: { readOnly, unknownKeys } }:
    Target,
  args: Json,
  { maxDepth, valueRules, sendsExactNumbers = WRITES_EXACT_NUMBERS }: Pick<
    Rulebook,
    "maxDepth" | "valueRules" | "sendsExactNumbers"
  >,
  serverError?: ServerError,
): RepairResult {
  const request = {
    arguments: args,
    tool,
    schema,
    readOnly,
    destructive: annotations?.destructiveHint,
    unknownKeys,
    rules,
    valueRules,
    serverError,
    maxDepth,
  };
  const repair = repairArguments(request);
  if (sendsExactNumbers || repair.status === "undecodable") return repair;
  const best = repair.status === "invalid" ? repair.partial : repair;
  if (!holdsExactNumber(repair.arguments) && !holdsExactNumber(best.arguments)) return repair;
  const reason =
    "The arguments hold a number that is too long for this JavaScript runtime to send unrounded.";
  return { status: "undecodable", reason, truncated: false };
}

export const blocks = (issues: readonly SchemaIssue[]): boolean =>
  issues.some((issue) => issue.blocking);

/** A `format` alone never blocks a send. */
export function staysInvalid(repair: RepairResult): repair is RepairResult & { status: "invalid" } {
  return repair.status === "invalid" && blocks(repair.issues);
}
