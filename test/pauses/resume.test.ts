import { createToolbox, memoryStore, runLoop } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { describe, expect, test } from 'vitest';
import { APIS, fakeApi } from '../support/fake-api.ts';
import { call, REVIEWER, saved, shop, statusesOf } from '../support/fake-shop.ts';
import { ALLOW_ALL, DAY, spyTool, travel } from '../support/stores.ts';

const LABELS = [{ name: 'labels', tools: 'print_label', action: 'allow' }];
const calling = (...names) => ({ calls: names.map((name) => ({ name, arguments: { orderId: 'A' } })) });

/** One run, in which the model plays `script`. */
async function play(toolbox, from, script, options) {
  const model = scriptedModel(script);
  const start = from ? { conversation: saved(from.conversation) } : { prompt: 'Go.' };
  const result = await runLoop({ model, toolbox, ...start, ...options });
  return {
    ...result,
    heard: JSON.stringify(model.requests.at(-1)?.messages.slice(from?.conversation.messages.length)),
  };
}

async function pausedShop(calls = ['refund_order'], options = {}) {
  const { toolbox, ran } = shop({ rules: LABELS, ...options });
  const paused = await play(toolbox, undefined, [calling(...calls)]);
  return { toolbox, ran, paused, approve: () => toolbox.approvals.approve(paused.pending[0].approvalId, REVIEWER) };
}

describe('two resumes of a conversation that the user holds', () => {
  const followUp = [calling('print_label'), calling('get_order'), calling('print_label'), 'Done.'];

  test.each(['one after the other', 'at once'])('%s, run one set of later writes, and the other asks', async (how) => {
    const { toolbox, ran, paused, approve } = await pausedShop();
    await approve();
    const first = play(toolbox, paused, followUp);
    if (how !== 'at once') await first;
    const both = await Promise.all([first, play(toolbox, paused, followUp)]);
    expect(both.map(({ status }) => status).sort()).toEqual(['done', 'paused']);
    expect(ran).toEqual(['refund_order A', 'print_label A', 'get_order A', 'print_label A']);

    const second = both.find(({ status }) => status === 'paused');
    expect(second.pending).toMatchObject([{ tool: 'print_label', rule: 'resumed-twice' }]);
    await toolbox.approvals.approve(second.pending[0].approvalId, REVIEWER);
    expect(statusesOf(await play(toolbox, second, ['Done.']))).toEqual(['ok']);
  });

  test.each([
    ['has a prompt', (toolbox, paused) => play(toolbox, paused, followUp, { prompt: 'Any news?' })],
    [
      'stops before it writes, and is resumed again',
      async (toolbox, paused) =>
        play(toolbox, await play(toolbox, paused, [calling('get_order')], { maxSteps: 1 }), followUp),
    ],
  ])('the second asks also if it %s', async (_, resumeAgain) => {
    const { toolbox, paused, approve } = await pausedShop();
    await approve();
    await play(toolbox, paused, followUp);
    expect((await resumeAgain(toolbox, paused)).pending).toMatchObject([{ rule: 'resumed-twice' }]);
  });

  test('the same holds for a resume from a checkpoint of a run that did not crash after all', async () => {
    const { toolbox, ran } = shop({ rules: LABELS });
    const checkpoints = [];
    const onCheckpoint = (conversation) => checkpoints.push({ conversation });
    const done = await play(toolbox, undefined, [...Array(4).fill(calling('print_label')), 'Done.'], { onCheckpoint });
    expect([done.status, done.conversation.resumedFrom.length]).toEqual(['done', 1]);
    for (const stale of checkpoints.slice(0, -1)) {
      expect((await play(toolbox, stale, followUp)).pending).toMatchObject([{ rule: 'resumed-twice' }]);
    }
    expect(ran).toHaveLength(4);
  });

  test('the second may read, and its approved write does not make the first ask', async () => {
    const { toolbox } = shop({ rules: LABELS });
    const stopped = await play(toolbox, undefined, [calling('get_order')], { maxSteps: 1 });
    const first = await play(toolbox, stopped, [calling('print_label')], { maxSteps: 1 });
    const second = await play(toolbox, stopped, [calling('get_order'), calling('print_label')]);
    expect(statusesOf(second)).toEqual(['ok', 'pending']);
    const { approval } = await toolbox.approvals.approve(second.pending[0].approvalId, REVIEWER);
    expect(approval.reason).toContain('was resumed twice');
    await play(toolbox, second, ['Done.']);
    expect((await play(toolbox, first, followUp)).status).toBe('done');
  });

  test('the same holds after a stop with no open call', async () => {
    const { toolbox } = shop({ rules: LABELS });
    const stopped = await play(toolbox, undefined, [calling('get_order')], { maxSteps: 1 });
    expect((await play(toolbox, stopped, followUp)).status).toBe('done');
    expect((await play(toolbox, stopped, followUp)).pending).toMatchObject([{ rule: 'resumed-twice' }]);
  });

  test('nobody is asked after a resume that failed, came too early or crashed, or on a branch with a new prompt', async () => {
    const { toolbox, ran, paused, approve } = await pausedShop();
    await play(toolbox, paused, []);
    await approve();
    await expect(play(toolbox, paused, [])).rejects.toThrow('no turn 1');
    const checkpoints = [];
    const onCheckpoint = (conversation) => checkpoints.push({ conversation });
    await expect(play(toolbox, paused, [calling('print_label')], { onCheckpoint })).rejects.toThrow('no turn 2');
    const done = await play(toolbox, checkpoints.at(-1), [calling('print_label'), 'Done.']);
    for (const prompt of ['Again.', 'Once more.'])
      await play(toolbox, done, [calling('print_label'), 'Done.'], { prompt });
    expect(ran).toEqual(['refund_order A', ...Array(4).fill('print_label A')]);
  });
});

