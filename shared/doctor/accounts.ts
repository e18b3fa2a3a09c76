/** Judges how users' accounts are kept, and whether deleting a user erases their data. Pure. */

import { Sealer } from "../accounts/sealing.ts";
import type { Settings } from "../runtime/settings.ts";
import type { Inspection } from "../store/inspection.ts";
import type { ServerReach } from "../store/server-health.ts";
import { counted, failure, ok, type Verdict, warning } from "./finding.ts";

/** Each trigger's name, and the event that it is for. */
const ERASURE_TRIGGERS = {
  retry_erase_deleted_user: "delete on auth.users for each row",
  retry_erase_softly_deleted_user: "update on auth.users for each row " +
    "when (old.deleted_at is null and new.deleted_at is not null)",
};

export function judgeErasure({ erasure_triggers: present }: Inspection): Verdict {
  const missing = Object.entries(ERASURE_TRIGGERS).filter(([name]) => !present.includes(name));
  if (missing.length === 0) return ok("Deleting a user erases their data.");
  const statements = missing.map(([name, event]) =>
    `create or replace trigger ${name} after ${event} ` +
    "execute function public.retry_erase_deleted_user();"
  );
  return failure(
    `auth.users lacks the trigger ${missing.map(([name]) => name).join(" and ")}, ` +
      "so deleting a user may leave their data.",
    `As a role that may add triggers there, run: ${statements.join(" ")}`,
  );
}

/** Undefined where there is an encryption key, or none of these servers needs one. */
export function judgeMissingKey(
  servers: readonly ServerReach[],
  { encryptionKeys }: Settings,
): Verdict | undefined {
  const needing = servers.filter(({ account }) => account).map(({ server }) => server.name);
  if (encryptionKeys.length > 0 || needing.length === 0) return undefined;
  return failure(
    `MULLIGAN_ENCRYPTION_KEY is not set, so nobody can connect to ${needing.join(", ")}.`,
    "Run: supabase secrets set MULLIGAN_ENCRYPTION_KEY=$(openssl rand -hex 32)",
  );
}

export function judgeEncryptionKey(
  { connections_by_key: sealed }: Inspection,
  servers: readonly ServerReach[],
  settings: Settings,
): Verdict {
  const { keyIds } = new Sealer(settings.encryptionKeys);
  const under = (ids: string[]): number => ids.reduce((sum, id) => sum + (sealed[id] ?? 0), 0);
  const lost = under(Object.keys(sealed).filter((id) => !keyIds.includes(id)));
  if (lost > 0) {
    return failure(
      `MULLIGAN_ENCRYPTION_KEY lacks the key that encrypted ${counted(lost, "account")}.`,
      "Set it to NEW,OLD. If the old key is lost, delete those rows of mcp_connections, and " +
        "their users connect again.",
    );
  }
  if (keyIds.length === 0) {
    return judgeMissingKey(servers, settings) ?? ok("It is not set, and no server needs it.");
  }
  const older = under(keyIds.slice(1));
  if (older === 0) return ok("It is set, and no account is stored under another key.");
  return warning(
    `An older key still encrypts ${counted(older, "account")}.`,
    "Post to /mcp-accounts/reseal before you remove that key.",
  );
}
