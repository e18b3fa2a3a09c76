/** The operator that a data folder comes with, so that the console can be used at once. */

import { CliError } from "../errors.ts";
import type { Stack } from "./stack.ts";

export async function ensureOperator({ url, api, keys, database }: Stack): Promise<void> {
  const { email } = keys.operator;
  const known = await database.query("select from auth.users where email = $1", [email]);
  if (known.length === 0) {
    const response = await api(
      new Request(`${url}/auth/v1/signup`, {
        method: "POST",
        headers: { apikey: keys.publishableKey, "content-type": "application/json" },
        body: JSON.stringify(keys.operator),
      }),
    );
    const answer = await response.text();
    if (!response.ok) throw new CliError(`Cannot create the local operator: ${answer}`);
  }
  await database.query(
    `insert into public.retry_operators (user_id) select id from auth.users where email = $1
     on conflict do nothing`,
    [email],
  );
}
