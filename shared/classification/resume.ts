/** Resumes an escalated classification with a person's decision. */

import { z } from "zod";
import type { Json, JsonObject } from "../core/json/value.ts";
import { parseFields } from "../http/body.ts";
import type { Preview } from "../runs/preview.ts";
import type { RunContext } from "../runs/run.ts";
import type { Payload } from "../store/escalations.ts";
import type { ClassificationAnswer } from "./answer.ts";
import { repairShape } from "./repair.ts";
import { classificationSchema, documentSchema } from "./request.ts";
import { refuseTooManyParts } from "./size.ts";
import { previewClassification, verifyClassification } from "./verify.ts";

const REPLACEMENTS = {
  manual_fix: { field: "classification", schema: classificationSchema },
  correct_source: { field: "document", schema: documentSchema },
};
type Action = keyof typeof REPLACEMENTS;

/** Starts again from the first request, so that the answer reports each fix to what was given. */
function requestOf(action: Action, stored: Payload, input: Json | undefined): JsonObject {
  const { field, schema } = REPLACEMENTS[action];
  refuseTooManyParts({ [field]: input ?? null });
  // Validate `input` by itself first, so that an error's path starts at /input.
  const needsRepair = action === "manual_fix" && !schema.safeParse(input).success;
  const repaired = needsRepair ? repairShape(input, "input").classification : input;
  parseFields(z.object({ input: schema }), { input: repaired });
  return { ...stored.request as JsonObject, [field]: input as Json };
}

export function resumeClassification(
  action: Action,
  context: RunContext,
  stored: Payload,
  input: Json | undefined,
): Promise<ClassificationAnswer> {
  const description = `A person replaced the ${REPLACEMENTS[action].field}.`;
  return verifyClassification(context, requestOf(action, stored, input), {
    earlierFixes: [{ rule: action, path: "", description, lossy: false, fixed_by: "person" }],
  });
}

export function previewResumption(
  action: Action,
  context: RunContext,
  stored: Payload,
  input: Json | undefined,
): Promise<Preview> {
  return previewClassification(context, requestOf(action, stored, input));
}
