/** What each action on an escalation means for each kind of run, and what it asks a person for. */

import { getOwn, isJsonObject, type Json } from "../shared/core/json/value.ts";
import type { Escalation, Run } from "./data/run.ts";

export interface Choice {
  label: string;
  detail: string;
  /** Whether it calls the tool. */
  sends?: true;
  input?: {
    label: string;
    format: "json" | "text";
    /** What the editor starts with. Absent where the log does not hold it. */
    start?(run: Run): Json | undefined;
    example?: string;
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
 * As it was last tried. A run may have ended before its first attempt. A model's template that was
 * refused does not count: it may pass the schema with wrong rows, and a person's edit is not vetted.
 */
export function latestInput(run: Pick<Run, "kind" | "input" | "log">): Json {
  const kept = run.log.findLast(({ code }) => run.kind !== "template" || code !== "refused");
  return subjectIn(run, kept?.input ?? run.input);
}

const CHOICES: Record<string, Record<string, Choice>> = {
  tool_call: {
    accept: { label: "It took effect", detail: "Records that. Nothing is sent." },
    manual_fix: {
      label: "Edit and send",
      detail: "Calls the tool with your arguments.",
      sends: true,
      input: { label: "Arguments", format: "json", start: latestInput },
    },
    resend: { label: "Send again", detail: "Calls the tool just as before.", sends: true },
    abort: ABORT,
  },
  classification: {
    manual_fix: {
      label: "Edit and verify",
      detail: "Checks your classification.",
      input: { label: "Classification", format: "json", start: latestInput },
    },
    correct_source: {
      label: "Correct the document",
      detail: "Checks against other pages.",
      input: {
        label: "Document",
        format: "json",
        example: '{"total_pages": 1, "pages": [{"page_num": 1, "text": "…"}]}',
      },
    },
    accept: { label: "Accept as it is", detail: "Overrules the checks." },
    abort: ABORT,
  },
  template: {
    manual_fix: {
      label: "Edit the template",
      detail: "Renders every row with yours.",
      input: { label: "Template", format: "text", start: latestInput },
    },
    correct_source: {
      label: "Correct the rows",
      detail: "Renders your rows instead.",
      input: { label: "Rows", format: "json", start: (run) => member(run.input, "sample_data") },
    },
    skip_problematic: { label: "Skip bad rows", detail: "Returns the good ones, lists the rest." },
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

/** The marks that the log leaves where it cut a text, a list or an object short. */
export function holdsCutValue(text: string): boolean {
  return /… \[\d+ (characters|items)\]|"…": "\[\d+ keys\]"/.test(text);
}
