/** Tells a call that was turned away at the door from a tool's own errors, which look alike. */

import { isJsonObject, type Json } from "../../json/value.ts";
import {
  INPUT_VALIDATION,
  MISSING_PARAMETER,
  SURPLUS_PARAMETER,
  UNKNOWN_TOOL,
} from "./signatures/rejections.ts";
import type { Wording } from "./text.ts";
import type { Call, Verdict } from "./types.ts";

const PYDANTIC_MODEL = /\b\d+ validation errors? for ([\w.[\]-]+)\n([^\s.]+)/;
const ZOD_PATH = /"path":\s*\[\s*"?([^"\],\s]*)"?\s*(,)?/;
const INPUT_MODEL =
  /(?:input|args|arguments|params|parameters|request|query|options|filters?)(?:model|schema)?$/i;
const REPLY_FIELD =
  /^(?:\d+|data|results?|items|response|content|records|value|id|created_at|updated_at)$/;

/** An SDK's own words for bad arguments or a tool it does not have. */
export function judgeRejection({ lead, wrapperTool }: Wording, call: Call): Verdict | undefined {
  const unknown = firstMatch(UNKNOWN_TOOL, lead);
  if (unknown) {
    const name = unknown.groups?.tool;
    const ours = !call.listed || name === undefined && !wrapperTool ||
      name !== undefined && isSameTool(name, call.tool);
    const reason = "The server has no tool of that name.";
    return { code: "unknown_tool", executed: ours ? "no" : "maybe", confidence: 0.95, reason };
  }
  const invalid = firstMatch(INPUT_VALIDATION, lead);
  if (!invalid) return undefined;
  // A tool that calls other tools passes their rejections on, perhaps after work of its own.
  const name = invalid.groups?.tool;
  const ours = name === undefined || isSameTool(name, call.tool) || call.failsSchema;
  return {
    code: "invalid_arguments",
    executed: ours ? "no" : "maybe",
    confidence: 0.95,
    reason: ours
      ? "The server's input validation rejected the arguments before the tool ran."
      : "Input validation rejected arguments, but those of another tool than the one called.",
  };
}

/**
 * A zod or pydantic error that no SDK introduced. The tool parsed something itself: its arguments,
 * or what an API sent back once the work was done. The failing path says which is likelier.
 */
export function judgeForeignValidator({ lead }: Wording, call: Call): Verdict | undefined {
  const pydantic = PYDANTIC_MODEL.exec(lead);
  const zod = pydantic ? null : ZOD_PATH.exec(lead);
  const field = pydantic?.[2] ?? zod?.[1];
  if (field === undefined) return undefined;

  const sent = Object.hasOwn(call.arguments, field);
  const isAboutInput = /\b(?:invalid|bad) (?:arguments|parameters|params)\b|^invalid input\b/i.test(
    lead,
  );
  const likelyInput = isAboutInput ||
    (pydantic
      ? INPUT_MODEL.test(pydantic[1]) || sent && call.failsSchema
      : sent || !zod?.[2] && !REPLY_FIELD.test(field));
  if (likelyInput) {
    const reason = "The tool's own validator rejected what looks like its arguments.";
    const confidence = isAboutInput || call.failsSchema ? 0.85 : 0.6;
    return { code: "invalid_arguments", executed: "maybe", confidence, reason };
  }
  const reason = "The tool's own validator rejected data that is not among the arguments.";
  return { code: "tool_failure", executed: "maybe", confidence: sent ? 0.5 : 0.75, reason };
}

/** The error opens by naming a parameter as missing or unknown, and the arguments bear it out. */
export function namesParameter({ lead }: Wording, call: Call): boolean {
  const missing = firstMatch(MISSING_PARAMETER, lead)?.groups?.name;
  if (missing) return !hasValue(call.arguments[missing]);
  const surplus = firstMatch(SURPLUS_PARAMETER, lead)?.groups?.name;
  return surplus !== undefined && Object.hasOwn(call.arguments, surplus);
}

function hasValue(value: Json | undefined): boolean {
  if (isJsonObject(value)) return Object.keys(value).length > 0;
  return value !== undefined && value !== null && value !== "" && typeof value !== "function";
}

/** Gateways prefix the names they serve, and SDKs respell them. */
function isSameTool(named: string, called: string): boolean {
  const words = (name: string): string =>
    `_${name.replace(/([a-z])([A-Z])/g, "$1_$2").toLowerCase().replace(/[^a-z0-9]+/g, "_")}_`
      .replace(/_+/g, "_");
  return words(called).endsWith(words(named)) || words(named) === `${words(called)}tool_`;
}

function firstMatch(patterns: readonly RegExp[], text: string): RegExpExecArray | undefined {
  for (const pattern of patterns) {
    const match = pattern.exec(text);
    if (match) return match;
  }
  return undefined;
}
