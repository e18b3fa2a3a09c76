/** The policies, rules and limits for calls to one server. Row types mirror the database's tables. */

import type { CustomSignature } from "../diagnosis/mod.ts";
import type { JsonObject } from "../json/value.ts";
import type { CustomRule, StoredRule, UnknownKeys } from "../repair/mod.ts";

/** A row of `retry_policies`. What it leaves out comes from the next less specific row. */
export type PolicyRow = {
  server?: string | null;
  tool_pattern: string;
  mode?: "allow" | "ask" | "ask_writes" | "deny" | null;
  max_retries?: number | null;
  timeout_ms?: number | null;
  read_only?: boolean | null;
  repeatable?: boolean | null;
  validate?: boolean | null;
  error_envelopes?: boolean | null;
  unknown_keys?: UnknownKeys | null;
  model_share?: number | null;
};

/** A row of `retry_rules`. A learned one holds only for the schema that it was learned under. */
export type RuleRow = StoredRule & { tool_pattern: string; schema_fingerprint?: string | null };

export interface Rulebook {
  serverName: string;
  policies: readonly PolicyRow[];
  rules: readonly RuleRow[];
  /** How deeply arguments may nest. */
  maxDepth: number;
  /** Set by a host that serialises its own JSON, and so keeps long numbers on any runtime. */
  sendsExactNumbers?: boolean;
  valueRules?: readonly CustomRule[];
  signatures?: readonly CustomSignature[];
  /** Needed only where rules are learned. */
  fingerprint?(schema: JsonObject): string;
}
