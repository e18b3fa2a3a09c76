/** @jsxImportSource preact */
/** What is left of a person's attempt at an escalation that was closed without it. */

import type { VNode } from "preact";
import type { Escalation } from "../data/run.ts";
import { useSession } from "../data/session.ts";
import { ActionError } from "../ui/action.tsx";
import { Code } from "../ui/code.tsx";
import type { Values } from "../ui/form.tsx";
import { useKept } from "../ui/kept.ts";
import { type Action, useAction } from "../ui/load.tsx";
import { Notice } from "../ui/parts.tsx";

export function useResolving(escalationId: string): Action {
  return useAction(`resolve ${escalationId}`);
}

/** The text typed for each choice, and the `note`. */
export function useEdits(escalationId: string): [Values, (edits: Values) => void] {
  return useKept<Values>(`edits ${escalationId}`, {});
}

/** The action of a resolution whose answer never came. */
export function useUnanswered(escalationId: string) {
  return useKept<string | null>(`unanswered ${escalationId}`, null);
}

export function Unapplied({ escalation }: { escalation: Escalation }): VNode {
  const { userId } = useSession();
  const action = useResolving(escalation.id);
  const [edits] = useEdits(escalation.id);
  const [unanswered] = useUnanswered(escalation.id);
  if (unanswered && escalation.action === unanswered && escalation.resolved_by === userId) {
    return (
      <Notice tone="neutral" title="Your resolution arrived, but its answer was lost">
        If it started a run, see under “Resumed as” how that ended.
      </Notice>
    );
  }
  const typed = action.isBusy ? [] : Object.entries(edits);
  return (
    <>
      <ActionError action={action} />
      {typed.length > 0 && <h3>What you typed, which was not used</h3>}
      {typed.map(([choice, text]) => <Code key={choice} value={text} />)}
    </>
  );
}
