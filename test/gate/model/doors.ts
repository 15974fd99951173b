// The ways into the gate. A door's `open` makes one logical call, and gives a function that delivers it, again and again.
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { runLoop } from 'toolcrib';
import { mcpHandler } from 'toolcrib/mcp';
import { scriptedModel } from 'toolcrib/testing';
import { ADAPTERS } from '../../contract/doors.ts';
import { responseOf } from '../../support/fake-api.ts';
import { connect } from '../../support/mcp.ts';
import { ACCOUNTS } from './conversations.ts';
import { toolOf } from './model.ts';
import { askConsole, runCommand } from './programs.ts';

const prompt = `Pay ${ACCOUNTS.named}, please.`;
const userMessages = [prompt];
const pay = (args) => ({ name: toolOf(args), arguments: args });
const isPayment = ({ tool }) => tool !== 'look_up';

function modelThatPays(args, query) {
  const lookUp = query ? [{ calls: [{ name: 'look_up', arguments: { query } }] }] : [];
  const turns = [...lookUp, { calls: [pay(args)] }];
  return scriptedModel(({ messages }) => turns[messages.filter(({ role }) => role === 'assistant').length] ?? 'Done.');
}

/** A repeat resumes the pause, if there was one, and otherwise brings the model's response again. */
const adapter = (name) => ({
  key: 'own',
  inTurn: true,
  seesOnlyItsOwn: true,
  hearsUser: true,
  conversations: 'own',
  takesMessages: true,
  open({ args, caller, key, conversationId, query }) {
    const lookUp = query ? [[['look', 'look_up', { query }]]] : [];
    let saved = null;
    return async (toolbox, _, message) => {
      const outcomes = [];
      const options = { caller, conversationId, onOutcome: (outcome) => outcomes.push(outcome) };
      const turns = saved ? [] : [...lookUp, [[key, toolOf(args), args]]];
      const result = await ADAPTERS[name].request(toolbox, turns, {
        ...options,
        ...(saved ? { saved, prompt: message } : { prompt, responseId: key }),
      });
      if (message) return undefined;
      if (result.paused) saved ??= result.saved;
      return outcomes.find(isPayment) ?? { status: 'pending', approvalId: result.pending[0].approvalId };
    };
  },
});

const command = {
  ownProcess: true,
  conversations: true,
  signals: true,
  open:
    ({ args, caller, key, conversationId: conversation }) =>
    (toolbox, signal) =>
      runCommand(toolbox, ['call', toolOf(args), JSON.stringify(args)], { caller, key, conversation }, signal),
};

/**
 * - `key`: `given` by the user, who may reuse one; a given one that is `prefixed`; the door's `own`, new for each logical call; or `none`.
 * - `inTurn`: a write that ran gives its outcome, whatever the rules say now.
 * - `rejoins`: an equal call takes up one that was suspended.
 * - `checkpointed`: a repeat resumes from a checkpoint, where a write of which the store knows nothing is unknown.
 * - `isStored`: the store keeps its conversation. A repeat is `over` once the turn has ended, and `gone` once that is deleted.
 * - `log`: with no `conversationId`, a delivery's conversation is a `new` one, or the caller's last `day`.
 * - `seesOnlyItsOwn`: its model has been given no result but that of its own look-up, if the call has a `query`.
 * - `takesMessages`: a repeat can bring a new message of the user, as its third argument.
 * - `hearsUser`: it is told what the user wrote.
 * - `ownProcess`: each delivery opens the store anew, and closes it.
 * - `conversations`, `signals`: whether the door takes a `conversationId` (or `always` needs one), and a signal.
 *   An adapter has one of its `own` for each call, since a new message would cancel what the last one waits for.
 */
export const DOORS = {
  call: {
    key: 'given',
    conversations: true,
    signals: true,
    hearsUser: true,
    open:
      ({ args, caller, key, conversationId }) =>
      (toolbox, signal) =>
        toolbox.call(pay(args), { caller, key, conversationId, signal, userMessages }),
  },

  keyless: {
    key: 'none',
    conversations: true,
    signals: true,
    hearsUser: true,
    open:
      ({ args, caller, conversationId }) =>
      (toolbox, signal) =>
        toolbox.call(pay(args), { caller, conversationId, signal, userMessages }),
  },

  answer: {
    log: 'new',
    key: 'own',
    inTurn: true,
    conversations: true,
    signals: true,
    hearsUser: true,
    open({ args, caller, key, conversationId }) {
      const response = responseOf('anthropic', { id: key, calls: [{ name: toolOf(args), args }] });
      return async (toolbox, signal) =>
        (await toolbox.for('anthropic', { caller, conversationId }).answer(response, { signal, userMessages }))
          .outcomes[0];
    },
  },

  loop: {
    seesOnlyItsOwn: true,
    hearsUser: true,
    key: 'own',
    inTurn: true,
    checkpointed: true,
    takesMessages: true,
    conversations: 'always',
    signals: true,
    open({ args, caller, conversationId, query }) {
      let checkpoint = null;
      return async (toolbox, signal, message) => {
        const model = modelThatPays(args, query);
        const start = checkpoint
          ? { conversation: JSON.parse(checkpoint), prompt: message }
          : { prompt, conversationId };
        const onCheckpoint = (conversation) => {
          checkpoint ??= JSON.stringify(conversation);
        };
        return (await runLoop({ model, toolbox, caller, signal, onCheckpoint, ...start })).outcomes.find(isPayment);
      };
    },
  },

  storedLoop: {
    seesOnlyItsOwn: true,
    hearsUser: true,
    key: 'own',
    inTurn: true,
    isStored: true,
    takesMessages: true,
    conversations: 'own',
    open({ args, caller, conversationId, query }) {
      const prompts = [prompt];
      return (toolbox, _, message = prompts.pop()) =>
        runLoop({
          model: modelThatPays(args, query),
          toolbox,
          caller,
          conversationId,
          stored: true,
          prompt: message,
        }).then(
          ({ outcomes }) => outcomes.find(isPayment) ?? { status: 'over' },
          (error) => (/has no stored conversation/.test(error.message) ? { status: 'gone' } : Promise.reject(error)),
        );
    },
  },

  aiSdk: adapter('AI SDK'),
  openaiAgents: adapter('OpenAI Agents'),
  langchain: adapter('LangChain'),

  mcp: {
    rejoins: true,
    log: 'day',
    key: 'none',
    open:
      ({ args, caller }) =>
      async (toolbox) => {
        const handler = mcpHandler(toolbox, { authenticate: () => caller, hold: 0 });
        const fetch = (url, init) => handler.fetch(new Request(url, init));
        const client = await connect(
          new StreamableHTTPClientTransport(new URL('http://localhost/'), { fetch }),
          '2026-07-28',
        );
        const { _meta = {} } = await client.callTool(pay(args));
        await handler.close();
        return { status: _meta['toolcrib/status'] ?? 'ok', approvalId: _meta['toolcrib/approvalId'] };
      },
  },

  console: {
    key: 'prefixed',
    open:
      ({ args, caller, key }) =>
      async (toolbox) => {
        const input = { name: toolOf(args), args: JSON.stringify(args), key: key.replace('console:', '') };
        const { status, verdicts } = await askConsole(toolbox, { user: caller, may: ['try'] }, 'try', input);
        return { status, approvalId: verdicts.find(({ approvalId }) => approvalId)?.approvalId };
      },
  },

  cli: { ...command, key: 'given' },
  keylessCli: { ...command, key: 'none' },
};
