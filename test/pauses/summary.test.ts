import { createToolbox, memoryStore, runLoop } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { spyTool } from '../support/stores.ts';

const SUE = { by: { id: 'sue' } };
const boxOf = (spec) => createToolbox({ tools: [spyTool('pay', 'write', spec)], store: memoryStore() });
const pay = (toolbox, args = { amount: 5 }) => toolbox.call({ name: 'pay', arguments: args }, { key: 'k' });
const script = () => scriptedModel([{ calls: [{ name: 'pay', arguments: { amount: 5 } }] }, 'Done.']);

test('the summary is one line beside the arguments, and follows an edit', async () => {
  const toolbox = boxOf({ summary: ({ amount }) => `Pay\n  ${amount} euros ` });
  const { pending } = await runLoop({ toolbox, model: script(), prompt: 'Pay.' });
  const asked = { summary: 'Pay 5 euros', args: { amount: 5 } };
  expect([...pending, ...(await toolbox.approvals.list()), ...(await toolbox.audit.list())]).toMatchObject(
    Array(3).fill(asked),
  );

  const { approval } = await toolbox.approvals.approve(pending[0].approvalId, { ...SUE, args: { amount: 3 } });
  expect([approval.summary, (await toolbox.audit.list())[0].summary]).toEqual(['Pay 3 euros', 'Pay 3 euros']);
});

test('it is given parsed arguments, and no secret', async () => {
  const inputSchema = z.object({ amount: z.number().default(7), password: z.string() });
  const toolbox = boxOf({ inputSchema, summary: ({ amount, password }) => `${amount} with ${password.toUpperCase()}` });
  expect((await pay(toolbox, { password: 'hunter2-hunter2' })).summary).toBe('7 with [SECRET]');
});

test.each([
  ['throws', () => JSON.parse('{')],
  ['gives no text', () => ({})],
  ['changes its arguments', (args) => Object.assign(args, { amount: 0 }) && ''],
])('if it %s, the call still asks, as it was made', async (_, summary) => {
  const outcome = await pay(boxOf({ summary }));
  expect([outcome.status, outcome.args, 'summary' in outcome]).toEqual(['pending', { amount: 5 }, false]);
});

test.each(['approve', 'reject'])(
  'a note on %s is on the record, and reaches neither the model nor the events',
  async (verb) => {
    const toolbox = boxOf();
    const [model, events] = [script(), []];
    const { conversation, pending } = await runLoop({ toolbox, model, prompt: 'Pay.' });
    const { approval } = await toolbox.approvals[verb](pending[0].approvalId, { ...SUE, note: 'Known fraudster.' });
    expect([approval.decision.note, (await toolbox.audit.list())[0].note]).toEqual(Array(2).fill('Known fraudster.'));

    const result = await runLoop({ toolbox, model, conversation, onEvent: (event) => events.push(event) });
    const again = await toolbox.approvals[verb](pending[0].approvalId, SUE);
    expect(result.status).toBe('done');
    expect(JSON.stringify([result, events, model.requests, again])).not.toContain('fraudster');
  },
);
