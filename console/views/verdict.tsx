/** @jsxImportSource preact */
/** Sets the class of one kind of failure, for every caller. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { setVerdict, type Verdict } from "../data/configuration.ts";
import type { Failure } from "../data/overview.ts";
import { useSession } from "../data/session.ts";
import { EditDialog, Select } from "../ui/form.tsx";
import { NEXT_STEPS } from "../wording.ts";

const OPTIONS = [
  ["", "Let the rules and the model decide"] as const,
  ...Object.keys(NEXT_STEPS).filter((code) => code !== "circuit_open").map((code) =>
    [code, code] as const
  ),
];

export function VerdictControl(
  { failure, verdict }: Pick<Verdict, "verdict"> & { failure: Failure },
): VNode {
  const session = useSession();
  const [shown, setShown] = useState<Verdict>();
  return (
    <>
      <button
        type="button"
        onClick={() => setShown({ failure_fingerprint: failure.failure_fingerprint, verdict })}
      >
        {verdict ? `Set to ${verdict}` : "Set class"}
      </button>
      {shown && (
        <EditDialog
          title="Class of this failure"
          onSave={(values) => setVerdict(session, shown, values.verdict || null)}
          onClose={() => setShown(undefined)}
        >
          <p class="detail">{failure.message}</p>
          <Select
            label="Class"
            name="verdict"
            options={OPTIONS}
            initial={shown.verdict ?? ""}
            hint="It holds for everyone from the next call on. It never makes a write safe to send again."
          />
        </EditDialog>
      )}
    </>
  );
}
