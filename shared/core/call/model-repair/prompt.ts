/** The two questions to a model about a failed call: its class, and better arguments. Pure. */

import type { Failure } from "../../diagnosis/mod.ts";
import { maskText, maskValues, MOST_SECRETS, secretsIn } from "../../json/mask.ts";
import { toPointer } from "../../json/pointer.ts";
import type { JsonObject } from "../../json/value.ts";
import { issuesFromServerError } from "../../repair/mod.ts";
import { declaredKeys } from "../declared.ts";
import { serverErrorOf } from "../failures.ts";
import type { CallState, Problem } from "../state.ts";
import type { Target } from "../target.ts";
import { CLASSIFY, REPAIR } from "./instructions.ts";
import { redact } from "./redaction.ts";
import { CLASS_REPLY, repairReply } from "./reply-schema.ts";

export interface Prompt {
  /** The system message. It asks for one JSON object. */
  instructions: string;
  /** The user message: the failed call as JSON, without its secrets. */
  input: string;
  /** The JSON Schema of the reply, for a server that can hold its model to one. Not for strict mode. */
  replySchema: JsonObject;
  maxTokens: number;
}

const LONGEST_PART = 4_000;
const LONGEST_QUESTION = 60_000;
/** Room for a reasoning model to think first. */
const SPARE_TOKENS = 2_000;

/**
 * When the rules name a specific cause, they are right more often than a small model, so it is not
 * asked.
 */
const namesLikelyCause = ({ code }: Failure): boolean => code !== "tool_failure";

export const asksForClass = ({ step }: CallState): boolean =>
  step.kind === "ask_model" && step.to === "classify";

/** The paths that a failure is about, which are the only ones that a model may change. */
export function namedPaths(
  { arguments: args, failure, issues }: Problem,
  target: Target,
): string[] {
  const fromServer = failure.code === "needs_input"
    ? []
    : issuesFromServerError(serverErrorOf(failure), args);
  // `limit` and `more` are about the check itself. Their path is the root, which would let the
  // model change anything.
  const paths = [...issues, ...fromServer]
    .filter(({ keyword }) => keyword !== "limit" && keyword !== "more")
    .map(({ path }) => path);
  if (paths.length > 0 || failure.code === "needs_input") return [...new Set(paths)];
  // A free-form error names its parameter in the first sentence. The rest may be untrusted advice.
  const opening = new Set(failure.message.split(/[.!?]\s|\n/)[0].split(/[^\w-]+/));
  const keys = new Set([...Object.keys(args), ...declaredKeys(target.schema, "")]);
  return [...keys].filter((key) => opening.has(key)).map((key) => toPointer([key]));
}

/** Null where it is not worth asking, or the call is too large to show or to hide the secrets of. */
export function promptFor(call: CallState, problem: Problem): Prompt | null {
  const { target, request, step } = call;
  const secrets = secretsIn(problem.arguments);
  if (secrets.length > MOST_SECRETS) return null;
  const safe = (text: string): string => maskText(maskValues(text, secrets)).slice(0, LONGEST_PART);
  const { name: tool, description, inputSchema } = target.definition;
  const error = safe(problem.failure.message);
  if (asksForClass(call)) {
    if (namesLikelyCause(problem.failure)) return null;
    const input = JSON.stringify({ tool, error });
    return { instructions: CLASSIFY, input, replySchema: CLASS_REPLY, maxTokens: SPARE_TOKENS };
  }
  const { shown } = redact(problem.arguments);
  const input = JSON.stringify({
    tool,
    description: description?.slice(0, LONGEST_PART),
    input_schema: inputSchema,
    error,
    may_change: namedPaths(problem, target),
    // A small model heeds most what it read last.
    arguments: shown,
    user_request: safe(request.context ?? ""),
  });
  if (input.length > LONGEST_QUESTION) return null;
  // A server that rejects what its own schema allows may want keys that the schema lacks.
  const trustsSchema = step.kind === "ask_model" && step.to === "prepare";
  return {
    instructions: REPAIR,
    input,
    replySchema: repairReply(trustsSchema ? target.schema : undefined, problem.arguments),
    maxTokens: SPARE_TOKENS + Math.ceil(JSON.stringify(shown).length / 2),
  };
}
