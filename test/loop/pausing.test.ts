import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LoopError, runLoop } from 'toolcrib';
import { memoryStore, sqliteStore } from 'toolcrib/store';
import { describe, expect, onTestFinished, test } from 'vitest';
import { fakeApi } from '../support/fake-api.ts';
import { ALLOW_WRITES, call, latch, REVIEWER, saved, shop, statusesOf } from '../support/fake-shop.ts';

const caller = { id: 'user-7' };
const LABELS = [{ name: 'labels', tools: 'print_label', action: 'allow' }];

/** Runs one turn of calls, or with `from` resumes a conversation. Either way the model then says "Done." */
async function play(toolbox, { calls, from, ...options }) {
  const fake = fakeApi('anthropic', [...(calls ? [{ calls }] : []), 'Done.']);
  const start = from ? { conversation: saved(from) } : { prompt: 'Go.' };
  return { fake, ...(await runLoop({ model: fake.model(), toolbox, caller, ...start, ...options })) };
}

function database() {
  const folder = mkdtempSync(join(tmpdir(), 'toolcrib-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, 'crib.db');
}

describe('pausing', () => {
  test('resume-runs-sibling-twice', async () => {
    const path = database();
    const first = shop({ rules: LABELS, store: sqliteStore(path) });
    const paused = await play(first.toolbox, {
      calls: [call('print_label', 'A'), call('refund_order', 'A'), call('get_order', 'A')],
    });
    await first.toolbox.close();
    expect(paused.status).toBe('paused');
    expect(paused.pending).toEqual([
      {
        approvalId: expect.any(String),
        tool: 'refund_order',
        args: { orderId: 'A' },
        rule: expect.any(String),
        expiresAt: expect.any(String),
      },
    ]);

    const second = shop({ rules: LABELS, store: sqliteStore(path) });
    await second.toolbox.approvals.approve(paused.pending[0].approvalId, REVIEWER);
    const done = await play(second.toolbox, { from: paused.conversation });
    await second.toolbox.close();
    expect([first.ran, second.ran]).toEqual([['print_label A'], ['refund_order A', 'get_order A']]);
    expect(done.fake.texts()).toEqual(['print_label A ok', 'refund_order A ok', 'get_order A ok']);
  });

  test('resumed many times at once, an approved write runs once and all get its result', async () => {
    const { toolbox, ran } = shop();
    const { conversation, pending } = await play(toolbox, { calls: [call('refund_order', 'A')] });
    const before = saved(conversation);
    await toolbox.approvals.approve(pending[0].approvalId, REVIEWER);
    const results = await Promise.all([1, 2, 3].map(() => play(toolbox, { from: conversation, conversation })));
    expect(results.map(({ fake }) => fake.texts())).toEqual(Array(3).fill(['refund_order A ok']));
    expect(ran).toEqual(['refund_order A']);
    expect(conversation).toEqual(before);
  });

  test('resumed before the decision, it pauses on the same approval and asks no model', async () => {
    const { toolbox } = shop();
    const paused = await play(toolbox, { calls: [call('refund_order', 'A')] });
    const again = await play(toolbox, { from: paused.conversation });
    expect([again.status, again.pending, again.fake.requests]).toEqual(['paused', paused.pending, []]);
  });

  test('all approvals of a turn are asked at once, and no write overtakes one that waits', async () => {
    const { toolbox, ran } = shop({ rules: LABELS });
    const events = [];
    const calls = [call('refund_order', 'A'), call('print_label', 'B'), call('refund_order', 'C')];
    const paused = await play(toolbox, { calls, onEvent: (event) => events.push(event) });
    expect(paused.pending.map(({ args }) => args.orderId)).toEqual(['A', 'C']);
    expect(events.filter(({ type }) => type === 'result').map(({ status }) => status)).toEqual(['pending', 'pending']);

    await toolbox.approvals.approve(paused.pending[1].approvalId, REVIEWER);
    const still = await play(toolbox, { from: paused.conversation });
    expect([still.status, still.pending, ran]).toEqual(['paused', [paused.pending[0]], []]);

    await toolbox.approvals.reject(paused.pending[0].approvalId, { ...REVIEWER, reason: 'Too late.' });
    const done = await play(toolbox, { from: still.conversation });
    expect(statusesOf(done)).toEqual(['denied', 'ok', 'ok']);
    expect(done.fake.texts()[0]).toContain('Too late.');
    expect(ran).toEqual(['print_label B', 'refund_order C']);
  });

  test('a new prompt cancels the calls that wait, approved or not', async () => {
    const { toolbox, ran } = shop();
    const paused = await play(toolbox, { calls: [call('refund_order', 'A'), call('refund_order', 'B')] });
    await toolbox.approvals.approve(paused.pending[1].approvalId, REVIEWER);
    const next = await play(toolbox, { from: paused.conversation, prompt: 'Never mind.' });
    expect([next.status, ...statusesOf(next)]).toEqual(['done', 'not_run', 'not_run']);
    expect(next.fake.texts()[0]).toMatchInlineSnapshot(
      `"This call was not run: the user wrote again while it waited, which cancelled it."`,
    );
    expect(await toolbox.approvals.list()).toEqual([]);
    await play(toolbox, { from: paused.conversation });
    expect(ran).toEqual([]);
  });

  test('a new prompt on a stale copy tells the model of the write that ran meanwhile', async () => {
    const { toolbox } = shop();
    const paused = await play(toolbox, { calls: [call('refund_order', 'A')] });
    await toolbox.approvals.approve(paused.pending[0].approvalId, REVIEWER);
    await play(toolbox, { from: paused.conversation });
    expect((await play(toolbox, { from: paused.conversation, prompt: 'Never mind.' })).fake.texts()).toEqual([
      'refund_order A ok',
    ]);
  });

  test('only its caller can resume an open turn', async () => {
    const { toolbox } = shop();
    const paused = await play(toolbox, { calls: [call('refund_order', 'A')] });
    await expect(play(toolbox, { from: paused.conversation, caller: { id: 'user-8' } })).rejects.toThrow(
      'Resume it as that caller',
    );
  });

  test('while the store is down, a paused turn stays open', async () => {
    const store = memoryStore();
    let down = false;
    const guarded =
      (method) =>
      (...args) =>
        down ? Promise.reject(new Error('No database.')) : store[method](...args);
    const { toolbox, ran } = shop({
      store: new Proxy(store, { get: (_, name) => (['get', 'transact'].includes(name) ? guarded(name) : store[name]) }),
    });
    const paused = await play(toolbox, { calls: [call('refund_order', 'A')] });
    await toolbox.approvals.approve(paused.pending[0].approvalId, REVIEWER);
    down = true;
    const error = await play(toolbox, { from: paused.conversation }).catch((thrown) => thrown);
    expect(error.message).toBe('No database.');
    down = false;
    expect((await play(toolbox, { from: error.conversation })).fake.texts()).toEqual(['refund_order A ok']);
    expect(ran).toHaveLength(1);
  });

  test('a message added to a finished conversation by hand is answered', async () => {
    const { toolbox } = shop();
    const { conversation } = await play(toolbox, {});
    conversation.messages.push({ role: 'user', content: [{ type: 'text', text: 'And this?' }] });
    expect((await play(toolbox, { from: conversation })).fake.requests[0].body.messages).toHaveLength(3);
  });

  test('a finished conversation, resumed with no prompt, asks no model', async () => {
    const { toolbox } = shop();
    const again = await play(toolbox, { from: (await play(toolbox, {})).conversation });
    expect([again.status, again.text, again.fake.requests]).toEqual(['done', 'Done.', []]);
  });
});

describe('checkpoints', () => {
  const calls = [call('get_order', 'A'), call('print_label', 'A'), call('refund_order', 'A')];

  async function checkpointed(options = {}) {
    const { toolbox, ran } = shop({ rules: ALLOW_WRITES, ...options });
    const checkpoints = [];
    async function onCheckpoint(conversation) {
      await new Promise((resolve) => setImmediate(resolve));
      checkpoints.push({ conversation, ran: [...ran] });
    }
    const result = await play(toolbox, { calls, onCheckpoint });
    return { toolbox, ran, checkpoints, result };
  }

  test('one is awaited before the first write of a turn', async () => {
    expect((await checkpointed()).checkpoints.map(({ ran }) => ran)).toEqual([['get_order A']]);
  });

  test('a resume finds the results in the store', async () => {
    const { toolbox, ran, checkpoints, result } = await checkpointed();
    expect((await play(toolbox, { from: checkpoints[0].conversation })).fake.texts()).toEqual(result.fake.texts());
    expect(ran).toHaveLength(3);
  });

  test('a resume finds an approval that was asked for after the checkpoint', async () => {
    const { toolbox, checkpoints, result } = await checkpointed({ rules: LABELS });
    expect((await play(toolbox, { from: checkpoints[0].conversation })).pending).toEqual(result.pending);
  });

  test.each([undefined, 'Are you there?'])(
    'with the store lost, the writes are unknown and never run (prompt: %s)',
    async (prompt) => {
      const { checkpoints } = await checkpointed();
      const { toolbox, ran } = shop({ rules: ALLOW_WRITES });
      const after = await play(toolbox, { from: checkpoints[0].conversation, prompt });
      expect([...statusesOf(after), ...ran]).toEqual(['interrupted', 'interrupted']);
      expect(after.fake.texts()).toEqual(['get_order A ok', ...Array(2).fill(expect.stringContaining('is unknown'))]);
    },
  );

  test('if saving fails, no write starts, and the error has a conversation that runs them', async () => {
    const { toolbox, ran } = shop({ rules: ALLOW_WRITES });
    const error = await play(toolbox, { calls, onCheckpoint: () => Promise.reject(new Error('Disk full.')) }).catch(
      (thrown) => thrown,
    );
    expect(error).toBeInstanceOf(LoopError);
    expect([error.cause.message, ...statusesOf(error), ...ran]).toEqual(['Disk full.', 'ok', 'get_order A']);
    await play(toolbox, { from: error.conversation });
    expect(ran).toEqual(['get_order A', 'print_label A', 'refund_order A']);
  });
});

describe('order and aborts', () => {
  test('adjacent reads run together, writes one at a time, and results keep the order asked', async () => {
    const both = latch();
    const log = [];
    async function write({ orderId }) {
      log.push(`start ${orderId}`);
      await new Promise((resolve) => setImmediate(resolve));
      log.push(`end ${orderId}`);
      return orderId;
    }
    const get_order = ({ orderId }) => (orderId === 'B' ? both.opened.then(() => 'B') : (both.open() ?? orderId));
    const { toolbox } = shop({ rules: ALLOW_WRITES, handlers: { print_label: write, refund_order: write, get_order } });
    const calls = [
      call('print_label', 'A'),
      call('get_order', 'B'),
      call('get_order', 'D'),
      call('refund_order', 'C'),
      call('print_label', 'E'),
    ];
    const result = await play(toolbox, { calls });
    expect(log).toEqual(['start A', 'end A', 'start C', 'end C', 'start E', 'end E']);
    expect(result.fake.texts()).toEqual([...'ABDCE']);
    expect(result.outcomes.map(({ text }) => text)).toEqual([...'ABDCE']);
  });

  test('abort-mid-call', async () => {
    const controller = new AbortController();
    const end = latch();
    const refund_order = () => controller.abort() ?? end.opened.then(() => 'Refunded.');
    const { toolbox, ran } = shop({ rules: ALLOW_WRITES, handlers: { refund_order } });
    const calls = [call('print_label', 'A'), call('refund_order', 'B'), call('print_label', 'C')];
    const aborted = await play(toolbox, { calls, signal: controller.signal });
    expect([aborted.status, ...statusesOf(aborted)]).toEqual(['aborted', 'ok', 'interrupted', 'not_run']);
    end.open();
    expect((await play(toolbox, { from: aborted.conversation })).fake.texts()).toEqual([
      'print_label A ok',
      'Refunded.',
      expect.stringMatching(/before it started|not started/),
    ]);
    expect(ran).toEqual(['print_label A', 'refund_order B']);
  });

  test('an abort before a resume spends no approval', async () => {
    const { toolbox, ran } = shop();
    const paused = await play(toolbox, { calls: [call('refund_order', 'A')] });
    await toolbox.approvals.approve(paused.pending[0].approvalId, REVIEWER);
    const aborted = await play(toolbox, { from: paused.conversation, signal: AbortSignal.abort() });
    expect([aborted.status, ...ran]).toEqual(['aborted']);
    await play(toolbox, { from: aborted.conversation });
    expect(ran).toEqual(['refund_order A']);
  });

  test('limit-passed-by-parallel-calls', async () => {
    const { toolbox, ran } = shop({
      limits: [{ tools: 'get_order', max: 2, every: '1m' }],
      store: sqliteStore(database()),
    });
    const result = await play(toolbox, { calls: [...'ABCDE'].map((id) => call('get_order', id)) });
    await toolbox.close();
    expect(ran).toHaveLength(2);
    expect(result.fake.texts().filter((text) => /again in/.test(text))).toHaveLength(3);
  });
});
