/** What each action on an escalation means for each kind of run, and what it asks a person for. */

import { getOwn, isJsonObject, type Json } from "../shared/core/json/value.ts";
import type { Escalation, Run } from "./data/run.ts";
import { printRows } from "./row-lines.ts";

export interface Choice {
  label: string;
  detail: string;
  /** Whether it starts a new run. For a tool call, that calls the tool. */
  runs?: true;
  input?: {
    label: string;
    /** Whether what is typed is sent as plain text. Otherwise it is read as JSON. */
    isText?: true;
    /** How the editor lays out what it starts with. */
    print?(value: Json): string;
  };
}

const ABORT: Choice = { label: "Close it", detail: "Nothing more runs." };

export function member(value: Json, name: string): Json | undefined {
  return isJsonObject(value) ? getOwn(value, name) : undefined;
}

/** What fixes change in a logged input. A template's run logs its rows and schema beside it. */
export function subjectIn({ kind }: { kind: string }, input: Json): Json {
  return kind === "template" ? member(input, "template") ?? input : input;
}

/**
 * The log's copy of the input as it was last tried. A run may have ended before its first attempt.
 * A model's template that was refused does not count, since nobody resumes from it.
 */
export function latestInput(run: Pick<Run, "kind" | "input" | "log" | "pending_input">): Json {
  if (run.kind === "tool_call" && run.pending_input !== null) return run.pending_input;
  const kept = run.log.findLast(({ code }) => run.kind !== "template" || code !== "refused");
  return subjectIn(run, kept?.input ?? run.input);
}

const CHOICES: Record<string, Record<string, Choice>> = {
  tool_call: {
    accept: { label: "It took effect", detail: "Records that. Nothing is sent." },
    manual_fix: {
      label: "Edit and send",
      detail: "Calls the tool with your arguments.",
      runs: true,
      input: { label: "Arguments" },
    },
    resend: { label: "Send again", detail: "Calls the tool just as before.", runs: true },
    abort: ABORT,
  },
  classification: {
    manual_fix: {
      label: "Edit and verify",
      detail: "Checks your classification.",
      runs: true,
      input: { label: "Classification" },
    },
    correct_source: {
      label: "Correct the document",
      detail: "Checks against your pages.",
      runs: true,
      input: { label: "Document" },
    },
    accept: { label: "Accept as it is", detail: "Overrules the checks." },
    abort: ABORT,
  },
  template: {
    manual_fix: {
      label: "Edit the template",
      detail: "Renders every row with yours.",
      runs: true,
      input: { label: "Template", isText: true },
    },
    correct_source: {
      label: "Correct the rows",
      detail: "Renders your rows instead.",
      runs: true,
      input: { label: "Rows", print: printRows },
    },
    skip_problematic: {
      label: "Skip bad rows",
      detail: "Returns the good ones, lists the rest.",
      runs: true,
    },
    abort: ABORT,
  },
};

/** Leaves out what would be refused, or make no sense. */
export function offeredChoices(
  run: Run,
  { options }: Escalation,
  userId: string,
): [string, Choice][] {
  // A tool that provably did not run took no effect, and nobody passes their own classification.
  const mayAccept = run.kind === "tool_call" ? run.executed !== "no" : run.user_id !== userId;
  return Object.entries(CHOICES[run.kind])
    .filter(([name]) => options.includes(name) && (name !== "accept" || mayAccept));
}

/** Where a write may have run, nothing is chosen for the person. */
export function likelyChoice(run: Run, { reason }: Escalation): string {
  if (run.mayHaveRun) return "";
  const rowsAreAtFault = run.kind === "template" && reason === "needs_review";
  return rowsAreAtFault ? "correct_source" : "manual_fix";
}

/** Whether the log has cut a text, a list or an object in it short. */
export function isCut(logged: Json): boolean {
  return /… \[\d+ (characters|items)\]|"…":"\[\d+ keys\]"/.test(JSON.stringify(logged));
}
