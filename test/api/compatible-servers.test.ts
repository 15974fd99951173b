import { runLoop } from 'toolcrib';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { fakeApi, responseOf, streamOf } from '../support/fake-api.ts';
import { ALLOW_WRITES, call, shop, statusesOf } from '../support/fake-shop.ts';
import { sse } from '../support/fakes/shared.ts';

const _ = undefined;
const NAME = 'print_label';
const WHOLE = '{"orderId":"A"}';
const DONE = 'data: [DONE]\n\n';
const EVENT_APIS = ['anthropic', 'openai-chat', 'openai-responses', 'gemini'];

async function play(api, first, { settings, ...options } = {}) {
  const { toolbox, ran } = shop({ rules: ALLOW_WRITES });
  const fake = fakeApi(api, [first, 'Done.']);
  const events = [];
  const model = fake.model({ maxRetries: 0, ...settings });
  const onEvent = (event) => events.push(event);
  const result = await runLoop({ model, toolbox, prompt: 'Go.', stream: true, onEvent, ...options }).catch((e) => e);
  return { result, ran, fake, events };
}

const chunk = (delta, finish_reason = null, index = 0) => ({ choices: [{ index, delta, finish_reason }] });
const fragment = ([id, name, args]) => chunk({ tool_calls: [{ index: 0, id, function: { name, arguments: args } }] });
const chatStream = (fragments) => streamOf([...sse([...fragments.map(fragment), chunk({}, 'tool_calls')]), DONE]);

afterEach(() => vi.useRealTimers());

describe('one id at one index is one call', () => {
  const ARGUMENTS = [
    ['a placeholder first', ['{}', WHOLE]],
    ['a placeholder, then pieces', ['{ }', '{"orderId"', ':"A"}']],
    ['a placeholder last', [WHOLE, '{}']],
    ['all the text so far', ['{', '{"order', '{"orderId":"A', WHOLE, WHOLE]],
    ['a placeholder, then all the text so far', ['{}', '{"order', WHOLE]],
    ['the whole again, spaced differently', ['{"orderId"', ':"A"}', '{ "orderId": "A" }']],
    ['the pieces again', ['{"orderId"', ':"A"}', '{"orderId"', ':"A"}']],
    ['objects that grow', ['{"note":"x"}', '{"note":"x","orderId":"A"}']],
  ];

  describe.each(ARGUMENTS)('with %s', (title, pieces) => {
    test.each([
      ['in the first fragment', (piece, i) => (i ? [_, _, piece] : ['p', NAME, piece])],
      ['in every fragment', (piece) => ['p', NAME, piece]],
    ])('and the id and name %s', async (_where, asFragment) => {
      const { result, ran, events } = await play('openai-chat', chatStream(pieces.map(asFragment)));
      expect([...statusesOf(result), ...ran]).toEqual(['ok', 'print_label A']);
      expect(events.filter(({ type }) => type === 'call_start')).toHaveLength(1);
      const shown = events.filter(({ path }) => path?.[0] === 'orderId').map(({ value }) => value);
      if (title.includes('so far')) expect(shown.join('')).toBe('A');
    });

    test('on Anthropic', async () => {
      const opening = {
        type: 'content_block_start',
        index: 0,
        content_block: { type: 'tool_use', id: 'p', name: NAME, input: {} },
      };
      const events = pieces.flatMap((partial_json) => [
        opening,
        { type: 'content_block_delta', index: 0, delta: { type: 'input_json_delta', partial_json } },
      ]);
      const ending = [{ type: 'message_delta', delta: { stop_reason: 'tool_use' } }, { type: 'message_stop' }];
      const { result, ran } = await play('anthropic', streamOf(sse([...events, ...ending])));
      expect([...statusesOf(result), ...ran]).toEqual(['ok', 'print_label A']);
    });
  });

  test.each([[['{}', WHOLE]], [[WHOLE, WHOLE]]])('also with no id: %j', async (pieces) => {
    const { result } = await play('openai-chat', chatStream(pieces.map((piece) => [_, NAME, piece])));
    expect(statusesOf(result)).toEqual(['ok']);
  });

  test('so two arguments that disagree run nothing', async () => {
    const { result, ran } = await play(
      'openai-chat',
      chatStream([WHOLE, '{"orderId":"B"}'].map((text) => ['p', NAME, text])),
    );
    expect([...statusesOf(result), ...ran]).toEqual(['invalid']);
  });

  test('and pieces that only look like a repeat are joined', async () => {
    const { fake } = await play(
      'openai-chat',
      chatStream(['{"a":', '{"a":', '{}', '}}'].map((text) => ['p', NAME, text])),
    );
    expect(fake.calls()[0].args).toEqual({ a: { a: {} } });
  });

  describe.each([...EVENT_APIS, 'bedrock', 'ollama'])('%s', (api) => {
    test.each([false, true])('drops a placeholder that comes as a call of its own (stream: %s)', async (stream) => {
      const calls = [{ id: 'p', name: NAME, args: {} }, call(NAME, 'A', { id: 'p' })];
      const { result, ran } = await play(api, { calls }, { stream });
      expect([result.status, ...statusesOf(result), ...ran]).toEqual(['done', 'ok', 'print_label A']);
    });
  });
});

