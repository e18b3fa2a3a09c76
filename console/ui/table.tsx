/** @jsxImportSource preact */
/** A table whose rows become labelled blocks on a phone. */

import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { count } from "../format.ts";
import { Empty } from "./parts.tsx";

export interface Column<Row> {
  label: string;
  /** `main` takes the spare width, and leads the block on a phone. */
  role?: "main" | "number" | "actions";
  cell(row: Row): ComponentChildren;
}

export function figure<Row>(label: string, cell: Column<Row>["cell"]): Column<Row> {
  return { label, role: "number", cell };
}

/** Zeros recede, so that trouble stands out. */
export function trouble(value: number): VNode {
  return value === 0 ? <span class="muted">0</span> : <strong>{count(value)}</strong>;
}

interface Props<Row> {
  columns: Column<Row>[];
  rows: Row[];
  empty: ComponentChildren;
  /** How many rows show until the reader asks for all. */
  first?: number;
  rowKey?(row: Row): string;
}

export function Table<Row>({ columns, rows, empty, first, rowKey }: Props<Row>): VNode {
  const [showsAll, setShowsAll] = useState(false);
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  const shown = showsAll ? rows : rows.slice(0, first);
  return (
    <>
      <table>
        <thead>
          <tr>
            {columns.map(({ label, role }) => (
              <th key={label} scope="col" class={role}>
                <span>{label}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row, index) => (
            <tr key={rowKey?.(row) ?? index}>
              {columns.map(({ label, role, cell }) => (
                <td key={label} class={role} data-label={label}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {first !== undefined && rows.length > first && (
        <button
          type="button"
          class="more"
          onClick={() => setShowsAll(!showsAll)}
        >
          {showsAll ? "Show fewer" : `Show all ${count(rows.length)}`}
        </button>
      )}
    </>
  );
}
