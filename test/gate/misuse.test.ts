import { createToolbox, memoryStore, runLoop, ToolError } from 'toolcrib';
import { gatedTools } from 'toolcrib/ai-sdk';
import { scriptedModel } from 'toolcrib/testing';
import { describe, expect, test } from 'vitest';
import { ALLOW_ALL, spyTool, story } from '../support/stores.ts';

describe('with no store', () => {
  const choices = /sqliteStore.*postgresStore.*memoryStore/;

  test.each([
    ['write', ALLOW_ALL],
    ['write', []],
    ['read', [{ tools: '*', action: 'ask' }]],
  ])('a %s under %j neither runs nor asks', async (effect, rules) => {
    const tool = spyTool('act', effect);
    const toolbox = createToolbox({ tools: [tool], rules });
    await expect(toolbox.call({ name: 'act' })).rejects.toThrow(choices);
    const model = scriptedModel([{ calls: [{ name: 'act' }] }]);
    await expect(runLoop({ toolbox, model, prompt: 'Go.' })).rejects.toThrow(choices);
    expect([tool.runs, await toolbox.approvals.list()]).toEqual([[], []]);
  });

  test('a read runs, also with a key', async () => {
    const toolbox = createToolbox({ tools: [spyTool('look', 'read'), spyTool('pay', 'write')] });
    expect((await toolbox.call({ name: 'look' }, { key: 'k' })).status).toBe('ok');
  });
});

test.each([
  ['key', (box) => box.call({ name: 'pay', key: 'k' })],
  ['args', (box) => box.call({ name: 'pay', args: {} })],
  ...['idempotencyKey', 'probe', 'hold', 'withdraw', 'compiledList'].map((field) => [
    field,
    (box) => box.call({ name: 'pay' }, { [field]: true }),
  ]),
  ['probe', (box) => box.gate.call({ name: 'pay' }, { probe: true })],
  ['user', (box) => box.tools({ user: {} })],
  ['user', (box) => box.for('anthropic', { user: {} })],
  ['idempotencyKey', (box) => box.for('anthropic').answer({}, { idempotencyKey: 'k' })],
  ['reason', (box) => box.approvals.approve('a', { by: { id: 'sue' }, reason: 'Fine.' })],
  ['args', (box) => box.approvals.reject('a', { by: { id: 'sue' }, args: {} })],
  ['caller', (box) => box.interrupted.list({ caller: 'ann' })],
  ['why', (box) => box.interrupted.settle('a', { by: { id: 'sue' }, applied: true, why: '' })],
  ['seq', (box) => box.audit.verify({ seq: 1 })],
  ['timeout', (box) => box.close({ timeout: 1 })],
  ['user', (box) => gatedTools(box, 'anthropic', { conversationId: 'a', user: {} })],
  ['applied', () => new ToolError('No.', { applied: true })],
  ['needsApproval', () => createToolbox({ tools: [{ ...spyTool('look', 'read'), needsApproval: true }] })],
])('the unknown field %s is refused (%#)', async (field, use) => {
  const box = createToolbox({ tools: [spyTool('pay', 'write')], rules: ALLOW_ALL, store: memoryStore() });
  await expect((async () => use(box))()).rejects.toThrow(`unknown field "${field}"`);
  expect(await story(box)).toEqual([]);
});

test.each(['reason', 'name', 'description'])("a function as a rule's %s is an error at start-up", (field) => {
  const rules = [{ tools: '*', action: 'deny', [field]: () => 'Over 5000.' }];
  expect(() => createToolbox({ tools: [], rules })).toThrow(`\`${field}\` must be text`);
});

describe.each(['allow', 'ask', 'deny'])('a condition of an %s rule', (action) => {
  test.each([
    ['when', () => {}],
    ['when', async () => null],
    ['when', () => 0],
    ['when', () => 'yes'],
    ['callers', (caller) => caller.isTrainee],
  ])('whose %s is %s denies, and the record says what to do', async (field, condition) => {
    const box = createToolbox({
      tools: [spyTool('look', 'read')],
      rules: [{ name: 'r', tools: '*', action, [field]: condition }],
    });
    expect(await box.call({ name: 'look' })).toMatchObject({ status: 'denied', rule: 'r' });
    expect((await box.audit.list())[0].error).toContain('It must return true or false');
    expect(box.tools({ caller: { id: 'ann' } })).toHaveLength(action === 'deny' && field === 'callers' ? 0 : 1);
  });
});

test('a limit whose per gives nothing starts nothing', async () => {
  const limits = [{ tools: '*', max: 1, every: '1m', per: (caller) => caller.team }];
  const outcome = await createToolbox({ tools: [spyTool('look', 'read')], limits }).call({ name: 'look' });
  expect(outcome).toMatchObject({ status: 'denied', error: { message: expect.stringContaining('text or a number') } });
});

test('an unknown option of `call` is told apart from an unknown field of the call', async () => {
  const box = createToolbox({ tools: [spyTool('look', 'read')] });
  await expect(box.call({ name: 'look' }, { user: {} })).rejects.toThrow('The second argument of `call` has');
});

test.each(['-5s', '1,5s', '5min', '1h30m'])('the duration %j is refused, not read in part', (timeout) => {
  expect(() => createToolbox({ tools: [], timeout })).toThrow('`timeout`');
});
