import type { RowEraser } from '../audit/row-eraser.ts';
import { CONVERSATION_PREFIX, conversationIn, deleteConversation, openConversation } from './storage.ts';

/** Deletes stored conversations. One is deleted whole, since its messages may be signed and can't be edited. */
export const conversationEraser: RowEraser = {
  prefix: CONVERSATION_PREFIX,
  async plan({ gate, subject }, id, row) {
    const { caller, tenant = null, conversationId } = conversationIn(row);
    if (!subject.reaches(tenant)) return undefined;
    const messages = subject.isText ? await openConversation(gate, id, row).catch(refuse) : undefined;
    const content = JSON.stringify([caller, tenant, conversationId, messages]);
    if (!subject.covers({ caller, tenant, conversationId }, content)) return undefined;
    return { countsAs: ['conversations'], tenant, apply: () => deleteConversation(gate.store(), id) };
  },
};

function refuse(cause: Error): never {
  throw new Error(`An erasure of text must search the stored conversations. ${cause.message}`, { cause });
}
