import { inspect } from 'node:util';
import { dialects, LoopError, runLoop, ToolError } from 'toolcrib';
import { anthropic, bedrock, ollama, openaiChat } from 'toolcrib/models';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { API_KEY, APIS, fakeApi, modelOver, streamOf } from '../support/fake-api.ts';
import { ALLOW_WRITES, call, saved, shop, statusesOf } from '../support/fake-shop.ts';
import { awsFrame } from '../support/fakes/bedrock.ts';

const failure = (status, error, headers = {}) => Response.json({ error }, { status, headers });

async function run(api, script, { settings, toolbox = shop({ rules: ALLOW_WRITES }).toolbox, ...options } = {}) {
  const fake = fakeApi(api, script);
  const retries = [];
  const onEvent = (event) => {
    if (event.type !== 'retry') return;
    retries.push(event);
    if (vi.isFakeTimers()) setImmediate(() => vi.advanceTimersByTime(event.waitMs));
  };
  const result = await runLoop({ model: fake.model(settings), toolbox, prompt: 'Go.', onEvent, ...options }).catch(
    (error) => error,
  );
  return { result, retries, fake, waits: retries.map(({ waitMs }) => waitMs) };
}

const freezeTime = () =>
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'], now: Date.UTC(2027, 0, 1) });

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

describe('retries', () => {
  test('back off, repeat the same request and no call, and then give up with a conversation', async () => {
    freezeTime();
    const { toolbox, ran } = shop({ rules: ALLOW_WRITES });
    const overloaded = [529, 500, 408, 503].map((status) => failure(status, { message: 'Overloaded' }));
    const { result, waits, fake } = await run(
      'anthropic',
      [{ calls: [call('print_label', 'A')] }, ...overloaded, 'Printed.'],
      { toolbox },
    );
    expect(waits.map((wait, i) => wait >= 375 * 2 ** i && wait <= 500 * 2 ** i)).toEqual([true, true, true]);
    expect(new Set(fake.requests.slice(1).map(({ text }) => text)).size).toBe(1);
    expect(result).toBeInstanceOf(LoopError);
    expect([result.status, result.usage.outputTokens]).toEqual([503, 5]);
    expect(result.message).toMatchInlineSnapshot(`
      "The request to anthropic:test-model failed with status 503: Overloaded
      Try again later.
      See node_modules/toolcrib/docs/models.md"
    `);
    expect((await runLoop({ model: fake.model(), toolbox, conversation: saved(result.conversation) })).text).toBe(
      'Printed.',
    );
    expect(ran).toEqual(['print_label A']);
  });

  test.each([
    [{ 'retry-after': '7' }, {}, 7000],
    [{ 'retry-after': '7', 'retry-after-ms': '250' }, {}, 250],
    [{ 'retry-after': 'Fri, 01 Jan 2027 00:00:09 GMT' }, {}, 9000],
    [
      {},
      {
        message: 'Check your plan and billing details.',
        details: [{ '@type': 'google.rpc.RetryInfo', retryDelay: '37s' }],
      },
      37_000,
    ],
  ])('wait as long as the server asks: %j %j', async (headers, error, wait) => {
    freezeTime();
    const { result, waits } = await run('gemini', [failure(429, error, headers), 'Hi.']);
    expect([result.text, waits]).toEqual(['Hi.', [wait]]);
  });

  test.each([
    ['a wait of hours', failure(429, { message: 'Slow down.' }, { 'retry-after': '10800' }), 'Try again in 3 hours'],
    [
      'an empty quota',
      failure(429, { message: 'You exceeded your current quota.', code: 'insufficient_quota' }),
      'billing',
    ],
    [
      'a spend cap',
      failure(429, { type: 'rate_limit_error', message: 'You have reached your spend limit.' }),
      'billing',
    ],
    ['x-should-retry: false', failure(500, { message: 'No.' }, { 'x-should-retry': 'false' }), 'No.'],
    ['a full context', failure(400, { message: 'prompt is too long' }), 'Start a new conversation'],
    ['a redirect', new Response(null, { status: 307, headers: { location: '/elsewhere' } }), 'baseURL'],
    ['a web page', new Response('<html>\n Sign in'), '<html> Sign in'],
    ['another API', Response.json({ choices: [] }), 'no response of the anthropic API'],
  ])('are not made for %s', async (_, response, words) => {
    const { result, retries } = await run('anthropic', [response]);
    expect(result.message).toContain(words);
    expect(retries).toEqual([]);
  });

  test.each([
    [
      'anthropic',
      ['event: error\ndata: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}\n\n'],
    ],
    ['openai-responses', ['data: {"type":"error","code":"server_error","message":"Oops"}\n\n']],
    [
      'openai-responses',
      ['data: {"type":"response.failed","response":{"output":[],"error":{"code":"server_error"}}}\n\n'],
    ],
    ['openai-chat', ['data: {"choices":[{"delta":{},"finish_reason":"error"}]}\n\n']],
    ['openai-chat', ['data: {"choices":[{"del\n\n']],
    ['gemini', ['data: {"error":{"code":503,"message":"Busy"}}\n\n']],
    ['ollama', ['{"error":"the runner stopped"}\n']],
    ['bedrock', [awsFrame({ throttlingException: { message: 'Slow down' } }, 'exception')]],
  ])('follow an error in a stream of %s', async (api, chunks) => {
    freezeTime();
    const { result, retries } = await run(api, [streamOf(chunks), 'Hi.'], { stream: true });
    expect([result.text, retries.length]).toEqual(['Hi.', 1]);
  });

  test('follow a failed connection', async () => {
    freezeTime();
    const refuse = () => Promise.reject(new TypeError('fetch failed', { cause: new Error('ECONNREFUSED') }));
    expect((await run('ollama', [refuse, 'Hi.'])).result.text).toBe('Hi.');
    expect((await run('ollama', [refuse], { settings: { maxRetries: 0 } })).result.message).toMatchInlineSnapshot(`
      "The request to ollama:test-model failed: The connection to 127.0.0.1 failed (ECONNREFUSED).
      Try again later.
      See node_modules/toolcrib/docs/models.md"
    `);
  });

  test('end with an abort while they wait', async () => {
    const controller = new AbortController();
    const onEvent = ({ type }) => type === 'retry' && setImmediate(() => controller.abort());
    const { result } = await run('anthropic', [failure(429, {}, { 'retry-after': '59' })], {
      signal: controller.signal,
      onEvent,
    });
    expect(result.status).toBe('aborted');
  });
});

