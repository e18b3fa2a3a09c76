import { z } from "zod";
import { jsonObject, jsonValue } from "../http/fields.ts";
import { ESCALATION_REASONS } from "../loop/loop.ts";
import { ACTIONS } from "../store/runs.ts";

const LONGEST_NOTE = 10_000;

export const resolveRequestSchema = z.object({
  action: z.enum(ACTIONS).describe("One of the escalation's `options`."),
  input: jsonValue.optional().describe("For `manual_fix` and `correct_source`, which need it."),
  note: z.string().max(LONGEST_NOTE).nullish(),
});

export const resolveAnswerSchema = z.object({
  success: z.boolean().describe("False where a child run did not succeed."),
  code: z.string().nullable(),
  error: z.string().nullable(),
  escalation: z.object({
    id: z.uuid(),
    run_id: z.uuid(),
    reason: z.enum(ESCALATION_REASONS),
    options: z.array(z.enum(ACTIONS)),
    status: z.literal("resolved"),
    action: z.enum(ACTIONS),
    note: z.string().nullable(),
    resolved_by: z.uuid().nullable(),
  }).describe("The one that was closed. A child run's own is in `result`."),
  result: jsonObject.nullable()
    .describe("What the subject's function would answer, or null where nothing ran."),
});
