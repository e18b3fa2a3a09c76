import assert from "node:assert/strict";
import { parseJson } from "../../../shared/json/parse.ts";
import { repairArguments } from "../../../shared/repair/mod.ts";

const lines = Deno.readTextFileSync(new URL("../../cases/repair.jsonl", import.meta.url))
  .trim().split("\n");

for (const [how, parse] of [["kept", parseJson], ["rounded", JSON.parse]] as const) {
  Deno.test(`each written case gets its one right repair or none, with long numbers ${how}`, () => {
    for (const line of lines) {
      const { id, inputSchema: schema, arguments: args, readOnly = false, expect } = parse(line);
      const result = repairArguments({ arguments: args, schema, readOnly });
      const repaired = result.status === "repaired" ? result.arguments : undefined;
      assert.deepEqual(repaired, expect.arguments, id);
      assert.notEqual(result.status, "unchanged", id);
    }
  });
}
