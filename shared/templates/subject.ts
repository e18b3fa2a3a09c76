/** A template as a subject of the correction loop. */

import type { Subject } from "../core/loop/correct.ts";
import type { Attempt, Correction, Decision, Ending, EscalationReason } from "../core/loop/loop.ts";
import type { ModelMessage, ModelResult } from "../model/mod.ts";
import { type Assessment, Assessor, failsOnlyInData, failsOnMappedValues } from "./assess.ts";
import { LONGEST_TEMPLATE } from "./contract.ts";
import type { Sandbox } from "./engine/sandbox.ts";
import type { Issue } from "./issues.ts";
import type { Job } from "./job.ts";
import { messagesFor, templateIn } from "./model/ask.ts";
import { vet } from "./model/vet.ts";
import { Renderer } from "./render/renderer.ts";
import { extensionEdits } from "./rules/extensions.ts";
import { correctByRule } from "./rules/mod.ts";
import { warningsOf } from "./warnings.ts";

/** `template` is always the last one not refused, so that a resumed run can trust it. */
export type TemplateState = { template: string; refused?: string };
export type TemplateReport = { issues: Issue[]; verdict: "valid" | "bad_data" | "correctable" };
export type Ask = (messages: ModelMessage[]) => Promise<ModelResult>;

export const templateTried = (state: TemplateState): string => state.refused ?? state.template;
const escalate = (reason: EscalationReason): Ending => ({ kind: "escalate", reason });

export class TemplateSubject implements Subject<TemplateState, TemplateReport> {
  /** Why the model gave no usable template, if it was asked and gave none. */
  modelError: string | undefined;
  #kept: Assessment | undefined;
  /** The assessment of the latest correction, kept so that the next check need not repeat it. */
  #next: Assessment | undefined;
  #refusal: Issue[] = [];

  constructor(
    protected readonly job: Job,
    private readonly assessor: Assessor,
    private readonly ask?: Ask,
  ) {}

  assessmentOf(template: string): Assessment {
    const known = [this.#kept, this.#next].find((one) => one?.template === template);
    return this.#kept = known ?? this.assessor.assess(template);
  }

  /** About the file that the rows came from, and about this template's use of them. */
  warningsFor(template: string): string[] {
    const ofTemplate = warningsOf(this.assessmentOf(template), this.assessor.known);
    return [...this.job.csv?.warnings ?? [], ...ofTemplate];
  }

  check(state: TemplateState): TemplateReport {
    if (state.refused !== undefined) return { issues: this.#refusal, verdict: "correctable" };
    const assessment = this.assessmentOf(state.template);
    const { issues } = assessment;
    if (issues.length === 0) return { issues, verdict: "valid" };
    // A number that a filter rejected for its extension looks like bad data, but a rule mends it.
    const isBadData = failsOnlyInData(assessment) &&
      extensionEdits(assessment, this.assessor).length === 0;
    return { issues, verdict: isBadData ? "bad_data" : "correctable" };
  }

  decide({ verdict }: TemplateReport): Decision {
    if (verdict === "valid") return { kind: "accept" };
    const needsReview = verdict === "bad_data" && this.job.maxAttempts > 1;
    return needsReview ? escalate("needs_review") : { kind: "fix" };
  }

  async fix(
    attempts: readonly Attempt<TemplateState, TemplateReport>[],
  ): Promise<Correction<TemplateState> | Ending> {
    const { assessor, job } = this;
    const { template, refused } = attempts[attempts.length - 1].state;
    const kept = this.assessmentOf(template);
    const byRule = refused === undefined && correctByRule(kept, assessor, job.allowLossy);
    if (byRule) {
      this.#next = byRule.assessment;
      return { kind: "fixed", state: { template: this.#next.template }, fixes: byRule.fixes };
    }
    if (assessor.isOverBudget) return escalate("deadline");

    const proposal = await this.#propose(kept, attempts);
    if (proposal === undefined) {
      return escalate(failsOnMappedValues(kept, assessor.known) ? "needs_review" : "no_safe_fix");
    }
    if (attempts.some(({ state }) => templateTried(state).trim() === proposal)) {
      return escalate("cycle");
    }

    const next = assessor.assess(proposal);
    const verdict = vet(kept, next, assessor, job);
    if (assessor.isOverBudget) return escalate("deadline");
    if (verdict.kind === "accepted") {
      this.#next = next;
      return { kind: "fixed", state: { template: proposal }, fixes: verdict.fixes };
    }
    const refusal: Issue = {
      path: verdict.path,
      rule: "refused",
      expected: "a correction that keeps each row's own values",
      actual: `the correction ${verdict.reason}`,
      suggestion: "Change only how values are formatted, or correct the rows.",
      rows: kept.rowErrors.map(({ row }) => row),
    };
    this.#refusal = [refusal, ...next.issues];
    return { kind: "fixed", state: { template, refused: proposal }, fixes: [] };
  }

  async #propose(
    { template, issues }: Assessment,
    attempts: readonly Attempt<TemplateState, TemplateReport>[],
  ): Promise<string | undefined> {
    if (!this.ask) return undefined;
    const { target: schema, rows, allowLossy } = this.job;
    const earlier = attempts.filter(({ state }) => templateTried(state) !== template)
      .map(({ state, report }) => ({ template: templateTried(state), issues: report.issues }));
    const answer = await this.ask(
      messagesFor({ template, issues, earlier, schema, rows, allowLossy }),
    );
    if (!answer.ok) this.modelError = answer.error;
    else if (answer.finishReason === "refusal") this.modelError = "The model declined to answer.";
    else if (answer.finishReason === "length" || answer.text.length > 2 * LONGEST_TEMPLATE) {
      this.modelError = "The model's answer was too long.";
    } else {
      const proposal = templateIn(answer.text, template);
      if (proposal && proposal.length <= LONGEST_TEMPLATE) return proposal;
      this.modelError = "The model's answer held no usable template.";
    }
    return undefined;
  }
}

/** Checks once, and accepts if any row passes. */
class SkippingSubject extends TemplateSubject {
  override decide(): Decision {
    const { rows } = this.assessmentOf(this.job.template);
    const hasGoodRow = rows.some(({ findings }) => findings.length === 0);
    return hasGoodRow ? { kind: "accept" } : { kind: "escalate", reason: "needs_review" };
  }
}

/** With `skips` the rows that fail are left out. Without `ask`, only rules correct the template. */
export function templateSubject(
  job: Job,
  sandbox: Sandbox,
  { skips, ask }: { skips?: boolean; ask?: Ask },
): TemplateSubject {
  const assessor = new Assessor(new Renderer(sandbox), job.schema, job.rows, job.declared);
  return new (skips ? SkippingSubject : TemplateSubject)(job, assessor, ask);
}