describe('whileWaiting: keep', () => {
  const ANY_NEWS = { prompt: 'Any news?', whileWaiting: 'keep' };

  test.each(APIS)('%s accepts the history, in which the model hears the outcome later', async (api) => {
    const { toolbox, ran } = shop({ rules: LABELS });
    const calls = [call('get_order', 'A'), call('refund_order', 'A'), call('print_label', 'A')];
    const fake = fakeApi(api, [{ calls, thinking: 'Hm.' }, 'Not yet.', 'Still not.', 'Refunded.']);
    const go = (from, options) =>
      runLoop({ toolbox, model: fake.model(), conversation: from && saved(from.conversation), ...options });
    const paused = await go(undefined, { prompt: 'Refund A.' });
    const asked = await go(await go(paused, ANY_NEWS), ANY_NEWS);
    expect([asked.status, asked.text, asked.pending]).toEqual(['paused', 'Still not.', paused.pending]);
    expect(fake.texts()).toEqual(['get_order A ok', ...Array(2).fill(expect.stringContaining('no outcome yet'))]);
    expect(await go(asked)).toMatchObject({ status: 'paused', steps: 0 });

    await toolbox.approvals.approve(paused.pending[0].approvalId, REVIEWER);
    const done = await go(asked, api === 'gemini' ? ANY_NEWS : {});
    expect([done.status, done.text, done.conversation.kept]).toEqual(['done', 'Refunded.', undefined]);
    expect(ran).toEqual(['get_order A', 'refund_order A', 'print_label A']);
    expect(fake.requests.at(-1).text).toMatch(/Automatic notice.*refund_order A ok.*print_label A ok/);
    expect(await go(done)).toMatchObject({ status: 'done', steps: 0 });
  });

  test('a call that was approved before the prompt runs, and the model gets its result in its place', async () => {
    const { toolbox, paused, approve } = await pausedShop();
    await approve();
    const done = await play(toolbox, paused, [({ results, prompt }) => `${prompt} ${results[0].text}`], ANY_NEWS);
    expect([done.status, done.text]).toEqual(['done', 'Any news? refund_order A ok']);
  });

  test('an equal call joins the approval, runs once, and is told once', async () => {
    const { toolbox, ran, paused, approve } = await pausedShop(['refund_order', 'print_label']);
    const asked = await play(toolbox, paused, [calling('refund_order')], ANY_NEWS);
    expect([asked.status, asked.pending, await toolbox.approvals.list()]).toMatchObject([
      'paused',
      paused.pending,
      paused.pending,
    ]);
    await approve();
    const done = await play(toolbox, asked, ['Done.']);
    expect([done.status, ran, statusesOf(done)]).toEqual(['done', ['refund_order A', 'print_label A'], ['ok', 'ok']]);
    expect(done.heard.match(/\w+ A ok/g)).toEqual(['refund_order A ok', 'print_label A ok']);
  });

  test('if it is approved while the model writes the equal call, the run ends done', async () => {
    const { toolbox, ran, paused, approve } = await pausedShop(['refund_order', 'print_label']);
    const done = await play(toolbox, paused, [() => approve().then(() => calling('refund_order')), 'Done.'], ANY_NEWS);
    expect([done.status, done.pending, ran]).toEqual(['done', [], ['refund_order A', 'print_label A']]);
  });

  test('a later prompt without it cancels what was kept, and the model hears that before the prompt', async () => {
    const { toolbox, ran, paused } = await pausedShop();
    const asked = await play(toolbox, paused, ['Not yet.'], ANY_NEWS);
    const done = await play(toolbox, asked, ['Fine.'], { prompt: 'Never mind.' });
    expect([done.status, ran, await toolbox.approvals.list()]).toEqual(['done', [], []]);
    expect(done.heard).toMatch(/which cancelled it.*Never mind/);
  });

  test('only its caller can go on, and two copies that both hear the outcome do not both write', async () => {
    const { toolbox, paused, approve } = await pausedShop();
    const asked = await play(toolbox, paused, ['Not yet.'], ANY_NEWS);
    await expect(play(toolbox, asked, [], { caller: { id: 'bob' } })).rejects.toThrow('Resume it as that caller');
    await approve();
    expect((await play(toolbox, asked, [calling('print_label'), 'Done.'])).status).toBe('done');
    expect((await play(toolbox, paused, [calling('print_label')])).pending).toMatchObject([{ rule: 'resumed-twice' }]);
  });

  test('a kept call is in the history only once the model has been told its outcome', async () => {
    const when = ({ history }) => !history.some(({ tool }) => tool === 'refund_order');
    const rules = [{ name: 'refund-first', tools: 'print_label', action: 'deny', uses: ['history'], when }, ...LABELS];
    const tool = spyTool('sign', 'write', { inputSchema: { orderId: 'string' } });
    const { toolbox, paused, approve } = await pausedShop(['refund_order'], { rules, extra: [tool] });
    const asked = await play(toolbox, paused, [calling('sign')], ANY_NEWS);
    // A call that is first ruled on after the refund has ended, though the model wrote it before.
    asked.conversation.turn.calls.push({ id: 'later', name: 'print_label', arguments: { orderId: 'A', note: null } });
    await approve();
    await toolbox.approvals.approve(asked.pending[1].approvalId, REVIEWER);
    expect(statusesOf(await play(toolbox, asked, [calling('print_label'), 'Done.']))).toEqual([
      'ok',
      'ok',
      'denied',
      'ok',
    ]);
  });
});

