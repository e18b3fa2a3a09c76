import { z } from "zod";
import { jsonObject, jsonValue } from "../http/fields.ts";
import { escalationSchema, runAnswerSchema } from "../runs/answer.ts";
import { ACTIONS } from "../store/runs.ts";

const LONGEST_NOTE = 10_000;

export const resolveRequestSchema = z.object({
  action: z.enum(ACTIONS).describe("One of the escalation's `options`."),
  input: jsonValue.optional().describe("For `manual_fix` and `correct_source`, which need it."),
  note: z.string().max(LONGEST_NOTE).nullish(),
});

export const resolveAnswerSchema = runAnswerSchema.pick({ code: true, error: true }).extend({
  success: z.boolean().describe("False where a child run did not succeed."),
  escalation: escalationSchema.extend({
    run_id: z.uuid(),
    status: z.literal("resolved"),
    action: z.enum(ACTIONS),
    note: z.string().nullable(),
    resolved_by: z.uuid().nullable(),
  }).describe("The one that was closed. A child run's own is in `result`."),
  result: jsonObject.nullable()
    .describe("What the subject's function would answer, or null where nothing ran."),
});