test.each([
  ['in pieces', ['print_', 'label']],
  ['as all of it so far', ['pri', 'print_', NAME]],
])('a name may come %s', async (_title, names) => {
  const fragments = [...names.map((name, i) => [i ? _ : 'p', name, '']), [_, _, WHOLE]];
  const { ran, events } = await play('openai-chat', chatStream(fragments));
  expect([ran, events.find(({ type }) => type === 'call_start').tool]).toEqual([['print_label A'], NAME]);
});

describe.each([...EVENT_APIS, 'bedrock', 'ollama'])('a decorated name on %s', (api) => {
  test.each([
    'functions.print_label',
    'default_api:print_label',
    'functions.print_label:0',
    'print_label<|channel|>commentary',
  ])('%s is the tool, in the loop and in answer', async (name) => {
    const { ran, fake, events } = await play(api, { calls: [call(name, 'A')] });
    expect([ran, events.find(({ type }) => type === 'call_start').tool]).toEqual([['print_label A'], NAME]);
    expect(fake.requests[1].text).not.toMatch(/functions.print|default_api|channel/);
    const answer = await shop({ rules: ALLOW_WRITES })
      .toolbox.for(api)
      .answer(responseOf(api, { calls: [call(name, 'A')] }), { key: 'k' });
    expect(statusesOf(answer)).toEqual(['ok']);
  });

  test('of another namespace is unknown', async () => {
    expect(statusesOf((await play(api, { calls: [call('billing.print_label', 'A')] })).result)).toEqual([
      'unknown_tool',
    ]);
  });
});

describe.each(EVENT_APIS)('a stream of %s', (api) => {
  const calls = [call(NAME, 'A')];

  test('may hold events with no object', async () => {
    const idle = [': keepalive', 'ping', 'null', '""', '[]', '{}', ''].map((data) => `data: ${data}\n\n`).join('');
    const { ran } = await play(api, { calls, edit: (chunks) => chunks.flatMap((each) => [idle, each]) });
    expect(ran).toEqual(['print_label A']);
  });

  test('may not hold the rest of a damaged event', async () => {
    const { result, ran } = await play(api, { calls, edit: (chunks) => chunks.toSpliced(1, 0, 'data: 00"}}]}\n\n') });
    expect([result.message, ran]).toEqual([expect.stringContaining('broke off'), []]);
  });

  test('may stay open after its end', async () => {
    const edit = (chunks) => (api === 'gemini' ? [...chunks, DONE] : chunks);
    expect((await play(api, { calls, edit, hang: true })).ran).toEqual(['print_label A']);
  });

  test.each([
    ': keepalive\n\n',
    'data: : keepalive\n\n',
    'event: ping\ndata: {"type":"ping"}\n\n',
    sse([chunk({ content: '' })])[0],
  ])('is not kept alive by %j', async (keepAlive) => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
    function* stalled() {
      for (let i = 0; i < 50; i++) {
        vi.advanceTimersByTime(1000);
        yield keepAlive;
      }
    }
    const { result } = await play(api, () => streamOf(stalled()), { settings: { idleTimeout: '10s' } });
    expect(result.message).toContain('silent for 10000 ms');
  });
});

