import { createToolbox, memoryStore, runLoop } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { describe, expect, test } from 'vitest';
import { ALLOW_ALL, onEveryStore, spyTool } from '../support/stores.ts';

const pay = { name: 'pay', arguments: { amount: 5 } };
const [acme, globex] = ['acme', 'globex'].map((tenant) => ({ id: 'ann', tenant }));
const ask = (approver) => [{ name: 'r', tools: 'pay', action: 'ask', approver }];

onEveryStore((setUp) => {
  async function payer(options, spec = { run: (_, { caller }) => `Paid for ${caller.tenant}.` }) {
    const tool = spyTool('pay', 'write', spec);
    return { tool, box: (await setUp()).toolbox({ tools: [tool], ...options }) };
  }

  test('equal ids in two tenants, or in none, share no key and no counter', async () => {
    const { tool, box } = await payer({
      rules: ALLOW_ALL,
      limits: [{ tools: '*', max: 1, every: '1h', concurrent: 1 }],
    });
    const texts = [];
    for (const caller of [{ id: 'ann' }, acme, globex, acme])
      texts.push((await box.call(pay, { caller, key: 'k' })).text);
    expect(texts).toEqual(['Paid for undefined.', 'Paid for acme.', 'Paid for globex.', 'Paid for acme.']);
    expect(new Set(tool.keys).size).toBe(3);
    expect((await box.call(pay, { caller: acme })).status).toBe('rate_limited');
  });

  test('an approval is joined only in its tenant and its conversation', async () => {
    const { box } = await payer();
    const mine = { caller: acme, conversationId: 'chat' };
    const { approvalId } = await box.call(pay, mine);
    await box.approvals.approve(approvalId, { by: { id: 'sue' } });
    for (const other of [{ ...mine, caller: globex }, { ...mine, conversationId: 'other' }, { caller: acme }]) {
      expect((await box.call(pay, other)).status).toBe('pending');
    }
    expect((await box.call(pay, mine)).status).toBe('ok');
  });

  test('equal calls in many conversations do not crowd out an approval', async () => {
    const { box } = await payer();
    const { approvalId } = await box.call(pay, { conversationId: 'first' });
    for (let i = 0; i < 20; i++) await box.call(pay, { conversationId: `chat-${i}` });
    expect((await box.call(pay, { conversationId: 'first' })).approvalId).toBe(approvalId);
  });

  test('someone with a tenant reaches only its calls, and lists can be kept to it', async () => {
    const { box } = await payer({ rules: ask(() => true) }, { run: () => Promise.reject(new Error('Reset.')) });
    const { approvalId } = await box.call(pay, { caller: acme });
    const stranger = { by: { id: 'gus', tenant: 'globex', operator: true } };
    for (const decide of [box.approvals.approve, box.approvals.reject]) {
      expect((await decide(approvalId, stranger)).code).toBe('not_found');
    }
    const counts = (list) => Promise.all(['acme', 'globex'].map(async (tenant) => (await list({ tenant })).length));
    expect(await counts(box.approvals.list)).toEqual([1, 0]);
    await box.approvals.approve(approvalId, { by: { id: 'sue', tenant: 'acme' } });
    await box.call(pay, { caller: acme });
    expect([await counts(box.interrupted.list), await counts(box.audit.list)]).toEqual([
      [1, 0],
      [6, 0],
    ]);
    const [{ id }] = await box.interrupted.list();
    expect((await box.interrupted.settle(id, { ...stranger, applied: true })).code).toBe('not_found');
  });

  test("one tenant's interrupted write does not make another's ask", async () => {
    const { box } = await payer(
      { rules: ALLOW_ALL },
      { run: (_, { caller }) => (caller === acme ? new Error('Reset.') : 1) },
    );
    const statuses = [];
    for (const caller of [acme, globex, { id: 'ann' }, acme]) statuses.push((await box.call(pay, { caller })).status);
    expect(statuses).toEqual(['interrupted', 'ok', 'ok', 'pending']);
  });
});

