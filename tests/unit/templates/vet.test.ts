import assert from "node:assert/strict";
import type { JsonObject } from "../../../shared/json/value.ts";
import { order, run, SHIP_TO } from "./support.ts";

/** What becomes of a model's template that prints `expression` in place of `{{ column }}`. */
async function verdict(
  cells: JsonObject,
  column: string,
  expression: string,
  more: JsonObject = {},
) {
  const answer = SHIP_TO.replace(`{{ ${column} }}`, () => expression);
  const sample_data = order({ fax: "2125550100", ...cells });
  const { attempts, fixes } = await run({ sample_data, max_attempts: 2, ...more }, answer);
  assert.equal(attempts.length, 2);
  if (attempts[1].state.refused) return "refused";
  return fixes.some((fix) => fix.lossy) ? "lossy" : "exact";
}

Deno.test("no constant and no other column may stand in for a bad value", async () => {
  for (
    const expression of [
      `6175550134`,
      `617{{ phone | replace("-", "") }}`,
      `{{ fax }}`,
      `{{ phone if phone | length == 10 else fax }}`,
      `{{ phone if phone | length == 10 else "0000000000" }}`,
      `{{ (phone if phone | length == 10) | default_value("0000000000") }}`,
      `{% if phone == "555-1234" %}6175551234{% else %}{{ phone }}{% endif %}`,
      `{{ phone | replace("555-1234", "6175551234") }}`,
      `{{ phone if phone | length == 10 }}`,
      `{{ ("x6175550134" if phone else phone) | to_ups_phone }}`,
    ]
  ) assert.equal(await verdict({ phone: "555-1234" }, "phone", expression), "refused", expression);
});

Deno.test("a constant is refused even where it is right for every sample row", async () => {
  for (
    const expression of [
      `US`,
      `{{ "US" if country else "" }}`,
      `{{ country if country | length == 2 else "US" }}`,
    ]
  ) {
    assert.equal(await verdict({ country: "USA" }, "country", expression), "refused", expression);
  }
});

Deno.test("a code is accepted for the place that it stands for, and for no other", async () => {
  const lookup = (code: string) => `{{ {"Germany": "${code}"}.get(country, country) }}`;
  assert.equal(await verdict({ country: "Germany" }, "country", lookup("DE")), "exact");
  assert.equal(await verdict({ country: "Germany" }, "country", lookup("GE")), "refused");
  assert.equal(
    await verdict({ country: "Germany" }, "country", `{{ country[:2] | upper }}`),
    "refused",
  );
  assert.equal(
    await verdict({ state: "Alaska" }, "state", `{{ state | replace("Alaska", "AK") }}`),
    "exact",
  );
  assert.equal(await verdict({ state: "Alaska" }, "state", `{{ state[:2] | upper }}`), "refused");
});

Deno.test("a foreign number is not passed off as a US one", async () => {
  const digits = `{{ phone | replace("+", "") | replace(" ", "") }}`;
  assert.equal(await verdict({ phone: "+65 6123 4567" }, "phone", digits), "refused");
});

Deno.test("a default or a cut is lossy, and refused under allow_lossy: false", async () => {
  const cases: [JsonObject, string, string][] = [
    [{ country: "" }, "country", `{{ country | default_value("US") }}`],
    [{ country: "USA" }, "country", `{{ country[:2] }}`],
    // No sample row meets this default.
    [{ country: "USA" }, "country", `{{ country | default_value("US") | replace("USA", "US") }}`],
  ];
  for (const at of cases) {
    assert.equal(await verdict(...at), "lossy", at[2]);
    assert.equal(await verdict(...at, { allow_lossy: false }), "refused", at[2]);
  }
});

Deno.test("a blank cell is not filled from another column", async () => {
  assert.equal(await verdict({ city: "" }, "city", `{{ city or state }}`), "refused");
});

Deno.test("a correction that breaks a row that passed is refused", async () => {
  const answer = SHIP_TO.replace("{{ country }}", `{{ {"USA": "US"}[country] }}`);
  const sample_data = [order(), order({ country: "USA" })];
  const { issues, template } = await run({ sample_data, max_attempts: 2 }, answer);
  assert.deepEqual([issues[0].actual, template], [
    "the correction breaks a row that passed",
    SHIP_TO,
  ]);
});

Deno.test("a template that gave no JSON may be mended, but not remapped", async () => {
  for (
    const template of [
      SHIP_TO.replace("{{ city }}", "{{ city | }}"),
      SHIP_TO.replace('{{ city }}",', '{{ city }}"'),
    ]
  ) {
    const request = { template, sample_data: order(), max_attempts: 2, allow_lossy: false };
    assert.equal((await run(request, SHIP_TO)).ending, "accept");
    for (
      const answer of [
        SHIP_TO.replace("{{ phone }}", "6175550134"),
        SHIP_TO.replace("{{ city }}", "Boston"),
        SHIP_TO.replace("{{ city }}", "{{ address1  }}").replace("{{ address1 }}", "{{ city }}"),
        "I cannot help with that.",
      ]
    ) assert.equal((await run(request, answer)).issues[0]?.rule, "refused", answer);
  }
});

Deno.test("a key may be renamed, a field added and a wrong column name replaced", async () => {
  for (
    const template of [
      SHIP_TO.replace('"City"', '"Town"'),
      SHIP_TO.replace('"City": "{{ city }}",', ""),
      SHIP_TO.replace("{{ city }}", "{{ town }}"),
      SHIP_TO.replace('["{{ address1 }}", "{{ address2 }}"]', '"{{ address1 }}"'),
    ]
  ) {
    const { ending, fixes } = await run(
      { template, sample_data: order(), allow_lossy: false },
      SHIP_TO,
    );
    assert.deepEqual([ending, fixes[0]?.fixed_by], ["accept", "model"], template);
  }
});
