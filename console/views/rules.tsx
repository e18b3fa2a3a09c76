/** @jsxImportSource preact */
/** Stored repair rules: approve what was learned, switch any off, add or delete your own. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import {
  BACKEND_ID,
  changeRule,
  deleteRule,
  listRules,
  listServers,
  type Rule,
  type RuleChange,
} from "../data/configuration.ts";
import { useSession } from "../data/session.ts";
import { count, shortId } from "../format.ts";
import { Loaded, reloadAll, useAction, useLoad } from "../ui/load.tsx";
import { Badge, Card, Page, Subject } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { RuleDialog } from "./rule-dialog.tsx";

type Change = RuleChange | "delete";

const SOURCES: Record<string, string> = {
  builtin: "Built in",
  operator: "Operator",
  learned: "Learned",
};
const CHANGE_LABELS: Record<Change, string> = {
  approve: "Approve",
  disable: "Disable",
  enable: "Enable",
  delete: "Delete",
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
  const load = useLoad(() => Promise.all([listRules(session), listServers(session)]), []);
  const [isAdding, setAdding] = useState(false);
  return (
    <Page
      title="Rules"
      hint="A rule runs only on arguments that failed a check or a send."
      action={<button type="button" onClick={() => setAdding(true)}>Add a rule</button>}
    >
      <Loaded load={load}>
        {([rules, servers]) => (
          <>
            {SHELVES.map(({ title, hint, empty, holds }) => (
              <Card key={title} title={title} hint={hint}>
                <Table
                  rows={rules.filter(holds)}
                  rowKey={idOf}
                  columns={COLUMNS}
                  first={20}
                  empty={empty}
                />
              </Card>
            ))}
            {isAdding && (
              <RuleDialog
                servers={servers.map(({ name }) => name)}
                onClose={() => setAdding(false)}
              />
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function idOf({ id }: Rule): string {
  return id;
}

function changesOf({ enabled, source, user_id: teacher }: Rule): Change[] {
  if (enabled) return teacher ? ["approve", "disable"] : ["disable"];
  // A learned rule's row is what keeps it from being learned again.
  return source === "operator" ? ["enable", "delete"] : ["enable"];
}

function RuleButtons({ rule }: { rule: Rule }): VNode {
  const session = useSession();
  const action = useAction();
  async function apply(change: Change): Promise<void> {
    if (change !== "delete") await changeRule(session, rule.id, change);
    else if (confirm("Delete this rule for good?")) await deleteRule(session, rule.id);
    reloadAll();
  }
  const name = `the rule for ${rule.from_value ?? rule.from_path} of ${rule.tool_pattern}`;
  return (
    <>
      {changesOf(rule).map((change) => (
        <button
          key={change}
          type="button"
          class={change === "approve" ? "primary" : undefined}
          aria-label={`${CHANGE_LABELS[change]} ${name}`}
          onClick={() => action.run(() => apply(change))}
        >
          {CHANGE_LABELS[change]}
        </button>
      ))}
      {action.error && <p class="error" role="alert">{action.error}</p>}
    </>
  );
}
