import { runLoop } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { APIS, fakeApi, responseOf } from '../support/fake-api.ts';
import { ALLOW_WRITES, call, shop, statusesOf } from '../support/fake-shop.ts';

const JSON_CALL = '{"name": "print_label", "arguments": {"orderId": "A"}}';
const FENCE = '```';
const PRINT = { calls: [call('print_label', 'B')] };

async function play(api, script, options = {}) {
  const { toolbox, ran } = shop({ rules: ALLOW_WRITES });
  const fake = fakeApi(api, script);
  return { ran, fake, result: await runLoop({ model: fake.model(), toolbox, prompt: 'Go.', ...options }) };
}

const answer = (api, turn) =>
  shop({ rules: ALLOW_WRITES }).toolbox.for(api).answer(responseOf(api, turn), { key: 'k' });

const CUSTOM_ITEM = { type: 'custom_tool_call', id: 'ctc', call_id: 'c', name: 'print_label', input: 'A' };
const inChoice = (change) => ({ text: 'Printing.', change: ({ choices }) => change(choices[0].message, choices) });

describe.each([
  ...APIS.map((api) => [api, 'a call in its text', { text: `<tool_call>\n${JSON_CALL}\n</tool_call>` }, 'as text']),
  ['anthropic', 'no call that it announced', { text: 'Printing.', stop: 'tool_use' }, 'held none'],
  ['bedrock', 'no call that it announced', { stop: 'tool_use' }, 'held none'],
  ['openai-chat', 'no call that it announced', { text: 'Printing.', stop: 'tool_calls' }, 'held none'],
  [
    'openai-responses',
    'a custom call',
    { thinking: true, change: ({ output }) => output.push(CUSTOM_ITEM) },
    'function tools',
  ],
  [
    'openai-chat',
    'a call in its thinking',
    { change: ({ choices }) => Object.assign(choices[0].message, { reasoning_content: JSON_CALL }) },
    'as text',
  ],
])('a reply of %s with %s', (api, _, turn, words) => {
  test.each([false, true])('runs nothing, and the model is told (stream: %s)', async (stream) => {
    const { result, ran, fake } = await play(api, [{ calls: [call('get_order', 'A')] }, turn, PRINT, 'Done.'], {
      stream,
    });
    expect([result.text, ...ran]).toEqual(['Done.', 'get_order A', 'print_label B']);
    expect(fake.requests[2].text).toContain(words);
  });

  test('ends the run at its third time, and not as done', async () => {
    expect((await play(api, [turn, turn, turn])).result.status).toBe('max_steps');
  });

  test('makes answer tell the model', async () => {
    const { status, messages, outcomes } = await answer(api, turn);
    expect([status, outcomes, JSON.stringify(messages.at(-1))]).toEqual([
      'continue',
      [],
      expect.stringContaining(words),
    ]);
    expect(messages.map(({ role }) => role)).toEqual(api === 'bedrock' ? ['assistant', 'user'] : ['user']);
  });
});

test.each([
  ['a custom call', (message) => Object.assign(message, { tool_calls: [{ id: 'c', type: 'custom', custom: {} }] })],
  ['the old function_call', (message) => Object.assign(message, { function_call: { name: 'print_label' } })],
  ['a call in another choice', (_, choices) => choices.push(responseOf('openai-chat', PRINT).choices[0])],
])('%s on Chat is no answer', async (_, change) => {
  expect(await answer('openai-chat', inChoice(change))).toMatchObject({ status: 'continue', outcomes: [] });
});

test('calls in other choices run if the first announces them, and not if it has its own', async () => {
  const change = ({ choices }) => choices.push(responseOf('openai-chat', PRINT).choices[0]);
  const split = await play('openai-chat', [{ text: 'Printing.', stop: 'tool_calls', change }, 'Done.']);
  const rivals = await play('openai-chat', [{ calls: [call('print_label', 'A')], change }, 'Done.']);
  expect([split.ran, rivals.ran]).toEqual([['print_label B'], ['print_label A']]);
});

test('a custom call beside a function call stays out of the history', async () => {
  const { result, ran } = await play('openai-responses', [
    { ...PRINT, change: ({ output }) => output.push(CUSTOM_ITEM) },
    'Done.',
  ]);
  expect([result.status, ...ran]).toEqual(['done', 'print_label B']);
});

test('a call that the server has answered itself is part of an answer', async () => {
  const items = ['clock_call', 'clock_call_output'].map((type) => ({ type, call_id: 'c' }));
  const { status, messages } = await answer('openai-responses', {
    text: 'Noon.',
    change: ({ output }) => output.unshift(...items),
  });
  expect([status, messages.length]).toEqual(['done', 3]);
});

test.each([
  JSON_CALL,
  `I will print it. ${JSON_CALL}`,
  `Printing it now:\n${FENCE}json\n${JSON_CALL}\n${FENCE}`,
  '{"arguments": {"orderId": "A"}, "name": "print_label"}',
  '<|python_tag|>{"type": "function", "name": "print_label", "parameters": {}}',
  '<|channel|>commentary to=functions.print_label <|constrain|>json<|message|>{"orderId":"A"}',
  '<function=print_label>\n<parameter=orderId>A</parameter>',
  '<tool_call>print_label\n<arg_key>orderId</arg_key>',
  'One moment.\n<invoke name="print_label">\n<parameter name="orderId">A</parameter>\n</invoke>',
  '[TOOL_CALLS]print_label[ARGS]{"orderId": "A"}',
  '<|tool_call_begin|>functions.print_label:0<|tool_call_argument_begin|>{}',
  '<｜tool▁call▁begin｜>function<｜tool▁sep｜>print_label\n{}',
  '[print_label(orderId="A")]',
  `${FENCE}tool_code\nprint(default_api.print_label(orderId="A"))\n${FENCE}`,
  'print_label{"orderId": "A"}',
  '<print_label>\n<orderId>A</orderId>\n</print_label>',
  'Thought: print it.\nAction: print_label\nAction Input: {"orderId": "A"}',
])('this is a call written as text: %j', async (text) => {
  expect((await answer('ollama', { text })).status).toBe('continue');
});

