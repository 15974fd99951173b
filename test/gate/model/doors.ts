// The ways into the gate. A door's `open` makes one logical call, and gives a function that delivers it, again and again.
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { runLoop } from 'toolcrib';
import { mcpHandler } from 'toolcrib/mcp';
import { scriptedModel } from 'toolcrib/testing';
import { ADAPTERS } from '../../contract/doors.ts';
import { responseOf } from '../../support/fake-api.ts';
import { connect } from '../../support/mcp.ts';

const pay = (amount) => ({ name: 'pay', arguments: { amount } });

/** A repeat resumes the pause, if there was one, and otherwise brings the model's response again. */
const adapter = (name) => ({
  key: 'own',
  inTurn: true,
  seesNothing: true,
  conversations: 'own',
  open({ amount, caller, key, conversationId }) {
    let saved = null;
    return async (toolbox) => {
      const outcomes = [];
      const options = { caller, conversationId, onOutcome: (outcome) => outcomes.push(outcome) };
      const turns = saved ? [] : [[[key, 'pay', { amount }]]];
      const result = await ADAPTERS[name].request(toolbox, turns, {
        ...options,
        ...(saved ? { saved } : { responseId: key }),
      });
      if (result.paused) saved ??= result.saved;
      return outcomes[0] ?? { status: 'pending', approvalId: result.pending[0].approvalId };
    };
  },
});

/**
 * - `key`: `given` by the user, who may reuse one; the door's `own`, new for each logical call; or `none`.
 * - `inTurn`: a write that ran gives its outcome, whatever the rules say now.
 * - `rejoins`: an equal call takes up one that was suspended.
 * - `checkpointed`: a repeat resumes from a checkpoint, where a write of which the store knows nothing is unknown.
 * - `log`: with no `conversationId`, a delivery's conversation is a `new` one, or the caller's last `day`.
 * - `seesNothing`: its model has been given no earlier result.
 * - `conversations`, `signals`: whether the door takes a `conversationId` (or `always` needs one), and a signal.
 *   An adapter has one of its `own` for each call, since a new message would cancel what the last one waits for.
 */
export const DOORS = {
  call: {
    key: 'given',
    conversations: true,
    signals: true,
    open:
      ({ amount, caller, key, conversationId }) =>
      (toolbox, signal) =>
        toolbox.call(pay(amount), { caller, key, conversationId, signal }),
  },

  keyless: {
    key: 'none',
    conversations: true,
    signals: true,
    open:
      ({ amount, caller, conversationId }) =>
      (toolbox, signal) =>
        toolbox.call(pay(amount), { caller, conversationId, signal }),
  },

  answer: {
    log: 'new',
    key: 'own',
    inTurn: true,
    conversations: true,
    signals: true,
    open({ amount, caller, key, conversationId }) {
      const response = responseOf('anthropic', { id: key, calls: [{ name: 'pay', args: { amount } }] });
      return async (toolbox, signal) =>
        (await toolbox.for('anthropic', { caller, conversationId }).answer(response, { signal })).outcomes[0];
    },
  },

  loop: {
    seesNothing: true,
    key: 'own',
    inTurn: true,
    checkpointed: true,
    conversations: 'always',
    signals: true,
    open({ amount, caller, conversationId }) {
      let checkpoint = null;
      return async (toolbox, signal) => {
        const model = scriptedModel(({ results }) => (results.length ? 'Done.' : { calls: [pay(amount)] }));
        const start = checkpoint ? { conversation: JSON.parse(checkpoint) } : { prompt: 'Pay.', conversationId };
        const onCheckpoint = (conversation) => {
          checkpoint ??= JSON.stringify(conversation);
        };
        return (await runLoop({ model, toolbox, caller, signal, onCheckpoint, ...start })).outcomes[0];
      };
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
      ({ amount, caller }) =>
      async (toolbox) => {
        const handler = mcpHandler(toolbox, { authenticate: () => caller, hold: 0 });
        const fetch = (url, init) => handler.fetch(new Request(url, init));
        const client = await connect(
          new StreamableHTTPClientTransport(new URL('http://localhost/'), { fetch }),
          '2026-07-28',
        );
        const { _meta = {} } = await client.callTool(pay(amount));
        await handler.close();
        return { status: _meta['toolcrib/status'] ?? 'ok', approvalId: _meta['toolcrib/approvalId'] };
      },
  },
};
