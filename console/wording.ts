/** The contract's codes in words. */

export type Tone = "good" | "info" | "warning" | "danger" | "neutral";

export const OUTCOMES = ["succeeded", "recovered", "failed", "escalated"] as const;
export type Outcome = typeof OUTCOMES[number];

export const STATUSES: Record<string, { label: string; tone: Tone }> = {
  succeeded: { label: "Succeeded", tone: "good" },
  recovered: { label: "Recovered", tone: "info" },
  failed: { label: "Failed", tone: "danger" },
  escalated: { label: "Escalated", tone: "warning" },
  running: { label: "Running", tone: "neutral" },
};

export const KINDS: Record<string, string> = {
  tool_call: "Tool call",
  classification: "Classification",
  template: "Template",
};

export const EXECUTED: Record<string, string> = {
  no: "Did not run",
  maybe: "May have run",
  yes: "Ran",
};

export const REASONS: Record<string, { label: string; advice: string }> = {
  outcome_unknown: {
    label: "Outcome unknown",
    advice:
      "The call went out and no clear answer came back. Look for its effect in the target system first.",
  },
  no_safe_fix: {
    label: "No safe fix",
    advice: "A repair would have been a guess. Correct the input yourself.",
  },
  max_attempts: {
    label: "Out of attempts",
    advice: "Every attempt failed. Correct the input, or close it.",
  },
  cycle: {
    label: "Fixes went in a circle",
    advice: "A fix led back to an input that had already failed. Correct it yourself.",
  },
  deadline: {
    label: "Out of time",
    advice: "The run passed its deadline. Run it again, or close it.",
  },
  needs_review: {
    label: "Needs review",
    advice: "The fault is one that only a person can judge.",
  },
};

/** What to do about a failure that Mulligan could not recover from. */
export const NEXT_STEPS: Record<string, string> = {
  auth: "Renew the server's credential.",
  permission: "Give the server's credential the access that it lacks.",
  quota: "Raise the quota with the provider.",
  rate_limited: "Call less often, or raise the provider's limit.",
  transient: "Check the server's health and the tool's timeout.",
  circuit_open: "Bring the server back; calls resume by themselves.",
  invalid_arguments: "Add a rule, or improve the tool's description.",
  unknown_tool: "Check whether the server renamed or removed the tool.",
  needs_input: "Have the caller pass context, or the missing value.",
  not_found: "Look in its runs for what was asked for.",
  tool_failure: "The tool itself failed: read its runs, and the server's log.",
};

export const RESOLUTIONS: Record<string, string> = {
  manual_fix: "Corrected and run again",
  correct_source: "Source corrected and run again",
  skip_problematic: "Bad rows skipped",
  resend: "Sent again",
  accept: "Accepted",
  abort: "Closed, and nothing more was run",
};
