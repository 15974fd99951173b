// Generated conversations, beside a model of provenance that knows values by number and parses no text.
import fc from 'fast-check';
import { createToolbox, memoryStore } from 'toolcrib';
import { expect, test } from 'vitest';
import { ALLOW, ann, mailTools, sue } from './mail.ts';

/** Each is close to another, and each row is one address in its spellings. */
const ADDRESSES = [
  ['bob@x.com', 'BOB@x.com'],
  ['bob@x.co', 'Bob@X.co'],
  ['ob@x.com', 'OB@X.COM'],
  ['b\u043eb@x.com', 'B\u043eB@x.com'],
];
const SENTENCES = ['$', 'Write to $.', 'Ask Jo <$>, soon', '($)'];
const provenance = {
  search_contacts: { vouches: { email: 'person' } },
  list_files: { vouches: { email: 'file' } },
  send_email: { targets: { to: 'person' } },
  share_file: { targets: { with: 'person' } },
  delete_file: { targets: { file: 'person' }, userOnly: true },
};
const TARGETS = { send_email: 'to', share_file: 'with', delete_file: 'file' };

const value = fc.record({ id: fc.nat(3), spelling: fc.nat(1), sentence: fc.constantFrom(...SENTENCES) });
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const action = fc.oneof(
  { weight: 1, arbitrary: fc.record({ wrote: value }) },
  {
    weight: 4,
    arbitrary: fc.record({
      tool: fc.constantFrom('search_contacts', 'search_contacts', 'list_files', 'read_email', 'add_contact'),
      given: maybe(value),
      returns: value,
      fails: fc.constantFrom(false, false, false, true),
    }),
  },
  {
    weight: 5,
    arbitrary: fc.record({
      tool: fc.constantFrom(...Object.keys(TARGETS)),
      target: value,
      mention: maybe(value),
      fails: fc.constantFrom(false, false, false, true),
      decision: fc.constantFrom('approve', 'reject', undefined),
    }),
  },
);
const step = fc.record({
  action,
  chat: fc.constantFrom(0, 0, 0, 1),
  process: fc.nat(1),
  sameTurn: fc.constantFrom(false, false, true),
});

const spelt = ({ id, spelling }) => ADDRESSES[id][spelling];
const inText = (each) => each?.sentence.replace('$', spelt(each));

class Model {
  messages = [];
  turn = 0;
  #wrote = new Set();
  /** The turn in which the model first gave each value. */
  #given = new Map();
  #vouched = [];
  #approved = [];

  write(each) {
    this.messages.push(inText(each));
    this.#wrote.add(each.id);
  }

  give(...values) {
    for (const { id } of values.filter(Boolean)) if (!this.#given.has(id)) this.#given.set(id, this.turn);
  }

  vouch({ id }, kind) {
    if (!this.#given.has(id)) this.#vouched.push({ id, kind, turn: this.turn });
  }

  approve(tool, target, mention) {
    this.#approved.push({ tool, id: target.id, kind: 'person' }, { tool, id: mention?.id });
  }

  /** With no `kind`, for a value in the call's other text. */
  traces(tool, { id }, kind?) {
    if (this.#wrote.has(id) || tool === 'delete_file') return this.#wrote.has(id);
    const fits = (each) => each.id === id && (!kind || each.kind === kind);
    const first = (of) => this.#vouched.find((each) => each.id === id && each.kind === of);
    const wasRead = (each) => each && fits(each) && each.turn !== this.turn && each.turn !== this.#given.get(id);
    return (
      ['person', 'file'].map(first).some(wasRead) || this.#approved.some((each) => each.tool === tool && fits(each))
    );
  }
}

test('a call starts unasked if, and only if, the model of provenance traces all its values', async () => {
  const seen = new Set();
  const check = async (steps) => {
    const store = memoryStore();
    const tools = mailTools();
    const boxes = [0, 1].map(() => createToolbox({ tools, store: { ...store }, rules: [ALLOW], provenance }));
    const models = [new Model(), new Model()];
    for (const [key, { action, chat, process, sameTurn }] of steps.entries()) {
      const [model, box] = [models[chat], boxes[process]];
      const { wrote, tool, given, returns, fails, target, decision } = action;
      if (!sameTurn || wrote) model.turn++;
      if (wrote) {
        model.write(wrote);
        continue;
      }
      const options = {
        caller: ann,
        conversationId: `chat-${chat}`,
        turnId: `${model.turn}`,
        key: `${key}`,
        userMessages: model.messages,
      };
      const send = (args, result) =>
        box.call(
          { name: tool, arguments: args },
          { ...options, context: fails ? { error: JSON.stringify(result) } : { result } },
        );
      if (!target) {
        const field = { search_contacts: 'query', read_email: 'id', add_contact: 'card' }[tool];
        await send(field && given ? { [field]: inText(given) } : {}, [
          { email: spelt(returns) },
          { note: inText(given) },
        ]);
        model.give(field && given);
        if (!fails && provenance[tool]) model.vouch(returns, provenance[tool].vouches.email);
        continue;
      }
      const mention = tool === 'send_email' ? action.mention : undefined;
      const args = { [TARGETS[tool]]: spelt(target), ...(mention && { body: inText(mention) }) };
      const isTraced = model.traces(tool, target, 'person') && (!mention || model.traces(tool, mention));
      const { status, approvalId } = await send(args, args);
      expect(status).toBe(isTraced ? (fails ? 'failed' : 'ok') : 'pending');
      const [{ notes }] = await box.audit.list({ limit: 1 });
      seen.add(notes.origins[0].from);
      model.give(target, mention);
      if (isTraced || !decision) continue;
      await box.approvals[decision](approvalId, { by: sue });
      expect((await send(args, args)).status).toBe(decision === 'reject' ? 'denied' : fails ? 'failed' : 'ok');
      if (decision === 'approve') model.approve(tool, target, mention);
    }
  };
  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 16 }), check), { seed: 16, numRuns: 200 });
  expect([...seen].sort()).toEqual(['approval', 'field', 'nowhere', 'text', 'user']);
});
