import type { Approval } from '../gate/approvals/types.ts';
import { WRITES_ASK } from '../gate/policy/rules.ts';
import type { Toolbox } from '../toolbox/types.ts';
import { action, TEXT } from './action.ts';
import { toolNamed } from './catalog.ts';
import { fieldsOf } from './fields.ts';

/** The most approvals, and the most interrupted writes, that the inbox is sent at once. */
const INBOX_SIZE = 50;

export const approvalActions = {
  inbox: action({ properties: { query: TEXT }, required: [] }, async ({ query = '' }, { toolbox }) => {
    const [waiting, interrupted] = await Promise.all([toolbox.approvals.list(), toolbox.interrupted.list()]);
    const sought = query.trim().toLowerCase();
    const matching = sought ? waiting.filter((approval) => searchTextOf(approval).includes(sought)) : waiting;
    return {
      query,
      counts: { waiting: waiting.length, matching: matching.length, interrupted: interrupted.length },
      waiting: matching.slice(0, INBOX_SIZE).map((approval) => explained(approval, toolbox)),
      interrupted: interrupted.slice(0, INBOX_SIZE),
    };
  }),

  approval: action({ properties: { id: TEXT }, required: ['id'] }, async ({ id }, { toolbox }) => ({
    approval: await toolbox.approvals.get(id),
  })),

  // `args` is JSON text, so that the gate's own parser sees every digit and every repeated key.
  approve: action(
    { needs: 'approve', properties: { id: TEXT, args: TEXT }, required: ['id'] },
    ({ id, args }, { toolbox, user, context }) => toolbox.approvals.approve(id, { by: user, context, args }),
  ),

  reject: action(
    { needs: 'approve', properties: { id: TEXT, reason: TEXT }, required: ['id'] },
    ({ id, reason }, { toolbox, user, context }) => toolbox.approvals.reject(id, { by: user, context, reason }),
  ),

  settle: action(
    {
      needs: 'settle',
      properties: { id: TEXT, applied: { type: 'boolean' }, reason: TEXT },
      required: ['id', 'applied'],
    },
    ({ id, applied, reason }, { toolbox, user }) => toolbox.interrupted.settle(id, { by: user, applied, reason }),
  ),
};

function searchTextOf({ approvalId, tool, caller, rules, args }: Approval): string {
  return JSON.stringify([approvalId, tool, caller.id, rules, args]).toLowerCase();
}

/** An approval, with what the toolbox knows of its tool and its rules. */
function explained(approval: Approval, toolbox: Toolbox) {
  const tool = toolNamed(toolbox, approval.tool);
  return {
    approval,
    description: tool?.description,
    fields: tool && fieldsOf(tool),
    asks: approval.rules.map((name) => ({
      name,
      description:
        name === WRITES_ASK.name
          ? 'A write asks, unless a rule allows it.'
          : toolbox.rules.find((rule) => rule.name === name)?.description,
    })),
  };
}
