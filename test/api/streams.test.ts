import fc from 'fast-check';
import { createToolbox, defineTool, LoopError, runLoop } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { APIS, fakeApi, modelOver, streamOf } from '../support/fake-api.ts';
import { call, saved, shop, statusesOf } from '../support/fake-shop.ts';
import { sse } from '../support/fakes/shared.ts';

async function play(api, events, { toolbox, ran } = shop()) {
  const fake = fakeApi(api, [streamOf(sse(events)), 'Done.']);
  const heard = [];
  const result = await runLoop({
    model: fake.model(),
    toolbox,
    prompt: 'Go.',
    stream: true,
    onEvent: (event) => heard.push(event),
  });
  return { ran, fake, heard, result };
}

const chunks = (deltas, finish_reason = 'stop') => [
  ...deltas.map((delta) => ({ choices: [{ delta }] })),
  { choices: [{ delta: {}, finish_reason }] },
];
const fragment = (id, name, args, index?) => ({ tool_calls: [{ index, id, function: { name, arguments: args } }] });

describe('Chat fragments', () => {
  const [name, start, endA, endB, _] = ['get_order', '{"orderId":', '"A"}', '"B"}', undefined];

  test.each([undefined, 0])('stream-deltas-without-index (index: %s)', async (index) => {
    const fragments = [
      ['p', name, start],
      [_, _, endA],
      ['q', name, start + endB],
    ];
    const { ran, fake } = await play('openai-chat', chunks(fragments.map((each) => fragment(...each, index))));
    expect(ran).toEqual(['get_order A', 'get_order B']);
    expect(fake.calls().map(({ id }) => id)).toEqual(['p', 'q']);
  });

  test.each([
    [
      'no ids or indexes',
      [
        [_, name, start],
        [_, _, endA],
        [_, name, start + endB],
      ],
    ],
    [
      'no ids, and names ahead of arguments',
      [
        [_, name, ''],
        [_, _, start + endA],
        [_, name, ''],
        [_, _, start + endB],
      ],
    ],
    [
      'one id for both, and no index',
      [
        ['p', name, start + endA],
        ['p', name, start],
        ['p', _, endB],
      ],
    ],
    [
      'one id, two indexes, interleaved',
      [
        ['p', name, start, 0],
        ['p', name, start, 1],
        ['p', _, endA, 0],
        ['p', _, endB, 1],
      ],
    ],
    [
      'interleaved with ids alone',
      [
        ['p', name, start],
        ['q', name, start],
        ['p', _, endA],
        ['q', _, endB],
      ],
    ],
    [
      'the id and name in every fragment',
      [
        ['p', name, start, 0],
        ['p', name, endA, 0],
        ['p', name, '', 0],
        ['q', name, start + endB, 1],
      ],
    ],
    [
      'empty ids and names',
      [
        ['p', name, '', 0],
        ['', '', start + endA, 0],
        ['q', name, start, 1],
        [null, null, endB, 1],
      ],
    ],
    [
      'a new id in every fragment',
      [
        ['1', name, start, 0],
        ['2', _, endA, 0],
        ['3', name, start, 1],
        ['4', _, endB, 1],
      ],
    ],
    [
      'each call sent again whole',
      [
        ['p', name, start, 0],
        [_, _, endA, 0],
        ['p', name, start + endA, 0],
        ['q', name, start + endB, 1],
      ],
    ],
    [
      'the name after the arguments',
      [
        ['p', _, start + endA, 0],
        [_, name, _, 0],
        ['q', name, start + endB, 1],
      ],
    ],
    [
      'arguments as objects',
      [
        ['p', name, { orderId: 'A' }, 0],
        ['q', name, { orderId: 'B' }, 1],
      ],
    ],
  ])('%s', async (_title, fragments) => {
    const { ran, result } = await play('openai-chat', chunks(fragments.map((each) => fragment(...each))));
    expect([...statusesOf(result), ...ran]).toEqual(['ok', 'ok', 'get_order A', 'get_order B']);
  });

  test('fields that only some servers have are put together and sent back', async () => {
    const detail = (fields) => ({
      role: 'assistant',
      reasoning_details: [{ type: 'reasoning.text', index: 0, format: 'f', ...fields }],
    });
    const sealed = { type: 'reasoning.encrypted', index: 0, data: 'x' };
    const deltas = [
      detail({ text: 'Let me ' }),
      detail({ text: 'see.' }),
      detail({ signature: 's' }),
      { reasoning_details: [sealed] },
    ];
    const { fake } = await play('openai-chat', chunks([...deltas, fragment('p', name, start + endA)]));
    expect(fake.requests[1].body.messages[1]).toMatchObject({
      role: 'assistant',
      reasoning_details: [
        { type: 'reasoning.text', index: 0, format: 'f', text: 'Let me see.', signature: 's' },
        sealed,
      ],
    });
  });

  test('a server may answer whole when asked to stream, and its text is still heard', async () => {
    const texts = [];
    const fake = fakeApi('openai-chat', [
      Response.json({ choices: [{ message: { content: 'Hi.' }, finish_reason: 'stop' }] }),
    ]);
    await runLoop({
      model: fake.model(),
      toolbox: shop().toolbox,
      prompt: 'Go.',
      stream: true,
      onEvent: ({ text }) => text && texts.push(text),
    });
    expect(texts).toEqual(['Hi.']);
  });
});

