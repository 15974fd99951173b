import { metrics } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { createToolbox, memoryStore } from 'toolcrib';
import { expect, test } from 'vitest';
import { spyTool, travel } from '../support/stores.ts';

class Reader extends MetricReader {
  async onShutdown() {}
  async onForceFlush() {}
}

test("a user's meter gets calls, their durations, and the calls that wait", async () => {
  const store = memoryStore();
  const open = () => createToolbox({ tools: [spyTool('look', 'read'), spyTool('pay', 'write')], store });
  const early = open();
  const reader = new Reader();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  async function collect() {
    const { resourceMetrics, errors } = await reader.collect();
    expect(errors).toEqual([]);
    const [{ metrics: found }] = resourceMetrics.scopeMetrics;
    const pointsOf = ({ dataPoints }) =>
      dataPoints.map(({ attributes, value }) => [...Object.values(attributes), value.count ?? value]);
    return Object.fromEntries(found.map((metric) => [metric.descriptor.name, pointsOf(metric)]));
  }

  travel(0);
  for (const name of ['look', 'look', 'made_up', 'pay']) await early.call({ name });
  const late = open();
  travel(90_000);
  expect(await collect()).toEqual({
    'toolcrib.calls': [
      ['look', 'ok', 2],
      ['unknown_tool', 1],
      ['pay', 'pending', 1],
    ],
    'toolcrib.handler.duration': [['look', 'ok', 2]],
    'toolcrib.waiting.calls': [[1]],
    'toolcrib.waiting.oldest_age': [[90]],
  });
  const [{ metrics: found }] = (await reader.collect()).resourceMetrics.scopeMetrics;
  expect(found.map(({ descriptor }) => descriptor.unit).sort()).toEqual(['s', 's', '{call}', '{call}']);
  const { buckets, max } = found.find(({ descriptor }) => descriptor.name.endsWith('duration')).dataPoints[0].value;
  const slowest = Math.max(...(await early.audit.list()).map(({ durationMs = 0 }) => durationMs));
  expect([buckets.boundaries[0], max]).toEqual([0.001, slowest / 1000]);
  await early.close();
  expect((await collect())['toolcrib.waiting.calls']).toEqual([[1]]);
  await late.close();
  expect((await collect())['toolcrib.waiting.calls']).toEqual([[0]]);
});
