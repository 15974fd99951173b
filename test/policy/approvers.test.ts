import { createToolbox, memoryStore } from 'toolcrib';
import { expect, test } from 'vitest';
import { collect, onEveryStore } from '../support/stores.ts';
import { ALLOW, ann, refund, shopTools } from './shop.ts';

const as = (id, ...roles) => ({ by: { id, roles } });
const askOf = (role, more = {}) => ({
  name: role,
  tools: 'refund',
  action: 'ask',
  approver: ({ by }) => by.roles.includes(role),
  ...more,
});
const TWO = askOf('supervisor', { approvals: 2, when: ({ args }) => args.amount > 50 });

/** A toolbox in which Ann's refund of 900 waits. */
async function waiting(rules, make = (options) => createToolbox({ store: memoryStore(), ...options })) {
  const tools = shopTools({ refund: ({ amount }, { approval }) => [amount, approval?.by.map(({ id }) => id)] });
  const box = make({ tools, rules: [ALLOW, ...rules] });
  const call = (amount = 900) => box.call(refund(amount), { caller: ann });
  const { approvalId } = await call();
  const vote = async (who, amount?, more?) => {
    const args = amount && refund(amount).arguments;
    const decided = await box.approvals.approve(approvalId, { ...who, args, ...more });
    return decided.code ?? decided.approval.status;
  };
  const decisions = async () =>
    (await collect(box.audit.records({ kind: 'decision' }))).map(({ approver, outcome }) => `${approver} ${outcome}`);
  return { box, call, vote, decisions, approval: () => box.approvals.get(approvalId), approvalId };
}

onEveryStore((setUp) => {
  test('two rules each collect their own approver, and every vote and refused attempt is recorded', async () => {
    const { call, vote, decisions, approval } = await waiting(
      [askOf('finance'), askOf('risk')],
      (await setUp()).toolbox,
    );
    expect(await vote(as('rob'))).toBe('not_allowed');
    expect([await vote(as('fay', 'finance')), await vote(as('fred', 'finance'))]).toEqual(['pending', 'pending']);
    expect((await approval()).waitsFor).toEqual([{ rule: 'risk', approvals: 1 }]);
    expect((await call()).status).toBe('pending');
    expect(await vote(as('rita', 'risk'))).toBe('approved');
    expect((await call()).result).toEqual([900, ['fay', 'fred', 'rita']]);
    expect(await decisions()).toEqual(['rob refused', 'fay approved', 'fred approved', 'rita approved']);
  });

  test('votes that race are all counted, and one person counts once', async () => {
    const { vote, approval } = await waiting([{ ...TWO, approvals: 3 }], (await setUp()).toolbox);
    const codes = await Promise.all(['sue', 'sue', 'sam', 'sue'].map((id) => vote(as(id, 'supervisor'))));
    expect(codes.sort()).toEqual(['already_decided', 'already_decided', 'pending', 'pending']);
    expect(await approval()).toMatchObject({ waitsFor: [{ approvals: 1 }], votes: [{}, {}] });
  });
});

test('one person may count for several rules, and a call that asked nobody has no approval', async () => {
  const { call, vote } = await waiting([askOf('finance', { when: TWO.when }), TWO]);
  expect([await vote(as('sue', 'finance', 'supervisor')), await vote(as('sam', 'supervisor'))]).toEqual([
    'pending',
    'approved',
  ]);
  expect((await call(5)).result).toEqual([5, undefined]);
});

test('the same id with and without a tenant is one person', async () => {
  const box = createToolbox({ store: memoryStore(), tools: shopTools(), rules: [{ ...TWO, approver: undefined }] });
  const { approvalId } = await box.call(refund(900), { caller: { id: 'ann', tenant: 'acme' } });
  await box.approvals.approve(approvalId, { by: { id: 'sue', tenant: 'acme' } });
  expect((await box.approvals.approve(approvalId, { by: { id: 'sue' } })).code).toBe('already_decided');
  expect((await box.approvals.approve(approvalId, { by: { id: 'gus', tenant: 'globex' } })).code).toBe('not_found');
  expect((await box.audit.list())[0]).toMatchObject({ outcome: 'refused', approver: 'gus', tenant: 'acme' });
});

test('an edit voids the earlier votes, and the later ones are for the edit', async () => {
  const { call, vote, approval } = await waiting([TWO]);
  await vote(as('sue', 'supervisor'));
  expect(await vote(as('sam', 'supervisor'), 800)).toBe('pending');
  expect(await approval()).toMatchObject({ revision: 1, votes: [{ by: { id: 'sam' } }] });
  expect((await call()).args.amount).toBe(800);
  expect(await vote(as('sue', 'supervisor'), undefined, { revision: 0 })).toBe('invalid');
  expect(await vote(as('sue', 'supervisor'), 800, { revision: 1 })).toBe('approved');
  expect((await call()).result).toEqual([800, ['sam', 'sue']]);
});

