import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { promisify } from 'node:util';
import { askModel, createToolbox, defineTool, runLoop } from 'toolcrib';
import { anthropic, gemini, ollama, openaiChat, openaiResponses } from 'toolcrib/models';
import { scriptedModel } from 'toolcrib/testing';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { APIS, fakeApi, modelOver, responseOf } from '../support/fake-api.ts';
import { call, saved, shop } from '../support/fake-shop.ts';

const models = { anthropic, gemini, ollama, openaiChat, openaiResponses };
const LOOK_UP = [{ calls: [call('get_order', 'A')] }, 'Done.'];

async function play(api, settings, options = {}, script = LOOK_UP) {
  const fake = fakeApi(api, script);
  const result = await runLoop({ model: fake.model(settings), toolbox: shop().toolbox, prompt: 'Go.', ...options });
  return { result, bodies: fake.requests.map(({ body }) => body), body: fake.requests[0].body };
}

afterEach(() => vi.unstubAllEnvs());

describe('Bedrock', () => {
  test.each([
    ['us.anthropic.claude-sonnet-5-5', true, 32_000],
    ['anthropic.claude-haiku-4-5-20251001-v1:0', true, 32_000],
    ['global.anthropic.claude-fable-5-2', false, 32_000],
    ['us.anthropic.claude-opus-4-7', false, 32_000],
    ['anthropic.claude-3-5-sonnet-20240620-v1:0', false, 4096],
    ['us.amazon.nova-pro-v1:0', false, 5000],
    ['us.meta.llama3-3-70b-instruct-v1:0', false, 2048],
    ['arn:aws:bedrock:us-east-1:1:application-inference-profile/x', false, 4096],
  ])('%s is sent strict: %s and a limit of %i, at once', async (model, strict, maxTokens) => {
    const { bodies, body } = await play('bedrock', { model });
    expect([bodies.length, JSON.stringify(body).includes('"strict"'), body.inferenceConfig]).toEqual([
      2,
      strict,
      { maxTokens },
    ]);
  });

  test('takes the limit in body, and cache points for Nova', async () => {
    const settings = { model: 'us.amazon.nova-pro-v1:0', cache: true, body: { inferenceConfig: { maxTokens: 9 } } };
    const { body } = await play('bedrock', settings, { system: 'Be brief.' });
    expect([body.inferenceConfig.maxTokens, body.system.length]).toEqual([9, 2]);
  });

  test('goes on with the strict tools that a conversation began with', async () => {
    const model = 'us.anthropic.claude-sonnet-5';
    const { result } = await play('bedrock', { model, strict: true });
    const later = await play('bedrock', { model }, { conversation: saved(result.conversation) });
    expect([later.result.outcomes[0].status, later.body.toolConfig.tools[0].toolSpec.strict]).toEqual(['ok', true]);
  });
});

describe('Anthropic', () => {
  test.each([
    [{ model: 'claude-opus-5-6' }, 32_000],
    [{ model: 'claude-3-haiku-20240307' }, 4096],
    [{ model: 'local' }, 8192],
    [{ model: 'claude-haiku-4-5', body: { thinking: { type: 'enabled', budget_tokens: 40_000 } } }, 44_096],
  ])('leaves room to think: %j', async (settings, limit) => {
    expect((await play('anthropic', settings)).body.max_tokens).toBe(limit);
  });

  const mark = (ttl?) => ({ cache_control: { type: 'ephemeral', ttl } });
  const block = (ttl?) => ({ type: 'text', text: 'Be brief.', ...mark(ttl) });

  test.each([
    [{}, '5m 5m 5m'],
    [mark('1h'), '1h 1h 1h'],
    [{ system: [block('1h')] }, '1h 1h 5m'],
    [{ system: [block('1h'), block(), block()] }, '1h 5m 5m 5m'],
  ])('marks the tools, the system prompt and the history in an order that it accepts: %j', async (given, lives) => {
    const { body } = await play('anthropic', { body: saved(given) }, { system: 'Be brief.' });
    const marks = [...body.tools, ...body.system, body].flatMap(({ cache_control }) => cache_control ?? []);
    expect(marks.map(({ ttl = '5m' }) => ttl).join(' ')).toBe(lives);
  });
});

