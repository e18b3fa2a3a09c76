import { z } from "zod";
import { jsonObject } from "../http/fields.ts";
import { runAnswerSchema } from "../runs/answer.ts";
import { RUN_STATUSES } from "../store/waits.ts";
import { waitingSchema } from "../tools/answer.ts";

export const runViewSchema = z.object({
  run_id: z.uuid(),
  status: z.enum(RUN_STATUSES),
  code: z.string().nullable(),
  error: z.string().nullable().describe("As the log has it, masked."),
  waiting: waitingSchema.nullable(),
  answer: runAnswerSchema.loose().nullable().describe(
    "Whole, for 24 hours after the end of a run that was durable, waited, or came of a resolution.",
  ),
  child_run_id: z.uuid().nullable().describe("The run that resolving its escalation started."),
});
export type RunView = z.output<typeof runViewSchema>;

export const inputRequestSchema = z.strictObject({
  action: z.enum(["accept", "decline"]),
  content: jsonObject.nullish().describe("The form's values, where the question has a `schema`."),
  id: z.string().nullish().describe(
    "The `waiting.id` that this answers. By default the current one.",
  ),
});

export const wakeAnswerSchema = z.object({
  success: z.literal(true),
  woken: z.int(),
  more: z.boolean().describe("Whether it stopped at its own limit, with work perhaps left."),
});
