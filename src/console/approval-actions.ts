import { NOT_VALID } from '../dialect/arguments.ts';
import type { Approval, Decided } from '../gate/approvals/types.ts';
import { action, COUNT, TEXT, type Visit } from './action.ts';
import { cardOf, isDisabled, searchedCards } from './approval-cards.ts';
import { firstMatches, LIST_INPUT, openCalls } from './card-list.ts';
import { toolNamed } from './catalog.ts';
import { type FieldError, fieldErrorsOf } from './form-errors.ts';
import { approvalFor } from './private-notes.ts';

export const approvalActions = {
  inbox: action(LIST_INPUT, async ({ watched = [], ...search }, visit) => {
    const { calls } = visit;
    const [{ waiting, counts }, disabled] = await Promise.all([openCalls(calls), calls.disabled()]);
    const shownOf = await searchedCards(waiting, search.query ?? '', disabled, visit);
    const { matches, total } = firstMatches(waiting, search, shownOf);
    const listed = new Set(matches.map(({ approvalId }) => approvalId));
    const unlisted = [...new Set(watched)].filter((id) => !listed.has(id));
    return {
      counts,
      total,
      waiting: await Promise.all(matches.map((approval) => cardOf(approval, disabled, visit))),
      /** What became of the watched approvals that are not among those. */
      others: await Promise.all(
        unlisted.map(async (id) => {
          const approval = await calls.approval(id);
          // One that still waits may no longer match the search, and its card must stay true all the same.
          return {
            id,
            approval,
            isDisabled: approval?.status === 'approved' && isDisabled(approval, disabled),
            card: approval?.status === 'pending' ? await cardOf(approval, disabled, visit) : undefined,
          };
        }),
      ),
    };
  }),

  // `args` is JSON text, so that the gate's own parser sees every digit and every repeated key.
  approve: action(
    { needs: 'approve', properties: { id: TEXT, args: TEXT, revision: COUNT, note: TEXT }, required: ['id'] },
    ({ id, args, revision, note }, visit) => {
      const { toolbox, user, context } = visit;
      return decide(id, args, visit, () => toolbox.approvals.approve(id, { by: user, context, args, revision, note }));
    },
  ),

  reject: action(
    { needs: 'approve', properties: { id: TEXT, reason: TEXT, note: TEXT }, required: ['id'] },
    ({ id, reason, note }, visit) => {
      const { toolbox, user, context } = visit;
      return decide(id, undefined, visit, () => toolbox.approvals.reject(id, { by: user, context, reason, note }));
    },
  ),
};

/** `approval` is as it stands now, also after a refusal: whoever comes second is told what the first decided. */
type DecisionAnswer = { approval?: Approval } & ({ ok: true } | { ok: false; message: string; errors: FieldError[] });

async function decide(
  id: string,
  edit: string | undefined,
  { toolbox, calls, user }: Visit,
  decision: () => Promise<Decided>,
): Promise<DecisionAnswer> {
  if (!(await calls.approval(id))) return { ok: false, message: 'There is no such approval.', errors: [] };
  const decided = await decision();
  if (decided.ok) return { ok: true, approval: approvalFor(user.id, decided.approval) };
  const approval = await calls.approval(id);
  const tool = approval && toolNamed(toolbox, approval.tool);
  return {
    ok: false,
    approval,
    message: decided.message.replace(NOT_VALID, 'The tool does not accept these changes:'),
    errors: decided.code === 'invalid' && tool && edit !== undefined ? fieldErrorsOf(tool, edit) : [],
  };
}
