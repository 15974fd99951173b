import { createToolbox, memoryStore } from 'toolcrib';
import { parsePolicy } from 'toolcrib/policy';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { spyTool } from '../support/stores.ts';
import { chat, getOrder, refund, shopTools } from './shop.ts';

const item = {
  type: 'object',
  properties: { price: { type: 'number' }, gift: { type: 'boolean' } },
  required: ['price'],
};
const inputSchema = {
  type: 'object',
  properties: {
    amount: { type: 'number' },
    count: { type: 'integer' },
    to: { type: 'string' },
    items: { type: 'array', items: item },
    note: { type: 'string' },
    ref: { type: ['string', 'number', 'null'] },
    card: { type: 'object', properties: { country: { type: 'string' } } },
    extra: { type: 'object' },
  },
  required: ['amount', 'count', 'to', 'items', 'ref', 'extra'],
};
const ARGS = {
  amount: 50,
  count: 7,
  to: 'bob@x.co',
  items: [{ price: 0.1 }, { price: 0.2 }],
  ref: null,
  extra: { constructor: 1 },
};

function boxWith(when, { functions, tools = 'pay' } = {}) {
  const policy = parsePolicy({ version: 1, rules: [{ name: 'it', tools, action: 'ask', when }] }, { functions });
  return createToolbox({
    store: memoryStore(),
    tools: [spyTool('pay', 'read', { inputSchema }), ...shopTools()],
    policy,
  });
}

/** True or false, or `error` if the call is denied. */
async function verdictOf(when, { args = {}, options = {}, ...more } = {}) {
  const box = boxWith(when, more);
  await box.call(getOrder(), chat);
  const { status } = await box.call({ name: 'pay', arguments: { ...ARGS, ...args } }, { ...chat, ...options });
  return { pending: true, ok: false, denied: 'error' }[status];
}

