import assert from "node:assert/strict";
import { trace } from "@opentelemetry/api";
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from "@opentelemetry/sdk-trace-base";
import { READ } from "../support/mcp-server.ts";
import { useStack } from "../support/tool-calls.ts";

const t = useStack();
const TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736";
const headers = { traceparent: `00-${TRACE_ID}-00f067aa0ba902b7-01` };
const traceparents = (server: { sends: { text: string }[] }) =>
  server.sends.map(({ text }) => JSON.parse(text).params._meta?.traceparent);

Deno.test("without an SDK, the caller's traceparent is passed on, and a malformed one is not", async () => {
  await using server = await t.serve({ read: { annotations: READ } });
  await server.heal("read", {}, { headers });
  await server.heal("read", {}, { headers: { traceparent: "nonsense" } });
  assert.deepEqual(traceparents(server), [headers.traceparent, undefined]);
});

Deno.test("with an SDK, a run is a span, each attempt its child, and each send names its attempt", async () => {
  const exporter = new InMemorySpanExporter();
  trace.setGlobalTracerProvider(
    new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }),
  );
  await using server = await t.serve({ read: { annotations: READ } });
  server.failNext({ status: 502 });
  const { body } = await server.heal("read", { query: "private" }, { headers });

  const spans = exporter.getFinishedSpans();
  const run = spans.find(({ name }) => name === "execute_tool read")!;
  assert.deepEqual([run.spanContext().traceId, run.attributes["mulligan.run.id"]], [
    TRACE_ID,
    body.run_id,
  ]);
  assert.equal(run.attributes["gen_ai.operation.name"], "execute_tool");
  const attempts = spans.filter((span) =>
    span.parentSpanContext?.spanId === run.spanContext().spanId
  );
  assert.deepEqual(attempts.map((span) => span.attributes["error.type"]), ["transient", undefined]);
  assert.deepEqual(
    traceparents(server),
    attempts.map((span) => `00-${TRACE_ID}-${span.spanContext().spanId}-01`),
  );
  assert.ok(spans.some((span) => span.attributes["mcp.method.name"] === "tools/call"));
  assert.doesNotMatch(JSON.stringify(spans.map((span) => span.attributes)), /private/);
});
