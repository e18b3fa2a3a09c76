/** What a person has chosen and typed for an escalation, and the steps that check and send it. */

import type { JsonObject } from "../../shared/core/json/value.ts";
import { likelyChoice, offeredChoices } from "../choices.ts";
import {
  type Decision,
  type Preview,
  previewResolution,
  readInputs,
  resolveEscalation,
} from "../data/escalations.ts";
import { type Answer, NoAnswer } from "../data/functions.ts";
import type { Escalation, Run } from "../data/run.ts";
import { useSession } from "../data/session.ts";
import { parseTyped } from "../format.ts";
import { asText } from "../ui/code.tsx";
import type { Values } from "../ui/form.tsx";
import { useCell, useKept } from "../ui/kept.ts";
import { reloadAll, useLoad } from "../ui/load.tsx";
import { isClean, saysTheSame } from "./preview.tsx";
import { useEdits, useResolving, useUnanswered } from "./unapplied.tsx";

export interface Resolving {
  run: Run;
  escalation: Escalation;
  onResolved(answer: { result: Answer | null }): void;
}

/** A preview holds only for the choice and the text that it was made of. */
type Check = { chosen: string; text: string; preview: Preview };

export function useResolution({ run, escalation, onResolved }: Resolving) {
  const session = useSession();
  const { id } = escalation;
  const action = useResolving(id);
  const load = useLoad(() => readInputs(session, id), [id]);
  const inputs: JsonObject = load.state === "ready" ? load.value : {};
  const offered = offeredChoices(run, escalation, session.userId);
  const [chosen, setChosen] = useKept(`choice ${id}`, likelyChoice(run, escalation));
  const [edits, setEdits] = useEdits(id);
  const [check, setCheck] = useKept<Check | null>(`check ${id}`, null);
  const changes = useCell(`changes ${id}`, 0);
  const [, setUnanswered] = useUnanswered(id);
  const unused = offered.filter(([name]) => name !== chosen && name in edits);
  const choice = offered.find(([name]) => name === chosen)?.[1];
  const field = choice?.input;
  const start = inputs[chosen];
  const text = edits[chosen] ?? (start === undefined ? "" : (field?.print ?? asText)(start));
  const lastCheck = check?.chosen === chosen ? check : undefined;
  const preview = lastCheck?.text === text ? lastCheck.preview : undefined;

  function decision(): Decision {
    if (!field) return { action: chosen };
    if (load.state !== "ready" && !(chosen in edits)) {
      throw new Error("The input has not loaded, so nothing was run.");
    }
    return { action: chosen, input: field.isText ? text : parseTyped(field.label, text) };
  }

  async function runCheck(): Promise<Preview> {
    const preview = await previewResolution(session, id, decision()).catch((cause) => {
      // Somebody else may have resolved it.
      reloadAll();
      throw cause;
    });
    setCheck({ chosen, text, preview });
    return preview;
  }

  async function resolve({ note }: Values): Promise<void> {
    setEdits({ ...edits, ...note && { note } });
    if (choice?.runs) {
      // The server's schema or the rules may have changed since the check that the person has read.
      const changesBefore = changes.value;
      const fresh = await runCheck();
      if (changes.value !== changesBefore) {
        throw new Error("You changed the form during its check, so nothing was run.");
      }
      if (!isClean(fresh) && !(preview && saysTheSame(preview, fresh))) {
        return action.reportIfLeft("Nothing was run. Go back to read what its check found.");
      }
    }
    const resolution = { ...decision(), note: note || undefined };
    const resolved = await resolveEscalation(session, id, resolution).catch((cause) => {
      if (cause instanceof NoAnswer) setUnanswered(chosen);
      throw cause;
    }).finally(reloadAll);
    onResolved(resolved);
    setEdits(Object.fromEntries(unused.map(([name]) => [name, edits[name]])));
    if (resolved.result?.error && !resolved.result.waiting) {
      action.reportIfLeft(resolved.result.error);
    }
  }

  function change(choice: string, typed: Values): void {
    changes.set(changes.value + 1);
    setChosen(choice);
    setEdits(typed);
  }

  function discardEdit(): void {
    const { [chosen]: _, ...others } = edits;
    change(chosen, others);
    setCheck(null);
  }

  return {
    action,
    load,
    inputs,
    choices: { offered, chosen, onChoose: (name: string) => change(name, edits) },
    choice,
    /** The other choices under which something was typed. */
    unused,
    draft: {
      text,
      isEdited: chosen in edits,
      edit: (text: string) => change(chosen, { ...edits, [chosen]: text }),
      discard: discardEdit,
    },
    lastCheck,
    /** The last check, while it is still of the present text. */
    preview,
    runCheck,
    resolve,
  };
}
