import { nv } from '@smithy/core/serde';
import { createToolbox, defineTool } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { APIS, responseOf } from '../support/fake-api.ts';
import { ALLOW_WRITES, call, REVIEWER, saved, shop, statusesOf } from '../support/fake-shop.ts';

describe.each(APIS)('answer on %s', (name) => {
  const hasIds = !['bedrock', 'ollama'].includes(name);

  test('pauses with no messages, and on a repeat runs nothing twice', async () => {
    const { toolbox, ran } = shop({ rules: [{ name: 'labels', tools: 'print_label', action: 'allow' }] });
    const calls = [call('get_order', 'A'), call('print_label', 'A', { id: undefined }), call('refund_order', 'A')];
    const response = responseOf(name, { calls });
    const before = saved(response);
    const answer = () =>
      toolbox.for(name).answer(response, { caller: { id: 'user-7' }, key: hasIds ? undefined : 'turn-1' });

    const paused = await answer();
    expect(paused).toMatchObject({ status: 'paused', messages: [], pending: [{ tool: 'refund_order' }] });
    await toolbox.approvals.approve(paused.pending[0].approvalId, REVIEWER);
    for (const { status, messages } of [await answer(), await answer()]) {
      expect([status, JSON.stringify(messages).match(/\w+ A ok/g)]).toEqual([
        'continue',
        ['get_order A ok', 'print_label A ok', 'refund_order A ok'],
      ]);
    }
    expect(ran).toEqual(['get_order A', 'print_label A', 'refund_order A']);
    expect(saved(response)).toEqual(before);
  });

  test('needs a key for a write in a response with no id, and none for reads', async () => {
    const { toolbox, ran } = shop({ rules: ALLOW_WRITES });
    const answer = (...calls) => toolbox.for(name).answer(responseOf(name, { id: '', calls }));
    await expect(answer(call('get_order', 'A'), call('print_label', 'A'))).rejects.toThrow(
      'Pass answer(response, { key })',
    );
    await answer(call('get_order', 'B'));
    expect(ran).toEqual(['get_order B']);
  });

  test('runs nothing of a turn that was cut off', async () => {
    const { toolbox, ran } = shop();
    const answer = await toolbox
      .for(name)
      .answer(responseOf(name, { calls: [call('get_order', 'A')], stop: 'cut_off' }));
    expect([answer.status, ...statusesOf(answer), ...ran]).toEqual(['cut_off', 'not_run']);
    expect(JSON.stringify(answer.messages.at(-1))).toContain('cut off');
  });

  test('is done when nothing is called, and throws on what is no response', async () => {
    const api = shop().toolbox.for(name);
    expect(await api.answer(responseOf(name, { text: 'Hi.' }))).toMatchObject({
      status: 'done',
      text: 'Hi.',
      messages: [{}],
    });
    await expect(api.answer({ error: 'no' })).rejects.toThrow(`no response of the ${name} API`);
  });
});

test('after schema_enforcement_failed, answer says to send the request again', async () => {
  const { toolbox, ran } = shop();
  const response = responseOf('anthropic', { calls: [call('get_order', 'A')], stop: 'schema_enforcement_failed' });
  expect([await toolbox.for('anthropic').answer(response), ran]).toMatchObject([{ status: 'retry', messages: [] }, []]);
});

test('two Chat responses with one id are two turns', async () => {
  const { toolbox, ran } = shop({ rules: ALLOW_WRITES });
  for (const id of ['a', 'b']) {
    await toolbox
      .for('openai-chat')
      .answer(responseOf('openai-chat', { id: 'chatcmpl-1', calls: [call('print_label', 'A', { id })] }));
  }
  expect(ran).toHaveLength(2);
});

test('given the history, answer renames a call id that is in use', async () => {
  const api = shop().toolbox.for('openai-chat');
  const history = [];
  for (const orderId of 'AB') {
    history.push(
      ...(
        await api.answer(responseOf('openai-chat', { calls: [call('get_order', orderId, { id: 'c0' })] }), { history })
      ).messages,
    );
  }
  const renamed = history[2].tool_calls[0].id;
  expect(renamed).toMatch(/^[a-z\d]{9}$/);
  expect([history[1].tool_call_id, history[3].tool_call_id]).toEqual(['c0', renamed]);
});

test("a caller's list leaves out what they may never use, and answers as them", async () => {
  const { toolbox } = shop({
    rules: [{ name: 'no-trainees', tools: 'refund_order', action: 'deny', callers: ({ id }) => id === 'trainee' }],
  });
  const api = toolbox.for('anthropic', { caller: { id: 'trainee' } });
  expect(api.tools.map(({ name }) => name)).toEqual(['get_order', 'print_label']);
  await api.answer(responseOf('anthropic', { calls: [call('get_order', 'A')] }));
  expect(await toolbox.audit.list({ caller: 'trainee' })).toHaveLength(1);
});

test("a user's additions to the tools reach no other list", () => {
  const { toolbox } = shop();
  const before = saved(toolbox.for('anthropic').tools);
  const { tools } = toolbox.for('anthropic');
  tools[0].cache_control = { type: 'ephemeral' };
  tools.push({ name: 'web_search' });
  expect(toolbox.for('anthropic').tools).toEqual(before);
});

test("the AWS client's exact numbers, which it gives from Node 22 on, are read as JSON's", async () => {
  const inputSchema = { type: 'object', properties: { amount: { type: 'number' } } };
  const tool = defineTool({
    name: 'echo',
    description: 'Echo.',
    effect: 'read',
    inputSchema,
    run: ({ amount }) => amount,
  });
  const amounts = [
    nv('0.12345678901234567890123'),
    9007199254740993n,
    10n ** 400n,
    { type: 'bigDecimal', string: '1' },
  ];
  const content = amounts.map((amount, i) => ({ toolUse: { toolUseId: `t${i}`, name: 'echo', input: { amount } } }));
  const response = { output: { message: { role: 'assistant', content } }, stopReason: 'tool_use' };
  const answer = await createToolbox({ tools: [tool] })
    .for('bedrock')
    .answer(response);
  expect(statusesOf(answer)).toEqual(['ok', 'invalid', 'invalid', 'invalid']);
  expect(answer.outcomes[0].result).toBe(0.12345678901234568);
  expect(saved(answer.messages)).toEqual(answer.messages);
});
