import assert from "node:assert/strict";
import {
  assertCalls,
  type CallRow,
  closed,
  integer,
  list,
  open,
  REFUSED,
  repair,
  string,
} from "./helpers.ts";

const person = { name: "Ann", email: "ann@example.com" };
const contact = open({ name: string, email: string });

Deno.test("a wrapper that may name another entity is not removed, for any tool", () => {
  const names =
    "manager emergencyContact billing_address pull_request manager_input list list_owner run_by send_to read_replica";
  for (const readOnly of [false, true]) {
    assertCalls([
      ...names.split(" ").map((name): CallRow => [contact, { [name]: person }, REFUSED]),
      [contact, { arguments: { manager: person } }, REFUSED],
      [open({ users: list(contact) }), { users: [{ manager: person }] }, REFUSED],
      [closed({ email: string }), { manager: { email: person.email } }, REFUSED],
      [closed({ first_name: string }), { manager: { firstName: "Ann" } }, REFUSED],
    ], { readOnly });
  }
});

Deno.test("a wrapper that can only name the call is removed", () => {
  const names = ["create_contact", "CreateContactInput", "search_params", "create", "data"];
  assertCalls(names.map((name) => [contact, { [name]: person }, person]));
});

Deno.test("a stray key is never moved into an object that selects what a call acts on", () => {
  const names = ["filter", "filters", "where", "query", "match", "searchCriteria", "row_filter"];
  for (const readOnly of [false, true]) {
    assertCalls(
      names.flatMap((name): CallRow[] => [
        [open({ [name]: open({ "status?": string }) }), { status: "done" }, REFUSED],
        [open({ [name]: open({ status: string }) }), { status: "done" }, REFUSED],
        [open({ [name]: open({ status: string }) }), { [name]: {}, status: "done" }, REFUSED],
        [open({ [name]: list(open({ status: string })) }), { status: "done" }, REFUSED],
      ]),
      { readOnly },
    );
  }
});

Deno.test("a key that was kept out of a selector is not dropped instead", () => {
  const schema = closed({ "query?": open({ "status?": string }) });
  assert.equal(repair(schema, { status: "done" }, { readOnly: true }).status, "invalid");
});

Deno.test("one object among other keys takes flat keys only if it requires one of them", () => {
  const address = open({ city: string, "zip?": string });
  assertCalls([
    [open({ n: integer, rows: open({ "status?": string }) }), { n: 1, status: "done" }, REFUSED],
    [open({ n: integer, address }), { n: 1, City: "Oslo", zip: "0150" }, {
      n: 1,
      address: { city: "Oslo", zip: "0150" },
    }],
    [open({ user: open({ "email?": string }) }), { email: "a" }, { user: { email: "a" } }],
  ]);
});
