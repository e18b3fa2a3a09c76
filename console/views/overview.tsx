/** @jsxImportSource preact */
/** What needs a person now, then what is failing, then how the period went. */

import type { VNode } from "preact";
import { loadOverview, loadRepairStats, type OverviewData } from "../data/overview.ts";
import { useSession } from "../data/session.ts";
import { count, percent, sum } from "../format.ts";
import { labelOf, type Part, PARTS, runsIn } from "../outcomes.ts";
import { findPeriod, type Period, PERIODS } from "../periods.ts";
import { href, type Query } from "../routes.ts";
import { OutcomeChart } from "../ui/chart.tsx";
import { Loaded, REFRESH_MS, useLoad } from "../ui/load.tsx";
import { Empty, Page } from "../ui/parts.tsx";
import { PeriodTabs } from "../ui/period-tabs.tsx";
import { Attention } from "./attention.tsx";
import { Incidents } from "./incidents.tsx";
import { Arms, ChatCost, FixRules, Tools, TopFailures } from "./overview-tables.tsx";

export function Overview({ query }: { query: Query }): VNode {
  const session = useSession();
  const period = findPeriod(query.period) ?? PERIODS[0];
  // A longer period reads far more rows, and changes more slowly.
  const refreshMs = REFRESH_MS * period.stepMinutes / PERIODS[0].stepMinutes;
  const load = useLoad(() => loadOverview(session, period), [period.id], refreshMs);
  const repairs = useLoad(() => loadRepairStats(session, period), [period.id], refreshMs);
  return (
    <Page title="Overview" action={<PeriodTabs path="" period={period} />}>
      <Loaded load={load}>
        {(data) => (
          <>
            <Attention data={data} period={period} />
            <Outcomes data={data} period={period} />
            {data.incidents.length > 0 && <Incidents incidents={data.incidents} />}
            <TopFailures failures={data.failures} verdicts={data.verdicts} period={period} />
            <Tools tools={data.tools} period={period} />
            <Loaded load={repairs}>
              {({ fixes, arms, chat }) => (
                <>
                  <FixRules fixes={fixes} />
                  <Arms arms={arms} />
                  <ChatCost usage={chat} />
                </>
              )}
            </Loaded>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Outcomes({ data, period }: { data: OverviewData; period: Period }): VNode {
  const totalOf = (part: Part) => sum(data.steps, (step) => runsIn(step, part));
  const all = sum([...PARTS], totalOf);
  const summary = PARTS.map((part) => `${totalOf(part)} ${part}`).join(", ");
  return (
    <section class="card" aria-label="Outcomes">
      <div class="totals">
        {PARTS.map((status) => (
          <a key={status} href={href("runs", { status, period: period.id })}>
            <span class={`key ${status}`}>
              {status === "succeeded" ? "Succeeded first time" : labelOf(status)}
            </span>
            <strong>{count(totalOf(status))}</strong>
            <span class="muted">{all > 0 && percent(totalOf(status) / all)}</span>
          </a>
        ))}
      </div>
      {all > 0
        ? (
          <OutcomeChart
            steps={data.steps}
            period={period}
            now={data.loadedAt}
            summary={`Outcomes over time: ${summary}`}
          />
        )
        : (
          <Empty>
            No runs in this period. <a href={href("try")}>Try a call</a>
          </Empty>
        )}
    </section>
  );
}
