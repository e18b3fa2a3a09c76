/** Turns the loop's outcome into the function's answer. */

import { z } from "zod";
import type { FailureRecord } from "../core/call/failures.ts";
import type { JsonObject } from "../core/json/value.ts";
import type { Outcome } from "../core/loop/correct.ts";
import { ESCALATION_REASONS, type EscalationReason } from "../core/loop/loop.ts";
import { jsonObject } from "../http/fields.ts";
import { fixSchema, type RunAnswer, runAnswerSchema } from "../runs/answer.ts";
import type { Conclusion } from "../runs/run.ts";
import { type CheckReport, DECISIONS, type Issue, judge, reportSchema } from "./report.ts";

export const classificationAnswerSchema = runAnswerSchema.extend({
  code: z.enum(ESCALATION_REASONS).nullable(),
  decision: z.enum(DECISIONS).exclude(["AUTO_RETRY"]),
  reason: z.string(),
  classification: jsonObject,
  report: reportSchema,
  // One entry for each check that was followed by fixes and another check.
  retry_log: z.array(z.object({
    attempt: z.int(),
    issues_before_fix: z.int(),
    fixable_issues: z.int(),
    fixes_applied: z.array(fixSchema),
    decision_before_retry: z.enum(DECISIONS),
  })),
});

type Verification = Omit<z.output<typeof classificationAnswerSchema>, keyof RunAnswer>;
export type ClassificationAnswer = RunAnswer & Verification;

const MOST_ISSUES_LISTED = 1_000;

const PREFACES: Partial<Record<EscalationReason, string>> = {
  needs_review: "A person must review this",
  max_attempts: "The retries ran out",
  cycle: "The fixes led back to a classification that had already failed",
};
const INTERRUPTED = "The run was cut short before its fixes were checked";

const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function describe([first, ...others]: Issue[]): string {
  const more = others.length > 0 ? `, and ${others.length} more` : "";
  return `${first.check} ${first.severity} at ${first.path}${more}: ${first.message}`;
}

function caveatOf({ skipped }: CheckReport): string | undefined {
  const kinds = new Set(skipped.map(({ kind }) => kind)).size;
  return kinds > 0 ? `${counted(kinds, "check")} lacked input` : undefined;
}

function acceptance(report: CheckReport): string {
  const { issues } = report;
  const found = issues.length > 0 ? `only ${counted(issues.length, "minor issue")}` : "no issue";
  return `The checks found ${[found, caveatOf(report)].filter(Boolean).join("; ")}.`;
}

/** `pattern` holds only the kinds of issue and no user data, since every operator can see it. */
export function failureOf(report: CheckReport): FailureRecord | null {
  const { causes } = judge(report);
  if (causes.length === 0) return null;
  const kinds = new Set(causes.map(({ check, kind }) => `${check} ${kind}`));
  return { code: causes[0].kind, error: describe(causes), pattern: [...kinds].sort().join(", ") };
}

export function conclude(outcome: Outcome<JsonObject, CheckReport>): Conclusion<Verification> {
  const { attempts } = outcome;
  const { state, report } = attempts[attempts.length - 1];
  // The loop only stops if it could not save its progress. A person must then resume the run.
  const ending = outcome.ending.kind === "stop"
    ? { kind: "escalate", reason: "deadline" } as const
    : outcome.ending;
  const code = ending.kind === "escalate" ? ending.reason : null;
  const error = code && `${PREFACES[code] ?? INTERRUPTED}; ${describe(judge(report).causes)}`;
  return {
    ending,
    code,
    error,
    caveat: code ? undefined : caveatOf(report),
    extra: {
      decision: code ? "ESCALATE_TO_SME" : "AUTO_ACCEPT",
      reason: error ?? acceptance(report),
      classification: state,
      report: {
        issues: report.issues.slice(0, MOST_ISSUES_LISTED),
        omitted_issues: Math.max(report.issues.length - MOST_ISSUES_LISTED, 0),
        skipped: report.skipped,
      },
      retry_log: attempts.slice(0, -1).map(({ number, report }) => ({
        attempt: number,
        issues_before_fix: report.issues.length,
        fixable_issues: report.issues.filter((issue) => issue.auto_fixable).length,
        fixes_applied: attempts[number].fixes,
        decision_before_retry: judge(report).decision,
      })),
    },
  };
}
