/** @jsxImportSource preact */
/** The registered MCP servers, and the policies that apply to them. */

import type { VNode } from "preact";
import { type Credential, pastedCredentials } from "../../shared/core/json/credentials.ts";
import { maskValues } from "../../shared/core/json/mask.ts";
import { placeInFile } from "../../shared/store/file-servers.ts";
import { listBreakers, listPolicies, listServers, type Server } from "../data/configuration.ts";
import { listFailingServers } from "../data/incidents.ts";
import { listServerTests } from "../data/servers.ts";
import { useSession } from "../data/session.ts";
import { listStatedWaits } from "../data/waiting.ts";
import { PERIODS, sinceOf } from "../periods.ts";
import { href } from "../routes.ts";
import { useOpening } from "../ui/kept.ts";
import { Loaded, REFRESH_MS, useLoad } from "../ui/load.tsx";
import { Card, Notice, Page } from "../ui/parts.tsx";
import { Table } from "../ui/table.tsx";
import { ACCESS, AUTH } from "../wording.ts";
import { EffectivePolicies } from "./effective-policies.tsx";
import { FileServerDialog } from "./file-server-dialog.tsx";
import { Policies } from "./policies.tsx";
import { ServerDialog } from "./server-dialog.tsx";
import { type Health, HealthButtons, LastTest, ServerState } from "./server-health.tsx";
import { StatedWaits } from "./stated-waits.tsx";

export function Servers(): VNode {
  const session = useSession();
  const load = useLoad(
    () =>
      Promise.all([
        listServers(session),
        listBreakers(session),
        listServerTests(session),
        listFailingServers(session, sinceOf(PERIODS[0])),
        listPolicies(session),
        listStatedWaits(session),
      ]),
    [],
    REFRESH_MS,
  );
  return (
    <Page title="Servers and policies" hint="A change takes effect on the next call.">
      <Loaded load={load}>
        {([servers, breakers, tests, failing, policies, waits]) => (
          <>
            {servers.map((server) => <PastedCredential key={server.name} server={server} />)}
            <ServerList
              rows={servers.map((server) => ({
                server,
                breaker: breakers.find((breaker) => breaker.server === server.name),
                test: tests.find((test) => test.server === server.name),
                failing: failing.find((one) => one.server === server.name),
              }))}
            />
            <StatedWaits waits={waits} />
            <Policies policies={policies} servers={servers.map(({ name }) => name)} />
            <EffectivePolicies />
          </>
        )}
      </Loaded>
    </Page>
  );
}

/** The table's own constraint keeps the headers' values text. */
const credentialsOf = ({ url, headers }: Server): Credential[] =>
  pastedCredentials(url, headers as Record<string, string>);

const shownUrl = (server: Server): string =>
  maskValues(server.url, credentialsOf(server).map(({ value }) => value));

function PastedCredential({ server }: { server: Server }): VNode | null {
  const places = [...new Set(credentialsOf(server).map(({ place }) => place))]
    .map((place) => place === "URL" ? place : `${place} header`);
  if (places.length === 0) return null;
  const secret = `MCP_${server.name.toUpperCase().replace(/\W+/g, "_")}_KEY`;
  return (
    <Notice tone="warning" title={`${server.name} has a credential in its ${places.join(" and ")}`}>
      It is masked in answers and logs, but stored as plain text that every operator can read. Run
      {" "}
      <code>supabase secrets set {secret}=...</code>, or set that variable for{" "}
      <code>mulligan start</code>. Then write <code>{`\${${secret}}`}</code> in its place.
    </Notice>
  );
}

function Description(health: Health): VNode {
  const { server } = health;
  return (
    <>
      <a class="subject" href={href("runs", { server: server.name })}>{server.name}</a>
      <p class="detail clamp">{placeInFile(server) ? "From the servers file" : shownUrl(server)}</p>
      <LastTest {...health} />
    </>
  );
}

function ServerList({ rows }: { rows: Health[] }): VNode {
  const [opening, open] = useOpening<Server>("server");
  return (
    <Card
      title="Servers"
      action={<button type="button" onClick={() => open()}>Add a server</button>}
    >
      <Table
        rows={rows}
        rowKey={({ server }) => server.name}
        empty="No server is registered."
        columns={[
          { label: "Server", role: "main", cell: (health) => <Description {...health} /> },
          { label: "State", cell: (health) => <ServerState {...health} /> },
          { label: "Credential", cell: ({ server }) => AUTH[server.auth] },
          { label: "Open to", cell: ({ server }) => ACCESS[server.access] },
          {
            label: "Actions",
            role: "actions",
            cell: (health) => (
              <>
                <HealthButtons {...health} />
                <button
                  type="button"
                  aria-label={`Edit ${health.server.name}`}
                  onClick={() => open(health.server)}
                >
                  Edit
                </button>
              </>
            ),
          },
        ]}
      />
      {opening?.row && placeInFile(opening.row)
        ? <FileServerDialog server={opening.row} opening={opening} />
        : opening && <ServerDialog opening={opening} />}
    </Card>
  );
}
