/** Calls to Postgres, through supabase-js. */

import type { SupabaseClient } from "@supabase/supabase-js";
import { Refusal } from "../http/refusal.ts";
import type { Database } from "./database.types.ts";

export type Store = SupabaseClient<Database>;
type Functions = Database["public"]["Functions"];

const CALL_TIMEOUT_MS = 15_000;

/** Calls a SQL function. `Result` is the shape of the JSON that its migration describes. */
export async function callFunction<Result, Name extends keyof Functions = keyof Functions>(
  store: Store,
  name: Name,
  args: Functions[Name]["Args"],
): Promise<Result> {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), CALL_TIMEOUT_MS);
  const { data, error } = await store.rpc(name, args).abortSignal(timeout.signal);
  clearTimeout(timer);
  if (!error) return data as Result;
  const advice = error.code === "PGRST202" ? " Apply the migrations." : "";
  throw new Refusal("store_unavailable", `The database did not take the request.${advice}`, {
    cause: new Error(`${name}: ${error.message}`),
  });
}
