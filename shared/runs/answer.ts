/** What every run answers, whatever its subject. */

import type { Fix } from "../loop/fix.ts";
import type { RunKind } from "../store/rows.ts";
import type { Action, EscalationSummary } from "../store/runs.ts";

export interface RunAnswer {
  success: boolean;
  code: string | null;
  error: string | null;
  run_id: string;
  attempts: number;
  fixes: Fix[];
  escalation: EscalationSummary | null;
}

/** What a person may do with an escalation. `retry_sweep()` offers the same. */
export const OPTIONS: Record<RunKind, Action[]> = {
  tool_call: ["manual_fix", "resend", "accept", "abort"],
  classification: ["manual_fix", "correct_source", "accept", "abort"],
  template: ["correct_source", "manual_fix", "skip_problematic", "abort"],
};
