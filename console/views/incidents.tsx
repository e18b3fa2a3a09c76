/** @jsxImportSource preact */
/** Outages: those of the overview's period, and the page of one. */

import type { VNode } from "preact";
import { type Incident, loadIncident } from "../data/incidents.ts";
import { useSession } from "../data/session.ts";
import { count, parseTime, span } from "../format.ts";
import { href } from "../routes.ts";
import { Loaded, REFRESH_MS, useLoad } from "../ui/load.tsx";
import { Badge, Card, Empty, Facts, Page, When } from "../ui/parts.tsx";
import { figure, Table, trouble } from "../ui/table.tsx";
import { UsersHit } from "./users-hit.tsx";

function failed({ calls, refused, waiting, recovered }: Incident): number {
  return calls - refused - waiting - recovered;
}

function State({ incident: { started_at: start, ended_at: end } }: { incident: Incident }): VNode {
  if (end === null) return <Badge tone="warning">Not over</Badge>;
  const lasted = span(parseTime(end).getTime() - parseTime(start).getTime());
  return <Badge tone="neutral">Over after {lasted ?? "<1 min"}</Badge>;
}

export function Incidents({ incidents }: { incidents: Incident[] }): VNode {
  return (
    <Card title="Incidents" hint="Each lasts from a server's first failure until it answers again.">
      <Table<Incident>
        rows={incidents}
        first={4}
        empty={null}
        rowKey={({ id }) =>
          id}
        columns={[
          {
            label: "Server",
            role: "main",
            cell: ({ id, server }) => <a class="subject" href={href(`incidents/${id}`)}>{server}
            </a>,
          },
          { label: "State", cell: (row) => <State incident={row} /> },
          figure("Calls hit", (row) => count(row.calls)),
          figure("Lost", (row) => trouble(failed(row) + row.refused)),
          figure("Waiting", (row) => count(row.waiting)),
          figure("Users", (row) => count(row.users_hit)),
          figure("Began", (row) => <When at={row.started_at} />),
        ]}
      />
    </Card>
  );
}

export function IncidentPage({ id }: { id: string }): VNode {
  const session = useSession();
  const load = useLoad(() => loadIncident(session, id), [id], REFRESH_MS);
  const found = load.state === "ready" ? load.value : null;
  return (
    <Page title={found ? `Outage of ${found.incident.server}` : "Incident"}>
      <Loaded load={load}>
        {(found) =>
          found
            ? (
              <>
                <Summary incident={found.incident} />
                <UsersHit users={found.users} filters={{ incident: id }} />
              </>
            )
            : (
              <Empty>
                There is no such incident. It may have expired, or hit none of your runs.
              </Empty>
            )}
      </Loaded>
    </Page>
  );
}

function Summary({ incident }: { incident: Incident }): VNode {
  const { started_at: start, ended_at: end } = incident;
  return (
    <section class="card padded" aria-label="Summary">
      <Facts
        facts={{
          State: <State incident={incident} />,
          Began: <When at={start} />,
          Ended: end && <When at={end} />,
          "Calls hit": count(incident.calls),
          Failed: count(failed(incident)),
          "Refused by the breaker": count(incident.refused),
          Waiting: count(incident.waiting),
          "Succeeded later": count(incident.recovered),
        }}
      />
    </section>
  );
}
