/** OpenTelemetry spans for a run and its attempts. They cost nothing until an SDK is registered. */

import {
  type Attributes,
  context,
  isSpanContextValid,
  type Span,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import type { FailureRecord, RowScope } from "../store/rows.ts";

const tracer = trace.getTracer("mulligan");
const TRACEPARENT = /^[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})(?:-|$)/;

/** The host's own request span is the better parent. Without one, the caller's header serves. */
export function startRunSpan(runId: string, run: RowScope, traceparent = ""): Span {
  let parent = context.active();
  const remote = TRACEPARENT.exec(traceparent);
  if (remote && !trace.getSpanContext(parent)) {
    const [, traceId, spanId, flags] = remote;
    const traceFlags = parseInt(flags, 16);
    parent = trace.setSpanContext(parent, { traceId, spanId, traceFlags, isRemote: true });
  }
  const attributes: Attributes = { "mulligan.run.id": runId, "mulligan.run.kind": run.kind };
  if (run.kind !== "tool_call") {
    return tracer.startSpan(`correct ${run.kind}`, { attributes }, parent);
  }
  return tracer.startSpan(`execute_tool ${run.tool}`, {
    attributes: {
      ...attributes,
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": run.tool,
      "gen_ai.tool.type": "extension",
      "mulligan.server": run.server,
    },
  }, parent);
}

export function endSpan(span: Span, errorType: string | null, attributes: Attributes = {}): void {
  span.setAttributes(attributes);
  if (errorType !== null) {
    span.setAttribute("error.type", errorType).setStatus({ code: SpanStatusCode.ERROR });
  }
  span.end();
}

/** Runs one check inside its own span, below the run's. */
export async function traceAttempt<Report>(
  runSpan: Span,
  number: number,
  check: (span: Span) => Promise<Report> | Report,
  failureOf: (report: Report) => FailureRecord | null,
): Promise<Report> {
  const parent = trace.setSpan(context.active(), runSpan);
  const span = tracer.startSpan("attempt", { attributes: { "mulligan.attempt": number } }, parent);
  let errorType: string | null = "internal";
  try {
    const report = await context.with(trace.setSpan(parent, span), () => check(span));
    errorType = span.isRecording() ? failureOf(report)?.code ?? null : null;
    return report;
  } finally {
    endSpan(span, errorType);
  }
}

/** The W3C header for a span; without an SDK it is the caller's own, passed on. */
export function traceparentOf(span: Span): string | undefined {
  const ids = span.spanContext();
  if (!isSpanContextValid(ids)) return undefined;
  return `00-${ids.traceId}-${ids.spanId}-${ids.traceFlags.toString(16).padStart(2, "0")}`;
}
