/** @jsxImportSource preact */
import type { VNode } from "preact";
import type { Verdict } from "../data/configuration.ts";
import type { ArmStats, ChatUsage, Failure, FixStats, ToolStats } from "../data/overview.ts";
import { count, duration, percent, plural } from "../format.ts";
import { runsIn, SETTLED } from "../outcomes.ts";
import type { Period } from "../periods.ts";
import { href } from "../routes.ts";
import { Badge, Card, Subject, When } from "../ui/parts.tsx";
import { figure, Table, trouble } from "../ui/table.tsx";
import { NEXT_STEPS } from "../wording.ts";
import { VerdictControl } from "./verdict.tsx";

function tokens(row: { input_tokens: number; output_tokens: number }): string {
  return count(row.input_tokens + row.output_tokens);
}

export function TopFailures(
  { failures, verdicts, period }: { failures: Failure[]; verdicts: Verdict[]; period: Period },
): VNode {
  const verdictOf = new Map(verdicts.map((row) => [row.failure_fingerprint, row.verdict]));
  const classOf = (failure: Failure) => verdictOf.get(failure.failure_fingerprint) ?? failure.code;
  const control = (failure: Failure) => {
    const verdict = verdictOf.get(failure.failure_fingerprint);
    return verdict !== undefined && <VerdictControl failure={failure} verdict={verdict} />;
  };
  const lost = (failure: Failure) => failure.recent_count - failure.recovered;
  const users = ({ failure_fingerprint: fingerprint, users_hit: hit }: Failure) => (
    <a
      href={href(`failures/${fingerprint}`, { period: period.id })}
      aria-label={`${plural(hit, "user")}: see whom it hit`}
    >
      {count(hit)}
    </a>
  );
  const describe = (failure: Failure) => (
    <>
      <a href={href("runs", { fingerprint: failure.failure_fingerprint, period: period.id })}>
        <Subject of={failure.server ? { ...failure, tool: failure.tool ?? "any tool" } : failure} />
      </a>{" "}
      <Badge tone={lost(failure) > 0 ? "danger" : "neutral"}>{classOf(failure)}</Badge>
      <p class="detail clamp">{failure.example}</p>
      {lost(failure) > 0 && NEXT_STEPS[classOf(failure)] && (
        <p class="detail next">{NEXT_STEPS[classOf(failure)]}</p>
      )}
    </>
  );
  return (
    <Card title="Top failures" hint="Those that left the most runs unrecovered come first.">
      <Table<Failure>
        rows={failures.toSorted((a, b) => lost(b) - lost(a))}
        first={6}
        empty="Nothing failed in this period."
        rowKey={(row) => row.failure_fingerprint}
        columns={[
          { label: "Failure", role: "main", cell: describe },
          figure("Runs", (row) => count(row.recent_count)),
          figure("Users", users),
          figure("Recovered", (row) => percent(row.recovery_rate)),
          figure("Last seen", (row) => <When at={row.last_seen} />),
          { label: "Class", role: "actions", cell: control },
        ]}
      />
    </Card>
  );
}

export function Tools({ tools, period }: { tools: ToolStats[]; period: Period }): VNode {
  const link = ({ kind, server, tool }: ToolStats) =>
    href("runs", { kind, server, exact_tool: tool, period: period.id });
  const failed = ({ server, failed }: ToolStats) =>
    server && failed > 0
      ? (
        <a
          href={href("failed-calls", { server, period: period.id })}
          title={`Whom ${server}'s failed calls hit`}
        >
          {trouble(failed)}
        </a>
      )
      : trouble(failed);
  const lost = (row: ToolStats) => row.failed + row.unresolved;
  return (
    <Card title="Tools" hint="Those with the most failed and escalated runs come first.">
      <Table<ToolStats>
        rows={tools.toSorted((a, b) => lost(b) - lost(a) || b.calls - a.calls)}
        first={8}
        empty="No calls in this period."
        columns={[
          {
            label: "Tool",
            role: "main",
            cell: (row) => (
              <a href={link(row)}>
                <Subject of={row} />
              </a>
            ),
          },
          figure("Calls", (row) => count(row.calls)),
          figure("First time", (row) => percent(row.succeeded / row.calls)),
          figure("Recovered", (row) => count(row.recovered)),
          figure("Failed", failed),
          figure("Escalated", (row) => trouble(row.unresolved)),
          figure("Settled", (row) => count(runsIn(row, SETTLED))),
          figure("p50", (row) => duration(row.p50_ms)),
          figure("p95", (row) => duration(row.p95_ms)),
        ]}
      />
    </Card>
  );
}

export function FixRules({ fixes }: { fixes: FixStats[] }): VNode {
  return (
    <Card title="Repairs" hint="Model calls and tokens are those of the runs that used the repair.">
      <Table<FixStats>
        rows={fixes}
        first={6}
        empty="Nothing was repaired in this period."
        columns={[
          { label: "Repair", role: "main", cell: (row) => <code>{row.rule}</code> },
          {
            label: "By",
            cell: (row) =>
              row.fixed_by,
          },
          figure("Runs", (row) =>
            count(row.runs)),
          figure("Recovered", (row) => percent(row.recovered / row.runs)),
          figure("Lossy", (row) => trouble(row.lossy)),
          figure("Model calls", (row) => count(row.model_calls)),
          figure("Tokens", tokens),
        ]}
      />
    </Card>
  );
}

export function Arms({ arms }: { arms: ArmStats[] }): VNode {
  return (
    <Card
      title="Rules against model"
      hint="Tool calls that met trouble, in each arm. A policy's model share sets the split."
    >
      <Table<ArmStats>
        rows={arms}
        empty="No tool calls in this period."
        columns={[
          {
            label: "Arm",
            role: "main",
            cell: (row) => row.arm === "model" ? "Rules, then the model" : "Rules alone",
          },
          figure("Troubled runs", (row) => count(row.troubled)),
          figure("Recovered", (row) => percent(row.recovery_rate)),
          figure("p50", (row) => duration(row.p50_ms)),
          figure("p95", (row) => duration(row.p95_ms)),
          figure("Model calls", (row) => count(row.model_calls)),
          figure("Tokens", tokens),
        ]}
      />
    </Card>
  );
}

export function ChatCost({ usage }: { usage: ChatUsage[] }): VNode {
  return (
    <Card title="Chat usage" hint="Chat's own requests to the model. Repairs are counted above.">
      <Table<ChatUsage>
        rows={usage}
        empty="No chat turns in this period."
        columns={[
          {
            label: "Model",
            role: "main",
            cell: (row) =>
              row.model,
          },
          figure("Turns", (row) =>
            count(row.turns)),
          figure("Failed", (row) => trouble(row.failed)),
          figure("Users", (row) => count(row.users)),
          figure("Tokens in", (row) => count(row.input_tokens)),
          figure("Tokens out", (row) => count(row.output_tokens)),
          figure("p50", (row) => duration(row.p50_ms)),
        ]}
      />
    </Card>
  );
}
