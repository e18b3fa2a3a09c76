import assert from "node:assert/strict";
import { classOf, diagnoseWire, readCases, type Wire } from "./wire.ts";

const cases = (name: string) => readCases(new URL(`../../cases/${name}`, import.meta.url));
const said = (text: string): Wire => ({ type: "tool_error", text });
const returned = (value: unknown): Wire => ({ type: "result", text: JSON.stringify(value) });

/** Wordings that the rules are known to get wrong. Each is in wordings.jsonl with its right class. */
const KNOWN_MISSES = ["tool_failure-48"];

Deno.test("every reported error gets its class", () => {
  for (const { id, wire, expect } of cases("classify.jsonl")) {
    assert.equal(classOf(wire), expect, id);
  }
});

Deno.test("the wordings of common APIs and runtimes get theirs, but for the known misses", () => {
  const missed = cases("wordings.jsonl").filter(({ wire, expect }) => classOf(wire) !== expect);
  assert.deepEqual(missed.map(({ id }) => id), KNOWN_MISSES);
});

Deno.test("text that echoes an argument says nothing about the cause", () => {
  for (
    const query of ["rate limit exceeded", "503 Service Unavailable", "Unauthorized", "timed out"]
  ) {
    const call = { arguments: { filter: { query } } };
    assert.equal(classOf(said(`No documents found for ${query}`), call), "not_found", query);
    assert.equal(classOf(said(`Indexing of ${query} went wrong`), call), "tool_failure", query);
    assert.equal(classOf(said(`No page named "${query}"`)), "not_found", query);
  }
});

Deno.test("nor does a tool's name, a path, a URL or a stack frame", () => {
  const neutral = [
    "Error executing tool check_rate_limit_exceeded: something went wrong",
    "Could not process /var/log/timeout/ECONNRESET.log",
    "Could not process https://example.com/errors/429/too-many-requests",
    "Something went wrong\n    at retryAfterTimeoutError (unauthorized.js:503:4)",
  ];
  for (const text of neutral) assert.equal(classOf(said(text)), "tool_failure", text);
});

Deno.test("an error whose subject is an argument is about the arguments", () => {
  const error = said("due_date lies in the past");
  assert.equal(classOf(error, { arguments: { due_date: "2001-01-01" } }), "invalid_arguments");
  assert.equal(classOf(error), "tool_failure");
});

Deno.test("an unexplained error is unsure, and leans on what we know of the call", () => {
  const opaque = said("An error occurred invoking 'probe'.");
  const leanings = [[{}, "tool_failure"], [{ failsSchema: true }, "invalid_arguments"], [{
    listed: false,
  }, "unknown_tool"]] as const;
  for (const [known, code] of leanings) {
    const diagnosis = diagnoseWire(opaque, known);
    assert.ok(!diagnosis.ok && diagnosis.confidence < 0.7);
    assert.deepEqual([diagnosis.code, diagnosis.executed], [code, "maybe"]);
  }
});

Deno.test("an envelope is a failure only as a whole, and only where envelopes are read", () => {
  const envelope = { success: false, error: "Invalid API key" };
  assert.equal(classOf(returned(envelope)), "auth");
  assert.equal(
    classOf(returned({ ...envelope, city: "Oslo", results: [] }), { arguments: { city: "Oslo" } }),
    "auth",
  );
  assert.equal(classOf(returned({ data: null, errors: [{ message: "Forbidden" }] })), "permission");
  assert.equal(classOf(returned(envelope), { errorEnvelopes: false }), "ok");
  assert.equal(classOf(returned([envelope])), "ok");
  assert.equal(classOf(returned({ last_run: envelope })), "ok");
  assert.equal(classOf(returned({ ...envelope, results: [1] })), "ok");
  assert.equal(
    classOf(returned({ job_id: "j", status: "failed", error: "Timed out" }), {
      arguments: { job_id: "j" },
    }),
    "ok",
  );
});
