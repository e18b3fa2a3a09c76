/** What a person needs before they resolve: the real input, and what would become of their edit. */

import type { JsonObject } from "../core/json/value.ts";
import type { RequestContext } from "../http/handler.ts";
import { Refusal } from "../http/refusal.ts";
import type { Resumptions } from "./actions.ts";
import {
  asOwner,
  marksFor,
  openEscalation,
  payloadOf,
  readDecision,
  realInput,
} from "./request.ts";
import type { InputsAnswer, PreviewAnswer } from "./schemas.ts";

const MOST_PROBLEMS = 1_000;

export async function readInputs(
  context: RequestContext,
  resumptions: Resumptions,
  id: string,
): Promise<InputsAnswer> {
  const escalation = await openEscalation(context, id, true);
  const payload = payloadOf(escalation);
  const inputs: JsonObject = {};
  for (const [action, resumption] of Object.entries(resumptions[escalation.kind])) {
    const { shown } = await marksFor(resumption, payload);
    if (shown !== null) inputs[action] = shown;
  }
  return { success: true, inputs };
}

export async function previewResolution(
  context: RequestContext,
  resumptions: Resumptions,
  id: string,
  body: JsonObject,
): Promise<PreviewAnswer> {
  const escalation = await openEscalation(context, id, true);
  const { action, input } = readDecision(body, escalation);
  const ofKind = resumptions[escalation.kind];
  const resumption = ofKind[action];
  if (!resumption) {
    throw new Refusal("bad_request", `Bad request at /action: ${action} runs nothing to preview.`);
  }
  const payload = payloadOf(escalation);
  const real = await realInput(resumption, payload, input);
  const preview = await resumption.preview(asOwner(context, escalation), payload, real);

  // Rules change what `manual_fix` replaces, so the marks in a preview are that action's.
  const marks = await marksFor(ofKind.manual_fix!, payload);
  const [before, after] = [marks.conceal(preview.before), marks.conceal(preview.after)];
  // A message about a template may quote a secret from its rows.
  marks.conceal([real ?? null, await ofKind.correct_source?.editable?.(payload) ?? null]);
  const mask = marks.messageMask();
  return {
    success: true,
    passes: preview.passes,
    problems: preview.problems.slice(0, MOST_PROBLEMS)
      .map((problem) => ({ ...problem, message: mask(problem.message) })),
    omitted_problems: Math.max(preview.problems.length - MOST_PROBLEMS, 0),
    fixes: preview.fixes.map((fix) => ({ ...fix, description: mask(fix.description) })),
    warnings: preview.warnings.map(mask),
    before,
    after,
  };
}