test('an event named error is one, whatever it holds', async () => {
  const error =
    'event: error\ndata: {"code":500,"message":"Failed to parse input at pos 23","type":"server_error"}\n\n';
  const fake = fakeApi('anthropic', [streamOf([error]), 'Sorry.']);
  await runLoop({ model: fake.model(), toolbox: shop().toolbox, prompt: 'Go.', stream: true });
  expect(fake.requests[1].body.messages.at(-1).content).toContain('Failed to parse input');
});

describe("Vertex's partial arguments", () => {
  const part = (functionCall, rest = {}) => ({
    candidates: [{ content: { parts: [{ functionCall, thoughtSignature: functionCall.name && 's' }] }, ...rest }],
  });
  const stream = (partialArgs, last = {}) => [
    part({ name: 'get_order', willContinue: true }),
    ...partialArgs.map((piece) => part({ partialArgs: [piece], willContinue: true })),
    part(last, { finishReason: 'STOP' }),
  ];

  test('are put together', async () => {
    const pieces = [
      { jsonPath: '$.a.b[0]', stringValue: 'x' },
      { jsonPath: '$.a.b[0]', stringValue: 'y' },
      { jsonPath: "$.a.b[1]['c.d']", numberValue: 0 },
      { jsonPath: '$.__proto__.e', boolValue: false },
      { jsonPath: '$.f', nullValue: 'NULL_VALUE' },
    ];
    const { fake } = await play('gemini', stream(pieces));
    expect(JSON.stringify(fake.calls()[0].args)).toBe('{"a":{"b":["xy",{"c.d":0}]},"__proto__":{"e":false},"f":null}');
    expect({}.e).toBeUndefined();
  });

  test.each([
    ['never end', [], { willContinue: true }],
    ['skip far into a list', [{ jsonPath: '$.a[999999999]', numberValue: 1 }], {}],
    ['have no path', [{ jsonPath: 'note', stringValue: 'x' }], {}],
  ])('run nothing if they %s', async (_, pieces, last) => {
    const { result } = await play('gemini', stream([{ jsonPath: '$.orderId', stringValue: 'A' }, ...pieces], last));
    expect(statusesOf(result)).toEqual(['not_run']);
  });
});

