/** Runs one check, and makes its verdict safe to show. */

import { maskValues } from "../core/json/mask.ts";
import { toRefusal } from "../http/handler.ts";
import { spellings } from "../mcp/secrets.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { failure, type Verdict } from "./finding.ts";

export type Check = () => Verdict | Promise<Verdict>;

const LONGEST_MESSAGE = 600;

/** It never throws. */
export async function perform(runtime: Runtime, check: Check): Promise<Verdict> {
  const { settings } = runtime;
  const verdict = await Promise.resolve().then(check).catch((error) =>
    failure(toRefusal(runtime, error).message, "Look in the log of retry-runs.")
  );
  // Each part masks its own secrets. A message may still quote another part's.
  const secrets = spellings([
    ...settings.secretKeys,
    ...settings.encryptionKeys,
    ...settings.serverSecrets.values(),
    settings.model?.apiKey ?? "",
  ]);
  return { ...verdict, message: maskValues(verdict.message, secrets).slice(0, LONGEST_MESSAGE) };
}
