import { createToolbox, memoryStore } from 'toolcrib';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { latch, spyTool } from '../support/stores.ts';
import { ALLOW, small } from './small-toolbox.ts';

const rule = (action, more) => ({ name: action, tools: '*', action, ...more });

async function decide(rules, { effect = 'write', ...options } = {}) {
  const tool = spyTool('refund', effect);
  const toolbox = createToolbox({ store: memoryStore(), tools: [tool], rules, ...options });
  const outcome = await toolbox.call(
    { name: 'refund', arguments: { amount: 80 } },
    { caller: { id: 'u', role: 'clerk' }, context: { max: 50 } },
  );
  const [record] = await toolbox.audit.list();
  expect(tool.runs).toHaveLength(outcome.status === 'ok' ? 1 : 0);
  return { outcome, record, summary: `${outcome.status} ${record.rule}` };
}

test('with no rule, a read runs and a write asks', async () => {
  expect((await decide([], { effect: 'read' })).summary).toBe('ok undefined');
  expect((await decide([])).summary).toBe('pending writes-ask');
});

test.each([
  [['allow'], 'ok allow'],
  [['allow', 'ask'], 'pending ask'],
  [['ask', 'allow'], 'pending ask'],
  [['allow', 'ask', 'deny'], 'denied deny'],
  [['deny', 'allow'], 'denied deny'],
])('%j gives %s', async (actions, summary) => {
  expect((await decide(actions.map((action) => rule(action)))).summary).toBe(summary);
});

test('a condition sees the tool, the arguments, the caller and the context, and may be async', async () => {
  const when = async ({ tool, args, caller, context }) =>
    tool.name === 'refund' && caller.role === 'clerk' && args.amount > context.max;
  const { outcome } = await decide([rule('allow'), rule('deny', { when, reason: 'Too much for a clerk.' })]);
  expect(outcome.text).toMatchInlineSnapshot(`"This call is not allowed. Too much for a clerk."`);
  expect((await decide([rule('allow', { when: async () => false })])).summary).toBe('pending writes-ask');
  expect((await decide([rule('allow', { callers: async () => false })])).summary).toBe('pending writes-ask');
});

test.each(['allow', 'ask', 'deny'])(
  'an %s rule that throws denies, and the model does not learn why',
  async (action) => {
    const when = () => Promise.reject(new Error('db-9 is down'));
    const { outcome, record, summary } = await decide([rule('allow', { name: 'first' }), rule(action, { when })]);
    expect(summary).toBe(`denied ${action}`);
    expect(outcome.text).not.toContain('db-9');
    expect(record.error).toContain('db-9');
  },
);

test('a rule that hangs denies', async () => {
  expect((await decide([rule('allow', { when: latch })], { timeout: 5 })).summary).toBe('denied allow');
});

test.each([
  ['search_*', ['search_a', 'search_a_b']],
  ['*_b', ['search_a_b']],
  ['s*a*b', ['search_a_b']],
  ['search.a', ['search.a']],
  [
    ['search_a', 're*'],
    ['search_a', 'research_a'],
  ],
])('the pattern %j names %j', (pattern, names) => {
  const tools = ['search_a', 'search_a_b', 'search.a', 'research_a'].map((name) => spyTool(name, 'read'));
  const toolbox = createToolbox({ store: memoryStore(), tools, rules: [rule('deny', { tools: pattern })] });
  expect(tools.map(({ name }) => name).filter((name) => toolbox.policyOf(name).rules.length)).toEqual(names);
});

test('a tool that a caller may never use is left out of their list, of suggestions and of errors', async () => {
  const toolbox = createToolbox({
    store: memoryStore(),
    tools: [spyTool('refund', 'write'), spyTool('wipe', 'write'), spyTool('look', 'read')],
    rules: [
      { name: 'no-trainees', tools: 'refund', action: 'deny', callers: (caller) => caller.role === 'trainee' },
      { name: 'never', tools: 'wipe', action: 'deny' },
      { name: 'sometimes', tools: 'look', action: 'deny', when: () => true },
    ],
  });
  const caller = { id: 'a', role: 'trainee' };
  const names = (options) => toolbox.tools(options).map(({ name }) => name);
  expect([names({ caller }), names(), names({ all: true })]).toEqual([
    ['look'],
    ['refund', 'look'],
    ['refund', 'wipe', 'look'],
  ]);
  expect(toolbox.tools({ caller })).toBe(toolbox.tools({ caller: { ...caller, id: 'b' } }));
  expect((await toolbox.call({ name: 'refunds' }, { caller })).suggestions).toEqual(['look']);
  for (const args of [{ amount: 1 }, { amont: 1 }]) {
    const outcome = await toolbox.call({ name: 'refund', arguments: args }, { caller });
    expect(outcome).toMatchObject({
      status: 'denied',
      rule: 'no-trainees',
      text: 'This call is not allowed. Do not try it again.',
    });
  }
});

test("a schema's own parse does not describe a hidden tool", async () => {
  const inputSchema = z.object({ code: z.string().refine(() => false, 'Codes begin with VAULT.') });
  const rules = [{ name: 'hidden', tools: 'open', action: 'deny' }];
  const toolbox = createToolbox({ store: memoryStore(), tools: [spyTool('open', 'read', { inputSchema })], rules });
  expect(await toolbox.call({ name: 'open', arguments: { code: 'a' } })).toMatchObject({
    status: 'denied',
    rule: 'hidden',
  });
});

test('the rules of a tool keep their order, whatever their patterns', () => {
  const patterns = ['*y', 'pay', '*', 'p*', '*y', 'pay'];
  const { box } = small({}, { rules: patterns.map((tools, i) => ({ name: `${i}`, tools, action: 'allow' })) });
  expect(box.policyOf('pay').rules.map(({ name }) => name)).toEqual(Object.keys(patterns));
});

test.each([
  [{ rules: [{ ...ALLOW, callers: ['ann'] }] }, '`callers` must be a function'],
  [{ limits: [{ tools: 'pay' }] }, 'needs `max` with `every`, or `concurrent`.'],
  [{ limits: [{ tools: 'pay', sum: () => 1, max: 0, every: '1d' }] }, '`max` is a number above 0'],
  [{ inject: [null] }, 'Injection "inject[0]" must be an object'],
  [{ inject: [{ tools: 'pay' }] }, 'needs `args`, with a function for each'],
  [{ inject: [{ tools: 'pay', args: { amount: () => 1, to: 'AC-1' } }] }, 'needs `args`, with a function for each'],
  [{ policy: null }, 'must come from loadPolicy'],
])('%j is refused at start-up', (options, message) => expect(() => small({}, options)).toThrow(message));
