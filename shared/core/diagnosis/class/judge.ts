/** Finds an error's class: by its structure where that settles it, and else by its wording. */

import { complaintsIn } from "../proof/complaint.ts";
import { isBadOutput, sdkRejection } from "../proof/sdk.ts";
import { lostSession } from "../proof/session.ts";
import { clip, READ_LIMIT, type Wording } from "../text.ts";
import { type Call, type FailureCode, RPC, SURE, type Verdict } from "../types.ts";
import { chancesOf, type LearnedClass, strongestWords, trainedWeights } from "./classifier.ts";
import { featuresOf } from "./features.ts";
import { protocolRefusal } from "./protocol.ts";
import { classOfStatus, upstreamStatuses } from "./status.ts";

const REASONS: Record<LearnedClass, string> = {
  invalid_arguments: "an argument is missing or has the wrong form",
  needs_input: "the tool needs a choice or a confirmation",
  unknown_tool: "the server has no such tool",
  transient: "the tool met a timeout, a dropped connection or an outage",
  rate_limited: "calls came faster than the service allows",
  auth: "a credential is missing, wrong or expired",
  permission: "the caller is not allowed to do this",
  quota: "an allowance is used up, and a short wait will not restore it",
  not_found: "something that the call refers to does not exist",
  tool_failure: "the tool crashed, is not set up, or could not do its work",
};

/** How likely a class must be to be given. One that leads to a wait must be `SURE`. */
const LIKELY = 0.5;
const UNEXPLAINED: Verdict = {
  code: "tool_failure",
  confidence: 0.2,
  reason: "The error names no clear cause.",
};
const WAITING: readonly FailureCode[] = ["transient", "rate_limited"];

/** The classes that the body of the endpoint's own refusal may narrow its status to. */
const NARROWS_TO: Record<number, readonly FailureCode[]> = {
  401: ["quota"],
  403: ["auth", "rate_limited", "quota"],
  429: ["quota"],
};

const NAMES_NO_CAUSE =
  /^(?:[^\p{L}\d]|(?:an?|the|tool|error|occurred|unexpected|unknown(?! tool)|failed|invoking|while|something|went|wrong|value)\b)*$/u;

export function judge(error: Wording, call: Call): Verdict {
  return byCustomSignature(error, call) ?? protocolRefusal(error) ?? bySession(error) ??
    byEndpoint(error, call) ?? bySdk(error, call) ?? byWording(error, call);
}

function sure(code: FailureCode, reason: string): Verdict {
  return { code, confidence: 0.95, reason };
}

function byCustomSignature({ text }: Wording, { signatures }: Call): Verdict | undefined {
  const found = signatures?.find(({ pattern }) =>
    // With the `g` or `y` flag, a pattern would start where its last match ended.
    new RegExp(pattern, pattern.flags.replace(/[gy]/g, "")).test(clip(text, READ_LIMIT))
  );
  const reason = found?.reason ?? "The error matches a custom signature.";
  return found && { code: found.code, confidence: 1, reason };
}

function bySession(error: Wording): Verdict | undefined {
  const lost = lostSession(error);
  const reason = lost === "refused"
    ? "The server no longer knows the session, and refused the request."
    : "The session ended, perhaps while the tool was running.";
  return lost && sure("transient", reason);
}

function byEndpoint(error: Wording, call: Call): Verdict | undefined {
  const { status = 200, headers = {} } = error;
  // The words in a reply that was cut short are the tool's data.
  const isCutShort = error.carrier === "http" && status < 300 && error.text.includes('"result"');
  if (isCutShort && !error.replies && !error.rpcCode) return UNEXPLAINED;
  const code = classOfStatus(status);
  if (!code) return undefined;
  const reason = `The MCP endpoint answered HTTP ${status}.`;
  if (code === "invalid_arguments" || code === "not_found") {
    const said = bySdk(error, call) ?? byWording(error, call);
    if (said.confidence >= SURE && !/^[\d ]*(?:bad request\W*)?$/.test(error.prose)) return said;
    // A 400 with no explanation is about the HTTP request, so repairing arguments would not help.
    return { code: code === "not_found" ? code : "tool_failure", confidence: 0.6, reason };
  }
  if (status === 403 && /insufficient_scope/.test(headers["www-authenticate"] ?? "")) {
    return sure("permission", reason);
  }
  if (status === 403 && (headers["x-ratelimit-remaining"] === "0" || "retry-after" in headers)) {
    return sure("rate_limited", reason);
  }
  // A gateway gives its own 5xx to whatever went wrong behind it, such as a 401.
  const causes = NARROWS_TO[status] ?? ["auth", "permission", "quota", "rate_limited"];
  const said = byWording(error, call);
  return said.confidence >= SURE && causes.includes(said.code)
    ? { ...said, reason: `${reason} ${said.reason}` }
    : sure(code, reason);
}

