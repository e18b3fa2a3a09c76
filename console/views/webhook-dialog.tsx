/** @jsxImportSource preact */
/** Adds, edits or deletes one webhook. */

import type { VNode } from "preact";
import { SECRET_NAME } from "../data/configuration.ts";
import { useSession } from "../data/session.ts";
import { addWebhook, changeWebhook, deleteWebhook, type Webhook } from "../data/webhooks.ts";
import { Checkbox, Checkboxes, EditDialog, Input, type Values } from "../ui/form.tsx";
import type { Opening } from "../ui/kept.ts";
import { EVENTS } from "../wording.ts";

export function WebhookDialog({ opening }: { opening: Opening<Webhook> }): VNode {
  const webhook = opening.row;
  const session = useSession();
  async function save(values: Values): Promise<void> {
    const draft = {
      url: values.url.trim(),
      secret: values.secret.trim(),
      events: Object.keys(EVENTS).filter((event) => values[event]),
      enabled: values.enabled === "on",
    };
    // The table would refuse a pasted secret too, but Postgres logs the row that it refuses.
    if (!SECRET_NAME.test(draft.secret)) {
      throw new Error("Give the secret's name, as in ${MCP_ALERTS_KEY}, and never its value.");
    }
    await (webhook ? changeWebhook(session, webhook, draft) : addWebhook(session, draft));
  }
  return (
    <EditDialog
      title={webhook ? "Edit the webhook" : "Add a webhook"}
      keptAs={opening.name}
      onSave={save}
      onDelete={webhook && (() => deleteWebhook(session, webhook))}
      onClose={opening.close}
    >
      <Input
        label="URL"
        name="url"
        hint="If the address is itself a secret, as Slack's is, name it: ${MCP_ALERTS_URL}"
        defaultValue={webhook?.url}
        autocomplete="off"
        required
      />
      <Input
        label="Signing secret"
        name="secret"
        hint="Name a secret of the functions that holds a base64 key: ${MCP_ALERTS_KEY}"
        defaultValue={webhook?.secret}
        autocomplete="off"
        required
      />
      <Checkboxes label="Tell it when">
        {Object.entries(EVENTS).map(([event, label]) => (
          <Checkbox
            key={event}
            name={event}
            label={label}
            defaultChecked={webhook?.events.includes(event) ?? true}
          />
        ))}
      </Checkboxes>
      <Checkbox label="Enabled" name="enabled" defaultChecked={webhook?.enabled ?? true} />
    </EditDialog>
  );
}
