/** @jsxImportSource preact */
/** A user's personal tokens, and what to paste into an MCP client. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { TokenAnswer } from "../../shared/accounts/schemas.ts";
import { CLIENTS, snippet } from "../clients.ts";
import { listServers } from "../data/configuration.ts";
import { createToken, listTokens, listTools, revokeToken } from "../data/functions.ts";
import { type Session, useSession } from "../data/session.ts";
import { Copyable } from "../ui/code.tsx";
import { Form, Input, NOT_BLANK, Select, type Values } from "../ui/form.tsx";
import { Loaded, REFRESH_MS, reloadAll, useAction, useLoad } from "../ui/load.tsx";
import { Card, Notice, Page, When } from "../ui/parts.tsx";
import { Table } from "../ui/table.tsx";

export function Connect(): VNode {
  const [made, setMade] = useState<TokenAnswer>();
  return (
    <Page
      title="Connect a client"
      hint="Point an MCP client at the gateway, and its tool calls are repaired, retried safely and logged as yours."
    >
      <NewToken made={made} onMade={setMade} />
      <Snippet token={made?.token} />
      <Tokens onRevoked={(id) => setMade((last) => last?.id === id ? undefined : last)} />
    </Page>
  );
}

function NewToken(
  { made, onMade }: { made?: TokenAnswer; onMade(made: TokenAnswer): void },
): VNode {
  const session = useSession();
  const action = useAction();
  async function make({ name }: Values): Promise<void> {
    onMade(await createToken(session, name.trim()).finally(reloadAll));
  }
  return (
    <Card
      title="Make a token"
      hint="It acts as you on the gateway and nowhere else, without operator rights."
    >
      <div class="padded stack">
        <Form
          action={action}
          onSubmit={make}
          buttons={<button type="submit" class="primary">Make a token</button>}
        >
          {/* The key empties the field, so the second click of a double click submits nothing. */}
          <Input
            key={made?.id}
            label="Name"
            name="name"
            placeholder="Cursor on my laptop"
            autocomplete="off"
            maxLength={100}
            {...NOT_BLANK}
          />
        </Form>
        {made && (
          <>
            <Notice tone="good" title="Copy your token now">
              It is not shown again once you leave this page.
            </Notice>
            <Copyable label="Copy the token" text={made.token} />
          </>
        )}
      </div>
    </Card>
  );
}

/** An operator sees more servers than their token reaches. */
async function listReachable(session: Session): Promise<string[]> {
  const [{ tools, unavailable }, rows] = await Promise.all([
    listTools(session),
    listServers(session),
  ]);
  const names = new Set([...tools, ...unavailable].map(({ server }) => server));
  for (const { name, access } of rows) if (access !== "users") names.delete(name);
  return [...names].sort();
}

function Snippet({ token }: { token?: string }): VNode {
  const session = useSession();
  const [clientName, setClientName] = useState(Object.keys(CLIENTS)[0]);
  const [server, setServer] = useState("");
  const load = useLoad(() => listReachable(session), []);
  const servers = load.state === "ready" ? load.value : [];
  const client = CLIENTS[clientName];
  return (
    <Card
      title="Add it to your client"
      hint={token ? "This holds your new token." : "Put a token in place of YOUR_TOKEN."}
    >
      <div class="padded stack">
        <div class="pairs">
          <Select
            label="Client"
            options={Object.keys(CLIENTS).map((name) => [name, name])}
            onChange={setClientName}
          />
          <Select
            label="Server"
            hint={session.isOperator && "A token reaches only servers that are open to all users."}
            options={[["", "All servers"], ...servers.map((name) => [name, name] as const)]}
            onChange={setServer}
          />
        </div>
        <Loaded load={load}>{() => null}</Loaded>
        <p>{client.place}</p>
        <Copyable
          label={`Copy for ${clientName}`}
          text={snippet(client, session.config.url, server, token ?? "YOUR_TOKEN")}
        />
      </div>
    </Card>
  );
}

function Tokens({ onRevoked }: { onRevoked(id: string): void }): VNode {
  const session = useSession();
  const load = useLoad(() => listTokens(session), [], REFRESH_MS);
  const action = useAction();
  const revoke = (id: string, name: string) =>
    action.run(async () => {
      if (!confirm(`Revoke “${name}”? Clients that use it stop working at once.`)) return;
      await revokeToken(session, id).finally(reloadAll);
      onRevoked(id);
    });
  return (
    <>
      {action.error && <Notice tone="danger" title="That did not work">{action.error}</Notice>}
      <Loaded load={load}>
        {({ tokens }) => (
          <Card title="Your tokens">
            <Table
              rows={tokens}
              rowKey={({ id }) => id}
              empty="You have no token."
              columns={[
                {
                  label: "Name",
                  role: "main",
                  cell: ({ name }) => <span class="subject">{name}</span>,
                },
                { label: "Made", cell: ({ created_at }) => <When at={created_at} /> },
                {
                  label: "Last used",
                  cell: ({ last_used_at }) => last_used_at ? <When at={last_used_at} /> : "Never",
                },
                {
                  label: "Actions",
                  role: "actions",
                  cell: ({ id, name }) => (
                    <button
                      type="button"
                      aria-label={`Revoke ${name}`}
                      onClick={() => revoke(id, name)}
                    >
                      Revoke
                    </button>
                  ),
                },
              ]}
            />
          </Card>
        )}
      </Loaded>
    </>
  );
}
