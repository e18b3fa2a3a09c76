import assert from "node:assert/strict";
import { bundle, entryOf, minimal, reportOf } from "./fixtures.ts";

function fires(words: string, text: string): boolean {
  const request = minimal([1], 1);
  request.document.pages = [{ page_num: 1, text }];
  request.traps = [{ words: [words], document_type: "Type 0", severity: "MINOR" }];
  return reportOf(request).issues.length === 1;
}

Deno.test("a trap's words match whole words, whatever their case, spacing and punctuation", () => {
  assert.ok(fires("requisition", "TEST REQUISITION."));
  assert.ok(fires("test requisition", "Test\n  requisition form"));
  assert.ok(fires("requisition", "a requi-\nsition"));
  assert.ok(fires("requisition", "test-\nrequisition"));
  assert.ok(fires("申込書", "遺伝子検査申込書です"));
  assert.ok(!fires("lab", "label and slab"));
  assert.ok(!fires("HER2+", "HER2 negative"));
});

Deno.test("a trap's words are never read as a pattern", () => {
  assert.ok(!fires("^(a+)+$", "a".repeat(50_000)));
  assert.ok(!fires("req.*tion", "requisition"));
  assert.ok(fires("c++", "written in C++, mostly"));
});

Deno.test("a trap fires only while its type is present, with its own severity and message", () => {
  const request = bundle((r) => r.document.pages[4].text += " Requisition attached.");
  const [issue, ...others] = reportOf(request).issues;
  assert.deepEqual(others, []);
  assert.deepEqual([issue.check, issue.severity, issue.path], [
    "V3",
    "BLOCKER",
    "/segments/2/segment_composition/0",
  ]);
  assert.match(issue.message, /page 5 says "requisition".*holds no result/);
  Object.assign(entryOf(request, 2), { presence_level: "NO_EVIDENCE", confidence: 0 });
  assert.deepEqual(reportOf(request).issues, []);
});

Deno.test("a trap's vendors are sought in the vendor signals, and skipped without them", () => {
  const request = bundle((r) =>
    r.traps = [{ vendors: ["acme"], document_type: "Other", severity: "MAJOR" }]
  );
  assert.deepEqual(reportOf(request), { issues: [], skipped: [] });
  request.classification.vendor_signals = ["ACME Diagnostics"];
  assert.deepEqual(reportOf(request).issues.map((issue) => [issue.severity, issue.auto_fixable]), [[
    "MAJOR",
    false,
  ]]);
  delete request.classification.vendor_signals;
  assert.match(reportOf(request).skipped[0].reason, /vendor_signals/);
});

Deno.test("a malformed trap is refused with its cause", () => {
  const faults: [object, RegExp][] = [
    [{ words: undefined }, /\/traps\/0: a trap needs `words` or `vendors`/],
    [{ words: "requisition" }, /\/traps\/0\/words: .*expected array/],
    [{ words: ["ok", " .* "] }, /\/traps\/0\/words\/1: holds no word/],
    [{ regex: "a+" }, /\/traps\/0: .*"regex"/],
    [{ severity: "HIGH" }, /\/traps\/0\/severity: .*BLOCKER/],
    [{ document_type: "Genomics" }, /\/traps\/0\/document_type: is not in `document_types`/],
  ];
  for (const [change, message] of faults) {
    const request = bundle((r) => Object.assign(r.traps[0], change));
    assert.throws(() => reportOf(request), { code: "bad_request", message });
  }
});

Deno.test("a trap fires on its type in another case or spacing", () => {
  const request = minimal([1], 1);
  request.document.pages = [{ page_num: 1, text: "requisition" }];
  request.traps = [{ words: ["requisition"], document_type: "type_0", severity: "MINOR" }];
  assert.equal(reportOf(request).issues.length, 1);
});

Deno.test("a trap with an unknown key is told the keys that it may have", () => {
  const request = bundle((r) => r.traps[0].keywords = ["requisition"]);
  assert.throws(() => reportOf(request), { message: /takes name, words, vendors.*"keywords"/ });
});
