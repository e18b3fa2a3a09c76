/** One stored run of a template, from its request to its answer. */

import type { FailureRecord } from "../core/call/failures.ts";
import type { Outcome } from "../core/loop/correct.ts";
import type { Fix } from "../core/loop/fix.ts";
import { createModel } from "../model/mod.ts";
import { Run, type RunContext } from "../runs/run.ts";
import type { TemplateAnswer } from "./contract.ts";
import { loadSandbox } from "./engine/sandbox.ts";
import { feedback, namingRows, type NextStep, summary } from "./feedback.ts";
import { headline } from "./issues.ts";
import { type Job, loggedRequest } from "./job.ts";
import {
  type Ask,
  type TemplateReport,
  type TemplateState,
  templateSubject,
  templateTried,
} from "./subject.ts";

/** What a person changed before this run, and whether they chose to go without the bad rows. */
type Intervention = { fix: Fix; skips?: boolean };

function failureOf({ issues }: TemplateReport, template: string): FailureRecord | null {
  if (issues.length === 0) return null;
  // Any other key came from a row's data, which must stay out of the failure's pattern.
  const path = issues[0].path.replace(
    /[^/]+/g,
    (key) => !/^\d+$/.test(key) && template.includes(key) ? key : "*",
  );
  const pattern = headline({ ...issues[0], path, line: undefined });
  return { code: issues[0].rule, error: summary(issues), pattern };
}

function retryLog(
  { attempts, ending }: Outcome<TemplateState, TemplateReport>,
  most: number,
  first: Fix[],
): TemplateAnswer["retry_log"] {
  const last: NextStep =
    ({ accept: "skipped", escalate: "escalated", stop: "stopped" } as const)[ending.kind];
  return attempts.map(({ number, state, fixes, report: { issues } }) => ({
    attempt: number,
    template: templateTried(state),
    fixes: number === 1 ? [...first, ...fixes] : fixes,
    feedback: feedback(issues, number, most, number < attempts.length ? "correcting" : last),
    issues,
  }));
}

function caveatOf(rowsSkipped: number): string | undefined {
  if (rowsSkipped === 0) return undefined;
  return `${rowsSkipped} ${rowsSkipped === 1 ? "row was" : "rows were"} skipped`;
}

export async function correctTemplate(
  context: RunContext,
  job: Job,
  intervention?: Intervention,
): Promise<TemplateAnswer> {
  const { runtime, deadline, signal } = context;
  const sandbox = await loadSandbox();
  const run = new Run(context, { kind: "template" });
  const model = createModel(runtime);
  const ask: Ask | undefined = model
    ? (messages) =>
      model.complete({ purpose: "repair", messages, deadline, signal, usage: run.usage })
    : undefined;
  const subject = templateSubject(job, sandbox, { skips: intervention?.skips, ask });
  const authoredText = job.template + JSON.stringify(job.target);

  await run.open({ request: job.request, input: loggedRequest(job) });
  const skipped = intervention?.skips && subject.assessmentOf(job.template).rowErrors;
  const fixes = (intervention ? [intervention.fix] : [])
    .map((fix) => skipped ? namingRows(fix, skipped.map(({ row }) => row)) : fix);
  const outcome = await run.correct<TemplateState, TemplateReport>(subject, {
    template: job.template,
  }, {
    maxAttempts: job.maxAttempts,
    input: (state) => ({ template: templateTried(state) }),
    failure: (report) => failureOf(report, authoredText),
    fixes,
  });

  const { ending, attempts } = outcome;
  const { state, report } = attempts[attempts.length - 1];
  const kept = subject.assessmentOf(state.template);
  const refusal = state.refused === undefined
    ? undefined
    : `The model's last correction was refused: ${report.issues[0].actual}.`;
  const stopped = outcome.halt ? "store_unavailable" : "cancelled";
  return await run.close({
    ending,
    code: ending.kind === "accept" ? null : ending.kind === "escalate" ? ending.reason : stopped,
    error: ending.kind === "accept"
      ? null
      : [summary(kept.issues), refusal, subject.modelError].filter(Boolean).join(" "),
    caveat: ending.kind === "accept" ? caveatOf(kept.rowErrors.length) : undefined,
    arm: model ? "model" : "rules",
    proposal: state.refused,
    extra: {
      template: state.template,
      output: kept.rows.map(({ output = null, findings }) => findings.length > 0 ? null : output),
      row_errors: kept.rowErrors,
      row_lines: job.csv?.lines,
      warnings: subject.warningsFor(state.template),
      mock_rows: job.isMock ? job.rows : undefined,
      retry_log: retryLog(outcome, job.maxAttempts, fixes),
    },
  });
}