describe('the idle timeout', () => {
  const settings = { idleTimeout: '10s', maxRetries: 0 };

  test.each(APIS)('ends a request to %s that gets no answer', async (api) => {
    freezeTime();
    const silent = () => new Promise(() => vi.advanceTimersByTime(10_000));
    expect((await run(api, [silent], { settings })).result.message).toContain('silent for 10000 ms');
  });

  test('counts from the last byte', async () => {
    freezeTime();
    function* edit(chunks) {
      for (const chunk of chunks) {
        vi.advanceTimersByTime(2000);
        yield chunk;
      }
    }
    const { result } = await run('anthropic', [{ text: 'A long and slow reply, piece by piece.', edit }], {
      settings,
      stream: true,
    });
    expect(result.status).toBe('done');
  });
});

describe("a model's mistakes", () => {
  test.each([
    ['anthropic', 'schema_enforcement_failed'],
    ['gemini', 'MALFORMED_FUNCTION_CALL'],
    ['bedrock', 'malformed_tool_use'],
  ])('%s, %s: nothing runs, and the same request is sent again', async (api, stop) => {
    const { result, fake } = await run(api, [{ calls: [call('print_label', 'A')], stop }, 'Sorry.']);
    expect([result.status, ...statusesOf(result)]).toEqual(['done', 'not_run']);
    expect(fake.requests[1].text).toBe(fake.requests[0].text);
  });

  test.each([
    [
      'openai-chat',
      () => failure(400, { code: 'tool_use_failed', message: 'It did not match.', failed_generation: '<fn' }),
    ],
    ['openai-chat', () => failure(500, { code: 500, message: 'Failed to parse input at pos 22' })],
    ['ollama', () => failure(500, 'error parsing tool call: raw')],
  ])('%s reports a bad call as an error: the model is told, three times at most', async (api, mistake) => {
    const { result, fake } = await run(api, [mistake, 'Sorry.']);
    expect(result.status).toBe('done');
    expect(fake.requests[1].body.messages.at(-1).content).toContain('could not be read');
    expect((await run(api, [mistake, mistake, mistake])).result).toMatchObject({ status: 'max_steps', steps: 3 });
  });

  test('arguments of any depth leave a conversation that can be saved', async () => {
    const deep = `${'{"a":'.repeat(20_000)}1${'}'.repeat(20_000)}`;
    const body = `{"stop_reason":"tool_use","content":[{"type":"tool_use","id":"a","name":"get_order","input":${deep}}]}`;
    const { result } = await run('anthropic', [new Response(body), 'Sorry.']);
    expect([saved(result.conversation).messages.length, ...statusesOf(result)]).toEqual([4, 'invalid']);
  });

  test('a Responses turn that used the whole output limit is cut off, whatever its status', async () => {
    const calls = [call('print_label', 'A'), { name: 'get_order', args: '{"orderId' }];
    const { result } = await run('openai-responses', [{ calls }], { settings: { body: { max_output_tokens: 5 } } });
    expect([result.status, ...statusesOf(result)]).toEqual(['cut_off', 'not_run', 'not_run']);
  });

  test('the same failing call ends the loop at its third time', async () => {
    const get_order = () => Promise.reject(new ToolError('No such order.'));
    const turns = [...'ABABA'].map((id) => ({ calls: [call('get_order', id)] }));
    const { result } = await run('anthropic', turns, { toolbox: shop({ handlers: { get_order } }).toolbox });
    expect([result.status, result.steps]).toEqual(['max_steps', 5]);
    expect(result.reason).toMatchInlineSnapshot(`"The model made the same failing call to "get_order" 3 times."`);
  });

  test('a failing call may be tried again after each success, up to the step limit', async () => {
    const turns = Array(5)
      .fill([{ calls: [call('no_such_tool', 'A')] }, { calls: [call('print_label', 'A')] }])
      .flat();
    const { result } = await run('anthropic', turns, { maxSteps: 8 });
    expect([result.status, result.reason]).toEqual(['max_steps', 'The model was not done after 8 steps.']);
  });
});

