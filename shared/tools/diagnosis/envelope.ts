/**
 * Some servers return a failure as an ordinary result. Only an object that is, as a whole, an error
 * counts: a record of a failed job, or results with an error beside them, is the tool's answer.
 */

import { isJsonObject, type Json, type JsonObject } from "../../json/value.ts";

const MOST_KEYS = 16;

/** Keys that describe an error or the request, in lower case and without separators. */
const ERROR_VOCABULARY = new Set(
  `error errors errormessage errormessages errormsg errorcode errortype errordescription errordetails
  erroruri iserror message msg detail details description reason title type name kind object code
  status statuscode statustext httpstatus success successful ok hint hints help suggestion suggestions
  documentationurl docs docsurl moreinfo requestid traceid correlationid logid timestamp instance
  retryable retry retryafter retryafterms retryafterseconds stack traceback tool operation action
  meta metadata responsemetadata additionaldata needed provided warning warnings jsonrpc`
    .split(/\s+/),
);

/** Keys that show that the object is about something that exists, or that ran. */
const SUBJECT_KEY = /^(?:id|uuid|\w+(?:_id|Id|_at|At)|stdout|output|exit_?code|passed|valid)$/;
const PAYLOAD_KEY = /^(?:results?|data|items|records|output|answer|execution|id)$/i;

export function isErrorEnvelope(object: JsonObject, args: JsonObject): boolean {
  const keys = Object.keys(object);
  if (keys.length > MOST_KEYS || object.success === true || object.ok === true) return false;
  const foreign = keys.filter((key) =>
    !ERROR_VOCABULARY.has(plain(key)) && !isEmpty(object[key]) && !Object.hasOwn(args, key)
  );
  const field = (...names: string[]): boolean =>
    keys.some((key) => names.includes(plain(key)) && !isEmpty(object[key]));
  const hasError = field("error", "errormessage", "errormessages", "errormsg", "errorcode");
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
  // "failed" is also how a job or a payment is described, and an echoed id makes it that thing's status.
  const isRecord = keys.some((key) =>
    key === "name" || (SUBJECT_KEY.test(key) && !ERROR_VOCABULARY.has(plain(key)))
  );
  if (typeof object.status === "string" && !isErrorStatus(object.status)) {
    return /^error$/i.test(object.status)
      ? !isRecord || hasError
      : /^fail(?:ed|ure)?$/i.test(object.status) && hasError && !isRecord;
  }
  return hasError || object.data === null && field("errors") ||
    [object.status, object.statusCode, object.status_code, object.code].some(isErrorStatus);
}

/** The question of an object that only asks. One that comes with results was asked afterwards. */
export function followUpQuestion(object: JsonObject): string | undefined {
  const question = object.followUpQuestion ?? object.follow_up_question;
  if (typeof question !== "string" || question.trim() === "") return undefined;
  const acted = object.success === true || object.ok === true ||
    /^(?:success|ok|done|completed?|sent|created)$/i.test(
      typeof object.status === "string" ? object.status : "",
    ) ||
    Object.keys(object).some((key) => PAYLOAD_KEY.test(key) && !isEmpty(object[key]));
  return acted ? undefined : question;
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