test.each([
  'I used print_label (once), and get_order.',
  'I ran print_label(orderId="A"), and it worked.',
  `A call looks like this:\n${FENCE}json\n${JSON_CALL}\n${FENCE}\nIt prints one label.`,
  `You could send \`${JSON_CALL}\`.`,
  `Here is the script:\n${FENCE}python\nprint_label(orderId="A")\n${FENCE}`,
  '{"name": "print_label", "description": "Prints.", "parameters": {}}',
  '{"name": "Ada", "arguments": ["a", "b"]}',
])('this is an answer: %j', async (text) => {
  expect((await answer('ollama', { text })).status).toBe('done');
});

test('with tools switched off, a call as text is the answer', async () => {
  expect((await play('openai-chat', [JSON_CALL], { toolChoice: 'none' })).result.text).toBe(JSON_CALL);
});

describe("Anthropic's fallback", () => {
  const turn = {
    text: 'Printing.',
    thinking: true,
    calls: [call('print_label', 'A'), call('print_label', 'B')],
    change: ({ content }) => content.splice(-1, 0, { type: 'fallback' }),
  };

  test.each([false, true])('voids the calls and the thinking before it (stream: %s)', async (stream) => {
    const { result, ran } = await play('anthropic', [turn, 'Done.'], { stream });
    expect(ran).toEqual(['print_label B']);
    expect(result.conversation.messages[1].content.map(({ type }) => type)).toEqual(['text', 'fallback', 'tool_use']);
  });

  test('keeps a search only if it has its result', async () => {
    const search = (id) => ({ type: 'server_tool_use', id, name: 'web_search', input: {} });
    const before = [
      search('a'),
      { type: 'web_search_tool_result', tool_use_id: 'a' },
      search('b'),
      { type: 'fallback' },
    ];
    const answered = await answer('anthropic', { ...PRINT, change: ({ content }) => content.unshift(...before) });
    expect([statusesOf(answered), answered.messages[0].content.slice(0, -1)]).toEqual([['ok'], before.toSpliced(2, 1)]);
  });
});

describe('a reply of Responses with only commentary', () => {
  const commentary = (text) => ({
    text,
    change: ({ output }) => Object.assign(output.at(-1), { phase: 'commentary' }),
  });

  test.each([false, true])('stays in the history, and the model goes on (stream: %s)', async (stream) => {
    const { result, ran, fake } = await play('openai-responses', [commentary('I will print.'), PRINT, 'Done.'], {
      stream,
    });
    expect([result.text, ...ran]).toEqual(['Done.', 'print_label B']);
    expect(fake.requests[1].text).toContain('I will print.');
  });

  test('makes answer continue', async () => {
    const { status, messages } = await answer('openai-responses', commentary('I will print.'));
    expect([status, ...messages.map(({ phase }) => phase)]).toEqual(['continue', 'commentary']);
  });

  test('is left out if it holds a call as text', async () => {
    const { messages } = await answer('openai-responses', commentary(JSON_CALL));
    expect(messages).toEqual([{ role: 'user', content: expect.stringContaining('as text') }]);
  });
});

describe('a reply with no text is no answer', () => {
  const holding = {
    anthropic: (block) => ({ content: [block], stop_reason: 'end_turn' }),
    'openai-chat': (block) => ({ choices: [{ message: { content: [block] }, finish_reason: 'stop' }] }),
    'openai-responses': (block) => ({ output: [block], status: 'completed' }),
    gemini: (block) => ({ candidates: [{ content: { parts: [block] }, finishReason: 'STOP' }] }),
    bedrock: (block) => ({ output: { message: { content: [block] } }, stopReason: 'end_turn' }),
  };

  test.each([
    ['anthropic', { type: 'thinking', thinking: JSON_CALL, signature: 's' }, 'as text'],
    ['openai-responses', { type: 'reasoning', content: [{ type: 'reasoning_text', text: JSON_CALL }] }, 'as text'],
    ['gemini', { thought: true, text: JSON_CALL }, 'as text'],
    ['bedrock', { reasoningContent: { reasoningText: { text: JSON_CALL } } }, 'as text'],
    ['anthropic', { type: 'tool_call', id: 'p', name: 'print_label' }, 'function tools'],
    ['openai-chat', { type: 'tool_use', id: 'p', name: 'print_label', input: {} }, 'function tools'],
    ['gemini', { function_call: { name: 'print_label' } }, 'function tools'],
  ])('on %s, if it holds %j', async (api, block, words) => {
    const { status, messages, outcomes } = await shop().toolbox.for(api).answer(holding[api](block));
    expect([status, outcomes, JSON.stringify(messages)]).toEqual(['continue', [], expect.stringContaining(words)]);
  });
});
