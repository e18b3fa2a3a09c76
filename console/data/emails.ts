/** Users' email addresses, which only operators get. */

import { read, type Session } from "./session.ts";

type Emails = Map<string, string>;

export async function readEmails({ client }: Session, ids: string[]): Promise<Emails> {
  const rows = await read(client.rpc("retry_user_emails", { ids }));
  return new Map(rows.map(({ user_id: id, email }) => [id, email]));
}

/** The request that each session is about to send. */
const batches = new WeakMap<Session, { ids: Set<string>; emails: Promise<Emails> }>();

/** All the rows of a table ask as it is drawn, and share one request. */
export async function emailOf(session: Session, id: string): Promise<string | undefined> {
  let batch = batches.get(session);
  if (!batch) {
    const ids = new Set<string>();
    const emails = new Promise((resolve) => setTimeout(resolve)).then(() => {
      batches.delete(session);
      return readEmails(session, [...ids]);
    });
    batches.set(session, batch = { ids, emails });
  }
  batch.ids.add(id);
  return (await batch.emails).get(id);
}