test.each([
  ['read', 'done', 'expired', /cancelled before its result/],
  ['write', 'paused', undefined, /no outcome yet/],
])('a prompt while a %s is suspended ends %s', async (effect, status, code, heard) => {
  const tickets = [];
  const run = (_, call) => tickets.push(call.ticket) && call.suspend();
  const tools = [spyTool('job', effect, { inputSchema: { orderId: 'string' }, run })];
  const toolbox = createToolbox({
    tools,
    rules: ALLOW_ALL,
    limits: [{ tools: 'job', concurrent: 1 }],
    store: memoryStore(),
  });
  const next = await play(toolbox, await play(toolbox, undefined, [calling('job')]), ['Fine.'], { prompt: 'Hello?' });
  expect([next.status, next.heard]).toEqual([status, expect.stringMatching(heard)]);
  expect((await toolbox.call({ name: 'job', arguments: { orderId: 'B' } })).status).toBe(
    code ? 'running' : 'rate_limited',
  );
  expect((await toolbox.complete(tickets[0], { result: 'Exported.' })).code).toBe(code);
  if (!code) expect((await play(toolbox, next, ['Done.'])).heard).toContain('Exported.');
});

describe('an abort does not spend an approval', () => {
  function aborting() {
    const controller = new AbortController();
    const pay = spyTool('pay', 'write');
    const tools = [pay, spyTool('stop', 'read', { run: () => controller.abort() })];
    return { toolbox: createToolbox({ tools, store: memoryStore() }), pay, signal: controller.signal };
  }

  test('if it comes in the middle of a resume', async () => {
    const controller = new AbortController();
    const pay = spyTool('pay', 'write');
    const tools = [spyTool('stop', 'write', { run: () => controller.abort() }), pay];
    const toolbox = createToolbox({ tools, store: memoryStore() });
    const paused = await play(toolbox, undefined, [{ calls: [{ name: 'stop' }, { name: 'pay' }] }]);
    for (const { approvalId } of paused.pending) await toolbox.approvals.approve(approvalId, REVIEWER);
    const aborted = await play(toolbox, paused, [], { signal: controller.signal });
    expect([aborted.status, pay.runs]).toEqual(['aborted', []]);
    expect([statusesOf(await play(toolbox, aborted, ['Done.'])), pay.runs]).toEqual([['ok'], [{}]]);
  });

  test('and the model learns the outcome of a kept call whose repeat was aborted', async () => {
    const { toolbox, pay, signal } = aborting();
    const paused = await play(toolbox, undefined, [{ calls: [{ name: 'pay' }] }]);
    const options = { prompt: 'Any news?', whileWaiting: 'keep', signal };
    const aborted = await play(toolbox, paused, [{ calls: [{ name: 'stop' }, { name: 'pay' }] }], options);
    await toolbox.approvals.approve(paused.pending[0].approvalId, REVIEWER);
    const done = await play(toolbox, aborted, ['Done.']);
    expect([done.status, pay.runs.length]).toEqual(['done', 1]);
    expect(JSON.stringify(done.conversation.messages)).not.toContain('cancelled before it started');
  });
});

test('a copy of a conversation that outlasts its keys does not make its writes again', async () => {
  const { toolbox, ran, paused, approve } = await pausedShop(['refund_order', 'print_label']);
  await approve();
  await play(toolbox, paused, ['Done.']);
  travel(29 * DAY);
  expect(statusesOf(await play(toolbox, paused, ['Done.']))).toEqual(['ok', 'ok']);
  travel(2 * DAY);
  expect(statusesOf(await play(toolbox, paused, ['Done.']))).toEqual(['interrupted', 'interrupted']);
  expect(ran).toEqual(['refund_order A', 'print_label A']);
});
