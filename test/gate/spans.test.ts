import { SpanStatusCode, trace } from '@opentelemetry/api';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { expect, onTestFinished, test } from 'vitest';
import { pay, small } from './small-toolbox.ts';

test('a call that waits is no error in its span, and a name that a model made up does not name one', async () => {
  const exporter = new InMemorySpanExporter();
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
  onTestFinished(() => trace.disable());
  const { box } = small();
  await small({ effect: 'read', run: (_, { suspend }) => suspend() }).box.call(pay);
  for (const call of [pay, { name: 'made_up' }]) await box.call(call);
  const spans = exporter.getFinishedSpans();
  expect(spans.map(({ name, status, instrumentationScope }) => [instrumentationScope.name, name, status.code])).toEqual(
    [
      ['toolcrib', 'execute_tool pay', SpanStatusCode.UNSET],
      ['toolcrib', 'execute_tool pay', SpanStatusCode.UNSET],
      ['toolcrib', 'execute_tool', SpanStatusCode.ERROR],
    ],
  );
});
