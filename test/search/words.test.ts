import { createToolbox } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { namesOf, tool } from '../support/search-tools.ts';

const fillers = [
  tool('get_weather', 'Return the forecast for a city.'),
  tool('send_email', 'Send a message to one address.'),
  tool('list_invoices', 'List the invoices of a customer.'),
];
const search = (tools, query, options?) => namesOf(createToolbox({ tools: [...fillers, ...tools] }), query, options);
const withProperty = (property) => ({ type: 'object', properties: { input: property } });

describe('what is searched', () => {
  test.each(['createPullRequest', 'create_pull_request', 'Repo.create-pull-request', 'HTTPPullRequest'])(
    'the words of the name %s',
    async (name) => expect(await search([tool(name)], 'pull requests')).toEqual([name]),
  );

  test.each([
    ['another form of a word', 'Schedules meetings.', 'scheduling a meeting'],
    ['a word with or without accents', 'Réserver un café.', 'CAFE'],
    ['full-width letters', 'Convert a PDF.', 'ＰＤＦ'],
    ['a brand in either spelling', 'Star it on GitHub.', 'github'],
    ['an abbreviation', 'Clone a repository.', 'repo'],
    ['the long form of an abbreviation', 'Clone a repo.', 'repositories'],
    ['a part of a compound', 'Runs the webscraper.', 'scraper'],
    ['letters with digits', 'Upload to S3.', 's3'],
    ['Chinese', '查询指定城市的天气预报', '北京明天天气怎么样'],
    ['one Chinese character', '预订火车票', '票'],
    ['Japanese', 'カレンダーに予定を追加します', '予定を入れて'],
    ['Korean with another particle', '날씨를 조회합니다', '오늘 날씨는'],
    ['Thai', 'ตรวจสอบสภาพอากาศ', 'อากาศวันนี้'],
    ['Latin letters inside Chinese', '读取Excel文件', 'excel'],
    ['Russian', 'Найти заказ.', 'ЗАКАЗ'],
    ['Hindi', 'मौसम की जानकारी', 'आज का मौसम'],
  ])('%s', async (_, description, query) => {
    expect(await search([tool('target', description)], query)).toEqual(['target']);
  });

  test.each([
    [
      'a nested parameter',
      { type: 'array', items: { type: 'object', properties: { zebraCount: { type: 'number' } } } },
    ],
    ["a parameter's description", { type: 'string', description: 'Such as zebra.' }],
    ['an enum value', { enum: ['PLAINS_ZEBRA', 7, null] }],
    ['a const in a union', { anyOf: [{ const: 'zebra' }, { type: 'null' }] }],
    ['a parameter named like a keyword', { type: 'object', properties: { default: { enum: ['zebra'] } } }],
  ])('%s', async (_, property) => {
    expect(await search([tool('target', '', withProperty(property))], 'zebra')).toEqual(['target']);
  });

  test('a recursive definition', async () => {
    const node = { type: 'object', properties: { zebra: { $ref: '#/$defs/node' } } };
    const schema = { ...withProperty({ $ref: '#/$defs/node' }), $defs: { node } };
    expect(await search([tool('target', '', schema)], 'zebra')).toEqual(['target']);
  });

  test('a schema nested too deeply for recursion', async () => {
    let deep = { enum: ['zebra'] };
    for (let i = 0; i < 50_000; i++) deep = withProperty(deep);
    expect(await search([{ ...tool('target'), inputSchema: deep }], 'zebra')).toEqual(['target']);
  });

  test("not the schema's own keywords", async () => {
    expect(await search([tool('target', '', withProperty({ type: 'string' }))], 'string properties')).toEqual([]);
  });
});

describe('the order', () => {
  test('the name counts before the description, and that before parameters', async () => {
    const tools = [
      tool('one', 'Does a job.', withProperty({ type: 'string', description: 'A refund.' })),
      tool('two', 'Does a refund.'),
      tool('refund_three', 'Does a job.'),
    ];
    expect(await search(tools, 'refund')).toEqual(['refund_three', 'two', 'one']);
  });

  test('a name as spelt comes first, then its other spellings', async () => {
    const tools = [tool('get_user_list', 'Get user. Get a user by user id.'), tool('getUser'), tool('get_user')];
    expect(await search(tools, ' get_user ', { limit: 3 })).toEqual(['get_user', 'getUser', 'get_user_list']);
    expect(await search(tools, 'getUser', { limit: 2 })).toEqual(['getUser', 'get_user']);
  });

  test('small words and word order tell names apart', async () => {
    const tools = ['turn_on', 'turn_off', 'csv_to_json', 'json_to_csv', 'who_am_i'].map((name) => tool(name));
    expect(await search(tools, 'turn the lamp off')).toEqual(['turn_off', 'turn_on']);
    expect(await search(tools, 'convert json to csv')).toEqual(['json_to_csv', 'csv_to_json']);
    expect(await search(tools, 'who is this')).toEqual(['who_am_i']);
  });
});

describe('queries and limits', () => {
  test.each(['', ' \n', '?!*(', 'xylophone', 'the of', '__proto__ constructor'])('%j finds nothing', async (query) => {
    expect(await search([], query)).toEqual([]);
  });

  test('a huge query is read to its end', async () => {
    const noise = Array.from({ length: 50_000 }, (_, i) => `w${i}q`).join(' ');
    expect(await search([], `${noise} ${'Ab'.repeat(100_000)} ${'字'.repeat(100_000)} forecast`)).toEqual([
      'get_weather',
    ]);
  });

  test('five results by default, with ties in the order of the list', async () => {
    const tools = [...'abcdefg'].map((letter) => tool(`x${letter}`, 'Feed a zebra.'));
    expect(await search(tools, 'zebra')).toEqual(['xa', 'xb', 'xc', 'xd', 'xe']);
    expect(await search(tools, 'zebra', { limit: Infinity })).toHaveLength(7);
    expect(await search(tools, 'zebra', { limit: 0 })).toEqual([]);
  });

  test('misuse is thrown', async () => {
    await expect(search([], undefined)).rejects.toThrow('The query of a search must be a string.');
    for (const limit of [-1, 1.5, NaN, '3']) await expect(search([], 'a', { limit })).rejects.toThrow('whole number');
  });
});

test('hidden tools are left out before the limit, even when asked for by name', async () => {
  const toolbox = createToolbox({
    tools: [tool('refund', 'Refund an order.'), tool('read_policy', 'Read the refund policy.')],
    rules: [{ name: 'no-trainees', tools: 'refund', action: 'deny', callers: ({ role }) => role === 'trainee' }],
  });
  const first = (role) => namesOf(toolbox, 'refund', { limit: 1, caller: { id: 'u', role } });
  expect(await first('clerk')).toEqual(['refund']);
  expect(await first('trainee')).toEqual(['read_policy']);
  expect(await first('clerk')).toEqual(['refund']);
});
