import assert from "node:assert/strict";
import { judge } from "../../../shared/classification/report.ts";
import type { Loose } from "../../support/stack.ts";
import { bundle, entryOf, minimal, reportOf } from "./fixtures.ts";

const ENTRY = "/segments/0/segment_composition/0";
const summary = (body: unknown) =>
  reportOf(body).issues.map((issue) =>
    `${issue.check} ${issue.severity}${issue.auto_fixable ? " fixable" : ""} ${issue.path}`
  );

Deno.test("a sound classification with every input has no issue and skips nothing", () => {
  assert.deepEqual(reportOf(bundle()), { issues: [], skipped: [] });
});

const FAULTS: [string, (request: Loose) => unknown, string[], string][] = [
  ["a page past the end", (r) => r.classification.segments[3].end_page = 6, [
    "V1 BLOCKER /segments/3/end_page",
  ], "ESCALATE_TO_SME"],
  ["page zero", (r) => r.classification.segments[0].start_page = 0, [
    "V1 BLOCKER /segments/0/start_page",
  ], "ESCALATE_TO_SME"],
  ["evidence on a page past the end", (r) => entryOf(r).top_evidence[0].page = 9, [
    `V1 BLOCKER ${ENTRY}/top_evidence/0/page`,
  ], "ESCALATE_TO_SME"],
  ["a reversed range", (r) => r.classification.segments[3].end_page = 4, [
    "V1 BLOCKER /segments/3/start_page",
    "V2 MAJOR /segments",
  ], "ESCALATE_TO_SME"],
  [
    "a confidence of 95",
    (r) => entryOf(r).confidence = 95,
    [`V1 BLOCKER ${ENTRY}/confidence`],
    "ESCALATE_TO_SME",
  ],
  ["an unlisted type", (r) => r.document_types.splice(3, 1), [
    "V1 BLOCKER /segments/0/segment_composition/1/document_type",
    "V1 BLOCKER /document_mixture/1/document_type",
  ], "ESCALATE_TO_SME"],
  ["a wrong segment count", (r) => r.classification.number_of_segments = 0, [
    "V1 MAJOR fixable /number_of_segments",
  ], "AUTO_RETRY"],
  ["a wrong page count", (r) => r.classification.segments[0].segment_page_count = 1, [
    "V1 MAJOR fixable /segments/0/segment_page_count",
  ], "AUTO_RETRY"],
  [
    "a mixture that sums to 1.05",
    (r) => r.classification.document_mixture[0].overall_share = 0.35,
    ["V2 MAJOR fixable /document_mixture"],
    "AUTO_RETRY",
  ],
  [
    "a last page without a segment",
    (r) => r.document.total_pages = 6,
    ["V2 MAJOR /segments"],
    "ESCALATE_TO_SME",
  ],
  [
    "a dominant type that is not the largest",
    (r) => r.classification.segments[0].dominant_type = "Radiology Report",
    ["V2 MINOR /segments/0/dominant_type"],
    "AUTO_ACCEPT",
  ],
  [
    "an overall type that is not the largest",
    (r) => r.classification.dominant_type_overall = "Other",
    ["V2 MINOR /dominant_type_overall"],
    "AUTO_ACCEPT",
  ],
  [
    "a mixture at odds with the segments",
    (r) => {
      r.classification.document_mixture[0].overall_share = 0.5;
      r.classification.document_mixture.pop();
    },
    ["V2 MINOR /document_mixture", "V2 MINOR /document_mixture"],
    "AUTO_ACCEPT",
  ],
  ["an invented snippet", (r) => entryOf(r).top_evidence[0].snippet = "No cough", [
    `V4 BLOCKER ${ENTRY}/top_evidence/0/snippet`,
  ], "ESCALATE_TO_SME"],
  ["a snippet from another page", (r) => entryOf(r).top_evidence[0].page = 2, [
    `V4 BLOCKER ${ENTRY}/top_evidence/0/snippet`,
  ], "ESCALATE_TO_SME"],
  ["a present type without evidence", (r) => entryOf(r).top_evidence = [], [
    `V4 MINOR ${ENTRY}/top_evidence`,
  ], "AUTO_ACCEPT"],
];

