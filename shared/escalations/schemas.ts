import { z } from "zod";
import { jsonObject, jsonValue } from "../http/fields.ts";
import { escalationSchema, runAnswerSchema } from "../runs/answer.ts";
import { previewSchema } from "../runs/preview.ts";
import { ACTIONS } from "../store/runs.ts";

const LONGEST_NOTE = 10_000;
const MOST_ABORTED = 1_000;

const note = z.string().max(LONGEST_NOTE).nullish();

export const resolveRequestSchema = z.object({
  action: z.enum(ACTIONS).describe("One of the escalation's `options`."),
  input: jsonValue.optional().describe("For `manual_fix` and `correct_source`, which need it."),
  note,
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

export const inputsAnswerSchema = z.object({
  success: z.literal(true),
  inputs: jsonObject.describe("By action, what its `input` replaces: whole, with secrets masked."),
});
export type InputsAnswer = z.output<typeof inputsAnswerSchema>;

export const previewAnswerSchema = previewSchema.extend({
  success: z.literal(true),
  omitted_problems: z.int(),
});
export type PreviewAnswer = z.output<typeof previewAnswerSchema>;

export const abortRequestSchema = z.object({ ids: z.array(z.guid()).max(MOST_ABORTED), note });

export const abortAnswerSchema = z.object({
  success: z.literal(true),
  closed: z.array(z.uuid()).describe("Those of `ids` that were open, and the caller's to resolve."),
});