test('after an edit, a vote that names no revision is for the call as it stands', async () => {
  const { box, vote, approvalId } = await waiting([TWO]);
  await vote(as('sam', 'supervisor'), 9000);
  const { approval } = await box.approvals.approve(approvalId, as('sue', 'supervisor'));
  expect(approval).toMatchObject({ status: 'approved', editedArgs: { amount: 9000 } });
});

test('a vote that is judged while someone edits does not count for the edit', async () => {
  let meanwhile = null;
  const approver = async ({ by }) => (by.id === 'sue' && (await meanwhile())) || true;
  const { vote } = await waiting([{ ...TWO, approver }]);
  meanwhile = async () => void (await vote(as('sam'), 5000));
  expect(await vote(as('sue'))).toBe('invalid');
});

test('an edit needs the approvals of the rules that it matches', async () => {
  const huge = askOf('supervisor', { name: 'huge', approvals: 2, when: ({ args }) => args.amount > 1000 });
  const up = await waiting([askOf('supervisor'), huge]);
  expect(await up.vote(as('sue', 'supervisor'), 2000)).toBe('pending');
  expect(await up.vote(as('sam', 'supervisor'), undefined, { revision: 1 })).toBe('approved');
  expect((await up.call()).result).toEqual([2000, ['sue', 'sam']]);

  const down = await waiting([TWO]);
  expect(await down.vote(as('sue', 'supervisor'), 40)).toBe('approved');
  expect((await down.call()).result).toEqual([40, ['sue']]);
});

test('anyone who may vote may reject, also after votes', async () => {
  const { box, call, vote, approvalId } = await waiting([askOf('finance'), askOf('risk')]);
  await vote(as('fay', 'finance'));
  expect((await box.approvals.reject(approvalId, as('rob'))).code).toBe('not_allowed');
  await box.approvals.reject(approvalId, as('rita', 'risk'));
  expect((await call()).cause).toBe('rejected');
});

test('the caller confirms for their rule only', async () => {
  const { vote } = await waiting([askOf('confirm', { approver: 'caller' }), askOf('risk')]);
  expect([await vote(as('ann', 'risk')), await vote(as('rita', 'risk'))]).toEqual(['pending', 'approved']);
});

test('an approval by one does not do once the rule needs two', async () => {
  const store = memoryStore();
  const before = await waiting([askOf('supervisor')], (options) => createToolbox({ ...options, store }));
  await before.vote(as('sue', 'supervisor'));
  const after = await waiting([TWO], (options) => createToolbox({ ...options, store }));
  expect(await after.approval()).toMatchObject({ status: 'pending', waitsFor: [{ approvals: 2 }] });
});

test('a wrong edit is recorded without its values', async () => {
  const { box, vote } = await waiting([TWO]);
  expect(await vote(as('sue', 'supervisor'), 'hunter2')).toBe('invalid');
  const [record] = await box.audit.list();
  expect(record.outcome).toBe('refused');
  expect(JSON.stringify(record)).not.toContain('hunter2');
});

test.each([
  [{ approvals: 0 }, 'whole number above 0'],
  [{ approver: 'caller' }, 'accepts only the caller'],
  [{ action: 'allow' }, "work only with action: 'ask'"],
])('%j is refused at start-up', (more, message) => {
  expect(() => createToolbox({ tools: shopTools(), rules: [{ ...TWO, ...more }] })).toThrow(message);
});

test('an approval and its record say who is still needed, and each vote keeps its note', async () => {
  const { box, vote, approval } = await waiting([askOf('finance'), askOf('risk')]);
  expect((await approval()).waitsFor.map(({ rule }) => rule)).toEqual(['finance', 'risk']);
  await vote(as('fay', 'finance'), undefined, { note: 'Checked.' });
  expect((await box.audit.list())[0].waitsFor).toEqual(['risk']);
  const { approvalId } = await approval();
  expect((await box.approvals.approve(approvalId, as('fay', 'finance'))).message).toMatch(/^fay has approved this/);
  await vote(as('rita', 'risk'));
  const { votes, waitsFor } = await approval();
  expect([votes[0].note, 'note' in votes[1], waitsFor]).toEqual(['Checked.', false, []]);
});

test('an approval that needs one person never lists who is needed', async () => {
  const { vote, approval } = await waiting([askOf('finance')]);
  const before = await approval();
  await vote(as('fay', 'finance'));
  expect([before.waitsFor, (await approval()).waitsFor]).toEqual([undefined, undefined]);
});
