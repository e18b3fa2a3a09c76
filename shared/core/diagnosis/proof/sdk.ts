/**
 * The fixed sentences with which MCP SDKs and frameworks turn a call away, or reject what its tool
 * produced. A rejection must open the message: further in, the same words may quote something that
 * the tool itself called.
 */

import { anyOf, type Wording } from "../text.ts";
import type { Call } from "../types.ts";
import { complaintsIn } from "./complaint.ts";

const TOOL = String.raw`['"\x60]?(?<tool>[\w.:/-]{0,127}\w)['"\x60]?`;
const opening = (source: string): RegExp => new RegExp(`^(?:${source})`, "i");

const INPUT_VALIDATION = [
  // TypeScript SDK v1 and v2, the AI SDK, PHP
  `(?:input validation error: )?invalid (?:arguments|input|parameters|params) for tool:? ${TOOL}`,
  // FastMCP in the Python SDK, standalone, and for TypeScript
  String.raw`\d+ validation errors? for (?<tool>\w+)Arguments\b`,
  String.raw`\d+ validation errors? for call\[(?<tool>[\w.-]+)\]`,
  `tool ${TOOL} parameter validation failed`,
  // Java SDK
  String.raw`tool \(${TOOL}\) input validation failed`,
  // Python SDK, which goes on with the value as Python prints it
  String.raw`input validation error: (?:['"[{\d-]|None |True |False |Additional properties)`,
  // Go SDK
  `(?:invalid params: )?(?:validating|unmarshal+ing) "arguments"`,
  // Rust SDK
  "(?:invalid params: )?failed to deserialize parameters",
  // .NET SDK
  "the arguments dictionary is missing a value for the required parameter",
  // LangChain, and others
  "(?<common>input validation (?:error|failed)|received tool input did not match expected schema)",
].map(opening);

const UNKNOWN_TOOL = [
  `(?:invalid params: |method not found: )?(?:unknown|unrecogni[sz]ed|unsupported|no such) tool(?: name| available| requested| called)?(?::? ${TOOL}|[\\s.!]*$)`,
  `invalid tool(?: name)?(?:: (?:tool with name )?${TOOL}|[\\s.!]*$)`,
  `(?:invalid params: )?(?:the )?(?:requested )?tool (?:was |is )?(?:not found|does not exist|not registered)(?:: ${TOOL}|[\\s.!]*$|\\W+available tools)`,
  `(?:the )?(?:tool|method) (?!not )(?:named |with name )?${TOOL} (?:was |is )?(?:not found|does not exist|not registered|not recogni[sz]ed|unknown|disabled$)`,
  `no (?:tool|handler)(?: found| registered)? (?:named|called|with(?: the)? name|for tool):? ${TOOL}`,
  `(?:could not|cannot|unable to) find (?:a )?tool:? ${TOOL}`,
  `model tried to call unavailable tool ${TOOL}`,
  `${TOOL} is not a (?:valid|known|registered) tool`,
].map(opening);

const SIGNATURE = opening(
  `(?:TypeError: )?${TOOL}\\(\\) (?:(?<missing>missing \\d+ required)|got an unexpected) [\\w-]+ arguments?:? '(?<name>\\w+)'`,
);

const NEEDS_TASK = opening(`tool ${TOOL} requires task(?: augmentation|-based execution)`);

/** Validation of what the tool produced, or of what an API sent it. */
const BAD_OUTPUT = anyOf(
  /(?:output|response|result) validation|validating (?:tool )?output/,
  /(?:has an|match(?:es)?(?: the| its)?(?: tool's)?|against(?: the)?|declared) output ?schema|output ?schema (?:defined|validation)/,
  /structured content (?:does not|did not|must|is|was)|(?:invalid|no|validate|missing) structured (?:content|output)/,
  /invalid (?:tools\/call|tool|call tool) (?:result|output|response)/,
  /validation errors? for [\w ]{0,60}(?:output|response|result)\b/,
  /(?:failed|unable|could not|error|cannot)(?: to)? (?:pars|validat|decod|deseriali[sz]|seriali[sz]|unmarshal|marshal)\w* (?:\w+ ){0,3}(?:response|output|result|reply)(?! format)\b/,
);

export interface Rejection {
  of: "arguments" | "tool";
  /** A tool that calls other tools passes their rejections on, perhaps after work of its own. */
  ofThisCall: boolean;
}

export function sdkRejection(error: Wording, call: Call): Rejection | undefined {
  const { lead, wrapperTool } = error;
  const unknown = groupsOf(UNKNOWN_TOOL, lead);
  if (unknown) {
    const isOurs = unknown.tool ? isSameTool(unknown.tool, call.tool) : !wrapperTool;
    return { of: "tool", ofThisCall: isOurs || !call.listed };
  }
  const invalid = groupsOf(INPUT_VALIDATION, lead);
  if (!invalid) return undefined;
  if (invalid.tool && isSameTool(invalid.tool, call.tool)) {
    return { of: "arguments", ofThisCall: true };
  }
  // Without the tool's name, the SDK's sentence must be all that the error says.
  const saysNoMore = invalid.common || invalid.tool
    ? complaintsIn(error, call) !== undefined
    : !/[.;!] +\S/.test(lead.replace(/(['"`]).*?\1/g, "''"));
  const isOurs = call.failsSchema || !invalid.tool && !wrapperTool;
  return { of: "arguments", ofThisCall: saysNoMore && isOurs };
}

/** Python's own error about the tool's signature, if the arguments that were sent confirm it. */
export function failsSignature({ lead }: Wording, call: Call): boolean {
  const { tool, missing, name } = SIGNATURE.exec(lead)?.groups ?? {};
  return tool !== undefined && isSameTool(tool, call.tool) &&
    Object.hasOwn(call.arguments, name) === !missing;
}

export function needsTask({ lead }: Wording, { tool }: Pick<Call, "tool"> = { tool: "" }): boolean {
  const named = NEEDS_TASK.exec(lead)?.groups?.tool;
  return named !== undefined && isSameTool(named, tool);
}

export function isBadOutput({ lead, prose }: Wording): boolean {
  return !groupsOf(INPUT_VALIDATION, lead) && !/^invalid arguments/i.test(lead) &&
    BAD_OUTPUT.test(prose);
}

/**
 * Gateways prefix the names they serve. One underscore is no such prefix: `bulk_create_issue` may
 * well call `create_issue`.
 */
function isSameTool(named: string, called: string): boolean {
  // The library's `diagnose` may not be told which tool was called.
  if (called === "") return true;
  const letters = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, "");
  const unprefixed = called.split(/__|[./:]/).at(-1) ?? called;
  return [called, unprefixed].some((name) => letters(name) === letters(named));
}

function groupsOf(patterns: RegExp[], text: string): Partial<Record<string, string>> | undefined {
  const match = patterns.find((pattern) => pattern.test(text))?.exec(text);
  return match ? match.groups ?? {} : undefined;
}
