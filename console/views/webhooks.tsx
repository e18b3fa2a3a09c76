/** @jsxImportSource preact */
/** The webhooks that get alerts, each with a test and its last deliveries. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { WebhookTestAnswer } from "../../shared/alerts/schemas.ts";
import { pastedCredentials } from "../../shared/core/json/credentials.ts";
import { maskValues } from "../../shared/core/json/mask.ts";
import { testWebhook } from "../data/functions.ts";
import { useSession } from "../data/session.ts";
import { changeWebhook, listWebhooks, type Webhook } from "../data/webhooks.ts";
import { ActionButton, ActionError } from "../ui/action.tsx";
import { useOpening } from "../ui/kept.ts";
import { Loaded, REFRESH_MS, reloadAll, useAction, useLoad } from "../ui/load.tsx";
import { Badge, Card, Empty, Facts, Notice, Page } from "../ui/parts.tsx";
import { EVENTS } from "../wording.ts";
import { Deliveries } from "./deliveries.tsx";
import { WebhookDialog } from "./webhook-dialog.tsx";

export function Webhooks(): VNode {
  const session = useSession();
  const load = useLoad(() => listWebhooks(session), [], REFRESH_MS);
  const [opening, open] = useOpening<Webhook>("webhook");
  return (
    <Page
      title="Webhooks"
      hint="Each gets signed alerts, which are retried for a day. A Slack webhook works as it is."
      action={<button type="button" onClick={() => open()}>Add a webhook</button>}
    >
      <Loaded load={load}>
        {(webhooks) => (
          <>
            {webhooks.map((webhook) => (
              <WebhookCard
                key={webhook.id}
                webhook={webhook}
                onEdit={() => open(webhook)}
              />
            ))}
            {webhooks.length === 0 && (
              <div class="card">
                <Empty>There is no webhook, so no alert is sent.</Empty>
              </div>
            )}
          </>
        )}
      </Loaded>
      {opening && <WebhookDialog opening={opening} />}
    </Page>
  );
}

function WebhookCard({ webhook, onEdit }: { webhook: Webhook; onEdit(): void }): VNode {
  const session = useSession();
  const action = useAction();
  const [tested, setTested] = useState<WebhookTestAnswer | "testing">();
  const { id, url, enabled, secret, events } = webhook;
  const credentials = pastedCredentials(url, {}).map(({ value }) => value);
  const name = maskValues(url, credentials);
  const toggle = enabled ? "Disable" : "Enable";

  async function test(): Promise<void> {
    setTested("testing");
    setTested(
      await testWebhook(session, id).finally(() => {
        setTested(undefined);
        reloadAll();
      }),
    );
  }

  const buttons = (
    <div class="buttons">
      <ActionButton action={action} label={`Test ${name}`} work={test}>Test</ActionButton>
      <ActionButton
        action={action}
        label={`${toggle} ${name}`}
        work={() => changeWebhook(session, webhook, { enabled: !enabled }).finally(reloadAll)}
      >
        {toggle}
      </ActionButton>
      <button type="button" aria-label={`Edit ${name}`} onClick={onEdit}>Edit</button>
    </div>
  );
  return (
    <Card title={name} action={buttons}>
      <div class="padded stack">
        <Facts
          facts={{
            State: (
              <Badge tone={enabled ? "info" : "neutral"}>{enabled ? "Enabled" : "Disabled"}</Badge>
            ),
            "Signed with": <code>{secret}</code>,
            "Told when": events.map((event) => EVENTS[event] ?? event).join(" · "),
          }}
        />
        {credentials.length > 0 && (
          <Notice tone="warning" title="This URL holds a credential">
            Every operator can read it. Set the whole URL as a secret of the functions, and write
            its name in its place, as in <code>{"${MCP_ALERTS_URL}"}</code>.
          </Notice>
        )}
        <ActionError action={action} />
        {tested === "testing"
          ? <Notice tone="neutral" title="Sending a test…" />
          : tested && <TestOutcome {...tested} />}
      </div>
      <Deliveries webhookId={id} />
    </Card>
  );
}

function TestOutcome({ success, http_status: status, error, warnings }: WebhookTestAnswer): VNode {
  return (
    <>
      {success
        ? <Notice tone="good" title="The test arrived">The receiver answered HTTP {status}.</Notice>
        : <Notice tone="danger" title="The test failed">{error}</Notice>}
      {warnings.map((warning) => (
        <Notice key={warning} tone="warning" title="Alerts would not arrive">{warning}</Notice>
      ))}
    </>
  );
}