describe('partial arguments', () => {
  const toolWith = (properties, more = {}) => ({
    toolbox: createToolbox({
      tools: [
        defineTool({
          name: 'save',
          description: 'Saves.',
          effect: 'read',
          inputSchema: { type: 'object', properties },
          run: () => 'Saved.',
          ...more,
        }),
      ],
    }),
  });
  const streamed = (pieces, tools) =>
    play(
      'openai-chat',
      chunks([fragment('p', 'save', '', 0), ...pieces.map((piece) => fragment(undefined, undefined, piece, 0))]),
      tools,
    );

  test('add up to the arguments, wherever the text is split', async () => {
    const scalar = { type: ['string', 'number', 'boolean', 'null'] };
    const tools = toolWith({
      'a "b"': scalar,
      rows: { type: 'array', items: { type: 'object', properties: { cell: scalar } } },
    });
    const value = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.string(),
      fc.float({ min: 0.5, max: 1024 }),
      fc.boolean(),
      fc.constant(null),
    );
    const args = fc.record({
      'a "b"': value,
      rows: fc.array(fc.record({ cell: value }), { minLength: 1, maxLength: 3 }),
    });
    const property = fc.asyncProperty(
      args,
      fc.integer({ min: 1, max: 9 }),
      fc.boolean(),
      async (given, size, escaped) => {
        const plain = JSON.stringify(given, null, size % 2);
        const text = escaped
          ? plain.replace(/[^\0-~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)
          : plain;
        const { heard } = await streamed(text.match(new RegExp(`.{1,${size}}`, 'gs')), tools);
        const shown = { rows: [] };
        for (const { path, value } of heard.filter(({ type }) => type === 'call_delta')) {
          if (path.length > 1) shown.rows[path[1]] ??= {};
          const parent = path.length > 1 ? shown.rows[path[1]] : shown;
          parent[path.at(-1)] = typeof value === 'string' ? (parent[path.at(-1)] ?? '') + value : value;
          expect(String(value).isWellFormed()).toBe(true);
        }
        expect(shown).toEqual(saved(given));
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  const text = { type: 'string' };
  test.each([
    ['a well-known name', { note: text, password: text }, {}, { note: 'It is hunter2', password: 'hunter2' }],
    ['a marked field', { code: { ...text, writeOnly: true } }, {}, { code: 'hunter2' }],
    ['a listed field', { code: text }, { secrets: ['code'] }, { code: 'hunter2' }],
    ['a stray key', { note: text }, {}, { pasword: 'hunter2' }],
    [
      'a map',
      { env: { type: 'object', additionalProperties: text } },
      {},
      { env: [{ key: 'API_KEY', value: 'hunter2' }] },
    ],
    ['a free-form value', { config: { type: 'object' } }, {}, { config: '{"password":"hunter2"}' }],
  ])('and all other events hold no secret in %s', async (_, properties, more, args) => {
    const { heard } = await streamed([JSON.stringify(args)], toolWith(properties, more));
    expect(heard.map(({ type }) => type)).toContain('result');
    expect(JSON.stringify(heard)).not.toContain('hunter2');
  });
});

test("events hold no handler's error", async () => {
  const get_order = () => Promise.reject(new Error('postgres://admin:hunter2@db'));
  const { heard, result } = await play(
    'openai-chat',
    chunks([fragment('p', 'get_order', '{"orderId":"A"}')]),
    shop({ handlers: { get_order } }),
  );
  expect(result.outcomes[0].error.message).toContain('hunter2');
  expect(JSON.stringify(heard)).not.toContain('hunter2');
  expect(heard.map(({ type }) => type).join(' ')).toBe('step call_start call_delta call decision result step text end');
});

describe.each(APIS.filter((api) => api !== 'bedrock'))('%s, with any field of a response replaced', (api) => {
  const junk = fc.constantFrom('null', '7', '""', '"x"', '[]', '{}', '[null]', 'true', '{"__proto__":{"polluted":1}}');
  const VALUE = /(?<=":)("[^"\\]*"|\d+|null|true|false|\[[^[\]]*\]|\{[^{}]*\})/g;

  test.each([false, true])('fails only as a failed request, if at all (stream: %s)', async (stream) => {
    const { toolbox } = shop();
    const property = fc.asyncProperty(fc.nat(), junk, async (place, replacement) => {
      const fake = fakeApi(api, [{ thinking: true, text: 'Yes.', calls: [call('get_order', 'A')] }]);
      async function fetch(url, init) {
        const response = await fake.fetch(url, init);
        const text = await response.text();
        let left = place % text.match(VALUE).length;
        return new Response(
          text.replace(VALUE, (value) => (left-- ? value : replacement)),
          response,
        );
      }
      const result = await runLoop({
        model: modelOver(api, fetch, { maxRetries: 0 }),
        toolbox,
        prompt: 'Go.',
        stream,
        maxSteps: 1,
      }).catch((error) => error);
      if (result instanceof LoopError)
        expect([result.cause.name, /connection/.test(result.message)]).toEqual(['ModelError', false]);
      expect([saved(result.conversation).version, {}.polluted]).toEqual([1, undefined]);
    });
    await fc.assert(property, { seed: 1, numRuns: 80 });
  });
});
