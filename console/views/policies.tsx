/** @jsxImportSource preact */
import type { VNode } from "preact";
import { deletePolicy, type Policy, savePolicy } from "../data/configuration.ts";
import { useSession } from "../data/session.ts";
import { holesIn } from "../policy-holes.ts";
import { EditDialog, Input, Select, ServerSelect, ToolPattern, type Values } from "../ui/form.tsx";
import { type Opening, useOpening } from "../ui/kept.ts";
import { Badge, Card, Subject } from "../ui/parts.tsx";
import { Table } from "../ui/table.tsx";

type Setting =
  & { column: keyof Policy; label: string; hint: string }
  & (
    | { type: keyof typeof OPTIONS }
    | { type: "number"; range: { min: number; max?: number; step?: "any" } }
  );

/** That a Postgres `integer` holds. */
const LARGEST_INTEGER = 2 ** 31 - 1;

const SETTINGS: Setting[] = [
  {
    column: "mode",
    label: "Mode",
    type: "mode",
    hint: "Ask waits for approval; deny hides the tool.",
  },
  {
    column: "max_retries",
    label: "Retries",
    type: "number",
    range: { min: 0, max: 5 },
    hint: "0 to 5.",
  },
  {
    column: "timeout_ms",
    label: "Timeout (ms)",
    type: "number",
    range: { min: 1, max: LARGEST_INTEGER },
    hint: "For one send.",
  },
  {
    column: "model_share",
    label: "Model share",
    type: "number",
    range: { min: 0, max: 1, step: "any" },
    hint: "0 to 1: runs that may ask the model.",
  },
  {
    column: "read_only",
    label: "Read-only",
    type: "boolean",
    hint: "Yes allows resends and lossy fixes.",
  },
  {
    column: "repeatable",
    label: "Repeatable",
    type: "boolean",
    hint: "Yes only if running twice is harmless.",
  },
  {
    column: "validate",
    label: "Validate",
    type: "boolean",
    hint: "Check arguments before sending.",
  },
  {
    column: "unknown_keys",
    label: "Unknown keys",
    type: "keys",
    hint: "Keys that the schema lacks. Drop is lossy.",
  },
  {
    column: "error_envelopes",
    label: "Error envelopes",
    type: "boolean",
    hint: "An error body counts as a failure.",
  },
];

const OPTIONS: Record<"mode" | "keys" | "boolean", [string, string][]> = {
  mode: [["", "Inherit"], ["allow", "Allow"], ["ask", "Ask"], ["ask_writes", "Ask for writes"], [
    "deny",
    "Deny",
  ]],
  keys: [["", "Inherit"], ["warn", "Warn"], ["refuse", "Refuse"], ["drop", "Drop"]],
  boolean: [["", "Inherit"], ["true", "Yes"], ["false", "No"]],
};

function parseSetting({ type }: Setting, text: string): string | number | boolean | null {
  if (text === "") return null;
  if (type === "number") return Number(text);
  return type === "boolean" ? text === "true" : text;
}

function describe(policy: Policy, policies: Policy[]): VNode {
  const set = SETTINGS.filter(({ column }) => policy[column] !== null);
  return (
    <>
      <Subject of={{ server: policy.server ?? "every server", tool: policy.tool_pattern }} />
      <p class="detail badges">
        {set.map(({ column, label, type }) => (
          <Badge key={column} tone={policy[column] === "deny" ? "danger" : "neutral"}>
            {label}: {type === "boolean" ? (policy[column] ? "yes" : "no") : policy[column]}
          </Badge>
        ))}
        {set.length === 0 && "Inherits everything."}
      </p>
      {holesIn(policy, policies).map(({ server, tools, by }) => (
        <p key={by.id} class="detail">
          <Badge tone="warning">Overridden</Badge>{" "}
          <Subject of={{ server: server ?? "every server", tool: tools }} />{" "}
          is not denied: the policy for{" "}
          <Subject of={{ server: by.server ?? "every server", tool: by.tool_pattern }} /> wins.
        </p>
      ))}
    </>
  );
}

export function Policies({ policies, servers }: { policies: Policy[]; servers: string[] }): VNode {
  const [opening, open] = useOpening<Policy>("policy");
  return (
    <Card
      title="Policies"
      hint="The most specific match wins, and what it leaves unset is inherited."
      action={<button type="button" onClick={() => open()}>Add a policy</button>}
    >
      <Table
        rows={policies}
        rowKey={({ id }) => id}
        empty="No policies: every tool follows its annotations and the defaults."
        columns={[
          { label: "Policy", role: "main", cell: (policy) => describe(policy, policies) },
          {
            label: "Actions",
            role: "actions",
            cell: (policy) => (
              <button
                type="button"
                aria-label={`Edit the policy for ${policy.tool_pattern} on ${
                  policy.server ?? "every server"
                }`}
                onClick={() => open(policy)}
              >
                Edit
              </button>
            ),
          },
        ]}
      />
      {opening && <PolicyDialog servers={servers} opening={opening} />}
    </Card>
  );
}

function PolicyDialog(
  { servers, opening }: { servers: string[]; opening: Opening<Policy> },
): VNode {
  const policy = opening.row;
  const session = useSession();
  function save(values: Values): Promise<void> {
    const settings = SETTINGS.map((
      setting,
    ) => [setting.column, parseSetting(setting, values[setting.column])]);
    const scope = { server: values.server || null, tool_pattern: values.tool_pattern.trim() };
    return savePolicy(session, { ...scope, ...Object.fromEntries(settings) }, policy);
  }
  return (
    <EditDialog
      title={policy ? "Edit the policy" : "Add a policy"}
      keptAs={opening.name}
      onSave={save}
      onDelete={policy && (() => deletePolicy(session, policy))}
      onClose={opening.close}
    >
      <div class="pairs">
        <ServerSelect servers={servers} initial={policy?.server} />
        <ToolPattern initial={policy?.tool_pattern ?? "*"} />
        {SETTINGS.map((setting) => {
          const { column: name, label, hint } = setting;
          const field = { name, label, hint };
          const value = String(policy?.[name] ?? "");
          return setting.type === "number"
            ? (
              <Input
                key={name}
                {...field}
                {...setting.range}
                type="number"
                placeholder="Inherit"
                defaultValue={value}
              />
            )
            : <Select key={name} {...field} options={OPTIONS[setting.type]} initial={value} />;
        })}
      </div>
    </EditDialog>
  );
}
