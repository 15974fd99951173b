import { runLoop, toolContent } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { APIS, fakeApi, responseOf } from '../support/fake-api.ts';
import { call, saved, shop } from '../support/fake-shop.ts';

const PNG = 'iVBORw0KGgo=';
const JPEG = '/9j/4AAQSkZJRgA=';
const HALF = '😀'.slice(0, 1);
const LOOK_UP = { text: 'Looking.', calls: [call('get_order', 'A')] };

const returning = (result) => shop({ handlers: { get_order: () => result } }).toolbox;
const photo = (data = PNG, mimeType = 'image/png') => returning(toolContent([{ type: 'image', mimeType, data }]));

async function play(api, toolbox, { model, script = [LOOK_UP, 'Done.'], ...options } = {}) {
  const fake = fakeApi(api, script);
  const result = await runLoop({ model: fake.model(model && { model }), toolbox, prompt: 'Go.', ...options });
  return { result, fake, requests: fake.requests.length, last: fake.requests.at(-1).text };
}

describe.each(APIS)('%s', (api) => {
  test('half of a surrogate pair is sent from nowhere', async () => {
    const script = [{ text: `So${HALF}`, calls: [call('get_order', HALF)] }, 'Done.'];
    const { result, fake } = await play(api, returning(`😀 cut${HALF}`), { script, prompt: `Go${HALF}`, system: HALF });
    expect(fake.texts()).toEqual(['😀 cut\ufffd']);
    expect(JSON.stringify(result.conversation.messages.slice(1))).not.toContain('\\ud83d');
  });

  test('nor does answer give one', async () => {
    const { messages } = await returning(HALF)
      .for(api)
      .answer(responseOf(api, { calls: [call('get_order', HALF)] }));
    expect(JSON.stringify(messages)).not.toContain('\\ud83d');
  });

  test.each([
    ['a wrong type', JPEG, 'image/png'],
    ['a type that is none', JPEG, 'application/octet-stream'],
    ['a data URL', `data:image/png;base64,${JPEG}`, 'image/jpg'],
    ['line breaks, URL-safe digits and no padding', '_9j_4AAQ\r\nSkZJRgA', 'image/jpeg'],
  ])('an image with %s is sent as what it is', async (_, data, mimeType) => {
    const { fake, requests, last } = await play(api, photo(data, mimeType));
    expect([requests, fake.results()[0].image]).toEqual([2, JPEG]);
    expect(last).not.toMatch(/"(data:)?(image\/)?png/);
  });

  test.each(['', btoa('<html>Not found</html>'), `${PNG}!`])(
    'the data %j is no image, and the model is told',
    async (data) => {
      const { fake, requests } = await play(api, photo(data));
      expect([requests, fake.results()]).toMatchObject([
        2,
        [{ image: undefined, text: expect.stringContaining('left out') }],
      ]);
    },
  );

  test('an image that the server refuses is left out for the rest of the run', async () => {
    const refusal = Response.json({ message: 'Could not process image' }, { status: 400 });
    const { result, last } = await play(api, photo(), { script: [LOOK_UP, refusal, LOOK_UP, 'Done.'] });
    expect([result.status, last.includes(PNG), last.includes('left out')]).toEqual(['done', false, true]);
  });
});

describe.each([
  ['gemini', 'gemini-2.5-flash', true],
  ['openai-chat', 'mistral-medium-latest', true],
  ['bedrock', 'us.mistral.pixtral-large-2502-v1:0', true],
  ['bedrock', 'us.meta.llama4-maverick-17b-instruct-v1:0', true],
  ['bedrock', 'us.meta.llama3-3-70b-instruct-v1:0', false],
  ['bedrock', 'qwen.qwen3-32b-v1:0', false],
  ['bedrock', 'us.amazon.nova-micro-v1:0', false],
])('%s, %s', (api, model, seesImages) => {
  test('takes a result with an image at the first try', async () => {
    const { requests, last } = await play(api, photo(), { model });
    expect([requests, last.includes(PNG), last.includes('left out')]).toEqual([2, seesImages, !seesImages]);
  });

  test('takes a prompt straight after results at the first try', async () => {
    const { result } = await play(api, returning('Sent.'), { model, maxSteps: 1 });
    const next = await play(api, returning('Sent.'), {
      model,
      conversation: saved(result.conversation),
      script: ['Done.'],
    });
    expect([next.result.status, next.requests]).toEqual(['done', 1]);
  });

  test('takes what answer gives', async () => {
    const { fake } = await play(api, photo(), { model, script: ['Hi.'] });
    const { body } = fake.requests[0];
    // Only Bedrock's responses don't name their model.
    const change = (response) => api !== 'bedrock' && Object.assign(response, { model, modelVersion: model });
    const tools = photo().for(api, api === 'bedrock' ? { model } : {});
    (body.messages ?? body.contents).push(...(await tools.answer(responseOf(api, { ...LOOK_UP, change }))).messages);
    if (api === 'bedrock') body.toolConfig.tools = tools.tools;
    expect(() => fake.judge(body, model)).not.toThrow();
  });
});

test('Gemini is sent no GIF', async () => {
  const { fake, requests } = await play('gemini', photo(btoa('GIF89a....'), 'image/gif'));
  expect([requests, fake.texts()[0]]).toEqual([2, expect.stringContaining('left out')]);
});

test('a model on Chat that takes no images goes on without them, and the conversation keeps them', async () => {
  const { result } = await play('openai-chat', photo(), { model: 'deepseek-flash' });
  expect([result.status, JSON.stringify(result.conversation).includes(PNG)]).toEqual(['done', true]);
});

test.each([
  ["Unexpected role 'user' after role 'tool'", (messages) => messages[3].role === 'assistant'],
  ["'messages.1' : property 'reasoning_content' is unsupported", (messages) => !('reasoning_content' in messages[1])],
])('a server that says "%s" is sent the request without that', async (message, isAvoided) => {
  const refusal = Response.json({ message }, { status: 400 });
  const { fake } = await play('openai-chat', photo(), { script: [{ ...LOOK_UP, thinking: true }, refusal, 'Done.'] });
  expect(fake.requests.slice(1).map(({ body }) => isAvoided(body.messages))).toEqual([false, true]);
});

test('a refusal that no change of the history meets is an error, once', async () => {
  const script = [Response.json({ message: 'No such image model.' }, { status: 400 })];
  await expect(play('openai-chat', photo(), { script })).rejects.toThrow('No such image model.');
});

test.each([false, true])("Groq's channel stays out of the history (stream: %s)", async (stream) => {
  const change = ({ choices }) => Object.assign(choices[0].message, { channel: 'analysis' });
  const edit = (chunks) => chunks.map((chunk) => chunk.replace('"delta":{"', '"delta":{"channel":"analysis","'));
  const { result, requests } = await play('openai-chat', photo(), {
    stream,
    script: [{ ...LOOK_UP, change, edit }, 'Done.'],
  });
  expect([requests, 'channel' in result.conversation.messages[1]]).toEqual([2, false]);
});

describe("Anthropic's container", () => {
  const inContainer = (expires_at) => ({
    ...LOOK_UP,
    change(response) {
      response.container = { id: 'box', expires_at };
      response.content.at(-1).caller = { type: 'code_execution_20260120', tool_id: 's' };
    },
  });
  const containersIn = ({ fake }) => fake.requests.map(({ body }) => body.container);

  test.each([false, true])('is named in later requests, also after a resume (stream: %s)', async (stream) => {
    const { result } = await play('anthropic', photo(), {
      stream,
      maxSteps: 1,
      script: [inContainer('2020-01-01T00:00:00Z')],
    });
    const resumed = await play('anthropic', photo(), { conversation: saved(result.conversation), prompt: undefined });
    expect(containersIn(resumed)).toEqual(['box', 'box']);
  });

  test.each([
    ['2020-01-01T00:00:00Z', undefined],
    ['2999-01-01T00:00:00Z', 'box'],
  ])('is kept for a new prompt until it expires: %s', async (expiry, container) => {
    const { result } = await play('anthropic', photo(), { script: [inContainer(expiry), 'Done.'] });
    const later = await play('anthropic', photo(), { conversation: result.conversation, script: ['Hi.'] });
    expect(containersIn(later)).toEqual([container]);
  });

  test('is given up when the server has lost it', async () => {
    const { result } = await play('anthropic', photo(), { script: [inContainer(), 'Done.'] });
    const script = [Response.json({ error: { message: 'Container not found' } }, { status: 404 }), LOOK_UP, 'Hi.'];
    const later = await play('anthropic', photo(), { conversation: result.conversation, script });
    expect(containersIn(later)).toEqual(['box', undefined, undefined]);
  });
});
