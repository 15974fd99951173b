// What the model and the record are told of the calls of a turn, in the loop and in `answer`.
import { createToolbox, memoryStore, runLoop } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { describe, expect, test } from 'vitest';
import { responseOf } from '../support/fake-api.ts';
import { ALLOW_ALL, collect, spyTool } from '../support/stores.ts';

/** Each plays one turn of calls. It gives a function that sends the turn, or resumes it, and gives what the model read. */
const DOORS = {
  loop(names, options) {
    let saved = null;
    return async (toolbox) => {
      const model = scriptedModel(({ results }) =>
        results.length ? 'Done.' : { calls: names.map((name) => ({ name })) },
      );
      const onCheckpoint = (conversation) => {
        saved = conversation;
      };
      const start = saved ? { conversation: JSON.parse(JSON.stringify(saved)) } : { prompt: 'Go.' };
      const { status, conversation } = await runLoop({ model, toolbox, onCheckpoint, ...start, ...options });
      if (status === 'paused') saved = conversation;
      return status === 'paused' ? status : model.requests.at(-1).results.map(({ text }) => text);
    };
  },
  answer(names, options) {
    const response = responseOf('anthropic', { calls: names.map((name, i) => ({ id: `c${i}`, name, args: {} })) });
    return async (toolbox) => {
      const { status, outcomes } = await toolbox.for('anthropic', options).answer(response);
      return status === 'paused' ? status : outcomes.map(({ text }) => text);
    };
  },
};

function bank(rules) {
  const store = memoryStore();
  const balance = () => 100 + 10 * tools[1].runs.length;
  const tools = [
    spyTool('balance', 'read', { run: async () => String(balance()) }),
    spyTool('deposit', 'write', { run: async () => `now ${balance()}` }),
    spyTool('sign_in', 'read', { run: () => ({ token: 'read-token' }) }),
    spyTool('make_key', 'write', { run: () => ({ api_key: 'made-key' }) }),
  ];
  const open = (more = rules) => createToolbox({ tools, rules: more, store });
  async function approveAll() {
    for (const { approvalId } of await open().approvals.list())
      await open().approvals.approve(approvalId, { by: { id: 'sue' } });
  }
  return { open, approveAll, tools };
}

describe.each(Object.keys(DOORS))('%s', (door) => {
  const turn = (names, options) => DOORS[door](names, options);
  const around = ['balance', 'deposit', 'balance'];

  test('a read sees the write that was asked before it, and not the one after', async () => {
    expect(await turn(around)(bank(ALLOW_ALL).open())).toEqual(['100', 'now 110', '110']);
  });

  test.each([
    ['write', 'deposit'],
    ['read', 'balance'],
  ])('no call overtakes a %s that waits', async (_, name) => {
    const { open, approveAll } = bank([...ALLOW_ALL, { tools: name, action: 'ask' }]);
    const send = turn(around);
    expect(await send(open())).toBe('paused');
    await approveAll();
    expect(await send(open())).toEqual(['100', 'now 110', '110']);
  });

  test("after a pause, another process gives the model a sibling's result with its secrets", async () => {
    const { open, approveAll, tools } = bank([{ tools: 'make_key', action: 'allow' }]);
    const send = turn(['sign_in', 'make_key', 'deposit']);
    await send(open());
    await approveAll();
    expect(await send(open())).toEqual(['{"token":"read-token"}', '{"api_key":"made-key"}', 'now 110']);
    expect(tools.map(({ runs }) => runs.length)).toEqual([0, 1, 1, 1]);
  });

  test('a write that ran gives its result on a resume, though a rule now denies it', async () => {
    const { open } = bank(ALLOW_ALL);
    const send = turn(['deposit']);
    await send(open());
    expect(await send(open([{ tools: 'deposit', action: 'deny', when: () => true }]))).toEqual(['now 110']);
  });

  test('a call to a hidden tool is recorded as denied, and the model learns nothing of it', async () => {
    const toolbox = bank([{ name: 'no-deposits', tools: 'deposit', action: 'deny' }]).open();
    const [hidden, unknown] = await turn(['deposit', 'depozit'])(toolbox);
    expect(hidden).toBe(unknown.replace('depozit', 'deposit'));
    const records = await collect(toolbox.audit.records());
    expect(records.map(({ tool, outcome, rule }) => [tool, outcome, rule]).sort()).toEqual([
      ['deposit', 'denied', 'no-deposits'],
      ['depozit', 'unknown_tool', undefined],
    ]);
  });

  test.each([undefined, 'chat-7'])('every record names its conversation (%s) and its turn', async (conversationId) => {
    const toolbox = bank(ALLOW_ALL).open();
    await turn(around, { conversationId })(toolbox);
    const places = new Set((await toolbox.audit.list()).map((record) => `${record.conversationId} ${record.turnId}`));
    expect([...places]).toEqual([expect.stringMatching(conversationId ?? /^[\w-]{36} /)]);
    expect([...places][0]).not.toContain('undefined');
  });
});

test('a tool that a rule has come to hide since a conversation began is recorded as denied', async () => {
  const { open } = bank(ALLOW_ALL);
  const { conversation } = await runLoop({ toolbox: open(), model: scriptedModel(['Hello.']), prompt: 'Hi.' });
  const toolbox = open([{ name: 'closed', tools: 'deposit', action: 'deny' }]);
  await runLoop({
    toolbox,
    conversation,
    prompt: 'Go.',
    model: scriptedModel([{ calls: [{ name: 'deposit' }] }, 'No.']),
  });
  expect(await toolbox.audit.list()).toMatchObject([{ outcome: 'denied', rule: 'closed' }]);
});

test('a saved conversation keeps its id', async () => {
  const start = { toolbox: bank().open(), model: scriptedModel(() => 'Hello.'), prompt: 'Hi.' };
  const { conversation } = await runLoop({ ...start, conversationId: 'chat-7' });
  expect((await runLoop({ ...start, conversation, conversationId: 'chat-7' })).conversation.id).toBe('chat-7');
  await expect(runLoop({ ...start, conversation, conversationId: 'chat-8' })).rejects.toThrow('has the id "chat-7"');
});
