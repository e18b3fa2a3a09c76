/** @jsxImportSource preact */
/** Stored repair rules: approve what was learned, switch any off, add or delete your own. */

import type { ComponentChildren, VNode } from "preact";
import { BACKEND_ID, listServers } from "../data/configuration.ts";
import { changeRule, listRules, type Rule, type RuleChange } from "../data/rules.ts";
import { useSession } from "../data/session.ts";
import { count } from "../format.ts";
import { ActionButton, ActionError } from "../ui/action.tsx";
import { useOpening } from "../ui/kept.ts";
import { type Action, Loaded, REFRESH_MS, reloadAll, useAction, useLoad } from "../ui/load.tsx";
import { Badge, Card, Page, Subject, Who } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { RuleDialog } from "./rule-dialog.tsx";

const SOURCES: Record<string, string> = {
  builtin: "Built in",
  operator: "Operator",
  learned: "Learned",
};
const CHANGE_LABELS: Record<RuleChange, string> = {
  approve: "Approve",
  withdraw: "Unapprove",
  disable: "Disable",
  enable: "Enable",
  delete: "Delete",
};

const SHELVES = [
  {
    title: "Awaiting approval",
    hint: "Learned from a repair that worked. Each serves only its teacher until you approve it.",
    empty: "No learned rule is waiting.",
    holds: (rule: Rule) => rule.state === "awaiting",
  },
  {
    title: "In use",
    hint: "These serve everyone.",
    empty: "No rule is in use.",
    holds: (rule: Rule) => rule.state === "shared",
  },
  {
    title: "Off",
    hint:
      "Disabled by an operator, or retired because the rule failed or the schema changed. A retired rule that you enable holds for any schema.",
    empty: "No rule is off.",
    holds: (rule: Rule) => rule.state === "disabled" || rule.state === "retired",
  },
];

const COLUMNS: Column<Rule>[] = [
  {
    label: "Rule",
    role: "main",
    cell: (rule) => (
      <>
        <Subject of={{ server: rule.server, tool: rule.tool_pattern }} />{" "}
        {rule.state === "retired" && <Badge tone="warning">retired</Badge>}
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
];

function sourceOf({ source, state, teachers }: Rule): ComponentChildren {
  if (state === "shared" || teachers.length === 0) return SOURCES[source];
  if (teachers.length > 1) return `Taught by ${count(teachers.length)} callers`;
  return (
    <>
      Taught by: <Who id={teachers[0] === BACKEND_ID ? null : teachers[0]} />
    </>
  );
}

export function Rules(): VNode {
  const session = useSession();
  const load = useLoad(
    () => Promise.all([listRules(session), listServers(session)]),
    [],
    REFRESH_MS,
  );
  // The page's and not a row's, since a row that changes shelf would take its error with it.
  const action = useAction("rules");
  const buttons: Column<Rule> = {
    label: "Actions",
    role: "actions",
    cell: (rule) => <RuleButtons rule={rule} action={action} />,
  };
  const [opening, open] = useOpening<never>("rule");
  return (
    <Page
      title="Rules"
      hint="A rule runs only on arguments that failed a check or a send."
      action={<button type="button" onClick={() => open()}>Add a rule</button>}
    >
      <ActionError action={action} />
      <Loaded load={load}>
        {([rules, servers]) => (
          <>
            {SHELVES.map(({ title, hint, empty, holds }) => (
              <Card key={title} title={title} hint={hint}>
                <Table
                  rows={rules.filter(holds)}
                  rowKey={({ id }) =>
                    id}
                  columns={[...COLUMNS, buttons]}
                  first={20}
                  empty={empty}
                />
              </Card>
            ))}
            {opening && <RuleDialog servers={servers.map(({ name }) => name)} opening={opening} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function changesOf({ state, source, teachers }: Rule): RuleChange[] {
  if (state === "awaiting") return ["approve", "disable"];
  if (state === "shared") return teachers.length > 0 ? ["withdraw", "disable"] : ["disable"];
  // A learned rule's row is what keeps it from being learned again.
  return source === "operator" ? ["enable", "delete"] : ["enable"];
}

function RuleButtons({ rule, action }: { rule: Rule; action: Action }): VNode {
  const session = useSession();
  const name = `the rule for ${rule.from_value ?? rule.from_path} of ${rule.tool_pattern}`;
  return (
    <>
      {changesOf(rule).map((change) => (
        <ActionButton
          key={change}
          action={action}
          class={change === "approve" ? "primary" : undefined}
          label={`${CHANGE_LABELS[change]} ${name}`}
          confirmation={change === "delete" ? "Delete this rule for good?" : undefined}
          work={() => changeRule(session, rule, change).finally(reloadAll)}
        >
          {CHANGE_LABELS[change]}
        </ActionButton>
      ))}
    </>
  );
}
