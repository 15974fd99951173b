import { createToolbox, memoryStore } from 'toolcrib';
import { spyTool } from '../support/stores.ts';

export const [ann, sue] = [{ id: 'ann' }, { id: 'sue' }];
export const pay = { name: 'pay', arguments: { amount: 5 } };
export const mine = { caller: ann, key: 'k' };
export const ALLOW = { name: 'allow', tools: '*', action: 'allow' };
export const ASK = { name: 'ask', tools: '*', action: 'ask' };

/** A toolbox with one tool, `pay`. `open` makes another process on the same store, with other options if need be. */
export function small({ effect = 'write', ...spec } = {}, options = {}) {
  const tool = spyTool('pay', effect, spec);
  const store = options.store ?? memoryStore();
  const open = (more = {}) => createToolbox({ tools: [tool], store, ...options, ...more });
  return { tool, store, open, box: open() };
}

/** Sends a call that must ask, and approves it. Gives the id of the approval. */
export async function approved(box, options = mine, decision = {}, call = pay) {
  const { approvalId } = await box.call(call, options);
  const decided = await box.approvals.approve(approvalId, { by: sue, ...decision });
  if (!decided.ok) throw new Error(decided.message);
  return approvalId;
}

/** The same store, on which `meanwhile` happens once: after a call has been decided, and before that is acted on. */
export function racing(store, meanwhile) {
  let happened = null;
  const delayed =
    (method) =>
    async (...args) => {
      happened ??= Promise.resolve(meanwhile());
      await happened;
      return store[method](...args);
    };
  return { ...store, transact: delayed('transact') };
}

/** The same store, but it keeps only what is essential of each row, as a full one may. */
export function shortOfRoom(store) {
  const transact = (ids, change) =>
    store.transact(ids, (transaction) =>
      change({
        now: transaction.now,
        get: (id) => transaction.get(id),
        set: (id, row) => transaction.set(id, row && { ...row, value: row.essential ?? row.value }),
        record: (entry) => transaction.record(entry),
      }),
    );
  return { ...store, transact };
}

export const lastRecord = async (box, filter) => (await box.audit.list({ limit: 1, ...filter }))[0];

/** An outcome on one line, without its random reference. */
export const said = ({ status, text }) => `${status}: ${text.replace(/Reference: [\da-f]{8}\./, 'Reference: X.')}`;
export const crash = () => Promise.reject(new Error('Reset.'));
