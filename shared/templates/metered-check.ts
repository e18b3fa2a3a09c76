/** A schema check that says what it cost. Each check is bounded, but thousands of them add up. */

import type { Json } from "../json/value.ts";
import { Budget, isExhaustion } from "../schema/budget.ts";
import { Evaluator } from "../schema/evaluate.ts";
import { IssueList, limitIssue } from "../schema/issues.ts";
import type { CompiledSchema, SchemaIssue } from "../schema/mod.ts";

class CountingBudget extends Budget {
  spent = 0;

  override spend(steps: number): void {
    this.spent += steps;
    super.spend(steps);
  }
}

export function meteredCheck(
  schema: CompiledSchema,
  value: Json,
): { issues: SchemaIssue[]; steps: number } {
  const budget = new CountingBudget(value);
  const issues = new IssueList();
  try {
    new Evaluator(budget).passes(schema.root, value, issues);
    return { issues: issues.toArray(), steps: budget.spent };
  } catch (error) {
    if (!isExhaustion(error)) throw error;
    return { issues: [limitIssue()], steps: budget.spent };
  }
}
