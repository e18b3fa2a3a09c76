/** @jsxImportSource preact */
/** The list of runs. Its filters and its page are all in the URL. */

import type { ComponentChildren, VNode } from "preact";
import { FAILED_WRITE, type ListedRun, listRuns, type RunList } from "../data/runs.ts";
import { useSession } from "../data/session.ts";
import { duration, shortId, startOfId } from "../format.ts";
import { labelOf, SETTLED } from "../outcomes.ts";
import { PERIODS } from "../periods.ts";
import { href, type Query } from "../routes.ts";
import { Search, Select, valuesOf } from "../ui/form.tsx";
import { Loaded, reloadAll, useLoad } from "../ui/load.tsx";
import { Badge, Page, Subject, When, Who } from "../ui/parts.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { KINDS, STATUSES } from "../wording.ts";
import { RunStatus, settlementOf } from "./run-status.tsx";
import { SearchBox } from "./search-box.tsx";

const ANY = ["", "Any"] as const;
/** Filters that links set and the form has no field for. */
const LINKED_FILTERS = {
  fingerprint: { label: "Failure", show: shortId },
  incident: { label: "Incident", show: startOfId },
  exact_tool: { label: "Tool", show: String },
  conversation: { label: "Conversation", show: String },
  user: { label: "User", show: shortId },
};

function mayHaveRun(run: ListedRun): boolean {
  const { status, executed, repeatable } = run;
  if (repeatable || settlementOf(run)) return false;
  if (status === "escalated") return executed === "maybe";
  return status === "failed" && (executed === "maybe" || executed === "yes");
}

export const RUN_COLUMNS: Column<ListedRun>[] = [
  {
    label: "Run",
    role: "main",
    cell: (run) => (
      <>
        <a href={href(`runs/${run.id}`)}>
          <Subject of={run} />
        </a>{" "}
        {mayHaveRun(run) && <Badge tone="danger">may have run</Badge>}
        {run.error && (
          <p class="detail clamp">
            <code>{run.code}</code> {run.error}
          </p>
        )}
      </>
    ),
  },
  { label: "Status", cell: (run) => <RunStatus run={run} /> },
  { label: "Attempts", role: "number", cell: (run) => run.attempts },
  { label: "Took", role: "number", cell: (run) => duration(run.duration_ms) },
  { label: "Started", role: "number", cell: (run) => <When at={run.created_at} /> },
];

const CALLER: Column<RunList["runs"][number]> = {
  label: "Caller",
  cell: (run) => <Who id={run.user_id} />,
};

/** One page of runs, with links to the newest and the next. */
export function PageOfRuns(
  { list: { runs, hasOlder }, query, empty }: {
    list: RunList;
    query: Query;
    empty: ComponentChildren;
  },
): VNode {
  const { isOperator } = useSession();
  const { before, before_id: _, ...filters } = query;
  const last = hasOlder && runs.at(-1);
  return (
    <>
      <div class="card">
        <Table
          rows={runs}
          columns={isOperator
            ? [...RUN_COLUMNS.slice(0, 2), CALLER, ...RUN_COLUMNS.slice(2)]
            : RUN_COLUMNS}
          empty={empty}
        />
      </div>
      <div class="buttons">
        {before && <a class="button" href={href("runs", filters)}>Newest</a>}
        {last && (
          <a
            class="button"
            href={href("runs", { ...filters, before: last.created_at, before_id: last.id })}
          >
            Older
          </a>
        )}
      </div>
    </>
  );
}

export function Runs({ query }: { query: Query }): VNode {
  const session = useSession();
  const load = useLoad(() => listRuns(session, query), [query]);
  const { before: _, before_id: __, ...filters } = query;
  const empty = Object.keys(query).length > 0
    ? (
      <>
        No run matches. <a href={href("runs")}>Clear the filters</a>
      </>
    )
    : (
      <>
        No runs yet. <a href={href("try")}>Try a call</a>
      </>
    );
  return (
    <Page title="Runs" action={<button type="button" onClick={reloadAll}>Refresh</button>}>
      <SearchBox />
      <Filters filters={filters} />
      <Loaded load={load}>
        {(list) => <PageOfRuns list={list} query={query} empty={empty} />}
      </Loaded>
    </Page>
  );
}

function Filters({ filters }: { filters: Query }): VNode {
  function apply(event: Event & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    const values = valuesOf(event.currentTarget);
    const [server, tool] = [values.server.trim(), values.tool.trim()];
    location.hash = href("runs", { ...filters, ...values, server, tool });
  }
  const statuses = Object.entries(STATUSES).map(([id, { label }]) => [id, label] as const);
  const periods = PERIODS.map(({ id, label }) => [id, label] as const);
  const linked = Object.entries(LINKED_FILTERS).filter(([name]) => filters[name]);
  return (
    <>
      <form class="filters" role="search" aria-label="Filters" onSubmit={apply}>
        <Search label="Tool" name="tool" initial={filters.tool ?? ""} />
        <Search label="Server" name="server" initial={filters.server ?? ""} />
        <Select
          label="Status"
          name="status"
          options={[ANY, ...statuses, [SETTLED, labelOf(SETTLED)], [
            FAILED_WRITE,
            "Failed, may have run",
          ]]}
          initial={filters.status ?? ""}
        />
        <Select
          label="Kind"
          name="kind"
          options={[ANY, ...Object.entries(KINDS)]}
          initial={filters.kind ?? ""}
        />
        <Select
          label="Period"
          name="period"
          options={[ANY, ...periods]}
          initial={filters.period ?? ""}
        />
        <button type="submit">Filter</button>
      </form>
      {linked.length > 0 && (
        <div class="buttons">
          {linked.map(([name, { label, show }]) => (
            <a
              key={name}
              class="button"
              href={href("runs", { ...filters, [name]: undefined })}
              aria-label={`Remove the filter: ${label} ${show(filters[name] ?? "")}`}
            >
              {label} <code class="clipped">{show(filters[name] ?? "")}</code> ×
            </a>
          ))}
        </div>
      )}
    </>
  );
}
