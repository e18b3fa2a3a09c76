/** @jsxImportSource preact */
/** The form for a new rule, which moves a key or maps a value. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Draft } from "../data/configuration.ts";
import { addRule } from "../data/rules.ts";
import { useSession } from "../data/session.ts";
import { EditDialog, Input, Select, ServerSelect, ToolPattern, type Values } from "../ui/form.tsx";
import type { Opening } from "../ui/kept.ts";

const KINDS = [["move", "Move a key"], ["map", "Map a value"]] as const;

function draftOf(values: Values): Draft<"retry_rules"> {
  const { kind, server, tool_pattern, from_path, to_path, from_value, to_value } = values;
  const scope = {
    server: server || null,
    tool_pattern: tool_pattern.trim(),
    from_path: from_path.trim(),
  };
  if (kind === "move") return { ...scope, to_path: to_path.trim() };
  // Values are compared exactly, so their spaces stay.
  if (from_value === to_value) throw new Error("The two values must differ.");
  return { ...scope, from_value, to_value };
}

export function RuleDialog(
  { servers, opening }: { servers: string[]; opening: Opening<never> },
): VNode {
  const session = useSession();
  const [kind, setKind] = useState("move");
  return (
    <EditDialog
      title="Add a rule"
      keptAs={opening.name}
      onClose={opening.close}
      onSave={(values) => addRule(session, draftOf(values))}
    >
      <div class="pairs">
        <ServerSelect servers={servers} />
        <ToolPattern />
        <Select label="What it does" name="kind" options={[...KINDS]} onChange={setKind} />
        <Input
          label="Path"
          name="from_path"
          hint={`Such as ${kind === "move" ? "/instructions" : "/priority"}.`}
          required
        />
        {kind === "move" && (
          <Input label="Move it to" name="to_path" hint="Such as /query." required />
        )}
        {kind === "map" && (
          <>
            <Input
              label="Replace"
              name="from_value"
              hint="The exact text, without quotes."
              required
            />
            <Input label="With" name="to_value" hint="A value that the tool allows." required />
          </>
        )}
      </div>
    </EditDialog>
  );
}
