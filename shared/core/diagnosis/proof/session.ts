/** Distinguishes a lost MCP session from a tool's error about some other session. */

import { anyOf, type Wording } from "../text.ts";
import { RPC } from "../types.ts";

/** A lost MCP session, anywhere in the body of the endpoint's own 4xx. */
const SESSION_WORDS = anyOf(
  /(?<!(?:browser|checkout|payment|upload|shell|terminal|ssh|database|debug|chat) )session(?:[ -]?id)?(?: header)?(?: \S+)? (?:was |is |has |has been )?(?:not found|expired|terminated|closed|unknown|invalid|required|missing|does not exist|no longer|not initiali[sz]ed)/,
  /(?:unknown|invalid|expired|missing|stale|no valid|no active|no such|could not find|no transport found for)(?: or \w+)? (?:mcp[ -])?session/,
  /(?:server|transport|connection) (?:is |was )?not (?:initiali[sz]ed|established)/,
  /before initiali[sz]ation|expect(?:ed)? initiali[sz]e request/,
);

/** The same as a whole message, which is how transports say it and tools rarely do. */
const BARE_REFUSAL =
  /^(?:(?:bad request|not found|unauthorized|invalid request): )?(?:(?:mcp )?session (?:id )?(?:not found|expired|terminated|has been terminated)(?: or expired)?|(?:unknown|invalid|missing|no valid)(?: or \w+)? (?:mcp[ -])?session(?:[ -]id)?(?: provided| header)?|server not initiali[sz]ed|received request before initialization was complete)(?:[.,;:]? ?(?:please )?re-?(?:initiali[sz]e|connect)\b.{0,60})?\.?$/i;

const NO_SESSION_YET =
  /not initiali[sz]ed|before initiali[sz]ation|(?:no valid|missing) (?:mcp[ -])?session/i;

/** `refused` is before the tool ran. `ended` may have been while it ran. */
export function lostSession(error: Wording): "refused" | "ended" | undefined {
  const { carrier, status = 200, rpcCode, lead, prose, hadSession, replies } = error;
  // A tool's own error arrives as a result, or under one of these codes.
  const mayBeTools = rpcCode === RPC.internalError || rpcCode === 0;
  if (carrier === "result" || carrier === "thrown" || rpcCode === RPC.invalidParams) {
    return undefined;
  }
  if (carrier === "jsonrpc" && mayBeTools) return undefined;
  // Under a 401, "session expired" is about the user's sign-in.
  if ([403, 429].includes(status) || status === 401 && !/not found/i.test(lead)) return undefined;

  const isBare = BARE_REFUSAL.test(lead);
  const isAboutTool = rpcCode === RPC.methodNotFound || /\b(?:tool|method)\b/.test(prose);
  const byStatus = (isBare || rpcCode !== RPC.internalError) &&
    (status === 404 && hadSession && !isAboutTool ||
      [400, 404, 409, 410, 422].includes(status) && SESSION_WORDS.test(prose));
  if (!isBare && !byStatus) return undefined;

  // The tool may have run: "terminated" is sent to calls in flight, and a 502 or 504 is about a
  // call that a gateway had already forwarded.
  if (!byStatus && (/terminated/i.test(lead) || status === 502 || status === 504)) return "ended";
  const mayBeHandlers = replies && !NO_SESSION_YET.test(lead) &&
    (hadSession === false || rpcCode === RPC.internalError ||
      carrier === "jsonrpc" && /expired/i.test(lead));
  return mayBeHandlers ? "ended" : "refused";
}
