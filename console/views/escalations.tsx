/** @jsxImportSource preact */
/** Open escalations, grouped by the kind of failure. */

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { tryParseJson } from "../../shared/core/json/parse.ts";
import { subjectIn } from "../choices.ts";
import {
  closeGroup,
  type EscalationGroup,
  groupKey,
  listEscalationGroups,
  listGroup,
  type OpenEscalation,
} from "../data/escalations.ts";
import { useSession } from "../data/session.ts";
import { count, plural } from "../format.ts";
import { href } from "../routes.ts";
import { ActionButton, ActionError, type Outcome, OutcomeNotice } from "../ui/action.tsx";
import { useCell } from "../ui/kept.ts";
import { Loaded, REFRESH_MS, reloadAll, useAction, useLoad } from "../ui/load.tsx";
import { Badge, Card, Empty, Page, Subject, subjectName, When, Who } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { REASONS } from "../wording.ts";

/** Each open group is a request of its own. */
const GROUPS_OPEN_AT_FIRST = 3;
const MOST_LISTED = 100;
const PREVIEW_LENGTH = 300;

/** The page shows how a closing went, since its group is gone by then. */
function useClosing() {
  return { action: useAction("close a group"), outcome: useCell<Outcome | null>("closed", null) };
}

export function Escalations(): VNode {
  const session = useSession();
  const load = useLoad(() => listEscalationGroups(session), [], REFRESH_MS);
  const { action, outcome } = useClosing();
  useEffect(() => () => outcome.set(null), []);
  return (
    <Page title="Escalations" hint="What Mulligan would not settle without a person.">
      <ActionError action={action} />
      {outcome.value && <OutcomeNotice outcome={outcome.value} />}
      <Loaded load={load}>
        {(groups) => (
          <>
            <Card
              title="Writes that may have run"
              hint="Look for each one's effect in the target system, then say whether it happened."
            >
              <Groups groups={groups.filter((group) => group.may_have_run)} empty="None." />
            </Card>
            <Card title="Waiting for a fix" hint="Running these again cannot repeat a write.">
              <Groups
                groups={groups.filter((group) => !group.may_have_run)}
                empty="Nothing is waiting."
              />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Groups({ groups, empty }: { groups: EscalationGroup[]; empty: string }): VNode {
  if (groups.length === 0) return <Empty>{empty}</Empty>;
  return (
    <>
      {groups.map((group, index) => (
        <Group key={groupKey(group)} group={group} startsOpen={index < GROUPS_OPEN_AT_FIRST} />
      ))}
    </>
  );
}

function Group({ group, startsOpen }: { group: EscalationGroup; startsOpen: boolean }): VNode {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <details
      class="group"
      open={isOpen}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        <span>
          <Subject of={group} />{" "}
          <Badge tone={group.may_have_run ? "danger" : "warning"}>
            {REASONS[group.reason].label}
          </Badge>
          <span class="detail clamp">{group.message}</span>
        </span>
        <span class="muted">
          <strong>{count(group.waiting)} open</strong>
          {group.users_hit > 0 && ` · ${plural(group.users_hit, "user")}`}
        </span>
      </summary>
      {isOpen && <Members group={group} />}
      {isOpen && group.waiting > 1 && <CloseAll group={group} />}
    </details>
  );
}

function CloseAll({ group }: { group: EscalationGroup }): VNode {
  const session = useSession();
  const { action, outcome } = useClosing();
  const consequence = group.may_have_run
    ? "These writes may have run, and nothing will remind you to check them."
    : "They will not run again.";
  async function close(): Promise<void> {
    outcome.set(null);
    const closed = await closeGroup(session, group).finally(reloadAll);
    outcome.set({
      tone: "good",
      title: `Closed ${plural(closed, "escalation")} of ${subjectName(group)}`,
      text: closed < group.waiting ? "The others had been resolved meanwhile." : undefined,
    });
  }
  return (
    <div class="buttons padded">
      <ActionButton
        action={action}
        work={close}
        confirmation={`Close ${count(group.waiting)} escalations for good? ${consequence}`}
      >
        Close all {count(group.waiting)}
      </ActionButton>
    </div>
  );
}

/** A template, or arguments that are raw text, read best without JSON's escapes. */
function preview(group: EscalationGroup, json: string): string {
  const subject = subjectIn(group, tryParseJson(json) ?? null);
  return (typeof subject === "string" ? subject : json).slice(0, PREVIEW_LENGTH);
}

const memberColumns = (group: EscalationGroup): Column<OpenEscalation>[] => [
  {
    label: "As last tried",
    role: "main",
    cell: ({ last_input }) => <code class="clamp">{preview(group, last_input ?? "")}</code>,
  },
  { label: "Caller", cell: ({ user_id }) => <Who id={user_id} /> },
  { label: "Opened", role: "number", cell: ({ created_at }) => <When at={created_at} /> },
  {
    label: "Action",
    role: "actions",
    cell: ({ id }) => <a class="button" href={href(`escalations/${id}`)}>Resolve</a>,
  },
];

function Members({ group }: { group: EscalationGroup }): VNode {
  const session = useSession();
  const load = useLoad(() => listGroup(session, group, MOST_LISTED), [
    group.waiting,
    group.newest_at,
  ]);
  return (
    <Loaded load={load}>
      {(members) => (
        <>
          <Table
            rows={members}
            columns={memberColumns(group)}
            first={3}
            empty="All are resolved now."
          />
          {group.waiting > MOST_LISTED && (
            <Empty>These are the oldest {MOST_LISTED}. Others appear as you resolve them.</Empty>
          )}
        </>
      )}
    </Loaded>
  );
}
