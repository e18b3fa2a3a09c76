/** @jsxImportSource preact */
/** What became of each row that was sent through a template. */

import type { VNode } from "preact";
import type { Json } from "../../shared/core/json/value.ts";
import { dotted } from "../../shared/shipping/fields.ts";
import type { TemplateResult } from "../data/functions.ts";
import { flatten, mergeFields, toCsv } from "../files.ts";
import { count, plural, pretty } from "../format.ts";
import { asText, Diff } from "../ui/code.tsx";
import { DownloadButton } from "../ui/file.tsx";
import { Badge, Card, Facts } from "../ui/parts.tsx";
import { ResultCard } from "../ui/result.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { ROW_COUNTING } from "../wording.ts";

/** `sent` is the template before any correction. */
export type Rendering = { answer: TemplateResult; sent: string };

type Place = { row: number; line?: number };
type Problem = Place & { field: string; expected: string; got: Json; suggestion: string };
/** `losses` names the fields that a lossy fix has touched. */
type Passed = Place & { cells: Map<string, Json>; losses: string[] };

const FIRST_ROWS = 10;

function sortRows({ output, row_errors, row_lines, fixes }: TemplateResult) {
  const place = (row: number): Place => ({ row, line: row_lines?.[row] });
  const problems = row_errors.flatMap(({ row, errors }) =>
    errors.map(({ path, line, expected, actual, suggestion }): Problem => {
      const field = dotted(path) || (line ? `Template line ${line}` : "Template");
      return { ...place(row), field, expected, got: actual, suggestion };
    })
  );
  const failed = new Set(row_errors.map(({ row }) => row));
  const lossy = fixes.map(({ path, rows }) => ({ field: dotted(path), rows: new Set(rows) }));
  const passed = output.flatMap((value, row): Passed[] => {
    const losses = lossy.filter(({ rows }) => rows.has(row)).map(({ field }) => field);
    return failed.has(row) ? [] : [{ ...place(row), cells: new Map(flatten(value)), losses }];
  });
  return { problems, passed };
}

function passedCsv(passed: Passed[], hasLines: boolean): string {
  const fields = mergeFields(passed.map(({ cells }) => cells.keys()));
  return toCsv([
    [hasLines ? "Source line" : "Source row", ...fields],
    ...passed.map(({ row, line, cells }) => [
      line ?? row,
      ...fields.map((field) => cells.get(field) ?? null),
    ]),
  ]);
}

function problemsCsv(problems: Problem[], hasLines: boolean): string {
  return toCsv([
    [hasLines ? "Source line" : "Source row", "Field", "Expected", "Got", "Suggestion"],
    ...problems.map((
      { row, line, field, expected, got, suggestion },
    ) => [line ?? row, field, expected, got === null ? null : asText(got), suggestion]),
  ]);
}

const PROBLEM: Column<Problem> = {
  label: "Problem",
  role: "main",
  cell: ({ field, expected, got, suggestion }) => (
    <>
      <strong>{field}</strong>: expected {expected}, got{" "}
      {got === null ? "nothing" : <code>{JSON.stringify(got)}</code>}
      <div class="muted">{suggestion}</div>
    </>
  ),
};

const VALUES: Column<Passed> = {
  label: "Output",
  role: "main",
  cell: ({ cells, losses }) => (
    <details>
      <summary>
        {losses.map((field) => <Badge key={field} tone="warning">lossy: {field}</Badge>)}{" "}
        {[...cells.values()].map(asText).join(" · ")}
      </summary>
      <Facts facts={Object.fromEntries([...cells].map(([field, cell]) => [field, asText(cell)]))} />
    </details>
  ),
};

export function RenderingView({ answer, sent, isKept }: Rendering & { isKept?: boolean }): VNode {
  const { output, row_errors, template } = answer;
  const { problems, passed } = sortRows(answer);
  const hasLines = answer.row_lines !== undefined;
  const places: Column<Place>[] = [{ label: "Row", role: "number", cell: ({ row }) => row }];
  if (hasLines) places.push({ label: "Line", role: "number", cell: ({ line }) => line });
  const [lossy, whole] = [true, false]
    .map((isLossy) => passed.filter(({ losses }) => losses.length > 0 === isLossy));
  const caveat = lossy.length > 0 ? `${plural(lossy.length, "row")} lost something` : undefined;
  return (
    <>
      <ResultCard
        title={`${count(passed.length)} of ${plural(output.length, "row")} passed`}
        hint={ROW_COUNTING}
        answer={answer}
        caveat={caveat}
        isKept={isKept}
        downloads={
          <>
            {passed.length > 0 && (
              <>
                <DownloadButton name="rows.csv" text={() => passedCsv(passed, hasLines)}>
                  Download rows as CSV
                </DownloadButton>
                <DownloadButton
                  name="rows.json"
                  text={() => pretty(passed.map(({ row }) => output[row]))}
                >
                  Download rows as JSON
                </DownloadButton>
              </>
            )}
            {problems.length > 0 && (
              <DownloadButton
                name="problems.csv"
                text={() => problemsCsv(problems, hasLines)}
              >
                Download problems
              </DownloadButton>
            )}
            <DownloadButton
              name="template.jinja"
              text={() => template}
            >
              Download the template
            </DownloadButton>
          </>
        }
      >
        {template !== sent && (
          <details>
            <summary>How the template was corrected</summary>
            <Diff before={sent} after={template} />
          </details>
        )}
      </ResultCard>
      {problems.length > 0 && (
        <Card title={`${plural(row_errors.length, "row")} failed`}>
          <Table columns={[...places, PROBLEM]} rows={problems} first={5 * FIRST_ROWS} empty="" />
        </Card>
      )}
      <Card title="Rows that passed" hint={caveat && "Those that lost something come first."}>
        <Table
          columns={[...places, VALUES]}
          rows={[...lossy, ...whole]}
          first={Math.max(FIRST_ROWS, lossy.length)}
          empty="No row passed."
        />
      </Card>
    </>
  );
}
