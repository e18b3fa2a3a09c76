import assert from "node:assert/strict";
import * as fc from "fast-check";
import { SecretMarks } from "../../../shared/escalations/secret-marks.ts";

Deno.test("text around a mark can be edited, and its secret comes back", () => {
  const template = '{"api_key": "k-123", "url": "https://a.example/?token=abc&n={{ n }}"}';
  const marks = new SecretMarks(template);
  assert.equal(
    marks.shown,
    '{"api_key": "[masked#1]", "url": "https://a.example/?token=[masked#2]&n={{ n }}"}',
  );
  const edit = (text) => text.replace("{{ n }}", "{{ n | trim }}");
  assert.equal(marks.reveal(edit(marks.shown)), edit(template));
});

Deno.test("rows keep their own secrets when they are removed or reordered", () => {
  const rows = [{ n: 1, pin: 1111 }, { n: 2, pin: 2222 }, { n: 3, credentials: { user: "c" } }];
  const marks = new SecretMarks(rows);
  const [first, , third] = marks.shown;
  assert.deepEqual(marks.reveal([third, first]), [rows[2], rows[0]]);
});

Deno.test("a secret may go under another secret key, and nowhere that the log would show", () => {
  const marks = new SecretMarks({ apikey: "k-123" });
  assert.deepEqual(marks.reveal({ api_key: "[masked#1]" }), { api_key: "k-123" });
  for (const edit of [{ body: "[masked#1]" }, { body: "It is [masked#1]." }, { "[masked#1]": 1 }]) {
    assert.throws(() => marks.reveal(edit), /moved to where the log would show it/);
  }
  assert.throws(
    () => marks.reveal({ api_key: "[masked#2]" }),
    /at \/input\/api_key: \[masked#2\] stands for no secret/,
  );
});

Deno.test("a blank, or an expression that only names a column, stays visible", () => {
  const template = `{"token": "{{ token | trim }}", "pin": "", "secret": "{{ s or 'abc' }}"}`;
  assert.equal(new SecretMarks(template).shown, template.replace("{{ s or 'abc' }}", "[masked#1]"));
});

Deno.test("an input that is not edited comes back as it was", () => {
  const pieces = [
    ...['"token": "', "password=", "Bearer ", "https://u:", "@", "'pin': ", '"', "'", " ", "\\"],
    ...["sk-abcdefghijkl", "abc123xyz", "1234", "[masked#1]", "[masked]", "{{ a }}", "&", "$1"],
    "-----BEGIN PRIVATE KEY-----",
  ];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((all) => all.join(""));
  const input = fc.dictionary(
    fc.oneof(fc.constantFrom("password", "note"), text),
    fc.oneof(text, fc.integer(), fc.array(text)),
    { noNullPrototype: true },
  );
  fc.assert(
    fc.property(input, (original) => {
      const marks = new SecretMarks(original);
      assert.deepEqual(marks.reveal(marks.shown), original);
    }),
    { numRuns: 20_000 },
  );
});

Deno.test("a secret of megabytes is masked whole", () => {
  const text = `{"token": "${"x".repeat(4_000_000)}"}`;
  assert.equal(new SecretMarks(text).shown, '{"token": "[masked#1]"}');
});
