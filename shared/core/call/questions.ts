/** What a server asks of the user, in each of its forms, and whether an answer fits. Pure. */

import type { Failure } from "../diagnosis/mod.ts";
import { clip } from "../diagnosis/text.ts";
import { RPC } from "../diagnosis/types.ts";
import { isJsonObject, type Json, type JsonObject, listOf, objectOf } from "../json/value.ts";
import type { Question, Waiting } from "../loop/loop.ts";
import { compileLeniently } from "../schema/mod.ts";
import type { ToolDefinition } from "./source.ts";

/** A server's questions, which go to the user one at a time. */
export interface Asking {
  /**
   * `request` is answered in the next request: the call, sent again, or an update of its task.
   * `page` only wants the user to have been somewhere. `follow_up` is a tool's own wording, and is
   * answered with other arguments.
   */
  kind: "request" | "page" | "follow_up";
  open: { key: string; question: Question }[];
  responses: JsonObject;
  requestState?: string;
}

const MOST_QUESTIONS = 20;
const LONGEST_MESSAGE = 8_000;
/** In characters, for a schema or a URL. */
const LARGEST_QUESTION = 64_000;
const FAULTS_NAMED = 5;

/** From the parameters of `elicitation/create`. Undefined where they cannot be put to a user. */
export function questionIn(params: Json | undefined): Question | undefined {
  const { mode = "form", message: said, url, requestedSchema: schema } = objectOf(params);
  if (typeof said !== "string") return undefined;
  if (JSON.stringify([url, schema]).length > LARGEST_QUESTION) return undefined;
  const message = clip(said, LONGEST_MESSAGE);
  if (mode === "form") return isJsonObject(schema) ? { message, schema } : undefined;
  // A frontend will make a link of it, so it must not be a script.
  const isPage = typeof url === "string" && /^https?:\/\//i.test(url);
  return mode === "url" && isPage ? { message, url } : undefined;
}

function askingOf(kind: Asking["kind"], asked: [string, Json | undefined][]): Asking | undefined {
  const open = asked.flatMap(([key, params]) => {
    const question = questionIn(params);
    return question ? { key, question } : [];
  });
  const isWhole = open.length === asked.length && open.length <= MOST_QUESTIONS;
  return isWhole ? { kind, open, responses: {} } : undefined;
}

/**
 * For the `inputRequests` of a result or a task. Undefined if any cannot be put to a user, such as
 * sampling.
 */
export function askingFor(requests: Json | undefined): Asking | undefined {
  return askingOf(
    "request",
    Object.entries(objectOf(requests)).map(([key, request]) => {
      const { method, params } = objectOf(request);
      return [key, method === "elicitation/create" ? params : undefined];
    }),
  );
}

/**
 * A follow-up question does not say which arguments it wants, so the form offers all of the tool's.
 */
function followUp(message: string, { inputSchema }: ToolDefinition): Asking {
  const { required: _required, ...optional } = inputSchema;
  // A client that filled in the tool's defaults would overwrite what the caller has given.
  const members = Object.entries(objectOf(optional.properties)).map(([key, member]) => {
    if (!isJsonObject(member)) return [key, member];
    const { default: _default, ...keywords } = member;
    return [key, keywords];
  });
  if (members.length > 0) optional.properties = Object.fromEntries(members);
  const question = { message, schema: { ...optional, minProperties: 1 } };
  return { kind: "follow_up", open: [{ key: "", question }], responses: {} };
}

/** For a `needs_input` failure. `open` is empty where the server only wants the call again. */
export function askingIn(
  { message, detail, mcpErrorCode }: Failure,
  data: JsonObject | null,
  tool: ToolDefinition,
): Asking | undefined {
  if (data?.resultType === "input_required") {
    const asking = askingFor(data.inputRequests);
    const requestState = typeof data.requestState === "string" ? data.requestState : undefined;
    return asking && { ...asking, requestState };
  }
  if (mcpErrorCode === RPC.missingCapability) return undefined;
  if (mcpErrorCode !== RPC.urlElicitation) return followUp(message, tool);
  const pages = listOf(objectOf(detail).elicitations);
  return pages.length === 0 ? undefined : askingOf("page", pages.map((page) => ["", page]));
}

/** What is wrong with `content` as an answer to what the run waits for. Empty if it is valid. */
export function faultsInAnswer(waiting: Waiting, content: JsonObject): string[] {
  const schema = waiting.for === "input" ? waiting.question.schema : undefined;
  if (!schema) {
    return Object.keys(content).length > 0 ? ["it takes a yes or a no, and no content"] : [];
  }
  // A server would ignore a misspelled field, and go on without its value.
  const closed = isJsonObject(schema.properties) ? { additionalProperties: false } : undefined;
  const compiled = compileLeniently({ ...closed, ...schema });
  const issues = compiled.ok ? compiled.schema.check(content) : [];
  return issues.slice(0, FAULTS_NAMED).map(({ message }) => message);
}