describe('Gemini', () => {
  test.each([
    ['gemini-3.8-flash', true],
    ['gemini-2.5-flash', undefined],
  ])('%s gets built-in tools beside functions', async (model, flag) => {
    const { body } = await play('gemini', { model, body: { tools: [{ googleSearch: {} }] } });
    expect([body.tools.length, body.toolConfig.includeServerSideToolInvocations]).toEqual([2, flag]);
  });

  test('is told that free-form arguments are open, and a list that was saved without that still works', async () => {
    const { toolbox } = shop({ deferred: true });
    const { result, body } = await play('gemini', {}, { toolbox }, ['Hi.']);
    const argumentsIn = ({ tools }) => tools[0].functionDeclarations.at(-1).parametersJsonSchema.properties.arguments;
    expect(argumentsIn(body).additionalProperties).toBe(true);
    const conversation = saved(result.conversation);
    delete argumentsIn(conversation).additionalProperties;
    const calls = [{ name: 'call_tool', args: { name: 'get_order', arguments: { orderId: 'A' } } }];
    const later = await play('gemini', {}, { toolbox, conversation }, [{ calls }, 'Done.']);
    expect(later.result.outcomes[0].status).toBe('ok');
  });

  test('does not hold a tool with strict: false to its schema', async () => {
    const loose = defineTool({
      name: 'note',
      description: 'Note.',
      effect: 'read',
      strict: false,
      inputSchema: {},
      run() {},
    });
    const { body } = await play('gemini', {}, { toolbox: shop({ extra: [loose] }).toolbox });
    expect(body.toolConfig.functionCallingConfig.mode).toBe('AUTO');
  });
});

describe('Responses', () => {
  const encrypted = 'reasoning.encrypted_content';

  test.each([
    [{ model: 'gpt-6-luna' }, false, [encrypted]],
    [{ model: 'gpt-4.1' }, false, undefined],
    [{ body: { include: ['web_search_call.results'] } }, false, [encrypted, 'web_search_call.results']],
    [{ body: { include: undefined } }, false, undefined],
    [{ body: { store: true } }, true, undefined],
  ])('stores nothing unless asked: %j', async (settings, store, include) => {
    const { body } = await play('openai-responses', settings);
    expect([body.store, body.include]).toEqual([store, include]);
  });

  test.each([false, true])('keeps commentary out of the answer, and in the history (stream: %s)', async (stream) => {
    const commentary = responseOf('openai-responses', { text: 'Let me add up.', calls: LOOK_UP[0].calls }).output[0];
    const script = [{ text: '42', change: ({ output }) => output.unshift(commentary) }];
    let heard = '';
    const onEvent = (event) => {
      if (event.type === 'text' && !event.commentary) heard += event.text;
    };
    const { result } = await play('openai-responses', {}, { stream, onEvent }, script);
    expect(heard).toBe('42');
    expect([result.text, result.conversation.messages[1]]).toEqual(['42', commentary]);
  });

  test('answer refuses a response that is still running', async () => {
    const answer = shop().toolbox.for('openai-responses').answer({ id: 'r', status: 'in_progress', output: [] });
    await expect(answer).rejects.toThrow('still running');
  });

  test('does not start a background job twice', async () => {
    const queued = () => Response.json({ id: 'r', status: 'queued', output: [] });
    const fake = fakeApi('openai-responses', [queued, new Response('data: {"type":"response.queued"}\n\n')]);
    const model = fake.model({ body: { background: true } });
    await expect(runLoop({ model, toolbox: shop().toolbox, prompt: 'Go.' })).rejects.toThrow('Remove background');
    await expect(runLoop({ model, toolbox: shop().toolbox, prompt: 'Go.', stream: true })).rejects.toThrow('broke off');
    expect(fake.requests.map(({ body }) => body.store)).toEqual([undefined, undefined]);
  });
});

describe.each([false, true])('usage (stream: %s)', (stream) => {
  const iterations = [
    { type: 'compaction', input_tokens: 100, output_tokens: 20 },
    { type: 'message', input_tokens: 6, output_tokens: 5 },
  ];

  test.each([
    ['anthropic', ({ usage }) => Object.assign(usage, { iterations }), [110, 25]],
    ['gemini', ({ usageMetadata }) => Object.assign(usageMetadata, { toolUsePromptTokenCount: 100 }), [110, 5]],
    ['openai-chat', ({ usage }) => Object.assign(usage, { total_tokens: 35 }), [10, 25]],
  ])('counts the tokens that %s lists apart', async (api, change, counts) => {
    const { usage } = (await play(api, {}, { stream }, [{ text: 'Hi.', change }])).result;
    expect([usage.inputTokens, usage.outputTokens]).toEqual(counts);
  });
});

