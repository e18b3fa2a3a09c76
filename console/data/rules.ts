/** Repair rules. A learned rule has a copy for each user that it serves, and they count as one. */

import type { Draft } from "./configuration.ts";
import { read, type Schema, type Session } from "./session.ts";
import { write } from "./writing.ts";

type Row = Schema["Views"]["retry_distinct_rules"]["Row"];

export interface Rule extends Row {
  id: string;
  state: "awaiting" | "shared" | "disabled" | "retired";
  /** Whom it serves without approval. */
  teachers: string[];
  hits: number;
}

export type RuleChange = "approve" | "withdraw" | "disable" | "enable" | "delete";

const CHANGED = "Nothing changed: this rule is no longer as it was shown.";

export function listRules({ client }: Session): Promise<Rule[]> {
  return read(
    client.from("retry_distinct_rules").select<"*", Rule>().order("hits", { ascending: false })
      .order("tool_pattern").order("from_path").order("id"),
  );
}

export function addRule({ client }: Session, draft: Draft<"retry_rules">): Promise<void> {
  return write(client.from("retry_rules").insert(draft).select());
}

export async function changeRule(
  { client }: Session,
  { id, state }: Rule,
  change: RuleChange,
): Promise<void> {
  const request = client.rpc("retry_change_rule", { rule_id: id, shown_state: state, change });
  if (!await read(request)) throw new Error(CHANGED);
}
