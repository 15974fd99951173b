import type { Outcome } from './outcome.ts';
import type { Passage } from './passage.ts';

/** The parts of `@opentelemetry/api` that are used here. */
interface Span {
  updateName(name: string): void;
  setAttributes(attributes: Record<string, string | boolean | undefined>): void;
  setStatus(status: { code: number }): void;
  end(): void;
}
interface Tracer {
  startActiveSpan<T>(name: string, options: { attributes: Record<string, string> }, work: (span: Span) => T): T;
}

/** Where version 1 of the API keeps what the user has set up. To look there loads nothing. */
const OPENTELEMETRY = Symbol.for('opentelemetry.js.api.1');
const STATUS_ERROR = 2;

/** Wraps a call in a span, by the GenAI conventions, if there is a tracer. */
export function traced(passage: Passage, cross: (passage: Passage) => Promise<Outcome>): Promise<Outcome> {
  const { tracing, registry } = passage.site;
  const tracer: Tracer | undefined = tracing
    ? Reflect.get(globalThis, OPENTELEMETRY)?.trace?.getTracer('toolcrib')
    : undefined;
  if (!tracer || passage.options.probe) return cross(passage);

  const attributes = { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.type': 'function' };
  return tracer.startActiveSpan('execute_tool', { attributes }, async (span) => {
    const outcome = await cross(passage);
    const { facts } = passage;
    const failed = outcome.status !== 'ok' && outcome.status !== 'pending';
    // A name that the model made up stays out of the span's name, by which backends group.
    if (facts.fingerprint) span.updateName(`execute_tool ${facts.tool}`);
    span.setAttributes({
      'gen_ai.tool.name': facts.tool,
      'gen_ai.tool.description': registry.get(facts.tool)?.description,
      'gen_ai.tool.call.id': facts.callId,
      'gen_ai.tool.call.arguments': tracing === 'arguments' ? JSON.stringify(facts.args) : undefined,
      'gen_ai.conversation.id': facts.conversationId,
      'error.type': failed ? outcome.status : undefined,
      'toolcrib.status': outcome.status,
      'toolcrib.effect': facts.effect,
      'toolcrib.rule': facts.rule,
      'toolcrib.reference': facts.reference,
      'toolcrib.replayed': facts.replayed,
    });
    if (failed) span.setStatus({ code: STATUS_ERROR });
    span.end();
    return outcome;
  });
}
