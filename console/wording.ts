/** The contract's codes in words. */

import type { Wait } from "./data/waiting.ts";

export type Tone = "good" | "info" | "warning" | "danger" | "neutral";

export const OUTCOMES = ["succeeded", "recovered", "failed", "escalated"] as const;
export type Outcome = typeof OUTCOMES[number];

export const STATUSES: Record<string, { label: string; tone: Tone }> = {
  succeeded: { label: "Succeeded", tone: "good" },
  recovered: { label: "Recovered", tone: "info" },
  failed: { label: "Failed", tone: "danger" },
  escalated: { label: "Escalated", tone: "warning" },
  running: { label: "Running", tone: "neutral" },
  waiting: { label: "Waiting", tone: "neutral" },
};

interface WaitWords {
  /** Follows "Waiting for". */
  awaited: string;
  advice: string;
  /** False where the run goes on by itself. */
  needsUser: boolean;
  /** The button that says yes, where the wait takes an answer. */
  accept?: string;
}

export const WAITS: Record<Wait["for"], WaitWords> = {
  time: {
    awaited: "A retry",
    advice: "The server is down or has asked for a pause. The run goes on by itself.",
    needsUser: false,
  },
  task: {
    awaited: "A task",
    advice: "The server is at work on it. The run goes on by itself.",
    needsUser: false,
  },
  input: {
    awaited: "An answer",
    advice: "The tool's server asks this, and gets the answer.",
    needsUser: true,
    accept: "Send the answer",
  },
  approval: {
    awaited: "Approval",
    advice: "A policy asks before this tool is called. It would get these arguments.",
    needsUser: true,
    accept: "Approve",
  },
  connection: {
    awaited: "An account",
    advice: "The run has no working account on the server. It goes on once its user connects.",
    needsUser: true,
  },
};

/** The console is deployed apart from the functions, which may know a newer kind of wait. */
export function wordsFor(wait: Wait): WaitWords {
  return WAITS[wait.for] ?? { awaited: wait.for, advice: "", needsUser: false };
}

export const ACCESS: Record<string, string> = { operators: "Operators", users: "All users" };

/** Whose credential a server gets. */
export const AUTH: Record<string, string> = {
  shared: "Shared by all",
  oauth: "Each user's own, by OAuth",
  key: "Each user's own key",
};

/** What a webhook can ask to be told. */
export const EVENTS: Record<string, string> = {
  "escalation.opened": "An escalation opens",
  "run.finished": "A durable run ends",
  "server.down": "A server goes down",
  "server.up": "A server is back",
};

/** `retrying` is a pending delivery that has failed before. */
export const DELIVERY_STATES: Record<string, { label: string; tone: Tone }> = {
  pending: { label: "Due", tone: "neutral" },
  retrying: { label: "Next try", tone: "warning" },
  sending: { label: "Sending", tone: "neutral" },
  delivered: { label: "Delivered", tone: "good" },
  failed: { label: "Failed", tone: "danger" },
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

export const ROW_COUNTING = "Rows are counted from 0, and a file's lines from 1.";

/** What to do about a failure that Mulligan could not recover from. */
export const NEXT_STEPS: Record<string, string> = {
  auth: "Renew the server's credential. Where users have their own, they connect again.",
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
