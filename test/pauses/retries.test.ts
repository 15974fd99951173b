import { createToolbox, memoryStore, runLoop, ToolError } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ALLOW_ALL, fakeTimers, latch, spyTool } from '../support/stores.ts';

const broken = () => Promise.reject(new Error('ECONNRESET'));

/** A read that does each of `acts` in turn, and then succeeds. */
function reader(acts, spec) {
  const tool = spyTool('look', 'read', { run: (_, call) => (acts.shift() ?? (() => 'found'))(call), ...spec });
  const toolbox = createToolbox({ tools: [tool], store: memoryStore() });
  async function look(options) {
    const looking = toolbox.call({ name: 'look' }, options);
    await vi.runAllTimersAsync();
    return (await looking).status;
  }
  fakeTimers();
  return { tool, toolbox, look };
}

test('a read is tried again after an error and a timeout, under one key and one record', async () => {
  const signals = [];
  const { tool, toolbox, look } = reader([broken, ({ signal }) => signals.push(signal) && latch()], { retries: 2 });
  expect([await look(), new Set(tool.keys).size, signals[0].aborted]).toEqual(['ok', 1, true]);
  expect(await toolbox.audit.list()).toMatchObject([{ outcome: 'ok', attempts: 3 }]);
});

test.each([
  ['its retries are spent', [broken, broken, broken], 3],
  ['the handler refuses', [broken, () => new ToolError('No such order.')], 2],
])('it fails when %s', async (_, acts, runs) => {
  const { tool, look } = reader(acts, { retries: 2 });
  expect([await look(), tool.runs.length]).toEqual(['failed', runs]);
});

test('an abort ends the tries', async () => {
  const controller = new AbortController();
  const { tool, look } = reader([() => setTimeout(() => controller.abort(), 1) && broken()], { retries: 5 });
  expect([await look({ signal: controller.signal }), tool.runs.length]).toEqual(['failed', 1]);
});

test.each([
  ['first', []],
  ['second', [broken]],
])('an answer stands if the handler itself aborts the call on its %s try', async (_, before) => {
  const controller = new AbortController();
  const { look } = reader([...before, () => controller.abort() ?? 'Stopping.'], { retries: 1 });
  expect(await look({ signal: controller.signal })).toBe('ok');
});

test('a repeat of a key reads again after a passing failure, and not after an answer', async () => {
  const passing = reader([broken]);
  expect([await passing.look({ key: 'k' }), await passing.look({ key: 'k' })]).toEqual(['failed', 'ok']);
  const refusing = reader([() => new ToolError('No such order.')]);
  expect([await refusing.look({ key: 'k' }), await refusing.look({ key: 'k' })]).toEqual(['failed', 'failed']);
});

test.each([
  ['write', 1, 'at most once'],
  ['read', -1, 'whole number'],
  ['read', '2', 'whole number'],
])('a %s with %j retries is refused', (effect, retries, message) => {
  expect(() => spyTool('tool', effect, { retries })).toThrow(message);
});

test('progress is an event of the loop, without secrets', async () => {
  const run = ({ password }, { progress }) =>
    progress({ progress: 1, total: 2, message: `Sent ${password}`, raw: password });
  const toolbox = createToolbox({ tools: [spyTool('look', 'read', { inputSchema: { password: 'string' }, run })] });
  const model = scriptedModel([{ calls: [{ name: 'look', arguments: { password: 'hunter2' } }] }, 'Done.']);
  const events = [];
  await runLoop({ toolbox, model, prompt: 'Go.', onEvent: (event) => events.push(event) });
  const [{ id }, progress, result] = events.filter(({ type }) => ['call', 'progress', 'result'].includes(type));
  expect([progress, result.id]).toEqual([
    { type: 'progress', id, progress: 1, total: 2, message: 'Sent [secret]' },
    id,
  ]);
});

test.each([
  [0, [100, 200, 400, 800, 1600, 3200, 5000]],
  [1, [50, 100, 200, 400, 800, 1600, 2500]],
])('with the chance %i, the waits between tries are %j', async (chance, waits) => {
  const random = vi.spyOn(Math, 'random').mockReturnValue(chance);
  onTestFinished(() => random.mockRestore());
  const times = [];
  const unsure = () => times.push(Date.now()) && new ToolError('No answer.', { mayHaveApplied: true });
  await reader(Array(9).fill(unsure), { retries: 7 }).look();
  expect(times.slice(1).map((time, i) => time - times[i])).toEqual(waits);
});

test('a read that succeeds is made once, and so is a write that was given retries behind defineTool’s back', async () => {
  const { tool, toolbox, look } = reader([], { retries: 2 });
  expect([await look(), tool.runs.length, (await toolbox.audit.list())[0].attempts]).toEqual(['ok', 1, undefined]);
  const pay = spyTool('pay', 'write', { run: broken });
  const box = createToolbox({ tools: [{ ...pay, retries: 2 }], rules: ALLOW_ALL, store: memoryStore() });
  await Promise.all([box.call({ name: 'pay' }), vi.advanceTimersByTimeAsync(1000)]);
  expect(pay.runs).toHaveLength(1);
});
