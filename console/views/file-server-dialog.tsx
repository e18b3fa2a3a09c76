/** @jsxImportSource preact */
/** Edits a server of the servers file. It offers only what the next start leaves alone. */

import type { VNode } from "preact";
import { placeInFile, SET_ASIDE } from "../../shared/store/file-servers.ts";
import { changeServer, deleteServer, type Server } from "../data/configuration.ts";
import { useSession } from "../data/session.ts";
import { EditDialog, type Values } from "../ui/form.tsx";
import type { Opening } from "../ui/kept.ts";
import { Notice } from "../ui/parts.tsx";
import { AccessFields, accessOf } from "./server-dialog.tsx";
import { useTestAfterSaving } from "./server-health.tsx";

export function FileServerDialog(
  { server, opening }: { server: Server; opening: Opening<Server> },
): VNode {
  const session = useSession();
  const isMissing = placeInFile(server) === "missing";
  const testAfterSaving = useTestAfterSaving();
  async function save(values: Values): Promise<void> {
    const settings = accessOf(values);
    await changeServer(session, server, settings);
    if (!isMissing) testAfterSaving({ ...server, ...settings });
  }
  return (
    <EditDialog
      title={`Edit ${server.name}`}
      keptAs={opening.name}
      onSave={save}
      onDelete={isMissing ? () => deleteServer(session, server) : undefined}
      onClose={opening.close}
    >
      {isMissing
        ? (
          <Notice tone="info" title="The servers file has no working entry for this server">
            Nobody can call it until the entry is back, and the settings below apply from then on.
            Deleting it disconnects its users. It does not keep the entry from adding it again.
          </Notice>
        )
        : (
          <Notice tone="info" title="The servers file sets its URL, headers and credential">
            To change those, or to remove the server, edit the file that you give to{" "}
            <code>mulligan start --servers</code>{" "}
            and start again. The settings below outlast a restart.
          </Notice>
        )}
      <AccessFields
        access={server.access}
        enabled={server.enabled || server.url.endsWith(SET_ASIDE.enabled)}
      />
    </EditDialog>
  );
}
