/** Lays a template's rows out one to a line, and takes the person to the row that a problem names. */

import type { Json } from "../shared/core/json/value.ts";

export function printRows(rows: Json): string {
  return `[\n${[rows].flat().map((row) => JSON.stringify(row)).join(",\n")}\n]`;
}

/** False once the person has laid the rows out in another way. */
export function hasRowPerLine(text: string): boolean {
  const lines = text.trim().split("\n");
  return lines.length > 2 && lines.slice(1, -1).every((line) => /^\{.*\},?$/.test(line));
}

export function selectRow(editor: HTMLTextAreaElement, row: number): void {
  const lines = editor.value.split("\n");
  const start = lines.slice(0, row + 1).join("\n").length + 1;
  // A browser scrolls to the caret when the editor gets the focus, and not to a selection.
  editor.setSelectionRange(start, start);
  editor.focus();
  editor.setSelectionRange(start, start + (lines[row + 1]?.length ?? 0));
}
