import type { MeterProvider } from '@opentelemetry/api';
import type { Call, Ending } from '../call/call.ts';
import type { GateState } from '../state.ts';
import { openTelemetry } from './tracing.ts';
import { waitingIn } from './waiting.ts';

/** The default bounds of a histogram suit milliseconds, and the conventions want seconds. */
const BOUNDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];

const instruments = new WeakMap<MeterProvider, ReturnType<typeof createInstruments>>();

function createInstruments(provider: MeterProvider) {
  const meter = provider.getMeter('toolcrib');
  // A toolbox that is made for one request, and never closed, must not be kept alive by its metrics.
  const gates = new Set<WeakRef<GateState>>();
  const count = meter.createObservableGauge('toolcrib.waiting.calls', {
    description: 'The calls that wait for a person.',
    unit: '{call}',
  });
  const age = meter.createObservableGauge('toolcrib.waiting.oldest_age', {
    description: 'How long the oldest of those has waited.',
    unit: 's',
  });
  meter.addBatchObservableCallback(
    async (result) => {
      for (const gate of gates) if (gate.deref()?.closing.aborted ?? true) gates.delete(gate);
      const stores = new Set(
        [...gates].flatMap((gate) => (gate.deref()?.hasChosenStore() ? (gate.deref()?.store() ?? []) : [])),
      );
      const all = await Promise.all([...stores].map((store) => waitingIn(store)));
      result.observe(
        count,
        all.reduce((sum, { calls }) => sum + calls, 0),
      );
      result.observe(age, all.reduce((most, { oldestMs }) => Math.max(most, oldestMs), 0) / 1000);
    },
    [count, age],
  );
  return {
    gates,
    known: new WeakSet<GateState>(),
    calls: meter.createCounter('toolcrib.calls', { description: 'Calls, by how they ended.', unit: '{call}' }),
    duration: meter.createHistogram('toolcrib.handler.duration', {
      description: 'How long handlers ran.',
      unit: 's',
      advice: { explicitBucketBoundaries: BOUNDS },
    }),
  };
}

/** If the user has a meter, makes the gauges cover this toolbox, and gives the other instruments. */
export function instrumentsFor(gate: GateState) {
  const provider = openTelemetry()?.metrics;
  if (!provider) return undefined;
  const found = instruments.get(provider) ?? createInstruments(provider);
  instruments.set(provider, found);
  if (!found.known.has(gate)) found.gates.add(new WeakRef(gate));
  found.known.add(gate);
  return found;
}

export function measure({ gate, tool }: Call, { reply, durationMs }: Ending): void {
  const found = instrumentsFor(gate);
  if (!found) return;
  // A name that the model made up would begin a new series each time.
  const attributes = { ...(tool && { 'gen_ai.tool.name': tool.name }), 'toolcrib.status': reply.status };
  found.calls.add(1, attributes);
  if (durationMs !== undefined) found.duration.record(durationMs / 1000, attributes);
}
