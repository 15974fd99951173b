import { action, NO_INPUT } from './action.ts';
import { approvalActions } from './approval-actions.ts';
import { auditActions } from './audit-actions.ts';
import { openCalls } from './card-list.ts';
import { interruptedActions } from './interrupted-actions.ts';
import { policyActions } from './policy-actions.ts';
import { suspendedActions } from './suspended-actions.ts';
import { switchActions } from './switch-actions.ts';
import { toolActions } from './tool-actions.ts';

/** All that the app can ask. It takes the types of its requests and answers from here. */
export const actions = {
  visitor: action(NO_INPUT, async (_, { user, may, caller, calls }) => ({
    id: user.id,
    tenant: calls.tenant,
    may,
    caller: caller.id,
  })),
  counts: action(NO_INPUT, async (_, { calls }) => (await openCalls(calls)).counts),
  ...toolActions,
  ...approvalActions,
  ...interruptedActions,
  ...suspendedActions,
  ...policyActions,
  ...switchActions,
  ...auditActions,
};

export type Actions = typeof actions;
