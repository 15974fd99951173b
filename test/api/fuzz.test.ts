import fc from 'fast-check';
import { runLoop } from 'toolcrib';
import { bedrock } from 'toolcrib/models';
import { describe, expect, test } from 'vitest';
import { APIS, fakeApi, modelOver, streamOf } from '../support/fake-api.ts';
import { ALLOW_WRITES, call, saved, shop } from '../support/fake-shop.ts';
import { bedrockClient } from '../support/fakes/bedrock.ts';

const RUNS = { seed: 20_270_102, numRuns: 60 };
const TURN = { text: 'Looking.', thinking: true, calls: [call('get_order', 'A'), call('refund_order', 'B')] };
const KEYS = ['__proto__', 'constructor', 'prototype', 'toString', 'index', 'id', 'type', 'content', 'partialArgs'];
const DEEP = 'a deep value';

const odd = fc.oneof(
  fc.constantFrom(null, '', -1, 2 ** 32, 0.5, true, [], [null], {}, DEEP, '{"__proto__":{"polluted":1}}', ...KEYS),
  fc.constant(JSON.parse('{"__proto__":{"polluted":1},"constructor":{"prototype":{"polluted":1}},"toString":1}')),
  fc.constant([{ jsonPath: '$.__proto__.polluted', numberValue: 1 }]),
  fc.jsonValue({ maxDepth: 2 }),
);
const edits = fc.array(
  fc.record({
    at: fc.nat(),
    how: fc.constantFrom('set', 'set', 'add', 'drop'),
    key: fc.constantFrom(...KEYS),
    value: odd,
  }),
  { minLength: 1, maxLength: 4 },
);

const placesIn = (node) =>
  typeof node === 'object' && node ? Object.keys(node).flatMap((key) => [[node, key], ...placesIn(node[key])]) : [];

function mutate(events, changes) {
  const copy = saved(events);
  for (const { at, how, key: newKey, value } of changes) {
    const places = placesIn(copy);
    const [parent, key] = places[at % places.length] ?? [copy, 0];
    const target = how === 'add' && !Array.isArray(parent) ? newKey : key;
    if (how !== 'drop')
      Object.defineProperty(parent, target, { value: saved(value), enumerable: true, configurable: true });
    else if (Array.isArray(parent)) parent.splice(key, 1);
    else delete parent[key];
  }
  return copy;
}

const jsonOf = (event) => JSON.stringify(event).replaceAll(`"${DEEP}"`, `${'{"a":'.repeat(9000)}1${'}'.repeat(9000)}`);

/** The JSON values of one good response: its events, or its body alone. */
async function goodEvents(api, stream) {
  const { fetch } = fakeApi(api, [TURN]);
  if (api === 'bedrock') {
    const input = { modelId: 'm', messages: [{ role: 'user', content: [{ text: 'Go.' }] }] };
    if (!stream) return [await bedrockClient(fetch).converse(input)];
    const events = [];
    for await (const event of (await bedrockClient(fetch).converseStream(input)).stream) events.push(event);
    return events;
  }
  let body = '';
  async function record(url, init) {
    body = await (await fetch(url, init)).text();
    return new Response(body);
  }
  await runLoop({ model: modelOver(api, record), toolbox: shop().toolbox, prompt: 'Go.', stream, maxSteps: 1 });
  return body.match(/\{.*\}/g).map((line) => JSON.parse(line));
}

function modelGiving(api, stream, events, damage = (text) => text) {
  if (api === 'bedrock') {
    const client = { converse: async () => events[0] ?? {}, converseStream: async () => ({ stream: events }) };
    return bedrock({ model: 'm', client, maxRetries: 0 });
  }
  const frame = (text) => (stream && api !== 'ollama' ? `data: ${text}\n\n` : `${text}\n`);
  return modelOver(api, async () => streamOf([damage(events.map(jsonOf).map(frame).join(''))]), { maxRetries: 0 });
}

/** The run ends in a result or an API's error, its conversation is JSON, and no handler has had wrong arguments. */
async function survives(model, stream) {
  const { toolbox, ran } = shop({ rules: ALLOW_WRITES });
  const ended = await runLoop({ model, toolbox, prompt: 'Go.', stream, maxSteps: 1, onEvent: JSON.stringify }).catch(
    (error) => {
      expect(error.cause?.name, error.cause?.stack).toBe('ModelError');
      expect(error.message).not.toContain('The connection to');
      return error;
    },
  );
  expect(saved(ended.conversation).turn).toBeUndefined();
  expect(ran.join()).not.toMatch(/undefined|\[object/);
  expect([{}.polluted, [].polluted, Object.polluted]).toEqual([undefined, undefined, undefined]);
}

describe.each(APIS)('%s', (api) => {
  test.each([false, true])('survives responses with odd values (stream: %s)', async (stream) => {
    const events = await goodEvents(api, stream);
    const property = fc.asyncProperty(edits, (changes) =>
      survives(modelGiving(api, stream, mutate(events, changes)), stream),
    );
    await fc.assert(property, RUNS);
  });

  test.skipIf(api === 'bedrock').each([false, true])('survives damaged text (stream: %s)', async (stream) => {
    const events = await goodEvents(api, stream);
    const junk = fc.constantFrom('', '"', '\\', '{', '}', '\n', '\r\n\r\n', '\0', 'data:', '\ud800');
    const property = fc.asyncProperty(fc.nat(), fc.nat(40), junk, (place, length, inserted) => {
      const damage = (text) =>
        text.slice(0, place % text.length) + inserted + text.slice((place % text.length) + length);
      return survives(modelGiving(api, stream, events, damage), stream);
    });
    await fc.assert(property, { ...RUNS, numRuns: 20 });
  });
});
