// A handler that knows that nothing was sent or accepted.
import { memoryStore, ToolError } from 'toolcrib';
import { expect, test, vi } from 'vitest';
import { ALLOW_ALL, latch, onEveryStore, spyTool } from '../support/stores.ts';
import { ann, approved, mine, pay, small, sue } from './small-toolbox.ts';

const notRun = (more) => new ToolError('Log in first.', { notRun: true, ...more });

/** A handler that does `first` on its first start, and succeeds after that. */
function failingOnce(first = () => Promise.reject(notRun())) {
  let starts = 0;
  return (args, call) => (starts++ === 0 ? first(call) : `Paid ${args.amount}.`);
}

onEveryStore((setUp) => {
  test.each(['read', 'write'])('a %s that was not run keeps its key, its approval and its budget', async (effect) => {
    const database = await setUp();
    const tool = spyTool('pay', effect, { run: failingOnce() });
    const limits = [{ name: 'daily', tools: 'pay', sum: ({ args }) => args.amount, max: 5, every: '1d' }];
    const open = () => database.toolbox({ tools: [tool], rules: [{ tools: 'pay', action: 'ask' }], limits });
    const box = open();
    const approvalId = await approved(box);

    expect(await box.call(pay, mine)).toMatchObject({ status: 'not_run', text: 'Log in first.' });
    expect([(await box.approvals.get(approvalId)).status, await box.interrupted.list()]).toEqual(['approved', []]);
    const repeats = await Promise.all([box, open()].map((each) => each.call(pay, mine)));
    expect([repeats.map(({ text }) => text), tool.runs.length]).toEqual([['Paid 5.', 'Paid 5.'], 2]);
    expect(await box.audit.list({ outcome: 'not_run' })).toMatchObject([{ approvalId, reason: 'Log in first.' }]);
  });
});

test("a call with no key takes the approval up again, and the approver's edit runs unmasked", async () => {
  const seen = [];
  const run = ({ amount }) => (seen.push(amount) === 1 ? notRun() : 'Paid.');
  const { box } = small({ inputSchema: { amount: 'string' }, run }, { mask: [/\d+/g] });
  const call = { name: 'pay', arguments: { amount: '900' } };
  await approved(box, { caller: ann }, { args: { amount: '10' } }, call);
  const statuses = [];
  for (const _ of [1, 2, 3]) statuses.push((await box.call(call, { caller: ann })).status);
  expect(statuses).toEqual(['not_run', 'ok', 'pending']);
  expect(seen).toEqual(['10', '10']);
});

test('a write that may have applied stays interrupted, whatever else its error says', async () => {
  const { box, tool } = small({ run: () => notRun({ mayHaveApplied: true }) }, { rules: ALLOW_ALL });
  for (const _ of [1, 2]) expect((await box.call(pay, mine)).status).toBe('interrupted');
  expect(tool.runs).toHaveLength(1);
});

test('after a timeout, a person still settles the write', async () => {
  const end = latch();
  const { box, tool } = small({ timeout: 1, run: () => end }, { rules: ALLOW_ALL });
  await box.call(pay, mine);
  end.resolve(notRun());
  await vi.waitUntil(async () => (await box.audit.list({ kind: 'late' })).length, { timeout: 10_000 });
  expect([(await box.call(pay, mine)).status, tool.runs.length]).toEqual(['interrupted', 1]);
});

test('a key whose ticket was completed stays spent', async () => {
  const run = failingOnce(async ({ ticket }) => (await box.complete(ticket, { result: 'Paid.' })) && notRun());
  const { box, tool } = small({ run }, { rules: ALLOW_ALL });
  await box.call(pay, mine);
  expect(await box.call(pay, mine)).toMatchObject({ status: 'failed', text: 'Log in first.' });
  expect(tool.runs).toHaveLength(1);
});

test('so does one that was erased while it ran', async () => {
  const run = failingOnce(
    async () => (await box.audit.erase({ caller: 'ann' }, { by: sue, reason: 'Asked.' })) && notRun(),
  );
  const { box, tool } = small({ run }, { rules: ALLOW_ALL });
  for (const _ of [1, 2]) await box.call(pay, mine);
  expect(tool.runs).toHaveLength(1);
});

test("a handler that throws the error of another call's outcome does not free its own key", async () => {
  const inner = small({ run: () => notRun() }, { rules: ALLOW_ALL }).box;
  const { box, tool } = small({ run: async () => (await inner.call(pay)).error }, { rules: ALLOW_ALL });
  for (const _ of [1, 2]) expect((await box.call(pay, mine)).status).toBe('failed');
  expect(tool.runs).toHaveLength(1);
});

test('its end is stored once, though the answer of the store is lost', async () => {
  const real = memoryStore();
  let losesAnswer = false;
  async function transact(rows, change) {
    const answer = await real.transact(rows, change);
    if (!losesAnswer) return answer;
    losesAnswer = false;
    throw new Error('Reset.');
  }
  const run = failingOnce(() => {
    losesAnswer = true;
    return notRun();
  });
  const { box } = small({ run }, { rules: ALLOW_ALL, store: { ...real, transact } });
  expect([(await box.call(pay, mine)).status, (await box.call(pay, mine)).status]).toEqual(['not_run', 'ok']);
  expect(await box.audit.list({ outcome: 'not_run' })).toHaveLength(1);
});

test('the developer gets the error with its cause and its stack', async () => {
  const thrown = notRun({ cause: 401 });
  const { error } = await small({ run: () => thrown }, { rules: ALLOW_ALL }).box.call(pay);
  expect([error.cause, error.stack]).toEqual([401, thrown.stack]);
});

test('the model is not told that an edit ran', async () => {
  const { box } = small({ run: () => notRun() });
  await approved(box, mine, { args: { amount: 1 } });
  expect((await box.call(pay, mine)).text).toBe('Log in first.');
});
