// The ways in for people who decide on calls. Each method takes a toolbox and the person, and gives a code or a list.
import { askConsole, runCommand } from './programs.ts';

const codeOf = async (result) => (await result).code ?? 'ok';

const library = {
  approve: (toolbox, by, id, edit) => codeOf(toolbox.approvals.approve(id, { by, ...edit })),
  reject: (toolbox, by, id) => codeOf(toolbox.approvals.reject(id, { by })),
  settle: (toolbox, by, id, applied) => codeOf(toolbox.interrupted.settle(id, { by, applied })),
  switchTool: (toolbox, by, action, tool) =>
    toolbox[action](tool, { by }).then(
      () => 'ok',
      (error) => (/disabled for every tenant/.test(error.message) ? 'not_allowed' : Promise.reject(error)),
    ),
  erase: (toolbox, by, target) => toolbox.audit.erase(target, { by }),
  lists: async (toolbox, { tenant }) => ({
    waiting: await toolbox.approvals.list({ tenant }),
    interrupted: await toolbox.interrupted.list({ tenant }),
  }),
};

const cli = {
  revisionUnlessEditing: 0,
  ownProcess: true,
  approve: (toolbox, as, id, { args, revision }) =>
    codeOf(runCommand(toolbox, ['approvals', 'approve', id], { as, args, revision })),
  reject: (toolbox, as, id) => codeOf(runCommand(toolbox, ['approvals', 'reject', id], { as })),
  settle: (toolbox, as, id, applied) =>
    codeOf(runCommand(toolbox, ['approvals', 'settle', id], { as, applied, 'not-applied': !applied })),
  erase: (toolbox, as, { caller, conversationId, tenant }) =>
    runCommand(toolbox, ['audit', 'erase'], {
      as,
      caller,
      conversation: conversationId,
      ...(tenant === null ? { 'no-tenant': true } : { tenant }),
    }),
  async lists(toolbox, { tenant }) {
    const everyTenants = await runCommand(toolbox, ['approvals', 'interrupted']);
    return {
      waiting: await runCommand(toolbox, ['approvals'], { tenant }),
      interrupted: everyTenants.filter((write) => tenant === undefined || write.tenant === tenant),
    };
  },
};

/** The console gives no code for a refusal. A visitor who may only read tries each action first, to no effect. */
async function act(toolbox, user, permission, action, input) {
  const { httpStatus } = await askConsole(toolbox, { user }, action, input);
  if (httpStatus !== 403) return `A reader's "${action}" was not refused.`;
  const answer = await askConsole(toolbox, { user, may: [permission] }, action, input);
  // 409 says that a tool is enabled already.
  if (answer.ok === false || answer.httpStatus === 403) return 'refused';
  return answer.httpStatus && answer.httpStatus !== 409 ? `HTTP ${answer.httpStatus}` : 'ok';
}

const webConsole = {
  givesNoCodes: true,
  approve: (toolbox, by, id, { args, revision }) =>
    act(toolbox, by, 'approve', 'approve', { id, args: JSON.stringify(args), revision }),
  reject: (toolbox, by, id) => act(toolbox, by, 'approve', 'reject', { id }),
  settle: (toolbox, by, id, applied) => act(toolbox, by, 'settle', 'settle', { id, applied }),
  switchTool: (toolbox, by, action, name) => act(toolbox, by, 'disable', action, { name }),
  async lists(toolbox, user) {
    const visitor = { user, may: ['approve', 'settle'] };
    const { waiting } = await askConsole(toolbox, visitor, 'inbox');
    const { writes } = await askConsole(toolbox, visitor, 'interrupted');
    return {
      waiting: waiting.map(({ approval, whyNot }) => ({ ...approval, hasButton: !whyNot })),
      interrupted: writes.map(({ write, maySettle }) => ({ ...write, hasButton: maySettle })),
    };
  },
};

export const STAFF_DOORS = { library, cli, console: webConsole };
