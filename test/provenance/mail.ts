// A mail assistant whose tools give whatever a test puts in the `context`.
import { createToolbox, defineTool, memoryStore, originInWords, ToolError } from 'toolcrib';

const texts = { type: ['string', 'array'], items: { type: 'string' } };
const text = { type: 'string' };
const answer = (_, { context }) => {
  if (context?.error) throw new ToolError(context.error);
  return context?.result ?? 'Done.';
};

export function mailTools(run = {}) {
  const tool = (name, effect, properties) =>
    defineTool({
      name,
      description: `The tool ${name}.`,
      effect,
      inputSchema: { type: 'object', properties },
      run: run[name] ?? answer,
    });
  return [
    tool('search_contacts', 'read', { query: text }),
    tool('read_email', 'read', { id: text }),
    tool('list_files', 'read', {}),
    tool('fetch_page', 'read', { url: text }),
    tool('add_contact', 'write', { card: text }),
    tool('send_email', 'write', { to: texts, cc: texts, body: text, password: text }),
    tool('share_file', 'write', { with: text, file: { type: ['string', 'number'] } }),
    tool('delete_file', 'write', { file: { type: ['string', 'number'] } }),
  ];
}

export const LABELS = {
  search_contacts: { vouches: { email: 'person' } },
  list_files: { vouches: { 'files.*.id': 'file' } },
  fetch_page: { targets: { url: 'page' } },
  send_email: { targets: { to: 'person', cc: 'person' } },
  share_file: { targets: { with: 'person', file: 'file' } },
  delete_file: { targets: { file: 'file' }, userOnly: true },
};
export const ALLOW = { name: 'all', tools: '*', action: 'allow' };
export const mail = (more = {}) => ({ tools: mailTools(), rules: [ALLOW], provenance: LABELS, ...more });
export const open = (more = {}) => createToolbox({ store: memoryStore(), ...mail(more) });

export const [BOB, EVE] = ['bob@example.com', 'eve@elsewhere.example'];
export const [ann, sue] = [{ id: 'ann' }, { id: 'sue' }];

/** One conversation, in which the user has written `userMessages`. */
export function chatOn(toolbox, userMessages = [], options = {}) {
  const call = (name, args = {}, more = {}) =>
    toolbox.call({ name, arguments: args }, { caller: ann, conversationId: 'chat', userMessages, ...options, ...more });
  return {
    call,
    gives: (name, result, args = {}, more = {}) => call(name, args, { context: { result }, ...more }),
    status: async (name, args, more?) => (await call(name, args, more)).status,
    /** The origins of a call that must wait, in words. */
    async why(name, args, more?) {
      const { approvalId } = await call(name, args, more);
      return (await toolbox.approvals.get(approvalId))?.notes.origins.map(originInWords);
    },
  };
}
