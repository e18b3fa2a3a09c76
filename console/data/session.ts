/** The connection to Supabase. Only this folder knows the names of tables and functions. */

import { createClient, type SupabaseClient, type User } from "@supabase/supabase-js";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Database } from "../../shared/store/database.types.ts";
import type { Config } from "../config.ts";

export type Schema = Database["public"];
export type TableRow<Name extends keyof Schema["Tables"]> = Schema["Tables"][Name]["Row"];

/** The most rows that the Data API returns at once. */
export const MOST_API_ROWS = 1_000;

export interface Backend {
  config: Config;
  client: SupabaseClient<Database>;
}

export interface Session extends Backend {
  userId: string;
  email: string;
  /** Only decides what to show. Row-level security decides what may be read. */
  isOperator: boolean;
}

export function connect(config: Config): Backend {
  const client = createClient<Database>(config.url, config.publishable_key, {
    // A `?code=` in the address is an MCP server's provider's, and never Supabase Auth's.
    auth: { detectSessionInUrl: false, storageKey: `mulligan-console ${config.url}` },
  });
  return { config, client };
}

type Result<Data> =
  & { status: number }
  & ({ data: Data; error: null } | { data: null; error: { message: string } });

/** Status 0 is a request that got no answer, which each browser words in its own obscure way. */
export function errorOf(message: string, status: number | undefined): Error {
  return new Error(
    status === 0
      ? "The backend did not answer. Check that it is up, and your connection."
      : message,
  );
}

/** A query's data; its error is thrown. */
export async function read<Data>(query: PromiseLike<Result<Data>>): Promise<Data> {
  const result = await query;
  if (result.error !== null) throw errorOf(result.error.message, result.status);
  return result.data;
}

export async function openSession(backend: Backend, user: User): Promise<Session> {
  const isOperator = await read(backend.client.rpc("retry_is_operator"));
  return { ...backend, userId: user.id, email: user.email ?? user.id, isOperator };
}

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("Nobody is signed in.");
  return session;
}