describe('the environment', () => {
  beforeEach(() => {
    for (const name of Object.keys(process.env))
      if (/^(OPENAI|ANTHROPIC|GEMINI|GOOGLE|OLLAMA)_/.test(name)) vi.stubEnv(name, '');
  });

  async function sent(maker, variables, options = {}) {
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    const fetch = vi.fn(async () => Response.json({}, { status: 400 }));
    await askModel({ model: models[maker]({ model: 'm', fetch, ...options }), tools: [], prompt: 'Go.' }).catch(
      () => {},
    );
    const [[url, { headers }]] = fetch.mock.calls;
    const { 'content-type': _, 'anthropic-version': __, ...rest } = headers;
    return [url, rest];
  }

  const gateway = 'https://gateway.example';
  const openai = {
    OPENAI_BASE_URL: `${gateway}/v1`,
    OPENAI_API_KEY: 'k',
    OPENAI_PROJECT_ID: 'p',
    OPENAI_CUSTOM_HEADERS: 'X-A: 1\nX-B: a:b',
  };
  const bearer = { authorization: 'Bearer k' };

  test.each([
    [
      'openaiChat',
      openai,
      `${gateway}/v1/chat/completions`,
      { ...bearer, 'openai-project': 'p', 'x-a': '1', 'x-b': 'a:b' },
    ],
    [
      'openaiResponses',
      { OPENAI_API_KEY: 'k', OPENAI_ORG_ID: 'o' },
      'https://api.openai.com/v1/responses',
      { ...bearer, 'openai-organization': 'o' },
    ],
    ['anthropic', { ANTHROPIC_BASE_URL: gateway, ANTHROPIC_AUTH_TOKEN: 'k' }, `${gateway}/v1/messages`, bearer],
    [
      'gemini',
      { GOOGLE_GEMINI_BASE_URL: gateway, GOOGLE_API_KEY: 'k' },
      `${gateway}/v1beta/models/m:generateContent`,
      { 'x-goog-api-key': 'k' },
    ],
    ['ollama', { OLLAMA_HOST: 'https://ollama.com', OLLAMA_API_KEY: 'k' }, 'https://ollama.com/api/chat', bearer],
    ['ollama', { OLLAMA_HOST: '0.0.0.0', OLLAMA_API_KEY: 'k' }, 'http://127.0.0.1:11434/api/chat', {}],
    ['ollama', { OLLAMA_HOST: 'gpu.example:8000' }, 'http://gpu.example:8000/api/chat', {}],
  ])('is read as the SDK of %s reads it: %j', async (maker, variables, url, headers) => {
    expect(await sent(maker, variables)).toEqual([url, headers]);
  });

  test('gives nothing to a server that the program names', async () => {
    expect(await sent('openaiChat', openai, { baseURL: 'https://other.example' })).toEqual([
      'https://other.example/chat/completions',
      {},
    ]);
  });

  test("is an error, and not the vendor's server, if its URL is wrong", () => {
    vi.stubEnv('OPENAI_BASE_URL', 'gateway.example');
    expect(() => models.openaiChat({ model: 'm', apiKey: 'k' })).toThrow('OPENAI_BASE_URL must start with http');
  });
});

test("an idleTimeout over five minutes lifts the limits of Node's fetch, through the process's own dispatcher", async () => {
  const fake = fakeApi('ollama', ['Hi.', 'Hi.']);
  const server = await fake.listen();
  const ask = (idleTimeout) =>
    askModel({ model: models.ollama({ model: 'm', baseURL: server.url, idleTimeout }), tools: [], prompt: 'Go.' });
  await ask('5m');
  const dispatcher = [2, 1]
    .map((version) => globalThis[Symbol.for(`undici.globalDispatcher.${version}`)])
    .find(Boolean);
  const dispatch = vi.spyOn(dispatcher, 'dispatch');
  const { text } = await ask('20m').finally(server.close);
  expect([text, dispatch.mock.calls[0][0]]).toMatchObject(['Hi.', { headersTimeout: 0, bodyTimeout: 0 }]);
  dispatch.mockRestore();
});

describe('an unknown field is refused', () => {
  test.each(APIS)('by the model of %s', (api) => {
    expect(() => modelOver(api, fetch, { maxRetrys: 1 })).toThrow(
      'unknown field "maxRetrys". Did you mean "maxRetries"?',
    );
  });

  test('by a script, and by askModel', async () => {
    expect(() => scriptedModel([{ call: [] }])).toThrow('Did you mean "calls"?');
    expect(() => scriptedModel([{ stop: 'length' }])).toThrow("Use 'cut_off'");
    const model = scriptedModel(() => ({ calls: [{ name: 'get_order', args: {} }] }));
    await expect(runLoop({ model, toolbox: createToolbox({ tools: [] }), prompt: 'Go.' })).rejects.toThrow('"args"');
    await expect(askModel({ model, tools: [], prompt: 'Go.', stream: true })).rejects.toThrow('"stream"');
  });
});

test('npm start says in a few words that the server fails', async () => {
  const headers = { 'x-should-retry': 'false' };
  const server = createServer((_, response) => response.writeHead(503, headers).end('Down.')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const flags = ['--model', 'ollama:m', '--base-url', `http://127.0.0.1:${server.address().port}`];
  const { code, stderr } = await promisify(execFile)('npm', ['start', '--silent', '--', ...flags]).catch(
    (error) => error,
  );
  server.close();
  expect([code, stderr]).toEqual([
    1,
    'error: The request to ollama:m failed with status 503: Down.\nTry again later.\nSee node_modules/toolcrib/docs/models.md\n',
  ]);
});

test.each([
  [{}, false],
  [{ model: 'us.amazon.nova-pro-v1:0' }, false],
  [{ model: 'us.anthropic.claude-sonnet-5-5' }, true],
  [{ maxStrict: 20 }, true],
])("toolbox.for('bedrock', %j) sends strict tools: %s", (options, isStrict) => {
  const { tools } = shop().toolbox.for('bedrock', options);
  expect(tools.some(({ toolSpec }) => 'strict' in toolSpec)).toBe(isStrict);
});
