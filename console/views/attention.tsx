/** @jsxImportSource preact */
/** The top of the overview: what a person on call must know first, the most urgent first. */

import type { VNode } from "preact";
import type { Breaker } from "../data/configuration.ts";
import type { FailingServer, Incident } from "../data/incidents.ts";
import type { OverviewData } from "../data/overview.ts";
import { FAILED_WRITE } from "../data/runs.ts";
import { parseTime, plural, sum } from "../format.ts";
import type { Period } from "../periods.ts";
import { href } from "../routes.ts";
import { Notice, subjectName, When } from "../ui/parts.tsx";

const MOST_NAMED = 3;

function listed(all: string[]): string {
  const more = all.length > MOST_NAMED ? ` and ${all.length - MOST_NAMED} more` : "";
  return all.slice(0, MOST_NAMED).join(", ") + more;
}

function names(subjects: Parameters<typeof subjectName>[0][]): string {
  return listed([...new Set(subjects.map(subjectName))]);
}

export function Attention({ data, period }: { data: OverviewData; period: Period }): VNode {
  const { groups, breakers, incidents, tools, asked, loadedAt } = data;
  const uncertain = groups.filter((group) => group.may_have_run);
  const writes = sum(uncertain, (group) => group.waiting);
  const others = sum(groups, (group) => group.waiting) - writes;
  const failing = tools.filter((tool) => tool.failed > 0).sort((a, b) => b.failed - a.failed);
  const failedWrites = sum(failing, (tool) => tool.failed_writes);
  const failingServers = data.failingServers
    .filter(({ server }) => !breakers.some((breaker) => breaker.server === server));
  const isQuiet = groups.length + breakers.length + failedWrites + asked === 0;
  const runs = (status: string) => (
    <a class="button" href={href("runs", { status, period: period.id })}>See the runs</a>
  );
  return (
    <div class="stack tight">
      {writes > 0 && (
        <Notice
          tone="danger"
          title={`${plural(writes, "write")} may have run`}
          action={<a class="button danger" href={href("escalations")}>Review</a>}
        >
          Sent to {names(uncertain)}. Check the target system before sending anything again.
        </Notice>
      )}
      {breakers.map((breaker) => (
        <ServerDown
          key={breaker.server}
          breaker={breaker}
          incident={incidents.find(({ server, ended_at }) =>
            server === breaker.server && !ended_at
          )}
          now={loadedAt}
        />
      ))}
      {failingServers.map((one) => (
        <ServerFailing
          key={one.server}
          failing={one}
          period={period}
        />
      ))}
      {failedWrites > 0 && (
        <Notice
          tone="warning"
          title={`${plural(failedWrites, "write")} failed after reaching the tool`}
          action={runs(FAILED_WRITE)}
        >
          Sent to{" "}
          {names(failing.filter((tool) => tool.failed_writes > 0))}. An error does not prove that
          nothing changed.
        </Notice>
      )}
      {others > 0 && (
        <Notice
          tone="neutral"
          title={`${plural(others, writes > 0 ? "other escalation" : "escalation")} to resolve`}
          action={<a class="button" href={href("escalations")}>Resolve</a>}
        />
      )}
      {asked > 0 && (
        <Notice
          tone="neutral"
          title={plural(asked, "run waits for its user", "runs wait for their users")}
          action={<a class="button" href={href("waiting")}>See what waits</a>}
        />
      )}
      {failing.length > 0 && (
        <Notice
          tone="neutral"
          title={`${plural(sum(failing, (tool) => tool.failed), "run")} failed`}
          action={runs("failed")}
        >
          In {names(failing)}.
          {isQuiet && " Nothing is waiting for a person."}
        </Notice>
      )}
      {isQuiet && failing.length === 0 && (
        <Notice tone="good" title="Nothing is waiting for a person" />
      )}
    </div>
  );
}

function ServerFailing({ failing, period }: { failing: FailingServer; period: Period }): VNode {
  const { server, failures, last_success_at: successAt, last_failure_at: failureAt } = failing;
  const users = href("failed-calls", { server, period: period.id });
  return (
    <Notice
      tone="warning"
      title={`${
        successAt ? `The last ${plural(failures, "call")}` : "Every call"
      } to ${server} failed`}
      action={<a class="button" href={users}>See who is hit</a>}
    >
      The latest was <When at={failureAt} />.
    </Notice>
  );
}

function ServerDown(
  { breaker, incident, now }: { breaker: Breaker; incident?: Incident; now: number },
): VNode {
  const { server, failures, repeats, created_at: since, open_until: until } = breaker;
  // Only a call probes a server, so one that nobody calls may have come back unnoticed.
  const isPaused = until !== null && parseTime(until).getTime() > now;
  return (
    <Notice
      tone="warning"
      title={`Server ${server} ${isPaused ? "is not answering" : "did not answer its last call"}`}
      action={incident && (
        <a class="button" href={href(`incidents/${incident.id}`)}>See who is hit</a>
      )}
    >
      It began <When at={since} />
      {incident && ` and has hit ${plural(incident.calls, "call")}`}.{" "}
      {isPaused ? "Calls are refused until a probe gets through." : "The next call tests it."}
      {failures - repeats < 5 && " Only callers who met five failures themselves are paused."}
    </Notice>
  );
}
