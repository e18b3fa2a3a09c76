/** The result of one check of a project. */

import { z } from "zod";

const findingSchema = z.object({
  check: z.string().describe("What was checked, such as `sweep` or `server mail`."),
  status: z.enum(["ok", "warning", "failure"]),
  message: z.string(),
  fix: z.string().optional().describe("Given with each warning and failure."),
});
export type Finding = z.output<typeof findingSchema>;
export type Verdict = Omit<Finding, "check">;

export const doctorAnswerSchema = z.object({
  success: z.boolean().describe("False where a check failed."),
  findings: z.array(findingSchema),
});
export type DoctorAnswer = z.output<typeof doctorAnswerSchema>;

export const serverTestAnswerSchema = findingSchema.omit({ check: true }).extend({
  success: z.boolean().describe("False where the server cannot be used."),
});
export type ServerTestAnswer = z.output<typeof serverTestAnswerSchema>;

export const ok = (message: string): Verdict => ({ status: "ok", message });

export const warning = (message: string, fix: string): Verdict => (
  { status: "warning", message, fix }
);

export const failure = (message: string, fix: string): Verdict => (
  { status: "failure", message, fix }
);

export const hasFailed = ({ status }: Verdict): boolean => status === "failure";

export const counted = (count: number, noun: string): string =>
  `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Undefined where no secret is missing. */
export function fixForUnsetSecrets(names: readonly string[] = []): string | undefined {
  if (names.length === 0) return undefined;
  return `Run: supabase secrets set ${names.map((name) => `${name}=...`).join(" ")}`;
}
