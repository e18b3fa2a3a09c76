/** Templates that would take a worker's time or memory if nothing bounded them. */

const repeat = (times: number, body: string) => `{% for i in range(${times}) %}${body}{% endfor %}`;
const doubling = (first: string, next: string) =>
  `{% set ns = namespace(v=${first}) %}${repeat(60, `{% set ns.v = ${next} %}`)}`;

export const HOSTILE_TEMPLATES: Record<string, string> = {
  "a repeated string": `{{ 'x' * 300000000 }}`,
  "a doubling string": `${doubling("'x'", "ns.v ~ ns.v")}"{{ ns.v }}"`,
  "a doubling list": `${doubling("[1]", "[ns.v, ns.v]")}{{ ns.v }}`,
  "a doubling block": `{% set a %}1{% endset %}` +
    `{% set a %}{{ a }}{{ a }}{% endset %}`.repeat(60) + `"{{ a }}"`,
  "one costly operation": `{{ ([1] * 2000000000) | sum }}`,
  "one string many times": `{{ ['x' * 1000000] * 100000 }}`,
  "nested loops": repeat(10000, repeat(10000, repeat(10000, ""))),
  "endless output": `"${repeat(10000, repeat(10000, "x".repeat(1000)))}"`,
  "long keys": `{"{{ 'k' * 500000 }}": {{ range(10000) }}}`,
  "a little too much for each row": `${repeat(10000, "")}1`,
  "much output for each row": `"{{ 'x' * 1000000 }}"`,
  "a long chain": `{{ 1${" ~ 1".repeat(15000)} }}`,
};
