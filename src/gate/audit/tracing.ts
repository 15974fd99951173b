import type { MeterProvider, Span, TracerProvider } from '@opentelemetry/api';
import type { Call, Ending } from '../call/call.ts';
import { decidingRule } from '../call/record.ts';

/** Where version 1 of the API keeps what the user has set up. To look there loads nothing. */
const OPENTELEMETRY = Symbol.for('opentelemetry.js.api.1');
export const openTelemetry = (): { trace?: TracerProvider; metrics?: MeterProvider } | undefined =>
  (globalThis as Record<symbol, object | undefined>)[OPENTELEMETRY];

const STATUS_ERROR = 2;

/** Wraps a call in a span, by the GenAI conventions, if there is a tracer. */
export function traced<T>(call: Call, work: (span?: Span) => Promise<T>): Promise<T> {
  const { tracing, masker } = call.gate;
  const tracer = tracing ? openTelemetry()?.trace?.getTracer('toolcrib') : undefined;
  if (!tracer) return work();

  const { name, tool } = call;
  const attributes = {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.type': 'function',
    'gen_ai.tool.name': name,
    'gen_ai.tool.description': tool?.description,
    'gen_ai.tool.call.id': call.callId,
    'gen_ai.tool.call.arguments': tracing === 'arguments' ? JSON.stringify(masker.apply(call.shownArgs)) : undefined,
    'gen_ai.conversation.id': call.conversationId,
    'toolcrib.effect': tool?.effect,
  };
  // A name that the model made up stays out of the span's name, by which backends group.
  const spanName = tool ? `execute_tool ${name}` : 'execute_tool';
  return tracer.startActiveSpan(spanName, { attributes }, (span) => work(span).finally(() => span.end()));
}

export function describeEnding(span: Span | undefined, { reply: { status }, basis, thrown, replayed }: Ending): void {
  const failed = status !== 'ok' && status !== 'pending' && status !== 'running';
  span?.setAttributes({
    'error.type': failed ? status : undefined,
    'toolcrib.status': status,
    'toolcrib.rule': decidingRule(basis),
    'toolcrib.reference': thrown?.reference,
    'toolcrib.replayed': replayed,
  });
  if (failed) span?.setStatus({ code: STATUS_ERROR });
}