describe('errors', () => {
  test('"grammar too large" halves the strict tools, for this conversation and later ones', async () => {
    const { toolbox } = shop();
    const strictIn = ({ tools }) => tools.filter((tool) => tool.strict).length;
    const reply = (turn) => (body) =>
      strictIn(body) > 1 ? failure(400, { message: 'The compiled grammar is too large' }) : turn;
    const first = await run('anthropic', [reply(), reply({ calls: [call('get_order', 'A')] }), reply('Done.')], {
      toolbox,
    });
    const later = await run('anthropic', [reply('Done.')], { toolbox });
    const resumed = await run('anthropic', [reply('Done.')], { conversation: saved(first.result.conversation) });
    expect([first, later, resumed].map(({ fake }) => fake.requests.map(({ body }) => strictIn(body)))).toEqual([
      [3, 1, 1],
      [1],
      [1],
    ]);
  });

  test.each([
    ['anthropic', { message: 'tools.1.custom.input_schema: JSON schema is invalid' }],
    ['openai-chat', { message: 'Invalid schema.', param: 'tools[1].function.parameters' }],
    ['openai-responses', { message: "Invalid schema for function 'print_label'" }],
    ['gemini', { message: '* GenerateContentRequest.tools[0].function_declarations[1].parameters: bad' }],
  ])('name the tool that %s points at', async (api, error) => {
    expect((await run(api, [failure(400, error)])).result.message).toContain('points at the tool "print_label"');
  });

  test.each(['anthropic', 'bedrock'])('recommend auto when a model on %s refuses a forced choice', async (api) => {
    const { result } = await run(api, [], { settings: { model: 'claude-opus-5-6' }, toolChoice: 'required' });
    expect(result.message).toContain(
      "This model doesn't allow a forced tool choice. Use toolChoice 'auto': strict tools",
    );
  });

  test('say how to use tools on a reasoning model through Chat', async () => {
    expect(
      (await run('openai-chat', [], { settings: { model: 'gpt-5.6-sol' } })).result.message,
    ).toMatchInlineSnapshot(`
      "The request to openai-chat:gpt-5.6-sol failed with status 400: Function tools with reasoning_effort are not supported
      Use openaiResponses for this model, or add body: { reasoning_effort: 'none' }.
      See node_modules/toolcrib/docs/models.md"
    `);
  });

  test('show neither the key nor the conversation', async () => {
    const quoting = [
      failure(401, { message: `Incorrect API key: ${API_KEY}\u001b[2J` }),
      () => Promise.reject(new Error(`Bad header ${API_KEY}`)),
    ];
    for (const response of quoting) {
      const { result } = await run('openai-chat', [response], {
        prompt: 'My PIN is 4711.',
        settings: { maxRetries: 0 },
      });
      expect(result.message).toContain('[API key]');
      for (const hidden of [API_KEY, '4711', '\u001b']) expect(inspect(result, { depth: 9 })).not.toContain(hidden);
    }
  });

  test('show no key that was given as a header, and keep the words that hold a placeholder key', async () => {
    const settings = { headers: { 'api-key': 'azure-0123456789', 'x-token': 'k' } };
    const { result } = await run('openai-chat', [failure(403, { message: 'Unknown: azure-0123456789, k' })], {
      settings,
    });
    expect(result.message).toContain('Unknown: [API key], [API key]');
  });

  test('after a cut-off turn leave calls that no resume runs', async () => {
    const closing = shop().toolbox;
    const cutAndClose = () => closing.close().then(() => ({ calls: [call('print_label', 'A')], stop: 'cut_off' }));
    const { result } = await run('anthropic', [cutAndClose], { toolbox: closing });
    expect(result.message).toContain('closed');
    const resumed = await run('anthropic', ['Sorry.'], { conversation: saved(result.conversation), prompt: undefined });
    expect(statusesOf(resumed.result)).toEqual(['not_run']);
  });

  test('of a listener end the run after the turn, and lose no result', async () => {
    const onEvent = ({ type }) => {
      if (type === 'call') throw new Error('The socket is closed.');
    };
    const { result } = await run('anthropic', [{ calls: [call('print_label', 'A')] }], { onEvent });
    expect([result.message, ...statusesOf(result)]).toEqual(['The socket is closed.', 'ok']);
  });

  test.each([
    [{ prompt: undefined }, 'Pass a prompt'],
    [{ prompt: ' ' }, 'not blank'],
    [{ maxSteps: 0 }, 'maxSteps'],
    [{ model: 'claude' }, 'toolcrib/models'],
    [{ toolChoice: { name: 'nope' } }, 'toolChoice is {"name":"nope"}'],
    [{ conversation: '{}' }, 'not a conversation'],
    [{ conversation: { version: 2 } }, 'Upgrade toolcrib'],
    [{ conversation: { version: 1, api: 'gemini', messages: [] } }, 'format of gemini'],
  ])('of misuse are thrown before any request: %j', async (options, words) => {
    const { result, fake } = await run('anthropic', [], options);
    expect([result.name, result.message, fake.requests]).toEqual(['TypeError', expect.stringContaining(words), []]);
  });
});