test('blank lines do not keep a whole response alive', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
  function* stalled() {
    for (let i = 0; i < 50; i++) yield vi.advanceTimersByTime(1000) && '\n  \n';
  }
  const { result } = await play('openai-chat', () => streamOf(stalled()), {
    stream: false,
    settings: { idleTimeout: '10s' },
  });
  expect(result.message).toContain('silent for 10000 ms');
});

test('a stream that was left open is closed soon after its end', async () => {
  const cancel = vi.fn();
  const start = (stream) => stream.enqueue(Buffer.from(sse([chunk({ content: 'Hi.' }, 'stop')]) + DONE));
  expect((await play('openai-chat', new Response(new ReadableStream({ start, cancel })))).result.text).toBe('Hi.');
  await vi.waitFor(() => expect(cancel).toHaveBeenCalled(), 30_000);
});

describe('with no finish reason', () => {
  test('[DONE] ends a whole call', async () => {
    expect((await play('openai-chat', streamOf([...sse([fragment(['p', NAME, WHOLE])]), DONE]))).ran).toEqual([
      'print_label A',
    ]);
  });

  test.each([
    ['there is no [DONE]', sse([fragment(['p', NAME, WHOLE])])],
    ['the arguments have not begun', [...sse([fragment(['p', NAME, ''])]), DONE]],
    ['nothing came', [...sse([chunk({ role: 'assistant' })]), DONE]],
  ])('the response is broken if %s', async (_title, chunks) => {
    const { result, ran } = await play('openai-chat', streamOf(chunks));
    expect([result.message, ran]).toEqual([expect.stringContaining('broke off'), []]);
  });
});

test.each([
  ['openai-chat', 'TOOL_CALLS', 'ok'],
  ['openai-chat', 'tool-calls', 'ok'],
  ['openai-chat', 'toolCalls', 'ok'],
  ['openai-chat', 'LENGTH', 'not_run'],
  ['anthropic', 'TOOL_USE', 'ok'],
  ['gemini', 'stop', 'ok'],
  ['ollama', 'STOP', 'ok'],
])('%s may spell its reason %s', async (api, stop, status) => {
  expect(statusesOf((await play(api, { calls: [call(NAME, 'A')], stop })).result)).toEqual([status]);
});

