/** @jsxImportSource preact */
/** Adds, edits or deletes one server. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { FILE_SECRET_PREFIX } from "../../shared/store/file-servers.ts";
import {
  addServer,
  changeServer,
  deleteServer,
  SECRET_NAME,
  type Server,
} from "../data/configuration.ts";
import { useSession } from "../data/session.ts";
import { parseTyped } from "../format.ts";
import { returnAddress } from "../oauth.ts";
import { Checkbox, EditDialog, Editor, Input, Select, type Values } from "../ui/form.tsx";
import type { Opening } from "../ui/kept.ts";
import { Notice } from "../ui/parts.tsx";
import { ACCESS, AUTH } from "../wording.ts";
import { useTestAfterSaving } from "./server-health.tsx";

const AUTH_HINTS: Record<string, string> = {
  shared: "Every caller uses the credential in the headers.",
  oauth: "Each user signs in at the server's provider, under Connections.",
  key: "Each user pastes their own key, under Connections.",
};

const HEADER_HINTS: Record<string, string> = {
  shared:
    'Name a secret of the functions, never its value: {"Authorization": "Bearer ${MCP_MAIL_TOKEN}"}.',
  oauth: "The user's token is sent in Authorization. ${MCP_NAME} is a secret of the functions.",
  key:
    'Put ${USER_KEY} where the key goes: {"X-Api-Key": "${USER_KEY}"}. Without it, the key is sent as a bearer token.',
};

/** As the trigger `retry_void_connections` reads it, which also takes a URL that names a secret. */
const originOf = (url: string): string | undefined =>
  /^[^/?#]*(?:\/\/[^/?#]*)?/.exec(url.trim())?.[0].toLowerCase();

/** Blank for a server that does not use OAuth, whose form has no such fields. */
function oauthColumnsOf(values: Values) {
  const [id, secret, scope] = [values.client_id, values.client_secret, values.scope]
    .map((text) => text?.trim() || null);
  // The table would refuse a pasted secret too, but Postgres logs the row that it refuses.
  if (secret && !SECRET_NAME.test(secret)) {
    throw new Error("Give the secret's name, as in ${MCP_CRM_SECRET}, and never its value.");
  }
  if (secret && !id) throw new Error("A client secret needs its client id.");
  return { oauth_client_id: id, oauth_client_secret: secret, oauth_scope: scope };
}

export function ServerDialog({ opening }: { opening: Opening<Server> }): VNode {
  const session = useSession();
  const testAfterSaving = useTestAfterSaving();
  const server = opening.row;
  const [headers, setHeaders] = useState(JSON.stringify(server?.headers ?? {}, null, 2));
  const [url, setUrl] = useState(server?.url ?? "");
  const [auth, setAuth] = useState(server?.auth ?? "shared");
  const hasAccounts = server !== undefined && server.auth !== "shared";
  const voidsConnections = hasAccounts &&
    (auth !== server.auth || originOf(url) !== originOf(server.url));

  async function save(values: Values): Promise<void> {
    const draft = {
      name: values.name.trim(),
      url: url.trim(),
      // The table's own constraint checks that the values are text.
      headers: parseTyped("Headers", headers) as Values,
      auth,
      ...oauthColumnsOf(values),
      ...accessOf(values),
    };
    // The next start would take it for one of its own rows, and remove it.
    if (draft.url.includes(FILE_SECRET_PREFIX)) {
      throw new Error(`Secrets named ${FILE_SECRET_PREFIX}… belong to the servers file.`);
    }
    await (server ? changeServer(session, server, draft) : addServer(session, draft));
    testAfterSaving(draft);
  }

  return (
    <EditDialog
      title={server ? `Edit ${server.name}` : "Add a server"}
      keptAs={opening.name}
      onSave={save}
      onDelete={server && (() => deleteServer(session, server))}
      onClose={opening.close}
    >
      <Input
        label="Name"
        name="name"
        defaultValue={server?.name}
        readOnly={!!server}
        maxLength={255}
        required
      />
      <Input
        label="URL"
        name="url"
        hint={hasAccounts &&
          "Changing its origin or its credential, or deleting it, disconnects every user."}
        value={url}
        onInput={(event) => setUrl(event.currentTarget.value)}
        required
      />
      <Select
        label="Credential"
        name="auth"
        hint={AUTH_HINTS[auth]}
        options={Object.entries(AUTH)}
        initial={server?.auth}
        onChange={setAuth}
      />
      {voidsConnections && (
        <Notice tone="warning" title="Saving this disconnects every user">
          Their keys and tokens for this server are deleted. Changing it back does not restore them.
        </Notice>
      )}
      {auth === "oauth" && <OAuthFields server={server} />}
      <Editor
        label="Headers"
        name="headers"
        hint={`${HEADER_HINTS[auth]} \${USER_ID} tells the server who calls.`}
        value={headers}
        onInput={setHeaders}
      />
      <AccessFields access={server?.access} enabled={server?.enabled ?? true} />
    </EditDialog>
  );
}

export function AccessFields({ access, enabled }: { access?: string; enabled: boolean }): VNode {
  return (
    <>
      <Select label="Open to" name="access" options={Object.entries(ACCESS)} initial={access} />
      <Checkbox label="Enabled" name="enabled" defaultChecked={enabled} />
    </>
  );
}

export function accessOf({ access, enabled }: Values): Pick<Server, "access" | "enabled"> {
  return { access, enabled: enabled === "on" };
}

function OAuthFields({ server }: { server?: Server }): VNode {
  return (
    <>
      <div class="pairs">
        <Input
          label="Client id (optional)"
          name="client_id"
          hint="Only for a provider where Mulligan cannot register itself."
          defaultValue={server?.oauth_client_id ?? ""}
          autocomplete="off"
        />
        <Input
          label="Client secret (optional)"
          name="client_secret"
          hint="Name a secret of the functions: ${MCP_CRM_SECRET}"
          defaultValue={server?.oauth_client_secret ?? ""}
          autocomplete="off"
        />
      </div>
      <p class="detail">
        Register such a client with the redirect URI <code>{returnAddress()}</code>
      </p>
      <Input
        label="Scope (optional)"
        name="scope"
        hint="Separated by spaces. If blank, the server says what it needs."
        defaultValue={server?.oauth_scope ?? ""}
        autocomplete="off"
      />
    </>
  );
}
