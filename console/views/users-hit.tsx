/** @jsxImportSource preact */
/** Whom an outage or a failure hit, with links to their runs. */

import type { VNode } from "preact";
import type { UserHit } from "../data/incidents.ts";
import { MOST_API_ROWS } from "../data/session.ts";
import { count } from "../format.ts";
import { href, type Query } from "../routes.ts";
import { Card, Empty, When, Who } from "../ui/parts.tsx";
import { figure, Table, trouble } from "../ui/table.tsx";

/** `filters` select the runs that were hit. */
export function UsersHit({ users, filters }: { users: UserHit[]; filters: Query }): VNode {
  const caller = ({ user_id: user }: UserHit) =>
    user
      ? (
        <a href={href("runs", { ...filters, user })}>
          <Who id={user} />
        </a>
      )
      : <Who id={null} />;
  return (
    <Card
      title="Who was hit"
      hint="Those with the most runs come first."
      action={<a class="button" href={href("runs", filters)}>See the runs</a>}
    >
      <Table<UserHit>
        rows={users}
        first={50}
        empty="None of its runs is kept."
        rowKey={(row) => row.user_id ?? "backend"}
        columns={[
          { label: "Caller", role: "main", cell: caller },
          figure("Runs", (row) => count(row.runs)),
          figure("Lost", (row) => trouble(row.runs - row.waiting - row.recovered)),
          figure("Waiting", (row) => count(row.waiting)),
          figure("Succeeded later", (row) => count(row.recovered)),
          figure("Last run", (row) => <When at={row.last_run_at} />),
        ]}
      />
      {users.length === MOST_API_ROWS && <Empty>These are the first {count(MOST_API_ROWS)}.</Empty>}
    </Card>
  );
}