describe('who may approve', () => {
  const isBoss = ({ by }) => by.role === 'boss';
  const boss = (id, tenant) => ({ id, tenant, role: 'boss' });

  test.each([
    [isBoss, boss('ann', 'acme'), false],
    [isBoss, boss('ann'), false],
    [isBoss, boss('sue', 'acme'), true],
    ['caller', acme, true],
    ['caller', { id: 'ann' }, false],
    ['caller', boss('sue'), false],
    [['caller', isBoss], acme, true],
    [['caller', isBoss], boss('sue'), true],
    [[isBoss, () => false], boss('sue'), true],
    [['caller', isBoss], { id: 'rob' }, false],
    [({ by }) => by.role, boss('sue'), false],
    [() => {}, boss('sue'), false],
  ])('approver %s, asked about %j: %s', async (approver, by, accepted) => {
    const box = createToolbox({ tools: [spyTool('pay', 'write')], rules: ask(approver), store: memoryStore() });
    const call = () => box.call(pay, { caller: boss('ann', 'acme') });
    expect((await box.approvals.approve((await call()).approvalId, { by })).ok).toBe(accepted);
    expect((await call()).status).toBe(accepted ? 'ok' : 'pending');
  });

  test.each([[[]], ['owner'], [[true]]])('approver %j is an error at start-up', (approver) => {
    expect(() => createToolbox({ tools: [spyTool('pay', 'write')], rules: ask(approver) })).toThrow("must be 'caller'");
  });
});

describe('a caller', () => {
  const boxOf = () => createToolbox({ tools: [spyTool('look', 'read')] });

  test('is on the record as JSON, without secrets and whatever else it holds', async () => {
    const box = boxOf();
    await box.call({ name: 'look' }, { caller: { id: 'ann', tenant: 7, role: 'clerk', accessToken: 'ya29.abc' } });
    await box.call({ name: 'look' }, { caller: { id: 'bob', role: 'clerk', profile: Promise.resolve() } });
    await box.call({ name: 'look' }, { caller: { id: 'eve', notes: 'x'.repeat(9000) } });
    expect(
      (await box.audit.list()).map(({ outcome, tenant, callerDetails }) => [outcome, tenant, callerDetails]),
    ).toEqual([
      ['ok', undefined, undefined],
      ['ok', undefined, { id: 'bob', role: 'clerk' }],
      ['ok', '7', { id: 'ann', tenant: 7, role: 'clerk', accessToken: '[secret]' }],
    ]);
  });

  test('whose tenant is an object is misuse', async () => {
    await expect(boxOf().call({ name: 'look' }, { caller: { id: 'ann', tenant: {} } })).rejects.toThrow('Give its id');
  });

  test('who is left out gets no outcome of another conversation, though the key is the same', async () => {
    const box = boxOf();
    const statusIn = async (conversationId, caller) =>
      (await box.call({ name: 'look' }, { key: 'k', conversationId, caller })).status;
    expect([await statusIn('a'), await statusIn('b'), await statusIn('a'), await statusIn()]).toEqual([
      'ok',
      'invalid',
      'ok',
      'ok',
    ]);
    expect([await statusIn('a', acme), await statusIn('b', acme)]).toEqual(['ok', 'ok']);
  });

  test('of another tenant cannot go on with a conversation', async () => {
    const toolbox = createToolbox({ tools: [spyTool('pay', 'write')], store: memoryStore() });
    const run = (caller, script, more) =>
      runLoop({ toolbox, model: scriptedModel(script), caller, prompt: 'Hi.', ...more });
    const [closed, open] = [['Hello.'], [{ calls: [pay] }]];
    for (const [first, script] of [
      [acme, closed],
      [acme, open],
      [{ id: 'ann' }, open],
    ]) {
      const { conversation } = await run(first, script);
      await expect(run(globex, closed, { conversation })).rejects.toThrow('another tenant');
    }
    const { conversation } = await run(undefined, closed);
    expect((await run(acme, closed, { conversation })).status).toBe('done');
  });
});
