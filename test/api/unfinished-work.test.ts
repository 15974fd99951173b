import { createToolbox, defineTool, memoryStore, runLoop } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { userTextsIn } from '../../src/api/user-text.ts';
import { APIS, fakeApi, responseOf, streamOf } from '../support/fake-api.ts';
import { ALLOW_WRITES, call, shop } from '../support/fake-shop.ts';
import { sse } from '../support/fakes/shared.ts';

const PRINT = { calls: [call('print_label', 'B')] };
const DONE = 'data: [DONE]\n\n';

async function play(api, script, { settings, ...options } = {}) {
  const { toolbox, ran } = shop({ rules: ALLOW_WRITES });
  const fake = fakeApi(api, script);
  const model = fake.model({ maxRetries: 0, ...settings });
  return { ran, fake, result: await runLoop({ model, toolbox, prompt: 'Go.', ...options }).catch((error) => error) };
}
const answer = (api, response, options = {}) =>
  shop({ rules: ALLOW_WRITES })
    .toolbox.for(api)
    .answer(response, { key: 'k', ...options });
const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });

test.each([
  ['{"print_label":{"orderId":"A"}}', 'continue'],
  ['Printing.\n```json\n[{ "functions.print_label": {} }]\n```', 'continue'],
  ['{"get_order": {"orderId": "A"}, "print_label": {"orderId": "A"}}', 'continue'],
  ['{"order": {"id": "A"}}', 'done'],
  ['{"counts": {"print_label": {"ok": 1}}}', 'done'],
  ['{"print_label": {"ok": 1}, "total": 1}', 'done'],
])("a tool's name as a key in %j gives %s", async (text, status) => {
  expect(await answer('ollama', responseOf('ollama', { text }))).toMatchObject({ status, outcomes: [] });
});

describe('tool_calls as JSON text', () => {
  const one = { id: 'c', function: { name: 'print_label', arguments: { orderId: 'A' } } };
  const list = JSON.stringify([one]);

  describe.each([
    ['openai-chat', (message) => ({ choices: [{ message, finish_reason: 'stop' }] })],
    ['ollama', (message) => ({ message, done: true })],
  ])('on %s', (api, holding) => {
    test.each([
      [list, 'continue', ['ok']],
      [JSON.stringify(one), 'continue', ['ok']],
      [[JSON.stringify(one)], 'continue', ['ok']],
      [list.slice(0, -2), 'continue', []],
      [list.replace('"A"', '"A","orderId":"B"'), 'continue', []],
      [[one, 'print_label'], 'continue', []],
      ['[]', 'done', []],
      ['null', 'done', []],
    ])('%j', async (tool_calls, status, statuses) => {
      const answered = await answer(api, holding({ role: 'assistant', content: 'Printing.', tool_calls }));
      expect([answered.status, answered.outcomes.map((outcome) => outcome.status)]).toEqual([status, statuses]);
      expect(answered.messages.filter((message) => typeof message.tool_calls === 'string')).toEqual([]);
    });
  });

  test.each([
    [[list], ['print_label A']],
    [[list.slice(0, 9), list.slice(9)], ['print_label A']],
    [[list.slice(0, 9)], []],
  ])('in a stream, as %j', async (pieces, expected) => {
    const chunks = [...pieces.map((tool_calls) => chunk({ tool_calls })), chunk({ content: 'Printing.' }, 'stop')];
    const { result, ran } = await play('openai-chat', [streamOf([...sse(chunks), DONE]), 'Done.'], { stream: true });
    expect([result.text, ran]).toEqual(['Done.', expected]);
  });
});

describe.each(APIS)('an empty reply of %s', (api) => {
  test.each([{}, { thinking: true }, { text: '<think>I will print.</think>\n' }])('%j is asked again', async (turn) => {
    const { result, ran, fake } = await play(api, [turn, PRINT, 'Done.']);
    expect([result.text, ...ran]).toEqual(['Done.', 'print_label B']);
    expect(fake.requests[1].text).toContain('was empty');
    expect(userTextsIn(result.conversation.messages)).toEqual(['Go.']);
  });

  test('ends the run at its third time', async () => {
    const { result } = await play(api, [{}, {}, {}]);
    expect(result).toMatchObject({ status: 'max_steps', reason: expect.stringContaining('empty') });
  });

  test('after results is an end only where the API documents that', async () => {
    const { result, ran } = await play(api, [PRINT, {}, 'Done.']);
    expect([result.status, result.text, ran.length]).toEqual(['done', api === 'anthropic' ? '' : 'Done.', 1]);
    const { messages: history } = await answer(api, responseOf(api, PRINT));
    const { status } = await answer(api, responseOf(api, {}), { history });
    expect(status).toBe(api === 'anthropic' ? 'done' : 'continue');
  });
});

test.each([
  ['gemini', { candidates: [{ content: { parts: [{ inlineData: { data: 'AQID' } }] }, finishReason: 'STOP' }] }],
  ['openai-responses', { output: [{ type: 'image_generation_call', result: 'AQID' }] }],
  ['openai-chat', { choices: [{ message: { content: null, audio: { data: 'AQID' } } }] }],
  ['bedrock', { output: { message: { content: [{ citationsContent: {} }] } } }],
  ['anthropic', { content: [{ type: 'code_execution_tool_result' }] }],
])('a reply of %s with something other than text is not empty', async (api, response) => {
  expect((await answer(api, response)).status).toBe('done');
});

test.each([
  [{ type: 'object', properties: { only: { type: 'string' } } }, 0],
  [{ type: 'object', properties: {} }, 1],
])('a lone {} with no finish reason runs only a tool that has no parameters: %j', async (inputSchema, count) => {
  let runs = 0;
  const purge = defineTool({ name: 'purge', description: 'Purges.', effect: 'write', inputSchema, run: () => ++runs });
  const toolbox = createToolbox({ tools: [purge], store: memoryStore(), rules: [{ tools: '*', action: 'allow' }] });
  const lone = chunk({ tool_calls: [{ index: 0, id: 'c', function: { name: 'purge', arguments: '{}' } }] });
  const { result } = await play('openai-chat', [streamOf([...sse([lone]), DONE]), 'Done.'], { stream: true, toolbox });
  expect([runs, result.text ?? result.message]).toEqual([
    count,
    count ? 'Done.' : expect.stringContaining('broke off'),
  ]);
});

describe.each(['anthropic', 'openai-chat', 'gemini'])('an error of %s under an unknown key', (api) => {
  const apiKey = 'key-0123456789';
  const body = { choices: null, base_resp: { status_code: 1008, status_msg: `No balance on ${apiKey}` } };

  test.each([
    ['whole', false, () => Response.json(body)],
    ['in place of a stream', true, () => Response.json(body)],
    ['as an event', true, () => new Response(sse([body]).join(''))],
  ])("keeps the server's words: %s", async (_, stream, fetch) => {
    const { result } = await play(api, [], { stream, settings: { fetch, apiKey } });
    expect(result.message).toContain('No balance on [API key]');
  });
});
