/** Auth and the Data API, served by `@supabase/lite` over a migrated database. */

import { App, type Connection } from "@supabase/lite";
import { CliError, messageOf } from "../errors.ts";
import type { Database } from "./database.ts";
import type { Keys } from "./keys.ts";
import { applyMigrations, type Migration } from "./migrations.ts";

/** As on a new Supabase project, the roles get no table until a migration grants it. */
const CREATE_ROLES = `
  do $$
  declare name text;
  begin
    foreach name in array array['anon', 'authenticated', 'service_role'] loop
      if to_regrole(name) is null then
        execute format('create role %I nologin %s', name,
          case name when 'service_role' then 'bypassrls' else '' end);
      end if;
      if not pg_has_role(name, 'member') then
        execute format('grant %I to current_user', name);
      end if;
      execute format('grant usage on schema public, auth to %I', name);
    end loop;
  end $$`;

/** Creates whatever is missing of Supabase's own schemas and roles, then applies `migrations`. */
export function setUpDatabase(database: Database, migrations: Migration[]): Promise<void> {
  return database.whileSettingUp(async () => {
    await refuseSupabaseProject(database);
    const app = new App({ connection: database.connection, auth: { enabled: true } });
    try {
      await database.use(() => app.ensureSystemSchema());
      await database.script(CREATE_ROLES);
    } catch (error) {
      throw new CliError(
        `Cannot create Supabase's schemas and roles (this needs a superuser): ${messageOf(error)}`,
      );
    }
    await applyMigrations(database, migrations);
  });
}

/** lite would replace `auth.uid()` there with one that the project's own API does not feed. */
async function refuseSupabaseProject(database: Database): Promise<void> {
  const owned = await database.query(
    `select from pg_tables where schemaname = 'auth' and tableowner = 'supabase_auth_admin'`,
  );
  if (owned.length === 0) return;
  throw new CliError(
    "--database-url names a Supabase project's database, which has its own Auth. " +
      "Use a plain Postgres database, or add Mulligan to the project with `mulligan install`.",
  );
}

/** Answers `/auth/v1` and `/rest/v1`. The request's body must already be in memory. */
export type SupabaseApi = (request: Request) => Promise<Response>;

export function createSupabaseApi(database: Database, keys: Keys, url: string): SupabaseApi {
  // Left to find out for itself that row-level security is on, lite grants every table to every
  // role, `anon` included, which undoes the migrations' grants.
  Object.assign(database.connection, { rlsState: "active" });
  shortenLoggedErrors(database.connection);
  const app = new App({
    connection: database.connection,
    auth: {
      enabled: true,
      site_url: url,
      jwt_secret: keys.jwtSecret,
      publishable_key: keys.publishableKey,
      secret_key: keys.secretKey,
      email: { enable_confirmations: false },
    },
    options: { server: { admin: false, disableStudio: true } },
  });
  return (request) =>
    database.use(async () => {
      request.signal.throwIfAborted();
      return await app.fetch(request, { peerAddress: null });
    });
}

/** lite prints each database error whole, with the query's parameters, which hold users' data. */
function shortenLoggedErrors(connection: Connection): void {
  const normalize = connection.normalizeDbError.bind(connection);
  connection.normalizeDbError = (cause) => {
    const error = normalize(cause);
    if (!(error instanceof Error)) return error;
    const line = JSON.stringify({ level: "warn", source: "data_api", error: messageOf(error) });
    return Object.assign(error, { [Symbol.for("Deno.customInspect")]: () => line });
  };
}
