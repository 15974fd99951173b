import { action, NO_INPUT } from './action.ts';
import { approvalActions } from './approval-actions.ts';
import { auditActions } from './audit-actions.ts';
import { toolActions } from './tool-actions.ts';

/** All that the app can ask. It takes the types of its requests and answers from here. */
export const actions = {
  visitor: action(NO_INPUT, async (_, { user, may, caller }) => ({ id: user.id, may, caller: caller.id })),
  ...toolActions,
  ...approvalActions,
  ...auditActions,
};

export type Actions = typeof actions;
