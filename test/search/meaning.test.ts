import { createToolbox } from 'toolcrib';
import { expect, test, vi } from 'vitest';
import { namesOf, tool } from '../support/search-tools.ts';

const TOPICS = [/weather|umbrella/, /invoice|bill/, /email|letter/];
const byTopic = async (texts) => texts.map((text) => TOPICS.map((topic) => (topic.test(text) ? 3 : 0)));
const weather = tool('get_weather', 'Return the forecast.');
const invoices = tool('list_invoices', 'List what is due.');
const email = tool('send_email', 'Send a message.');
const tools = [weather, invoices, email];
const many = Array.from({ length: 100 }, (_, i) => tool(`tool_${i}`, 'Does a job.'));
const textsOf = (embed) => embed.mock.calls.flatMap(([texts]) => texts);

function changingSource(current) {
  let notify: () => void;
  return {
    [Symbol.iterator]: () => current.values(),
    setAside: [],
    mayOffer: () => true,
    subscribe(listener) {
      notify = listener;
      return () => {};
    },
    close: async () => {},
    set(next) {
      current = next;
      notify();
    },
  };
}

test('finds a tool that shares no word with the query', async () => {
  expect(await namesOf(createToolbox({ tools }), 'umbrella')).toEqual([]);
  expect(await namesOf(createToolbox({ tools, embed: byTopic }), 'umbrella', { limit: 1 })).toEqual(['get_weather']);
  expect(await namesOf(createToolbox({ tools: [weather], embed: byTopic }), 'umbrella')).toEqual(['get_weather']);
});

test('words decide between tools that mean the same, and when the vectors say nothing', async () => {
  const toolbox = createToolbox({ tools: [...tools, tool('void_invoice', 'Cancel one.')], embed: byTopic });
  expect(await namesOf(toolbox, 'cancel the bill', { limit: 2 })).toEqual(['void_invoice', 'list_invoices']);
  expect(await namesOf(toolbox, 'forecast')).toEqual(['get_weather']);
});

test('a hidden tool is not found by meaning', async () => {
  const rules = [{ name: 'none', tools: 'get_weather', action: 'deny', callers: () => true }];
  const toolbox = createToolbox({ tools, rules, embed: byTopic });
  expect(await namesOf(toolbox, 'umbrella bill', { caller: { id: 'u' } })).toEqual(['list_invoices', 'send_email']);
});

test('tools are embedded on first use, in batches, and once for searches that overlap', async () => {
  const embed = vi.fn(byTopic);
  const toolbox = createToolbox({ tools: many, embed });
  await toolbox.search(' ');
  expect(embed).not.toHaveBeenCalled();
  await Promise.all([toolbox.search('bill'), toolbox.search('letter')]);
  await toolbox.search('umbrella');
  expect(embed.mock.calls.map(([texts]) => texts.length)).toEqual([1, 1, 64, 64, 64, 8, 1]);
});

test('after a change of the list, only new texts are embedded', async () => {
  const embed = vi.fn(byTopic);
  const source = changingSource([weather, invoices]);
  const toolbox = createToolbox({ tools: source, embed });
  await toolbox.search('bill');
  embed.mockClear();

  source.set([invoices, email]);
  expect(await namesOf(toolbox, 'letter')).toEqual(['send_email', 'list_invoices']);
  source.set(tools);
  expect(await namesOf(toolbox, 'umbrella', { limit: 1 })).toEqual(['get_weather']);
  expect(textsOf(embed)).toEqual(['letter', 'send email: Send a message.', 'send email', 'umbrella']);
});

test('a failure is thrown, and the next search goes on from the batch that failed', async () => {
  const embed = vi.fn(byTopic);
  embed.mockImplementationOnce(byTopic).mockImplementationOnce(byTopic).mockRejectedValueOnce(new Error('busy'));
  const toolbox = createToolbox({ tools: [...many, weather], embed });
  await expect(toolbox.search('umbrella')).rejects.toThrow('busy');
  embed.mockClear();
  expect(await namesOf(toolbox, 'umbrella', { limit: 1 })).toEqual(['get_weather']);
  expect(textsOf(embed)).toHaveLength(1 + 202 - 64);
});

test.each([
  ['too few vectors', () => [[1, 0, 0]], 'one vector for each text'],
  ['no array', () => ({ data: [] }), 'one vector for each text'],
  ['NaN', (texts) => texts.map(() => [NaN, 0, 0]), 'finite numbers'],
  ['objects', (texts) => texts.map(() => ({ embedding: [1, 0, 0] })), 'finite numbers'],
  ['another length', (texts) => texts.map(() => [1, 0]), 'vectors of 3 and of 2 numbers'],
])('%s from embed is an error, and is not cached', async (_, bad, message) => {
  const embed = vi.fn(byTopic).mockImplementationOnce(byTopic).mockImplementationOnce(bad);
  const toolbox = createToolbox({ tools, embed });
  await expect(toolbox.search('letter')).rejects.toThrow(message);
  expect(await namesOf(toolbox, 'letter', { limit: 1 })).toEqual(['send_email']);
});

test('embed gets no empty, overlong or malformed text, and may return typed arrays', async () => {
  const embed = vi.fn((texts) => texts.map(() => Float32Array.of(1, 2)));
  const long = `x${'😀'.repeat(5000)}`;
  await createToolbox({ tools: [tool('_'), tool('long', long)], embed }).search(long);
  expect(textsOf(embed)).toHaveLength(5);
  for (const text of textsOf(embed)) expect(text).toMatch(/^\P{Cs}{1,2001}$/u);
});
