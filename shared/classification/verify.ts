/** Verifies one classification as a stored run, or previews what that run would find. */

import type { Json, JsonObject } from "../core/json/value.ts";
import type { Fix } from "../core/loop/fix.ts";
import { parseFields } from "../http/body.ts";
import type { RequestContext } from "../http/handler.ts";
import { type Preview, rehearse } from "../runs/preview.ts";
import { Run, type RunContext } from "../runs/run.ts";
import { type ClassificationAnswer, conclude, failureOf } from "./answer.ts";
import type { FixRegistry } from "./fixes.ts";
import { repairOptionalKeys, repairShape, repairTypeNames } from "./repair.ts";
import { type ClassificationRequest, classificationRequestSchema } from "./request.ts";
import { refuseLongSearches, refuseTooManyParts } from "./size.ts";
import { classificationSubject } from "./subject.ts";

const DEFAULT_RETRIES = 2;
const MOST_RETRIES = 5;

const attemptsFor = ({ max_retries: retries }: ClassificationRequest): number =>
  1 + Math.min(retries ?? DEFAULT_RETRIES, MOST_RETRIES);

/** A classification that needs no repair is left exactly as it came. */
function readRequest(
  body: JsonObject,
): { request: ClassificationRequest; classification: JsonObject; fixes: Fix[] } {
  refuseTooManyParts(body);
  const asSent = classificationRequestSchema.safeParse(body);
  const shaped = asSent.success
    ? repairOptionalKeys(body.classification)
    : repairShape(body.classification, "classification");
  const read = (classification: Json) => {
    refuseTooManyParts({ classification });
    return parseFields(classificationRequestSchema, { ...body, classification });
  };
  const request = asSent.success && shaped.fixes.length === 0
    ? asSent.data
    : read(shaped.classification);
  const types = request.document_types;
  const named = types?.length ? repairTypeNames(shaped.classification, types) : undefined;
  return {
    request: named?.fixes.length ? read(named.classification) : request,
    classification: (named ?? shaped).classification as JsonObject,
    fixes: [...shaped.fixes, ...named?.fixes ?? []],
  };
}

export async function verifyClassification(
  context: RunContext,
  body: JsonObject,
  options: { registry?: FixRegistry; earlierFixes?: Fix[] } = {},
): Promise<ClassificationAnswer> {
  const { request, classification, fixes } = readRequest(body);
  refuseLongSearches(request);
  // The checks are quick and have no side effects, so the run finishes even if the client left.
  const run = new Run({ ...context, signal: undefined }, { kind: "classification" });
  await run.open({ request: body, input: body.classification });
  const subject = classificationSubject(request, options.registry);
  const outcome = await run.correct(subject, classification, {
    maxAttempts: attemptsFor(request),
    input: (state) => state,
    failure: failureOf,
    fixes: [...options.earlierFixes ?? [], ...fixes],
  });
  return await run.close(conclude(outcome));
}

export async function previewClassification(
  context: RequestContext,
  body: JsonObject,
): Promise<Preview> {
  const { request, classification, fixes: earlier } = readRequest(body);
  refuseLongSearches(request);
  const subject = classificationSubject(request);
  const { passes, fixes, state, report } = await rehearse(
    context,
    subject,
    classification,
    attemptsFor(request),
  );
  return {
    passes,
    problems: report.issues.map(({ path, severity, message }) => ({
      path,
      message: `${message} (${severity.toLowerCase()})`,
    })),
    fixes: [...earlier, ...fixes],
    warnings: report.skipped
      .map(({ kind, reason }) => `Not checked: ${kind.replaceAll("_", " ")}. ${reason}`),
    before: body.classification,
    after: state,
  };
}