describe('requests', () => {
  const choiceIn = {
    anthropic: (body) => body.tool_choice,
    'openai-responses': (body) => body.tool_choice,
    'openai-chat': (body) => body.tool_choice,
    gemini: (body) => body.toolConfig.functionCallingConfig,
    bedrock: (body) => body.toolConfig.toolChoice,
  };
  const name = 'get_order';

  test.each([
    ['anthropic', [{ type: 'auto' }, { type: 'none' }, { type: 'any' }, { type: 'tool', name }]],
    ['openai-responses', ['auto', 'none', 'required', { type: 'function', name }]],
    ['openai-chat', ['auto', 'none', 'required', { type: 'function', function: { name } }]],
    [
      'gemini',
      [{ mode: 'VALIDATED' }, { mode: 'NONE' }, { mode: 'ANY' }, { mode: 'ANY', allowedFunctionNames: [name] }],
    ],
    ['bedrock', [undefined, undefined, { any: {} }, { tool: { name } }]],
  ])('spell each tool choice for %s, and force only the first turn', async (api, spellings) => {
    for (const [i, toolChoice] of [undefined, 'none', 'required', { name }].entries()) {
      const { fake } = await run(api, [{ calls: [call(name, 'A')] }, 'Done.'], { toolChoice });
      expect(fake.requests.map(({ body }) => choiceIn[api](body))).toEqual([spellings[i], spellings[i === 1 ? 1 : 0]]);
    }
  });

  test.each([
    ['openai-chat', { tool_choice: 'required', tools: [{ function: { name } }] }],
    ['openai-responses', { tool_choice: 'required', tools: [{ name }] }],
    ['anthropic', { tool_choice: { type: 'any' }, tools: [{ name }] }],
  ])('send llama.cpp a named tool alone on %s', async (api, body) => {
    const { fake } = await run(api, ['Done.'], { settings: { dialect: dialects.llamaCpp }, toolChoice: { name } });
    expect(fake.requests[0].body).toMatchObject(body);
  });

  test("can't force a call on Ollama", async () => {
    expect((await run('ollama', [], { toolChoice: 'required' })).result.message).toContain("can't force");
  });

  test('carry cache marks where they are needed and taken', async () => {
    const marksIn = async (api, settings) => {
      const { fake, result } = await run(api, [{ calls: [call('nope', 'A')] }, 'Done.'], { settings });
      expect([result.status, /cache_control|cachePoint/.test(JSON.stringify(result.conversation))]).toEqual([
        'done',
        false,
      ]);
      return fake.requests[1].text.match(/"cache_control"|"cachePoint"/g)?.length ?? 0;
    };
    expect([await marksIn('anthropic'), await marksIn('bedrock')]).toEqual([2, 2]);
    expect([await marksIn('anthropic', { cache: false }), await marksIn('bedrock', { model: 'meta.llama4' })]).toEqual([
      0, 0,
    ]);
  });

  test('merge `body` and `headers`', async () => {
    const settings = {
      body: { max_tokens: 99, tool_choice: { disable_parallel_tool_use: true } },
      headers: { 'Anthropic-Beta': 'b' },
    };
    const [{ body, headers }] = (await run('anthropic', ['Done.'], { settings })).fake.requests;
    expect(body).toMatchObject({ max_tokens: 99, tool_choice: { type: 'auto', disable_parallel_tool_use: true } });
    expect(headers.get('anthropic-beta')).toBe('b');
  });

  test("add a server's own tools, and send a paused turn back", async () => {
    const search = { type: 'server_tool_use', id: 's', name: 'web_search', input: {} };
    const replies = [
      { content: [search], stop_reason: 'pause_turn' },
      { content: [{ type: 'text', text: 'Found.' }], stop_reason: 'end_turn' },
    ];
    const bodies = [];
    const fetch = async (_, { body }) => Response.json(replies[bodies.push(JSON.parse(body)) - 1]);
    const model = modelOver('anthropic', fetch, { body: { tools: [{ name: 'web_search' }] } });
    expect((await runLoop({ model, toolbox: shop().toolbox, prompt: 'Go.' })).outcomes).toEqual([]);
    expect([bodies[1].tools.length, bodies[1].messages.at(-1)]).toEqual([4, { role: 'assistant', content: [search] }]);
  });

  test.each([
    [undefined, 'https://api.openai.com/v1/chat/completions', 'Bearer from-env'],
    ['http://localhost:8080/v1/', 'http://localhost:8080/v1/chat/completions', 'Bearer from-env'],
    ['https://llm.example/v1?api-version=1', 'https://llm.example/v1/chat/completions?api-version=1', undefined],
  ])("send the environment's key only to the vendor or this machine: %s", async (baseURL, url, authorization) => {
    vi.stubEnv('OPENAI_API_KEY', 'from-env\n');
    const fetch = vi.fn(async () => failure(400, {}));
    await runLoop({ model: openaiChat({ model: 'm', baseURL, fetch }), toolbox: shop().toolbox, prompt: 'Go.' }).catch(
      () => {},
    );
    const [[sentTo, { headers, redirect }]] = fetch.mock.calls;
    expect([sentTo, headers.authorization, redirect]).toEqual([url, authorization, 'manual']);
  });

  test('need sound settings', () => {
    vi.stubEnv('ANTHROPIC_API_KEY', '');
    expect(() => anthropic({ model: 'm' })).toThrow('Set ANTHROPIC_API_KEY');
    expect(() => anthropic({ model: 'm', baseURL: 'localhost:8080' })).toThrow('baseURL must start with http');
    expect(() => anthropic({ model: 'm', apiKey: 'k', body: { stream: true } })).toThrow('body can\'t set "stream"');
    expect(() => bedrock({ model: 'm', client: {} })).toThrow('new BedrockRuntime');
  });
});

test('Ollama is told to refuse a prompt that is too long, and not to drop its beginning', async () => {
  const sent = [];
  const fetch = async (_, { body }) => {
    sent.push(JSON.parse(body));
    return failure(400, 'the input length exceeds the context length');
  };
  const ask = (body) => runLoop({ model: ollama({ model: 'm', fetch, body }), toolbox: shop().toolbox, prompt: 'Go.' });
  await expect(ask({})).rejects.toThrow('raise options.num_ctx');
  await expect(ask({ truncate: true, shift: true })).rejects.toThrow(LoopError);
  expect(sent).toMatchObject([
    { truncate: false, shift: false },
    { truncate: true, shift: true },
  ]);
});
