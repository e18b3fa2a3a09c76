/** @jsxImportSource preact */
/** Whom one kind of failure hit in a period, or any failed call to one server. */

import type { VNode } from "preact";
import { listUsersHit, loadFailure } from "../data/incidents.ts";
import { useSession } from "../data/session.ts";
import { findPeriod, PERIODS, sinceOf } from "../periods.ts";
import type { Query } from "../routes.ts";
import { Loaded, useLoad } from "../ui/load.tsx";
import { Empty, Facts, Page } from "../ui/parts.tsx";
import { PeriodTabs } from "../ui/period-tabs.tsx";
import { UsersHit } from "./users-hit.tsx";

export function FailedCallsPage({ query }: { query: Query }): VNode {
  const session = useSession();
  const { server = "" } = query;
  const period = findPeriod(query.period) ?? PERIODS[0];
  const load = useLoad(() => listUsersHit(session, { of_server: server, since: sinceOf(period) }), [
    server,
    period.id,
  ]);
  const filters = { server, status: "failed", period: period.id };
  return (
    <Page title={`Failed calls to ${server}`} hint={period.label}>
      <Loaded load={load}>{(users) => <UsersHit users={users} filters={filters} />}</Loaded>
    </Page>
  );
}

export function FailurePage({ fingerprint, query }: { fingerprint: string; query: Query }): VNode {
  const session = useSession();
  const period = findPeriod(query.period) ?? PERIODS[0];
  const load = useLoad(
    () => loadFailure(session, fingerprint, sinceOf(period)),
    [fingerprint, period.id],
  );
  return (
    <Page title="Failure" action={<PeriodTabs path={`failures/${fingerprint}`} period={period} />}>
      <Loaded load={load}>
        {(found) => {
          if (!found) {
            return <Empty>No run met this failure in this period.</Empty>;
          }
          const { server, tool, code, message } = found.failure;
          return (
            <>
              <section class="card padded" aria-label="Summary">
                <Facts
                  facts={{
                    Server: server,
                    Tool: tool,
                    Code: <code>{code}</code>,
                    Message: message,
                  }}
                />
              </section>
              <UsersHit users={found.users} filters={{ fingerprint, period: period.id }} />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
