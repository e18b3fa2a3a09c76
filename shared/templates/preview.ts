/** Takes a template through its checks and rules alone. Nothing is stored, and no model is asked. */

import { MASK } from "../core/json/mask.ts";
import type { RequestContext } from "../http/handler.ts";
import { holdsSecret, type Preview, rehearse } from "../runs/preview.ts";
import type { RowError } from "./contract.ts";
import { loadSandbox } from "./engine/sandbox.ts";
import { sentenceOn } from "./feedback.ts";
import type { Job } from "./job.ts";
import { templateSubject } from "./subject.ts";

function problemOf(error: RowError): Preview["problems"][number] {
  const isSecret = error.actual !== null && holdsSecret(error.path);
  const sentence = sentenceOn(isSecret ? { ...error, actual: MASK } : error);
  return { path: error.path, message: `${sentence}. ${error.suggestion}` };
}

export async function previewTemplate(
  context: RequestContext,
  job: Job,
  skips: boolean,
): Promise<Preview> {
  const subject = templateSubject(job, await loadSandbox(), { skips });
  const initial = { template: job.template };
  const { passes, fixes, state } = await rehearse(context, subject, initial, job.maxAttempts);
  const kept = subject.assessmentOf(state.template);
  // A fault in the template itself is one and the same error in every row, and is listed once.
  const [first, second] = kept.rowErrors;
  const isTemplateFault = second && first.errors === second.errors;
  return {
    passes,
    problems: isTemplateFault ? first.errors.map(problemOf) : kept.rowErrors.flatMap(
      ({ row, errors }) =>
        errors.map((error) => ({ ...problemOf(error), row, line: job.csv?.lines[row] })),
    ),
    fixes,
    warnings: subject.warningsFor(state.template),
    before: job.template,
    after: state.template,
  };
}
