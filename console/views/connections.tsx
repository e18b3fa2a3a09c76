/** @jsxImportSource preact */
/** The user's own accounts on the servers that need one. Providers send the user back here. */

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Connection, disconnect, listConnections, saveKey } from "../data/connections.ts";
import { useSession } from "../data/session.ts";
import { finishAnswer, hasAnswer, leaveForProvider } from "../oauth.ts";
import { ActionButton, ActionError, type Outcome, OutcomeNotice } from "../ui/action.tsx";
import { EditDialog, Input, NOT_BLANK, type Values } from "../ui/form.tsx";
import { Loaded, REFRESH_MS, reloadAll, useAction, useLoad } from "../ui/load.tsx";
import { Badge, Card, Page } from "../ui/parts.tsx";
import { Table } from "../ui/table.tsx";
import { Erasure } from "./erasure.tsx";

const FINISHING: Outcome = { tone: "neutral", title: "Finishing the connection…" };

export function Connections(): VNode {
  const session = useSession();
  const load = useLoad(() => listConnections(session), [], REFRESH_MS);
  const [outcome, setOutcome] = useState(hasAnswer() ? FINISHING : undefined);
  useEffect(() => {
    if (hasAnswer()) finishAnswer(session).then(setOutcome).finally(reloadAll);
  }, []);
  return (
    <Page
      title="Connections"
      hint="Your calls to these servers use your own account. Its key or token is stored encrypted."
    >
      {outcome && <OutcomeNotice outcome={outcome} />}
      <Loaded load={load}>
        {({ connections }) => <Accounts connections={connections} onOutcome={setOutcome} />}
      </Loaded>
      <Erasure onOutcome={setOutcome} />
    </Page>
  );
}

function State({ auth, status, wanted_scope }: Connection): VNode {
  if (status === "none") return <Badge tone="neutral">Not connected</Badge>;
  if (status === "expired") return <Badge tone="warning">Expired</Badge>;
  if (wanted_scope) return <Badge tone="warning">Needs more access</Badge>;
  // A key is stored without being tried, so it may still be wrong.
  return <Badge tone="good">{auth === "key" ? "Key saved" : "Connected"}</Badge>;
}

function Description({ server, scope, wanted_scope }: Connection): VNode {
  return (
    <>
      <span class="subject">{server}</span>
      {scope && (
        <p class="detail">
          Granted: <code>{scope}</code>
        </p>
      )}
      {wanted_scope && (
        <p class="detail">
          Connect again to grant: <code>{wanted_scope}</code>
        </p>
      )}
    </>
  );
}

function Accounts(
  { connections, onOutcome }: { connections: Connection[]; onOutcome(outcome?: Outcome): void },
): VNode {
  const session = useSession();
  const action = useAction();
  const [keyFor, setKeyFor] = useState<string>();

  async function begin({ server, auth }: Connection): Promise<void> {
    onOutcome(undefined);
    if (auth === "key") setKeyFor(server);
    else await leaveForProvider(session, server);
  }

  async function end({ server, auth }: Connection): Promise<void> {
    onOutcome(undefined);
    const { revoked } = await disconnect(session, server).finally(reloadAll);
    const rest = auth === "key"
      ? "The key itself works until you revoke it where you got it."
      : "Its provider has not confirmed that the access is revoked. You can remove it there too.";
    onOutcome({ tone: "neutral", title: `${server} is disconnected`, text: revoked ? "" : rest });
  }

  function buttons(connection: Connection): VNode {
    const { server, auth, status, wanted_scope } = connection;
    const [first, again] = auth === "key"
      ? ["Add a key", "Replace the key"]
      : ["Connect", "Connect again"];
    const text = status === "none" ? first : again;
    return (
      <>
        <ActionButton
          action={action}
          class={status !== "connected" || wanted_scope ? "primary" : undefined}
          label={`${text}: ${server}`}
          work={() => begin(connection)}
        >
          {text}
        </ActionButton>
        {status !== "none" && (
          <ActionButton
            action={action}
            label={`Disconnect: ${server}`}
            confirmation={`Disconnect ${server}? You cannot use its tools until you connect again.`}
            work={() => end(connection)}
          >
            Disconnect
          </ActionButton>
        )}
      </>
    );
  }

  return (
    <>
      <ActionError action={action} />
      <Card title="Your accounts">
        <Table
          rows={connections}
          rowKey={({ server }) => server}
          empty="No server needs an account of yours."
          columns={[
            { label: "Server", role: "main", cell: (row) => <Description {...row} /> },
            { label: "State", cell: (row) => <State {...row} /> },
            { label: "Actions", role: "actions", cell: buttons },
          ]}
        />
      </Card>
      {keyFor !== undefined && <KeyDialog server={keyFor} onClose={() => setKeyFor(undefined)} />}
    </>
  );
}

function KeyDialog({ server, onClose }: { server: string; onClose(): void }): VNode {
  const session = useSession();
  async function save({ key }: Values): Promise<void> {
    await saveKey(session, server, key);
  }
  return (
    <EditDialog title={`Your key for ${server}`} onSave={save} onClose={onClose}>
      {/* Without "new-password" a browser would fill in the console's own password. */}
      <Input
        label="Key"
        name="key"
        type="password"
        autocomplete="new-password"
        hint="It is stored encrypted and never shown again. Your next call shows whether it works."
        {...NOT_BLANK}
      />
    </EditDialog>
  );
}
