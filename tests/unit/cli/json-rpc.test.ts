import assert from "node:assert/strict";
import * as fc from "fast-check";
import { idText, withId } from "../../../cli/servers/json-rpc.ts";

Deno.test("only a message's own id is replaced, wherever it stands", () => {
  const decoy = fc.oneof(fc.jsonValue(), fc.constantFrom("id", { id: 1 }, ["id", ":"], '"id":2}'));
  const id = fc.oneof(fc.integer(), fc.string());
  fc.assert(fc.property(decoy, id, decoy, fc.nat(2), (before, id, after, indent) => {
    const message = (id) => JSON.stringify({ before, id, after }, null, indent);
    assert.equal(idText(message(id)), JSON.stringify(id));
    assert.equal(withId(message(id), "77"), message(77));
  }));
});
