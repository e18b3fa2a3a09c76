/** Resumes an escalated template run with a person's decision. */

import { z } from "zod";
import { isJsonObject, type Json, type JsonObject } from "../core/json/value.ts";
import type { Fix } from "../core/loop/fix.ts";
import { parseFields } from "../http/body.ts";
import type { Preview } from "../runs/preview.ts";
import type { RunContext } from "../runs/run.ts";
import type { Payload } from "../store/escalations.ts";
import { sampleData, type TemplateAnswer, templateText } from "./contract.ts";
import { correctTemplate } from "./correct.ts";
import { type Job, loggedRequest, readJob } from "./job.ts";
import { previewTemplate } from "./preview.ts";

/** For each action: the request's field that its input replaces, and how it is reported. */
const ACTIONS = {
  manual_fix: { field: "template", description: "A person replaced the template" },
  correct_source: { field: "sample_data", description: "A person replaced the rows" },
  skip_problematic: { field: null, description: "A person chose to skip the rows that fail" },
} as const;
const INPUTS = { template: templateText, sample_data: sampleData };

/** The request had its rows counted when it was sent, so no limit applies here. */
export const loggedRequestOf = (request: Json): JsonObject =>
  loggedRequest(readJob(request as JsonObject, Infinity));

type Action = keyof typeof ACTIONS;

/** Refuses a bad `input` before a run opens, so that the escalation stays open. */
function jobOf(action: Action, context: RunContext, stored: Payload, input: Json | undefined): Job {
  const { field } = ACTIONS[action];
  const request: JsonObject = { ...stored.request as JsonObject };
  if (isJsonObject(stored.state)) request.template = stored.state.template;
  if (field === "sample_data") request.sample_data = request.sample_csv = null;
  if (field === "sample_data" && typeof input === "string") request.sample_csv = input;
  else if (field) {
    parseFields(z.object({ input: INPUTS[field] }), { input });
    request[field] = input ?? null;
  }
  return readJob(request, context.runtime.settings.maxTemplateRows);
}

export function resumeTemplate(
  action: Action,
  context: RunContext,
  stored: Payload,
  input: Json | undefined,
): Promise<TemplateAnswer> {
  const skips = action === "skip_problematic";
  const { description } = ACTIONS[action];
  const fix: Fix = { rule: action, path: "", description, lossy: skips, fixed_by: "person" };
  return correctTemplate(context, jobOf(action, context, stored, input), { fix, skips });
}

export function previewResumption(
  action: Action,
  context: RunContext,
  stored: Payload,
  input: Json | undefined,
): Promise<Preview> {
  const skips = action === "skip_problematic";
  return previewTemplate(context, jobOf(action, context, stored, input), skips);
}
