import { runLoop } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { modelOver } from '../support/fake-api.ts';
import { shop } from '../support/fake-shop.ts';

const name = 'get_order';
const args = { orderId: 'A' };
const text = JSON.stringify(args);

/** A call and a reply with no id, role, usage or stop reason. */
const LEAST = {
  anthropic: [{ content: [{ type: 'tool_use', name, input: args }] }, { content: [{ type: 'text', text: 'Done.' }] }],
  'openai-chat': [
    { choices: [{ message: { tool_calls: [{ function: { name, arguments: text } }] } }] },
    { choices: [{ message: { content: 'Done.' } }] },
  ],
  'openai-responses': [
    { output: [{ type: 'function_call', name, arguments: text }] },
    { output: [{ type: 'message', content: [{ type: 'output_text', text: 'Done.' }] }] },
  ],
  gemini: [
    { candidates: [{ content: { parts: [{ functionCall: { name, args } }] } }] },
    { candidates: [{ content: { parts: [{ text: 'Done.' }] } }] },
  ],
  bedrock: [
    { output: { message: { content: [{ toolUse: { name, input: args } }] } } },
    { output: { message: { content: [{ text: 'Done.' }] } } },
  ],
  ollama: [{ message: { tool_calls: [{ function: { name, arguments: args } }] } }, { message: { content: 'Done.' } }],
};

const events = (...list) => list.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

async function play(api, bodies, options = {}) {
  const { toolbox, ran } = shop();
  const rest = [...bodies];
  async function fetch() {
    const body = rest.shift();
    return body.ok === undefined ? new Response(typeof body === 'string' ? body : JSON.stringify(body)) : body;
  }
  return { ran, ...(await runLoop({ model: modelOver(api, fetch), toolbox, prompt: 'Go.', ...options })) };
}

const FINISHED = { status: 'done', text: 'Done.', ran: ['get_order A'] };

describe('a terse server', () => {
  test.each(Object.keys(LEAST))('%s: may leave out all but the content', async (api) => {
    expect(await play(api, LEAST[api])).toMatchObject(FINISHED);
  });

  test.each(['anthropic', 'openai-chat', 'openai-responses', 'gemini'])(
    '%s: may answer whole when asked to stream, with no content type',
    async (api) => {
      expect(await play(api, LEAST[api], { stream: true })).toMatchObject(FINISHED);
    },
  );

  test('may give the items of Responses only in pieces', async () => {
    const completed = { type: 'response.completed', response: {} };
    const calling = events(
      { type: 'response.output_item.added', item: { type: 'function_call', name } },
      ...[text.slice(0, 5), text.slice(5)].map((delta) => ({ type: 'response.function_call_arguments.delta', delta })),
      completed,
    );
    const replying = events({ type: 'response.output_text.delta', delta: 'Done.' }, completed);
    expect(await play('openai-responses', [calling, replying], { stream: true })).toMatchObject(FINISHED);
  });

  test.each([
    ['anthropic', { ...LEAST.anthropic[0], stop_reason: null }],
    ['gemini', LEAST.gemini[0]],
  ])('%s: is not confused with a part of a stream, which runs nothing', async (api, part) => {
    const { toolbox, ran } = shop();
    expect([(await toolbox.for(api).answer(part)).status, ran]).toEqual(['cut_off', []]);
  });

  test('must still give a Response', async () => {
    await expect(play('anthropic', [{ ok: true, json: () => ({}) }])).rejects.toThrow('must give a standard Response');
  });
});

test("Anthropic's streamed compaction goes back whole", async () => {
  const compaction = { content: 'So far: nothing.', encrypted_content: 'c2VhbGVk' };
  const compacting = events(
    { type: 'content_block_start', index: 0, content_block: { type: 'compaction', content: null } },
    { type: 'content_block_delta', index: 0, delta: { type: 'compaction_delta', ...compaction } },
    { type: 'message_delta', delta: { stop_reason: 'compaction' } },
    { type: 'message_stop' },
  );
  const { status, conversation } = await play('anthropic', [compacting, LEAST.anthropic[1]], { stream: true });
  expect([status, conversation.messages[1].content]).toEqual(['done', [{ type: 'compaction', ...compaction }]]);
});

test('an async listener that rejects ends the run, and not the process', async () => {
  const onEvent = () => Promise.reject(new Error('The client has gone.'));
  await expect(play('anthropic', LEAST.anthropic, { onEvent })).rejects.toMatchObject({
    name: 'LoopError',
    message: 'The client has gone.',
  });
});

test('a rate limit that links to a billing page passes, and an empty quota does not', async () => {
  const limited = (code, message, headers) => Response.json({ error: { code, message } }, { status: 429, headers });
  const linking = limited('rate_limit_exceeded', 'Slow down, or see https://example.com/billing.', {});
  const stop = new AbortController();
  const onEvent = ({ type }) => type === 'retry' && stop.abort();
  expect((await play('openai-chat', [linking], { onEvent, signal: stop.signal })).status).toBe('aborted');
  const empty = limited('insufficient_quota', 'You exceeded your quota.', { 'retry-after': '0' });
  await expect(play('openai-chat', [empty, LEAST['openai-chat'][1]])).rejects.toThrow('quota and billing');
});
