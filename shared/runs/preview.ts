/** What a subject's checks and rules make of an input, without a run, a model or a send. */

import { z } from "zod";
import { isSecretKey } from "../core/json/mask.ts";
import { toSegments } from "../core/json/pointer.ts";
import type { Json } from "../core/json/value.ts";
import { correct, type Subject } from "../core/loop/correct.ts";
import type { RequestContext } from "../http/handler.ts";
import { jsonValue } from "../http/fields.ts";
import { fixSchema } from "./answer.ts";

export const previewSchema = z.object({
  passes: z.boolean().describe("Whether a call would be sent, or a check would accept it."),
  problems: z.array(z.object({
    message: z.string(),
    path: z.string().describe("A JSON Pointer into the arguments, the classification or a row."),
    row: z.int().optional().describe("A template's row, counted from 0."),
    line: z.int().optional().describe("That row's line in `sample_csv`, counted from 1."),
  })).describe("Those that the rules leave."),
  fixes: z.array(fixSchema),
  warnings: z.array(z.string()),
  before: jsonValue.describe("The arguments, the classification or the template, as given."),
  after: jsonValue.describe("The same, once the rules have changed it."),
});

export type Preview = z.output<typeof previewSchema>;

/**
 * Whether the value at this path is a secret. A message must then not quote it at all, because a
 * secret that was cut short or changed by a filter can no longer be found and masked.
 */
export const holdsSecret = (path: string): boolean => toSegments(path).some(isSecretKey);

/** Takes a subject through the loop as a run would, but stores nothing. */
export async function rehearse<State extends Json, Report>(
  { runtime: { clock }, deadline }: RequestContext,
  subject: Subject<State, Report>,
  initial: State,
  maxAttempts: number,
): Promise<Pick<Preview, "passes" | "fixes"> & { state: State; report: Report }> {
  const bounds = { maxAttempts, deadline, clock, checkpoint: () => Promise.resolve(true) };
  const { ending, attempts } = await correct(subject, initial, bounds);
  const { state, report } = attempts[attempts.length - 1];
  const fixes = attempts.flatMap((attempt) => attempt.fixes);
  return { passes: ending.kind === "accept", fixes, state, report };
}
