import { runLoop, ToolError } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { expect, test } from 'vitest';
import { ALLOW_WRITES, shop } from '../support/fake-shop.ts';

const turn = (name, orderId) => ({ calls: [{ name, arguments: { orderId } }] });

/** The model plays `turnAt(0)`, `turnAt(1)` and so on, for twelve steps at most. */
async function play(turnAt, handlers = {}) {
  const model = scriptedModel(() => turnAt(model.requests.length - 1));
  const { toolbox } = shop({ rules: ALLOW_WRITES, handlers });
  return { model, ...(await runLoop({ model, toolbox, prompt: 'Go.', maxSteps: 12 })) };
}

const refund_order = () => Promise.reject(new ToolError('No such order.'));

test('reads between the tries of a failing call cure nothing', async () => {
  const { steps, reason } = await play((i) => (i % 2 ? turn('get_order', `${i}`) : turn('refund_order', 'A')), {
    refund_order,
  });
  expect([steps, reason]).toEqual([5, 'The model made the same failing call to "refund_order" 3 times.']);
});

test('the spacing of the arguments makes no new call', async () => {
  const spaced = (i) => ({ calls: [{ name: 'refund_order', arguments: `{${' '.repeat(i)}"orderId":"A"}` }] });
  expect((await play(spaced, { refund_order })).steps).toBe(3);
});

test('an equal read with an equal result gets a warning at its third time, and ends the run at its fifth', async () => {
  const { steps, status, reason, model } = await play(() => turn('get_order', 'A'));
  expect([steps, status, reason]).toEqual([
    5,
    'max_steps',
    'The model made the same call to "get_order" 5 times, with the same result.',
  ]);
  expect(model.requests.slice(1).map(({ results }) => results[0].text.includes('before'))).toEqual([
    false,
    false,
    true,
    true,
  ]);
});

test('a read may be repeated while its result changes, or after each write', async () => {
  let progress = 0;
  const polling = await play(() => turn('get_order', 'A'), { get_order: () => `${progress++}%` });
  const checking = await play((i) => (i % 2 ? turn('print_label', `${i}`) : turn('get_order', 'A')));
  expect([polling.steps, checking.steps]).toEqual([12, 12]);
});
