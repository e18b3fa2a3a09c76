import assert from "node:assert/strict";
import { render, run } from "./support.ts";

const row = {
  text: "hello world foo",
  count: "12",
  number: 3,
  price: 1234.5,
  zip: 60614,
  blank: "",
  none: null,
  flag: true,
  word: "null",
  items: [{ sku: "A", qty: 2 }, { sku: "B", qty: 5 }, { sku: "C", qty: 1 }],
};

async function assertPrints(cases: [string, unknown][]) {
  for (const [expression, expected] of cases) {
    const { output, issue } = await render(`{"v": {{ ${expression} }}}`, row);
    assert.deepEqual(output?.v, expected, `${expression}: ${JSON.stringify(issue)}`);
  }
}

Deno.test("int, float, round and abs read numbers and the text that shows them", () =>
  assertPrints([
    ["count | int", 12],
    ["count | int + 1", 13],
    ["price | int", 1234],
    ["(19.99 * 100) | round | int", 1999],
    ["range(count | int) | length", 12],
    ["['1', '2'] | map('int') | sum", 3],
    ["' 2.50 ' | float", 2.5],
    ["text | int(7)", 7],
    ["blank | int(0)", 0],
    ["missing | float(default=1.5)", 1.5],
    ["'2.345' | round(2)", 2.35],
    ["-2.5 | round", -3],
    ["1.19 | round(1, 'floor')", 1.1],
    ["1.1 | round(1, method='ceil')", 1.1],
    ["'-4' | abs", 4],
  ]));

Deno.test("text is formatted, padded and cut as in Jinja", () =>
  assertPrints([
    ["'%.2f' | format(price)", "1234.50"],
    ["'%05d' | format(count)", "00012"],
    ["'%05d' % -3", "-0003"],
    ["'%s-%3s-%-3s 5%%' % (count, number, number)", "12-  3-3   5%"],
    ["'%(a)s' | format(a=count)", "12"],
    ["'{}/{:03d}'.format(count, number)", "12/003"],
    ["'{0:,.2f} {a:*>3} {{}}'.format(price, a=number)", "1,234.50 **3 {}"],
    ["count.zfill(5)", "00012"],
    ["count.rjust(3, '0') ~ count.ljust(3)", "01212 "],
    ["text | truncate(9)", "hello..."],
    ["text | truncate(9, true, '')", "hello wor"],
    ["text | truncate(12)", "hello world foo"],
    ["text | truncate(length=12, end='', leeway=0)", "hello world"],
    ["text | replace('o', '0', 1)", "hell0 world foo"],
    ["'a b/é&' | urlencode", "a%20b/%C3%A9%26"],
    ["7 % number", 1],
  ]));

Deno.test("sum, join, min and max take an attribute", () =>
  assertPrints([
    ["items | sum(attribute='qty')", 8],
    ["items | join('/', attribute='sku')", "A/B/C"],
    ["(items | max(attribute='qty')).sku", "B"],
    ["(items | min(attribute='qty')).sku", "C"],
  ]));

Deno.test("a cell that is a number can be sliced and counted like its digits", () =>
  assertPrints([["zip[:3]", "606"], ["zip | length", 5], ["zip.replace('6', '')", "014"]]));

Deno.test("JSON's keywords print as keywords, but a cell that spells one stays text", async () => {
  await assertPrints([
    ["missing | default('null')", null],
    ["blank | default_value('false')", false],
    ["word | default('null')", "null"],
    ["flag | lower", true],
    ["(number > 5) | string | lower", false],
    ["word | lower", "null"],
  ]);
  assert.deepEqual((await render(`["{{ flag | lower }}"]`, row)).output, ["true"]);
});

Deno.test("what is no number, is missing or is too large fails its row", async () => {
  for (
    const expression of [
      "text | int",
      "'1,5' | float",
      "'12345678901234567890' | int",
      "'%d' % text",
      "'%s %s' % (text, missing)",
      "'%s' % (text, count)",
      "'{} {}'.format(text)",
      "count.zfill(300000000)",
      "('{0}' * 30000).format('x' * 90000)",
    ]
  ) assert.equal((await render(`{"v": {{ ${expression} }}}`, row)).output, null, expression);
});

Deno.test("a spreadsheet's TRUE is a boolean where the schema wants one", async () => {
  const target_schema = { items: { type: "boolean" } };
  const sample_data = { a: "TRUE", b: "False" };
  const { output } = await run({ template: `[{{ a }}, "{{ b }}"]`, target_schema, sample_data });
  assert.deepEqual(output, [[true, false]]);
});

Deno.test("arithmetic reads any text that shows a number, and repeats no cell", async () => {
  const cells = { a: "007", b: ".5", c: "1,234", from: "2024-01-02", to: "2024-02-01" };
  const printed = async (expression: string) =>
    (await render(`[{{ ${expression} }}]`, cells)).output;
  assert.deepEqual(await printed("[a * 2, b * 4, -a, a > 10, [a, b] | sum]"), [[
    14,
    2,
    -7,
    false,
    7.5,
  ]]);
  assert.deepEqual(await printed("row.from < to"), [true]);
  for (const expression of ["c * 2", "c > 5000", "[a, c] | sum"]) {
    assert.equal(await printed(expression), null, expression);
  }
});

Deno.test("a column with an accent in its name is read like any other", async () => {
  const template = `["{{ prénom }}", "{{ prénom | upper }}", "{{ row.città }}", "é {{ 客.名 }}"]`;
  const { output } = await render(template, { prénom: "Zoë", città: "Roma", 客: { 名: "李" } });
  assert.deepEqual(output, ["Zoë", "ZOË", "Roma", "é 李"]);
});
