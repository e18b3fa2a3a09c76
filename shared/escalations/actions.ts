/** What each action runs, for each subject. A subject is loaded when it is first resumed. */

import { getOwn, type Json, objectOf } from "../core/json/value.ts";
// This is an optional peer of supabase-js. If Deno first meets it in a dynamic import, it resolves
// supabase-js a second time, to a copy that it never installs.
import "@opentelemetry/api";
import type { RunAnswer } from "../runs/answer.ts";
import type { Preview } from "../runs/preview.ts";
import type { RunContext } from "../runs/run.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Payload } from "../store/escalations.ts";
import type { RunKind } from "../store/rows.ts";
import type { Action } from "../store/runs.ts";
// Only a static import may load the template engine's package.
import "../templates/engine/binary.ts";
import type { InternalTool, ToolService } from "../tools/mod.ts";
import { asLogged, type Logged } from "./restore.ts";

export interface Resumption {
  /** Refuses a bad `input` before it opens the child run, which is what claims the escalation. */
  resume(context: RunContext, stored: Payload, input: Json | undefined): Promise<RunAnswer>;
  /** What `resume` would make of the same, by its rules alone. */
  preview(context: RunContext, stored: Payload, input: Json | undefined): Promise<Preview>;
  /** The real value that `input` replaces. Undefined where the run was given none. */
  editable?(stored: Payload): Json | undefined | Promise<Json | undefined>;
  /** The logged values that a person may have edited to make `input`, the latest first. */
  logged?(stored: Payload): Logged[] | Promise<Logged[]>;
}

/** An action without an entry closes the escalation and runs nothing. */
export type Resumptions = Record<RunKind, Partial<Record<Action, Resumption>>>;

export const TAKES_INPUT: readonly Action[] = ["manual_fix", "correct_source"];

const field = (value: Json | undefined, key: string) => getOwn(objectOf(value), key);

/** For a field of a logged value. The whole is masked and cut first, as the log does it. */
function loggedField(root: Json, key: string): Logged[] {
  const [original, shown] = [field(root, key), field(asLogged(root).shown, key)];
  return original === undefined ? [] : [{ original, shown: shown ?? original }];
}

type Runner = Pick<Resumption, "resume" | "preview">;

const classifications = () => import("../classification/resume.ts");
const templates = () => import("../templates/resume.ts");

const classification = (action: "manual_fix" | "correct_source"): Runner => ({
  resume: async (...given) => (await classifications()).resumeClassification(action, ...given),
  preview: async (...given) => (await classifications()).previewResumption(action, ...given),
});

const template = (action: "manual_fix" | "correct_source" | "skip_problematic"): Runner => ({
  resume: async (...given) => (await templates()).resumeTemplate(action, ...given),
  preview: async (...given) => (await templates()).previewResumption(action, ...given),
});

/** For an action that replaces a value which fixes may have changed. The latest comes first. */
function replacing(
  versions: (stored: Payload) => (Json | undefined)[],
): Pick<Resumption, "editable" | "logged"> {
  const known = (stored: Payload) => versions(stored).filter((value) => value !== undefined);
  return {
    editable: (stored) => known(stored)[0],
    logged: (stored) => known(stored).map(asLogged),
  };
}

export function createResumptions(
  runtime: Runtime,
  internalTools: readonly InternalTool[],
): Resumptions {
  let service: Promise<ToolService> | undefined;
  const tools = () =>
    service ??= import("../tools/mod.ts")
      .then(({ ToolService }) => new ToolService(runtime, internalTools));
  const toolCall: Runner = {
    resume: async (...given) => (await tools()).resume(...given),
    preview: async (...given) => (await tools()).previewResumption(...given),
  };
  const loggedTemplateRequest = async ({ request }: Payload) =>
    (await templates()).loggedRequestOf(request);

  return {
    tool_call: {
      manual_fix: {
        ...toolCall,
        ...replacing((
          { request, state },
        ) => [field(state, "arguments"), field(request, "arguments")]),
      },
      resend: toolCall,
    },
    classification: {
      manual_fix: {
        ...classification("manual_fix"),
        ...replacing(({ request, state }) => [state, field(request, "classification")]),
      },
      correct_source: {
        ...classification("correct_source"),
        editable: ({ request }) => field(request, "document"),
      },
    },
    template: {
      manual_fix: {
        ...template("manual_fix"),
        ...replacing((
          { request, state },
        ) => [field(state, "template"), field(request, "template")]),
      },
      correct_source: {
        ...template("correct_source"),
        editable: async (stored) => field(await loggedTemplateRequest(stored), "sample_data"),
        logged: async (stored) => loggedField(await loggedTemplateRequest(stored), "sample_data"),
      },
      skip_problematic: template("skip_problematic"),
    },
  };
}
