/** @jsxImportSource preact */
/** Stored repair rules: approve what was learned, switch any off, add one. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import {
  addRule,
  BACKEND_ID,
  changeRule,
  listRules,
  type Rule,
  type RuleChange,
} from "../data/configuration.ts";
import { useSession } from "../data/session.ts";
import { count, shortId } from "../format.ts";
import { EditDialog, Input } from "../ui/form.tsx";
import { Loaded, reloadAll, useAction, useLoad } from "../ui/load.tsx";
import { Badge, Card, Page, Subject } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";

const SOURCES: Record<string, string> = {
  builtin: "Built in",
  operator: "Operator",
  learned: "Learned",
};
const CHANGE_LABELS: Record<RuleChange, string> = {
  approve: "Approve",
  disable: "Disable",
  enable: "Enable",
};

const SHELVES = [
  {
    title: "Awaiting approval",
    hint: "Learned from a repair that worked. Each serves only its teacher until you approve it.",
    empty: "No learned rule is waiting.",
    holds: (rule: Rule) => rule.enabled && rule.user_id !== null,
  },
  {
    title: "In use",
    hint: "These serve everyone.",
    empty: "No rule is in use.",
    holds: (rule: Rule) => rule.enabled && rule.user_id === null,
  },
  {
    title: "Off",
    hint: "Disabled by an operator, or retired because the rule failed or the schema changed.",
    empty: "No rule is off.",
    holds: (rule: Rule) => !rule.enabled,
  },
];

const COLUMNS: Column<Rule>[] = [
  {
    label: "Rule",
    role: "main",
    cell: (rule) => (
      <>
        <Subject of={{ server: rule.server, tool: rule.tool_pattern }} />{" "}
        {rule.retired_at && <Badge tone="warning">retired</Badge>}
        <p class="detail">
          {rule.from_value === null
            ? (
              <>
                Moves <code>{rule.from_path}</code> to <code>{rule.to_path}</code>
              </>
            )
            : (
              <>
                Maps <code>{rule.from_value}</code> to <code>{rule.to_value}</code> at{" "}
                <code>{rule.from_path}</code>
              </>
            )}
        </p>
      </>
    ),
  },
  { label: "Source", cell: sourceOf },
  { label: "Hits", role: "number", cell: (rule) => count(rule.hits) },
  { label: "Actions", role: "actions", cell: (rule) => <RuleButtons rule={rule} /> },
];

function sourceOf({ source, user_id: teacher }: Rule): string {
  if (teacher === null) return SOURCES[source];
  return `Taught by ${teacher === BACKEND_ID ? "a backend" : `user ${shortId(teacher)}`}`;
}

export function Rules(): VNode {
  const session = useSession();
  const load = useLoad(() => listRules(session), []);
  const [isAdding, setAdding] = useState(false);
  return (
    <Page
      title="Rules"
      hint="A rule runs only on arguments that failed a check or a send."
      action={<button type="button" onClick={() => setAdding(true)}>Add a rule</button>}
    >
      <Loaded load={load}>
        {(rules) =>
          SHELVES.map(({ title, hint, empty, holds }) => (
            <Card key={title} title={title} hint={hint}>
              <Table
                rows={rules.filter(holds)}
                rowKey={(rule) =>
                  rule.id}
                columns={COLUMNS}
                first={20}
                empty={empty}
              />
            </Card>
          ))}
      </Loaded>
      {isAdding && (
        <EditDialog
          title="Add a rule"
          onClose={() => setAdding(false)}
          onSave={({ server, tool_pattern, from_path, to_path }) =>
            addRule(session, { server: server.trim() || null, tool_pattern, from_path, to_path })}
        >
          <Input label="Server" name="server" hint="Empty for every server." />
          <Input label="Tool pattern" name="tool_pattern" hint="* stands for any text." required />
          <Input label="Move the value at" name="from_path" placeholder="/instructions" required />
          <Input label="To" name="to_path" placeholder="/query" required />
        </EditDialog>
      )}
    </Page>
  );
}

function RuleButtons({ rule }: { rule: Rule }): VNode {
  const session = useSession();
  const action = useAction();
  const changes: RuleChange[] = !rule.enabled
    ? ["enable"]
    : rule.user_id
    ? ["approve", "disable"]
    : ["disable"];
  return (
    <>
      {changes.map((change) => (
        <button
          key={change}
          type="button"
          class={change === "approve" ? "primary" : undefined}
          aria-label={`${
            CHANGE_LABELS[change]
          } the rule for ${rule.from_path} of ${rule.tool_pattern}`}
          onClick={() => action.run(() => changeRule(session, rule.id, change).then(reloadAll))}
        >
          {CHANGE_LABELS[change]}
        </button>
      ))}
      {action.error && <p class="error" role="alert">{action.error}</p>}
    </>
  );
}
