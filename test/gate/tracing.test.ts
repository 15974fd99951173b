import { context, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { createToolbox, memoryStore } from 'toolcrib';
import { beforeEach, expect, test } from 'vitest';
import { spyTool } from '../support/stores.ts';

const exporter = new InMemorySpanExporter();
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
const tracer = trace.getTracer('app');
beforeEach(() => exporter.reset());

const call = { name: 'login', arguments: { user: 'ann', password: 'hunter2' }, id: 'c0' };
const toolboxOf = (run, options) =>
  createToolbox({
    store: memoryStore(),
    tools: [spyTool('login', 'read', { inputSchema: { user: 'string', password: 'string' }, run })],
    ...options,
  });

test("a call is a span between the caller's and the handler's, with no arguments", async () => {
  const toolbox = toolboxOf(() => tracer.startSpan('query').end());
  await tracer.startActiveSpan('request', (span) =>
    toolbox.call(call, { conversationId: 'chat' }).then(() => span.end()),
  );
  const [query, tool, request] = exporter.getFinishedSpans();
  expect([query, tool].map((span) => span.parentSpanContext.spanId)).toEqual(
    [tool, request].map((span) => span.spanContext().spanId),
  );
  expect([tool.name, tool.attributes]).toMatchInlineSnapshot(`
    [
      "execute_tool login",
      {
        "gen_ai.conversation.id": "chat",
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.call.id": "c0",
        "gen_ai.tool.description": "The tool login.",
        "gen_ai.tool.name": "login",
        "gen_ai.tool.type": "function",
        "toolcrib.effect": "read",
        "toolcrib.status": "ok",
      },
    ]
  `);
});

test('arguments are added on request, without secrets, and an error without its text', async () => {
  await toolboxOf(() => Promise.reject(new Error('hunter2')), { tracing: 'arguments' }).call(call);
  const [{ attributes, status, events }] = exporter.getFinishedSpans();
  expect(attributes).toMatchObject({
    'gen_ai.tool.call.arguments': '{"user":"ann","password":"[secret]"}',
    'error.type': 'failed',
  });
  expect([status, events]).toEqual([{ code: SpanStatusCode.ERROR }, []]);
});

test('tracing can be turned off', async () => {
  await toolboxOf(() => 1, { tracing: false }).call(call);
  expect(exporter.getFinishedSpans()).toEqual([]);
});