describe("an error's nested detail is shown", () => {
  const words = 'At most 64 tools.';
  const wrapped = {
    code: 400,
    message: 'Provider returned error',
    metadata: { raw: JSON.stringify({ error: { message: words } }) },
  };

  test.each([
    { error: wrapped },
    { error: { message: 'Failed', metadata: { raw: words } } },
    { error: { message: 'Failed', innererror: { message: words } } },
    { error: { message: 'Failed', details: [{ fieldViolations: [{ field: 'tools', description: words }] }] } },
    { message: { detail: [{ loc: ['body', 'tools'], msg: words, input: 'the prompt' }] } },
    { errors: [{ message: words }] },
  ])('%j', async (body) => {
    const { result } = await play('openai-chat', Response.json(body, { status: 400 }));
    expect(result.message).toContain(words);
    expect(result.message).not.toMatch(/the prompt|\{/);
  });

  test.each([
    ['openai-chat', { choices: [{ delta: {}, finish_reason: 'error', error: wrapped }] }],
    ['openai-responses', { type: 'response.failed', response: { output: [], error: wrapped } }],
  ])('in a stream of %s', async (api, event) => {
    expect((await play(api, streamOf(sse([event])))).result.message).toContain(words);
  });
});

test("Vertex's paths may close a list or an object", async () => {
  const partialArgs = [
    { jsonPath: '$.tags[0]', stringValue: 'x' },
    ...['$.tags[]', '$.none[]', '$.rows[0]{}', '$.empty{}', '$.{}'].map((jsonPath) => ({ jsonPath })),
  ];
  const parts = [{ functionCall: { name: NAME, partialArgs }, thoughtSignature: 's' }];
  const { fake } = await play(
    'gemini',
    streamOf(sse([{ candidates: [{ content: { parts }, finishReason: 'STOP' }] }])),
  );
  expect(fake.calls()[0].args).toEqual({ tags: ['x'], none: [], rows: [{}], empty: {} });
});

test('calls in a second choice of a stream run, if the first announces them', async () => {
  const second = { ...fragment(['p', NAME, WHOLE]).choices[0], index: 1, finish_reason: 'tool_calls' };
  const events = [chunk({ content: 'Printing.' }), { choices: [second] }, chunk({}, 'tool_calls')];
  expect((await play('openai-chat', streamOf(sse(events)))).ran).toEqual(['print_label A']);
});

describe('a write never runs without the arguments that were streamed for it', () => {
  const PIECES = ['{"order', 'Id":', '"A"}'];

  test.each([
    ['its id', 'p'],
    ['no id', _],
  ])('when each fragment has a new index, and %s', async (_title, id) => {
    const fragments = [
      { index: 0, id: 'p', function: { name: NAME, arguments: '' } },
      ...PIECES.map((piece, i) => ({ index: i + 1, id, function: { arguments: piece } })),
    ];
    const events = [...fragments.map((each) => chunk({ tool_calls: [each] })), chunk({}, 'tool_calls')];
    const { result, ran } = await play('openai-chat', streamOf([...sse(events), DONE]));
    expect([...statusesOf(result), ...ran]).toEqual(['ok', 'print_label A']);
  });

  test.each(['null', '""', '[]'])('when the placeholder is %s', async (placeholder) => {
    const fragments = [placeholder, ...PIECES].map((piece) => ['p', NAME, piece]);
    const { result, ran } = await play('openai-chat', chatStream(fragments));
    expect([...statusesOf(result), ...ran]).toEqual(['ok', 'print_label A']);
  });

  const item = { type: 'function_call', id: 'fc', call_id: 'p', name: NAME, arguments: '' };
  const message = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Printing.' }] };

  test.each([
    ['has the call with no arguments', [item]],
    ['has the call with a placeholder', [{ ...item, arguments: '{}' }]],
    ['lacks the call', [message]],
  ])('when the last event of Responses %s', async (_title, output) => {
    const events = [
      { type: 'response.output_item.added', output_index: 0, item },
      ...PIECES.map((delta) => ({ type: 'response.function_call_arguments.delta', output_index: 0, delta })),
      { type: 'response.function_call_arguments.done', output_index: 0, arguments: '' },
      { type: 'response.completed', response: { id: 'r', output } },
    ];
    const { result, ran } = await play('openai-responses', streamOf(sse(events)));
    expect([...statusesOf(result), ...ran]).toEqual(['ok', 'print_label A']);
  });
});

describe('a call is found', () => {
  const toolCall = { id: 'p', type: 'function', function: { name: NAME, arguments: WHOLE } };

  test.each([
    ['in a chunk that has a whole message', { message: { tool_calls: [toolCall] } }],
    ['once, in a chunk with a delta too', { delta: { tool_calls: [toolCall] }, message: { tool_calls: [toolCall] } }],
    ['with no list around it', { delta: { tool_calls: toolCall } }],
  ])('%s', async (_title, choice) => {
    const stream = streamOf([...sse([{ choices: [{ ...choice, finish_reason: 'stop' }] }]), DONE]);
    expect((await play('openai-chat', stream)).ran).toEqual(['print_label A']);
  });

  test('with no list around it, in a whole response', async () => {
    const response = { id: 'r', choices: [{ message: { tool_calls: toolCall }, finish_reason: 'stop' }] };
    const { outcomes } = await shop({ rules: ALLOW_WRITES }).toolbox.for('openai-chat').answer(response);
    expect(outcomes.map(({ status }) => status)).toEqual(['ok']);
  });

  test('in a stream that was not asked for', async () => {
    const bodies = [chunk({ tool_calls: [toolCall] }, 'tool_calls'), chunk({ content: 'Done.' }, 'stop')];
    const headers = { 'content-type': 'text/event-stream' };
    const fetch = async () => new Response(sse([bodies.shift()]).join(''), { headers });
    const { result, ran } = await play('openai-chat', 'Unused.', { stream: false, settings: { fetch } });
    expect([result.text, ...ran]).toEqual(['Done.', 'print_label A']);
  });
});