describe('values', () => {
  test.each([
    'args.amount == 50 && args.amount == 50.0 && args.amount * 2 == 100 && args.amount + 1 > 50.5',
    'args.count / 2 == 3.5 && args.count % 2 == 1 && -args.count == -7 && args.count in [7, 8.5]',
    '0.1 + 0.2 == 0.3 && 100 * 1.1 == 110 && 100.1 - 100 == 0.1 && 0.3 % 0.1 == 0',
    'args.items.map(i, i.price).sum() == 0.3 && size(args.items) * 1.5 == 3 && args.items[size(args.items) - 1].price == 0.2',
    "args.to.endsWith('@x.co') && args.to.substring(0, 3) == 'bob' && args.to.split('@')[1] == 'x.co' && size(args.to) == 8",
    "args.to.matches(r'^\\w+@') && args.to.matches('(?i)^BOB') && matches(args.to, 'x') && !args.to.matches('^x')",
    'args.items.all(i, i.price < 1) && args.items.exists_one(i, i.price > 0.1) && args.items.map(i, i.price > 0.1, 1) == [1]',
    'args.items.all(a, args.items.exists(b, cel.bind(sum, a.price + b.price, sum == 0.3 && a != b)))',
    "!has(args.note) && !('note' in args) && args.ref == null && (has(args.note) ? args.note : 'none') == 'none'",
    'has(args.extra.constructor) && args.extra.constructor == 1 && !has(args.extra.toString) && !has(args.extra.__proto__)',
    "{'a': 1, 'b': 2.5}['b'] == 2.5 && 'a' in {'a': 1} && args.extra.all(key, key == 'constructor')",
    "tool == 'pay' && caller.id == 'ann' && !has(caller.role) && type(args.amount) == double && int('3') + double('1.5') == 4.5",
    "now - timestamp('2020-01-01') > duration('7d') && timestamp('2027-01-31T09:30:00').getHours() == 9",
    "timestamp('2027-01-31T09:30:00+01:00') + duration('30m') == timestamp('2027-01-31T09:00:00Z')",
    "history.exists(c, c.tool == 'get_order' && c.result.id == 'A' && c.args.order == 'A') && size(writes) == 0",
    'args.items.exists(i, i.price > 0 && args.items[1].price == i.price) && !args.items.exists(i, i.price == args.amount)',
    "[{'a': 'x'}, {}, {'a': 'bob@x.co'}].exists(i, args.to == i.a)",
    'caller.missing == 1 || true',
    "args.?note.orValue('none') == 'none' && args.?card.country.orValue('FR') == 'FR' && !args.?card.hasValue()",
    "args[?'to'].orValue('') == 'bob@x.co' && args.extra.?constructor.orValue(0) == 1",
    "has(args.note) == false || args.note == 'x'",
    "'a.b.c'.replace('.', '$&') == 'a$&b$&c' && args.to.charAt(3) == '@' && args.to.charAt(8) == ''",
    "'a😀é😀'.substring(2) == 'é😀' && 'a😀é😀'.indexOf('é') == 2 && 'a😀é😀'.lastIndexOf('😀') == 3 && 'aba'.indexOf('a', 1) == 2",
    "'\u212aÉB'.lowerAscii() == '\u212aÉb' && 'ſb'.upperAscii() == 'ſB'",
    'math.greatest(0, args.count - 9) == 0 && math.least([2, 1.5]) == 1.5 && math.abs(-2) == 2 && math.round(-1.5) == -2',
    'math.ceil(1.2) == 2 && math.floor(1.8) == 1 && args.items.map(i, i.price).max() == 0.2 && [3, 2].min() == 2',
    '[[10, 9], [10]].flatten().distinct().sort() == [9, 10] && [1, 2, 3].reverse().slice(0, 2) == [3, 2]',
    'size((args.items + args.items).distinct()) == 2',
    "int(timestamp('1970-01-01T00:01Z')) == 60 && string(timestamp('2024-05-20 12:00:00')) == '2024-05-20T12:00:00Z'",
    "string(duration('1m0.5s')) == '60.5s' && duration('0') == duration('0s')",
    "cel.bind(t, timestamp('2024-05-20T02:00:00Z'), t.getHours('-05:00') == 21 && t.getMinutes('+05:30') == 30)",
    "cel.bind(t, timestamp('2024-05-20T02:00:00Z'), t.getDate('America/New_York') == 19 && t.getDayOfWeek('UTC') == 1)",
  ])('%s', async (when) => {
    expect([await verdictOf(when), await verdictOf(`!(${when})`)]).toEqual([true, false]);
  });

  test.each([
    "caller.role == 'x'",
    'args.amount / (args.count - 7) > 1',
    'args.ref > 5',
    'args.items[2].price > 0',
    "history.exists(c, c.result.nothing == 'A')",
    'caller.id == "ann" && history[0].result',
    'history.exists(c, c.result.nothing == args.to)',
    'timestamp(args.to) > now',
    "double('NaN') > 1",
    "timestamp('2027-02-' + '31') > now",
    "args.to.substring(9) == ''",
    'now.getHours(args.to) > 1',
    'args.items.filter(i, i.price > 1).map(i, i.price).max() > 1',
  ])('%s is an error at run time, which denies', async (when) => {
    expect(await verdictOf(when)).toBe('error');
  });

  test("the machine's zone changes nothing, also in the hour that it skips", async () => {
    vi.stubEnv('TZ', 'America/New_York');
    onTestFinished(() => vi.unstubAllEnvs());
    const when =
      "timestamp('2024-03-10T02:30:00Z').getHours('UTC') == 2 && timestamp('2024-05-20').getDayOfYear() == 140";
    expect(await verdictOf(when)).toBe(true);
  });

  test('a pattern that would backtrack takes linear time', async () => {
    expect(await verdictOf("args.to.matches('^(a+)+$')", { args: { to: `${'a'.repeat(50_000)}!` } })).toBe(false);
  });

  test.each([
    ['{"id":"A"}', "history[0].result.id == 'A'"],
    ['[1] is a footnote', "history[0].result.startsWith('[1]')"],
    ['12', "history[0].result == '12'"],
  ])('a result that is the text %s meets %s', async (text, when) => {
    const policy = parsePolicy({ version: 1, rules: [{ tools: 'refund', action: 'allow', when }] });
    const box = createToolbox({ store: memoryStore(), tools: shopTools({ get_order: () => text }), policy });
    await box.call(getOrder(), chat);
    expect((await box.call(refund(), chat)).status).toBe('ok');
  });

  test('a caller may be an instance of a class', async () => {
    class User {
      id = 'ann';
      get role() {
        return 'agent';
      }
    }
    expect(await verdictOf("caller.role == 'agent'", { options: { caller: new User() } })).toBe(true);
  });

  test("the user's functions may be async, get the context, and are called in turn", async () => {
    const asked = [];
    const functions = {
      async over(price, { limit }) {
        asked.push(price);
        return price > limit;
      },
      down: () => Promise.reject(new Error('Down.')),
      nothing() {},
    };
    const value = (when, limit = 0) => verdictOf(when, { functions, options: { context: { limit } } });
    expect([await value('args.items.exists(i, over(i.price))'), asked]).toEqual([true, [0.1]]);
    const when = 'args.items.filter(i, over(i.price) && over(i.price + 1)).map(i, i.price) == [0.2]';
    expect(await Promise.all([value(when, 0.1), value(when, 0), value(when, 0.1)])).toEqual([true, false, true]);
    for (const failing of ['down()', 'down() > caller.missing', 'nothing() == null'])
      expect(await value(failing)).toBe('error');
  });
});

