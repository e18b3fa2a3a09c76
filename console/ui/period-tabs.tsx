/** @jsxImportSource preact */
import type { VNode } from "preact";
import { type Period, PERIODS } from "../periods.ts";
import { href } from "../routes.ts";

/** Links to the page at `path` for each period. */
export function PeriodTabs({ path, period }: { path: string; period: Period }): VNode {
  return (
    <nav class="segments" aria-label="Period">
      {PERIODS.map(({ id, label }) => (
        <a key={id} href={href(path, { period: id })} aria-current={id === period.id}>{label}</a>
      ))}
    </nav>
  );
}
