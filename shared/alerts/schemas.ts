import { z } from "zod";

export const webhookTestAnswerSchema = z.object({
  success: z.boolean().describe("Whether the receiver answered with a 2xx status."),
  delivery_id: z.uuid().describe("As sent in `webhook-id`."),
  http_status: z.int().nullable().describe("The receiver's, where it answered."),
  error: z.string().nullable(),
  unset_secrets: z.array(z.string()).optional()
    .describe(
      "Where nothing was sent: the names of the secrets that it needs, and that are not set.",
    ),
  warnings: z.array(z.string()).describe("Why real alerts would not arrive, though a test does."),
});
export type WebhookTestAnswer = z.output<typeof webhookTestAnswerSchema>;
