/** Which calls wait for the user's word. No I/O. */

import type { CatalogTool } from "../tools/mod.ts";
import type { Entry } from "./history.ts";
import { reportOf } from "./report.ts";

export const WHY_ASKED = {
  policy: "This tool needs your approval.",
  may_repeat: "An earlier call to this tool failed, but may have taken effect. This one may " +
    "repeat it.",
};
export type WhyAsked = keyof typeof WHY_ASKED;

/**
 * `earlier` is the turn before the call's own step: calls that were made together are separate
 * tasks, while one made after a failure may be that failure in other words.
 */
export function whyAsk(name: string, tool: CatalogTool, earlier: Entry[]): WhyAsked | undefined {
  const isInDoubt = earlier.reduce((doubt, entry) => {
    const reports = (entry.role === "assistant" ? entry.calls : [])
      .flatMap((call) => call.name === name && reportOf(call) || []);
    return reports.some(({ executed }) => executed === "maybe") ||
      (doubt && !reports.some(({ success }) => success));
  }, false);
  if (isInDoubt && !tool.policy.repeatable) return "may_repeat";
  return tool.policy.mode === "ask" ? "policy" : undefined;
}
