/** Finds credentials that were pasted into a server's URL or headers, in place of a secret's name. */

import { isSecretKey, maskText } from "./mask.ts";

export interface Credential {
  /** "URL", or the header's name. */
  place: string;
  value: string;
}

export const SECRET_PLACEHOLDER = /\$\{(MCP_\w+)\}/g;
/** Gives `MCP_KEY` for `${MCP_KEY}`. */
export const secretNameIn = (text: string): string => text.replace(SECRET_PLACEHOLDER, "$1");
/** Hiding a shorter value, such as a port, would garble results and protect nothing. */
export const SHORTEST_SECRET = 6;
export const AUTH_SCHEME = /^(?:Bearer|Basic|token) +/i;

const ANY_PLACEHOLDER = /\$\{(?:MCP_\w+|USER_KEY|USER_ID)\}/;
const URL_PARTS = /^\w*:?\/*(?:([^/?#:]*):?([^/?#]*)@)?[^/?#]*([^?#]*)\??([^#]*)/;
/** These also name settings, as in `X-Partition-Key: customers`, so the value decides. */
const MAYBE_SECRET_NAME = /(?:key|auth\w*|pass|sig(?:nature)?|session|\bsid|code|\bpat)$/i;
const PLAIN_WORDS = /^[a-z]{1,16}(?:[ ,._-]+[a-z]{1,16})*$|^[A-Z]?[a-z]*$|^[A-Z_]*$/;
/**
 * Values under these names may look random, but are identifiers that must not be masked in results.
 */
const IDENTIFIER_NAME = /(?:id|tenant|org\w*|workspace|project|account|version|agent)$/i;

/** Long, and with a stretch that mixes letters and digits, as no word, date or version has. */
function looksRandom(text: string): boolean {
  const isMixed = (run: string): boolean => run.length >= 8 && /\d/.test(run) && /\D/.test(run);
  return text.length >= 16 && !/\s/.test(text) && text.split(/[^a-z\d]/i).some(isMixed);
}

function isCredential(name: string, value: string): boolean {
  if (isSecretKey(name) || maskText(value) !== value) return true;
  if (MAYBE_SECRET_NAME.test(name)) return !PLAIN_WORDS.test(value);
  return !IDENTIFIER_NAME.test(name) && looksRandom(value);
}

/** The `name=value` pairs of a query or a cookie. */
function pairsIn(text: string): [string, string][] {
  return text.split(/[&;]/).map((pair) => {
    const [name, ...value] = pair.split("=");
    return value.length > 0 ? [name.trim(), value.join("=")] : ["", name];
  });
}

export function pastedCredentials(url: string, headers: Record<string, string>): Credential[] {
  const [, user = "", password = "", path = "", query = ""] = URL_PARTS.exec(url) ?? [];
  const unnamed = [user, ...path.split("/")].map((part) => ["", part]);
  const candidates = [
    ...[["password", password], ...unnamed, ...pairsIn(query)].map((pair) => ["URL", ...pair]),
    ...Object.entries(headers).flatMap(([name, value]) =>
      [[name, value], .../^cookie$/i.test(name) ? pairsIn(value) : []].map((
        pair,
      ) => [name, ...pair])
    ),
  ];
  return candidates.flatMap(([place, name, given]) => {
    const value = given.trim().replace(AUTH_SCHEME, "");
    const isPasted = value.length >= SHORTEST_SECRET && !ANY_PLACEHOLDER.test(value) &&
      (AUTH_SCHEME.test(given) || isCredential(name, value));
    return isPasted ? [{ place, value }] : [];
  });
}