describe('start-up', () => {
  test.each([
    ['args.amuont > 5', 'args has no field "amuont". Did you mean "amount"?'],
    ['has(args.amuont)', 'Did you mean "amount"?'],
    ['args.items.exists(i, i.prize > 1)', 'i has no field "prize"'],
    ["args.amount > '50'", 'args.amount is a number, and "50" is text'],
    ['args.to == 5', 'args.to is text, and 5 is a number'],
    ["args.amount in ['50']", 'each of ["50"] is text'],
    ["args.note == 'x'", 'args.note is optional'],
    ["has(args.note) || args.note == 'x'", 'args.note is optional'],
    ["has(args.card) && args.card.country == 'FR'", 'args.card.country is optional'],
    ['has(args.card.country)', 'args.card is optional'],
    ['args.items.all(i, i.gift)', 'i.gift is optional'],
    ['args.extra.anything == 1', 'is optional'],
    ['args.amount', 'where true or false is needed'],
    ['args.to.length > 1', 'Write size(args.to).'],
    ["args.amount.startsWith('5')", "`startsWith` can't be used on a number and text"],
    ["args.to.endWith('x')", 'Did you mean `endsWith`?'],
    ['isVip(args.to)', 'There is no function `isVip`'],
    ['arg.amount > 1', 'Did you mean `args`?'],
    ["by.role == 'x'", 'This expression has no `by`'],
    ["history.exists(c, c.tool == 'get_ordr')", 'Did you mean "get_order"?'],
    ["history.exists(c, c.tool == 'get_order' && c.args.ordr == 'A')", 'Did you mean "order"?'],
    ["history.filter(c, c.tool == 'refund').exists(r, r.args.amount == '5')", 'is a number'],
    ['history.exists(c, c.name == 1)', 'It has tool, args, result.'],
    ["args.to.matches('(')", 'This pattern is not valid'],
    ["args.to.matches(r'(a)\\1')", 'linear time'],
    ['args.to.matches(args.to)', 'must be written out'],
    ["now - timestamp('soon') > duration('1h')", '`timestamp` needs text such as'],
    ["now.getHours('America/NewYork') > 9", 'This is no time zone'],
    ["args.?note == 'x'", 'End an optional read'],
    ["args.?ntoe.orValue('') == 'x'", 'Did you mean "note"?'],
    ["has(args.note) != true && args.note == 'x'", 'args.note is optional'],
    ['args.amount = 5', 'not valid CEL'],
    ['args.amount == 12345678901234567890', 'No JSON value is exactly this'],
  ])('%s', (when, message) => {
    expect(() => boxWith(when)).toThrow(message);
  });

  test.each([
    "!has(args.note) || args.note == 'x'",
    "'note' in args && args['note'] == 'x'",
    "has(args.card) && has(args.card.country) && args.card.country != 'FR'",
    'args.items.filter(i, has(i.gift)).all(each, each.gift)',
    "args.ref == 5 || args.ref == 'five'",
    'args.items.filter(a, has(a.gift)).filter(b, b.price > 1).all(c, c.gift)',
    'args.items.filter(i, has(i.gift))[0].gift',
    "history.exists(c, c.tool in ['get_order', 'refund'] && (c.tool == 'get_order' || c.args.amount > 5))",
  ])('%s is accepted', (when) => {
    expect(boxWith(when).rules).toHaveLength(1);
  });

  test('a rule over several tools must fit each that it reads', () => {
    expect(() => boxWith('args.amount > 5', { tools: '*' })).toThrow('For the tool "get_order"');
    for (const guard of [
      'has(args.amount)',
      "tool != 'get_order'",
      "tool in ['pay', 'refund']",
      "!tool.startsWith('get_')",
      "tool.matches('^(pay|refund)$')",
      'has(args.amount) == true',
    ]) {
      expect(boxWith(`${guard} && args.amount > 5`, { tools: '*' }).rules).toHaveLength(1);
    }
  });

  test("a test of a union's tag tells which fields are there", () => {
    const card = z.object({ type: z.literal('card'), last4: z.string() });
    const bank = z.object({ type: z.literal('bank'), iban: z.string() });
    const tools = [
      spyTool('pay', 'write', { inputSchema: z.object({ by: z.discriminatedUnion('type', [card, bank]) }) }),
    ];
    const open = (when) => () =>
      createToolbox({
        tools,
        store: memoryStore(),
        policy: parsePolicy({ version: 1, rules: [{ tools: 'pay', action: 'deny', when }] }),
      });
    expect(open("args.by.type == 'card' ? args.by.last4 == '1' : args.by.iban == '2'")).not.toThrow();
    expect(open("args.by.type != 'bank' || args.by.iban == '2'")).not.toThrow();
    expect(open("args.by.type == 'card' && args.by.iban == '2'")).toThrow('args.by.iban is optional');
  });

  test('a field of a result needs no `has`, also if only some forms of the result have it', () => {
    const outputSchema = z.union([z.object({ id: z.string() }), z.object({ error: z.string() })]);
    const when = "history.exists(c, c.tool == 'find' && c.result.id == 'A')";
    const policy = parsePolicy({ version: 1, rules: [{ tools: 'find', action: 'deny', when }] });
    const tools = [spyTool('find', 'read', { outputSchema })];
    expect(createToolbox({ tools, store: memoryStore(), policy }).rules).toHaveLength(1);
  });

  test('a default that a schema library fills in needs no `has`', async () => {
    const tool = spyTool('list', 'read', { inputSchema: z.object({ limit: z.number().default(20) }) });
    const policy = parsePolicy({ version: 1, rules: [{ tools: 'list', action: 'deny', when: 'args.limit > 10' }] });
    const { status, error } = await createToolbox({ tools: [tool], policy }).call({ name: 'list' });
    expect([status, error]).toEqual(['denied', undefined]);
  });
});
