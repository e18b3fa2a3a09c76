/** @jsxImportSource preact */
/** Erases all that Mulligan holds of the signed-in user. */

import type { VNode } from "preact";
import { eraseData } from "../data/connections.ts";
import { useSession } from "../data/session.ts";
import { messageOf } from "../format.ts";
import { forgetLinksOf } from "../oauth.ts";
import { ActionButton, ActionError, type Outcome } from "../ui/action.tsx";
import { forgetCells } from "../ui/kept.ts";
import { reloadAll, useAction } from "../ui/load.tsx";
import { Card } from "../ui/parts.tsx";

const ERASED =
  "your runs, escalations, learned rules, connections and personal tokens, and any operator rights that you have";

export function Erasure({ onOutcome }: { onOutcome(outcome?: Outcome): void }): VNode {
  const session = useSession();
  const action = useAction();
  const forOperator = session.isOperator ? " You will no longer be an operator." : "";

  async function erase(): Promise<void> {
    onOutcome(undefined);
    try {
      await eraseData(session);
    } catch (cause) {
      throw new Error(`${messageOf(cause)} A part may be erased already. Erase again to finish.`);
    } finally {
      reloadAll();
    }
    forgetLinksOf(session);
    forgetCells(session.userId);
    onOutcome({ tone: "good", title: "Your data is erased" });
  }

  return (
    <Card title="Your data">
      <div class="padded stack">
        <p>
          Erasing removes{" "}
          {ERASED}. Your sign-in stays, and so does whatever the servers themselves hold.
        </p>
        <ActionError action={action} />
        <div class="buttons">
          <ActionButton
            action={action}
            confirmation={`Erase ${ERASED}?${forOperator} This cannot be undone.`}
            work={erase}
          >
            {action.isBusy ? "Erasing…" : "Erase my data"}
          </ActionButton>
        </div>
      </div>
    </Card>
  );
}
