import assert from "node:assert/strict";
import { diagnoseWire, NOW, type Wire } from "./wire.ts";

function waitOf(wire: Wire) {
  const diagnosis = diagnoseWire(wire);
  assert.ok(!diagnosis.ok);
  return diagnosis.retryAfterMs;
}

Deno.test("a wait is read from headers", () => {
  const waits: [Record<string, string>, number | null][] = [
    [{ "retry-after": "2" }, 2000],
    [{ "retry-after": new Date(NOW + 90_000).toUTCString() }, 90_000],
    [{ "retry-after": new Date(NOW - 90_000).toUTCString() }, 0],
    [{ "retry-after": "2", "retry-after-ms": "1500" }, 1500],
    [{ "x-ratelimit-reset": String(NOW / 1000 + 40) }, 40_000],
    [{ "ratelimit-reset": "7" }, 7000],
    [{ "retry-after": "soon" }, null],
    [{ "retry-after": "-5" }, null],
    [{}, null],
  ];
  for (const [headers, wait] of waits) {
    assert.equal(
      waitOf({ type: "http", status: 429, headers, body: "" }),
      wait,
      JSON.stringify(headers),
    );
  }
});

Deno.test("a wait is read from words and fields, and never from the limit itself", () => {
  const waits: [string, number | null][] = [
    ["Please retry after 45 seconds.", 45_000],
    ["Please try again in 1.2s.", 1200],
    ["Try again in 250ms", 250],
    ["Try again in 1m30s", 90_000],
    ["Wait a minute.", 60_000],
    ["[rate reset in 41s]", 41_000],
    ["Expected available in 12 seconds.", 12_000],
    ["A wait of 32 seconds is required", 32_000],
    ["Retry-After: 3", 3000],
    ['{"retry_after_ms": 800}', 800],
    ['{"retryAfterSeconds": 5}', 5000],
    ['{"retryDelay": "34s"}', 34_000],
    ["Resets at 2026-01-01T00:02:00Z", 120_000],
    ["At most 60 requests in 10 seconds.", null],
    ["Please wait a few minutes.", null],
    ["Gave up retrying after 3 attempts", null],
  ];
  for (const [words, wait] of waits) {
    assert.equal(
      waitOf({ type: "tool_error", text: `Rate limit exceeded. ${words}` }),
      wait,
      words,
    );
  }
  const data = { retryAfter: 4 };
  assert.equal(
    waitOf({ type: "jsonrpc_error", code: -32000, message: "Rate limited", data }),
    4000,
  );
});

Deno.test("a timeout's length, or a reset header beside an outage, is no wait", () => {
  assert.equal(waitOf({ type: "tool_error", text: "Request timed out after 30 seconds" }), null);
  assert.equal(
    waitOf({ type: "http", status: 502, headers: { "x-ratelimit-reset": "60" }, body: "" }),
    null,
  );
});
