/**
 * Some servers return a failure as an ordinary result. Only an object that is, as a whole, an error
 * counts: a record of a failed job, or results with an error beside them, is the tool's answer.
 */

import { isJsonObject, type Json, type JsonObject } from "../json/value.ts";
import { clip } from "./text.ts";

const MOST_KEYS = 16;

/** Keys that describe an error or the request, in lower case and without separators. */
const ERROR_VOCABULARY = new Set(
  `error errors errormessage errormessages errormsg errorcode errortype errordescription errordetails
  errcode errmsg erroruri iserror message msg detail details description reason title type name kind object code
  status statuscode statustext httpstatus success successful ok hint hints help suggestion suggestions
  documentationurl docs docsurl moreinfo requestid traceid correlationid logid timestamp instance
  retryable retry retryafter retryafterms retryafterseconds stack traceback tool operation action
  meta metadata responsemetadata additionaldata needed provided warning warnings jsonrpc
  resolution solution remediation fix advice guidance nextstep nextsteps troubleshooting helpurl cause
  exception category errorcategory errorclass errorkind recoverable isretryable stacktrace`
    .split(/\s+/),
);

/** Keys that show that the object is about something that exists, or that ran. */
const SUBJECT_KEY = /^(?:id|uuid|\w+(?:_id|Id|_at|At)|stdout|output|exit_?code|passed|valid)$/;
const PAYLOAD_KEY = /^(?:results?|data|items|records|output|answer|execution|id)$/i;
/** Keys that belong to a question: what may be chosen, and where to send the answer. */
const QUESTION_KEY =
  /option|choice|candidate|schema|param|argument|session|conversation|question_?id/i;
const DONE_WORD =
  /^(?:success|ok|done|completed?|sent|created|updated|deleted|saved|queued|scheduled)$/i;
/**
 * Words of finished work, which make a result a success. Missing one is safe: a question still
 * needs separate proof that the tool did not run.
 */
const TELLS_OF_WORK =
  /(?<!\b(?:be|not|being) )\b(?:sent|created|updated|deleted|saved|added|posted|queued|scheduled|successfully)\b|^done\b/i;
const NO_ERROR = /^(?:0+|none|null|nil|false|ok|success(?:ful)?|no[ _]?errors?)\.?$/i;

export function isErrorEnvelope(object: JsonObject, args: JsonObject): boolean {
  const keys = Object.keys(object);
  if (keys.length > MOST_KEYS || object.success === true || object.ok === true) return false;
  const foreign = keys.filter((key) =>
    !describesError(key, object[key]) && !isEmpty(object[key]) && !Object.hasOwn(args, key)
  );
  const field = (...names: string[]): boolean =>
    keys.some((key) =>
      names.includes(plain(key)) && !isEmpty(object[key]) && !meansNoError(object[key])
    );
  const hasError = field(
    "error",
    "errormessage",
    "errormessages",
    "errormsg",
    "errorcode",
    "errcode",
  );
  const explains = hasError || field("errors", "message", "msg", "detail", "reason", "title");
  if (!explains) return false;

  const flagged = object.object === "error" || object.type === "error" && hasError ||
    [object.success, object.successful, object.ok].includes(false) ||
    [object.isError, object.is_error, object.error].includes(true);
  if (flagged) {
    const isNote = (key: string): boolean =>
      !SUBJECT_KEY.test(key) && !PAYLOAD_KEY.test(key) && typeof object[key] !== "object";
    return foreign.length <= 3 && foreign.every(isNote);
  }
  if (foreign.length > 0) return false;
  // With a name or an id beside it, "failed" describes a job or a payment, not this call.
  const isRecord = keys.some((key) =>
    key === "name" || (SUBJECT_KEY.test(key) && !ERROR_VOCABULARY.has(plain(key)))
  );
  if (typeof object.status === "string" && !isErrorStatus(object.status)) {
    return /^error$/i.test(object.status)
      ? !isRecord || hasError
      : /^fail(?:ed|ure)?$/i.test(object.status) && hasError && !isRecord;
  }
  return hasError || (object.data === null || isGraphQlErrors(object.errors)) && field("errors") ||
    [object.status, object.statusCode, object.status_code, object.code].some(isErrorStatus);
}

/** The result's question, unless the result also shows finished work, which makes it a success. */
export function followUpQuestion(object: JsonObject, args: JsonObject): string | undefined {
  const question = object.followUpQuestion ?? object.follow_up_question;
  if (typeof question !== "string" || question.trim() === "") return undefined;
  const acted = object.success === true || object.ok === true ||
    typeof object.status === "string" && DONE_WORD.test(object.status) ||
    Object.entries(object).some(([key, value]) => !isEmpty(value) && showsWork(key, value, args));
  return acted ? undefined : question;
}

function showsWork(key: string, value: Json, args: JsonObject): boolean {
  if (PAYLOAD_KEY.test(key) || value === true && DONE_WORD.test(key)) return true;
  if (Object.hasOwn(args, key) || QUESTION_KEY.test(key)) return false;
  if (!ERROR_VOCABULARY.has(plain(key)) && (SUBJECT_KEY.test(key) || isJsonObject(value))) {
    return true;
  }
  // Questions are skipped: "Which mail was sent?" does not say that one was.
  return typeof value === "string" &&
    clip(value, 1_000).split(/(?<=[.!?]) /)
      .some((sentence) => !sentence.endsWith("?") && TELLS_OF_WORK.test(sentence));
}

/** JSON-RPC's habit of putting an error's detail under `data` has spread to envelopes. */
function describesError(key: string, value: Json): boolean {
  const isErrorKey = (name: string): boolean => ERROR_VOCABULARY.has(plain(name));
  if (key !== "data" || !isJsonObject(value)) return isErrorKey(key);
  return Object.keys(value).every((name) =>
    isErrorKey(name) && !/^(?:name|title|status)$/.test(name)
  );
}

/** Many APIs fill the error field on success too, and a number there may be a measurement. */
function meansNoError(value: Json): boolean {
  if (isJsonObject(value)) {
    return Object.values(value).every((part) =>
      isEmpty(part) || typeof part === "string" && NO_ERROR.test(part)
    );
  }
  if (typeof value === "number") return !Number.isInteger(value);
  return typeof value === "string" && NO_ERROR.test(value);
}

/**
 * Requires GraphQL's keys, because a linter also returns a list of `errors`, as its normal answer.
 */
function isGraphQlErrors(errors: Json | undefined): boolean {
  return Array.isArray(errors) &&
    errors.every((error) => isJsonObject(error) && "message" in error && "extensions" in error);
}

function isErrorStatus(value: Json | undefined): boolean {
  return (typeof value === "number" || typeof value === "string") && /^[45]\d\d$/.test(`${value}`);
}

function isEmpty(value: Json): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isJsonObject(value) ? Object.keys(value).length === 0 : !value;
}

function plain(key: string): string {
  return key.toLowerCase().replace(/[_-]/g, "");
}