function bySdk(error: Wording, call: Call): Verdict | undefined {
  if (isBadOutput(error)) {
    return sure(
      "tool_failure",
      "The tool ran, and what it produced or received failed validation.",
    );
  }
  const rejection = sdkRejection(error, call);
  if (rejection?.of === "tool" || !call.listed && error.ownCode === RPC.methodNotFound) {
    return sure("unknown_tool", "The server has no tool of that name.");
  }
  return rejection && sure("invalid_arguments", "The server's input validation rejected the call.");
}

function byWording(error: Wording, call: Call): Verdict {
  const said = NAMES_NO_CAUSE.test(error.prose) ? UNEXPLAINED : byClassifier(error, call);
  const isSure = said.confidence >= SURE;
  if (isSure && said.code !== "tool_failure") return said;
  if (error.ownCode === RPC.invalidParams && complaintsIn(error, call)) {
    return sure("invalid_arguments", "The server answered -32602, invalid parameters.");
  }
  if (isSure) return said;
  // With no reply from the server, a guess at a cause would hide that the outcome is unknown.
  const isReply = error.carrier === "result" || error.rpcCode !== undefined;
  return isReply ? byCall(error, call) ?? said : UNEXPLAINED;
}

/** For an error that tells of a status and little else. A 400 alone does not blame the arguments. */
function byUpstreamStatus({ prose }: Wording): Verdict | undefined {
  const status = upstreamStatuses(prose).at(-1) ?? 0;
  const code = classOfStatus(status);
  if (!code || code === "invalid_arguments") return undefined;
  return { code, confidence: SURE, reason: `An API behind the tool answered HTTP ${status}.` };
}

function byClassifier(error: Wording, call: Call): Verdict {
  const weights = call.weights ?? trainedWeights();
  const features = featuresOf(error, call.arguments);
  const chances = chancesOf(features, weights);
  // Both waiting classes lead to the same remedy, so their probabilities are added together.
  const waits = chances.filter(([code]) => WAITING.includes(code))
    .reduce((sum, [, chance]) => sum + chance, 0);
  const likeliest = chances
    .map(([code, chance]) => [code, WAITING.includes(code) ? waits : chance] as const)
    .find(([code, chance]) => chance >= (WAITING.includes(code) ? SURE : LIKELY));
  if (!likeliest) return byUpstreamStatus(error) ?? UNEXPLAINED;

  const [code, confidence] = likeliest;
  const words = strongestWords(features, weights, code).map((word) => `"${word}"`).join(", ");
  const verb = confidence >= SURE ? "shows" : "is unclear, but suggests";
  const reason = `The error's wording${words && ` (${words})`} ${verb} that ${REASONS[code]}.`;
  return { code, confidence: Math.floor(confidence * 100) / 100, reason };
}

/** What is known of the call, for an error whose own words leave its class open. */
function byCall(error: Wording, call: Call): Verdict | undefined {
  const guess = (code: FailureCode, reason: string): Verdict => ({ code, confidence: 0.6, reason });
  if (!call.listed) return guess("unknown_tool", "The tool is not in the server's list.");
  // "due_date is in the past" has no telltale word, but its subject is one of the arguments.
  const subject = /^['"`]?(\w+)['"`]?:? \w/.exec(error.lead)?.[1];
  if (subject && Object.hasOwn(call.arguments, subject)) {
    return guess("invalid_arguments", "The error's subject is one of the arguments.");
  }
  return call.failsSchema
    ? guess("invalid_arguments", "The error is unclear, but the arguments fail the tool's schema.")
    : undefined;
}
