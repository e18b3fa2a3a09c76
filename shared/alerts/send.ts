/** One attempt at a delivery, signed as Standard Webhooks has it. */

import { Webhook } from "standardwebhooks";
import { messageOfCause } from "../core/diagnosis/thrown.ts";
import { secretNameIn } from "../core/json/credentials.ts";
import { maskValues } from "../core/json/mask.ts";
import { readBounded } from "../http/bounded.ts";
import { resolveEndpoint } from "../mcp/endpoint.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Delivery, DeliveryOutcome } from "../store/alerts.ts";
import { bodyOf } from "./body.ts";

const TIMEOUT_S = 10;
const MOST_BYTES_READ = 2_000;
/** Far less than is read, so that a secret which the reading cut in two is not shown. */
const LONGEST_ERROR = 300;

type Signing = { ok: true; signer: Webhook; key: string } | {
  ok: false;
  error: string;
  unsetSecrets: string[];
};

function signingWith(placeholder: string, available: ReadonlyMap<string, string>): Signing {
  const name = secretNameIn(placeholder);
  const key = available.get(name);
  if (key === undefined) {
    const error = `The webhook needs the secret ${name}, which is not set.`;
    return { ok: false, error, unsetSecrets: [name] };
  }
  try {
    return { ok: true, signer: new Webhook(key), key };
  } catch {
    const error = `The secret ${name} must be base64, with or without whsec_.`;
    return { ok: false, error, unsetSecrets: [] };
  }
}

/** Null where the receiver took the delivery. */
async function faultIn(response: Response): Promise<string | null> {
  const { ok, status } = response;
  if (status >= 400) {
    const read = await readBounded(response, MOST_BYTES_READ).catch(() => undefined);
    const said = new TextDecoder().decode(read?.bytes).trim();
    return `The receiver answered HTTP ${status}${said ? `: ${said}` : "."}`;
  }
  await response.body?.cancel().catch(() => {});
  return ok ? null : `The receiver answered HTTP ${status}, and redirects are not followed.`;
}

/** Never throws. What it returns is shown to operators, and so holds no secret. */
export async function send(runtime: Runtime, delivery: Delivery): Promise<DeliveryOutcome> {
  const { serverSecrets, consoleUrl } = runtime.settings;
  const target = { name: delivery.id, url: delivery.url, headers: {} };
  const address = resolveEndpoint(target, serverSecrets, { userId: null }, "The webhook");
  const signing = signingWith(delivery.secret, serverSecrets);
  if (!address.ok || !signing.ok) {
    const faults = [address, signing].flatMap((part) => part.ok ? [] : [part]);
    return {
      http_status: null,
      error: faults.map(({ error }) => error).join(" "),
      unset_secrets: faults.flatMap(({ unsetSecrets }) => unsetSecrets),
    };
  }

  const { url } = address.endpoint;
  // A failed fetch names its URL, and a receiver may quote its path. Postgres cannot store a NUL.
  const shown = (text: string): string =>
    maskValues(text, [url.href, ...address.secrets, signing.key])
      .slice(0, LONGEST_ERROR).toWellFormed().replace(/[\s\p{Cc}]+/gu, " ");
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), TIMEOUT_S * 1_000);
  try {
    const body = bodyOf(delivery, consoleUrl);
    const now = new Date(runtime.clock.now());
    const response = await runtime.fetch(url, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        "webhook-id": delivery.id,
        "webhook-timestamp": String(Math.floor(now.getTime() / 1_000)),
        "webhook-signature": signing.signer.sign(delivery.id, now, body),
      },
      body,
      redirect: "manual",
      signal: timeout.signal,
    });
    const fault = await faultIn(response);
    return { http_status: response.status, error: fault && shown(fault) };
  } catch (error) {
    const fault = timeout.signal.aborted
      ? `The receiver did not answer in ${TIMEOUT_S} seconds.`
      : `The receiver could not be reached: ${messageOfCause(error)}`;
    return { http_status: null, error: shown(fault) };
  } finally {
    clearTimeout(timer);
  }
}