for (const [fault, edit, issues, decision] of FAULTS) {
  Deno.test(`${fault} is found at its path and gives ${decision}`, () => {
    assert.deepEqual(summary(bundle(edit)), issues);
    assert.equal(judge(reportOf(bundle(edit))).decision, decision);
  });
}

Deno.test("confidence may reach its level's cap but not pass it", () => {
  for (
    const [presence_level, cap] of Object.entries({
      NO_EVIDENCE: 0,
      MENTION_ONLY: 0.59,
      EMBEDDED_RAW: 0.89,
    })
  ) {
    const at = (confidence: number) =>
      summary(bundle((r) => Object.assign(entryOf(r), { presence_level, confidence })));
    assert.deepEqual(at(cap), []);
    assert.deepEqual(at(cap + 0.01), [`V4 MINOR ${ENTRY}/confidence`]);
  }
});

Deno.test("shares may miss 1 by a hundredth, and cannot be fixed if negative or all zero", () => {
  const at = "/segments/0/segment_composition";
  for (const shares of [[0.33, 0.33, 0.33], [0.51, 0.5], [0.1, 0.2, 0.7]]) {
    assert.deepEqual(summary(minimal(shares)), []);
  }
  assert.deepEqual(summary(minimal([0.5, 0.489])), [`V2 MAJOR fixable ${at}`]);
  for (const shares of [[0, 0], [], [1.2, -0.2], [0.5, -0.1]]) {
    assert.deepEqual(summary(minimal(shares)), [`V2 MAJOR ${at}`]);
  }
});

Deno.test("overlaps and gaps are found in any order, however large the ranges", () => {
  const messages = (total: number, ranges: number[][]) => {
    const request = minimal([1], total);
    const [segment] = request.classification.segments;
    request.classification.segments = ranges.map(([start_page, end_page]) => ({
      ...segment,
      start_page,
      end_page,
    }));
    return reportOf(request).issues.map(({ message }) => message);
  };
  assert.deepEqual(messages(1e15, [[5, 1e15], [1, 4]]), []);
  assert.deepEqual(messages(1e15, [[3, 4], [9, 10]]), [
    "No segment covers pages 1-2.",
    "No segment covers pages 5-8.",
    "No segment covers pages 11-1000000000000000.",
  ]);
  assert.deepEqual(messages(10, [[7, 7], [1, 10], [2, 3]]), [
    "The segment shares pages 2-3 with /segments/1.",
    "The segment shares page 7 with /segments/1.",
  ]);
  assert.deepEqual(messages(2, []), ["No segment covers pages 1-2."]);
});

Deno.test("each check that lacks its input is listed as skipped", () => {
  assert.deepEqual(reportOf(minimal([1])).skipped.map(({ check, kind }) => `${check} ${kind}`), [
    "V1 confidence_out_of_range",
    "V1 unknown_type",
    "V1 segment_count",
    "V1 segment_page_count",
    "V2 share_normalization_document",
    "V2 dominant_type_segment",
    "V2 dominant_type_document",
    "V2 mixture_mismatch",
    "V3 trap",
    "V4 snippet_not_on_page",
    "V4 evidence_missing",
    "V4 confidence_above_cap",
  ]);
});

Deno.test("pages without text skip the snippets and traps that need them", () => {
  const { issues, skipped } = reportOf(bundle((r) => r.document.pages.splice(0, 2)));
  assert.deepEqual(issues, []);
  assert.deepEqual(skipped.map(({ check, path, count }) => [check, path, count]), [
    ["V3", "/segments/2/segment_composition/0", 1],
    ["V4", `${ENTRY}/top_evidence/0`, 2],
  ]);
});

Deno.test("null in an optional field counts as absent", () => {
  const request = minimal([1]);
  Object.assign(request, { traps: null, document_types: null, max_retries: null });
  Object.assign(entryOf(request), { confidence: null, presence_level: null, top_evidence: null });
  assert.deepEqual(reportOf(request), reportOf(minimal([1])));
});
