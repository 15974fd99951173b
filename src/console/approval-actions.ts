import { NOT_VALID } from '../dialect/arguments.ts';
import type { Approval, Decided } from '../gate/approvals/types.ts';
import { WRITES_ASK } from '../gate/policy/rules.ts';
import { fingerprintOf } from '../tool/fingerprint.ts';
import { gateOf, type Toolbox } from '../toolbox/types.ts';
import { action, COUNT, TEXT, type Visit } from './action.ts';
import { firstMatches, isOffered, LIST_INPUT, openCalls } from './card-list.ts';
import { toolNamed } from './catalog.ts';
import { hintsOf } from './form.ts';
import { type FieldError, fieldErrorsOf } from './form-errors.ts';

export const approvalActions = {
  inbox: action(LIST_INPUT, async ({ watched = [], ...search }, visit) => {
    const { toolbox, calls } = visit;
    const { waiting, counts } = await openCalls(calls);
    const { matches, total } = firstMatches(waiting, search, (each) => shownOf(each, toolbox));
    const listed = new Set(matches.map(({ approvalId }) => approvalId));
    const unlisted = [...new Set(watched)].filter((id) => !listed.has(id));
    return {
      counts,
      total,
      waiting: await Promise.all(matches.map((approval) => cardOf(approval, visit))),
      /** What became of the watched approvals that are not among those. */
      others: await Promise.all(unlisted.map(async (id) => ({ id, approval: await calls.approval(id) }))),
    };
  }),

  // `args` is JSON text, so that the gate's own parser sees every digit and every repeated key.
  approve: action(
    { needs: 'approve', properties: { id: TEXT, args: TEXT, revision: COUNT }, required: ['id'] },
    ({ id, args, revision }, visit) => {
      const { toolbox, user, context } = visit;
      return decide(id, args, visit, () => toolbox.approvals.approve(id, { by: user, context, args, revision }));
    },
  ),

  reject: action(
    { needs: 'approve', properties: { id: TEXT, reason: TEXT }, required: ['id'] },
    ({ id, reason }, visit) => {
      const { toolbox, user, context } = visit;
      return decide(id, undefined, visit, () => toolbox.approvals.reject(id, { by: user, context, reason }));
    },
  ),
};

/** `approval` is as it stands now, also after a refusal: whoever comes second is told what the first decided. */
type DecisionAnswer = { approval?: Approval } & ({ ok: true } | { ok: false; message: string; errors: FieldError[] });

async function decide(
  id: string,
  edit: string | undefined,
  { toolbox, calls }: Visit,
  decision: () => Promise<Decided>,
): Promise<DecisionAnswer> {
  if (!(await calls.approval(id))) return { ok: false, message: 'There is no such approval.', errors: [] };
  const decided = await decision();
  if (decided.ok) return decided;
  const approval = await calls.approval(id);
  const tool = approval && toolNamed(toolbox, approval.tool);
  return {
    ok: false,
    approval,
    message: decided.message.replace(NOT_VALID, 'The tool does not accept these changes:'),
    errors: decided.code === 'invalid' && tool && edit !== undefined ? fieldErrorsOf(tool, edit) : [],
  };
}

/** What the toolbox knows of an approval's tool and rules. */
function explanationOf(approval: Approval, toolbox: Toolbox) {
  const tool = toolNamed(toolbox, approval.tool);
  return {
    description: tool?.description,
    hints: tool ? hintsOf(tool) : {},
    asks: approval.rules.map((name) => ({
      name,
      description:
        name === WRITES_ASK.name
          ? 'A write asks, unless a rule allows it.'
          : toolbox.policyOf(approval.tool).rules.find((rule) => rule.name === name)?.description,
    })),
  };
}

export type WhyNot = 'outdated' | 'voted' | 'own call' | 'not accepted';

async function cardOf(approval: Approval, { toolbox, user, may, context }: Visit) {
  const mayDecide = may.includes('approve');
  const accepted =
    mayDecide && (await isOffered(gateOf(toolbox).mayApprove(approval.approvalId, { by: user, context })));
  const isOwn = user.id === approval.caller.id;
  const tool = toolNamed(toolbox, approval.tool);
  const outdated = !tool || fingerprintOf(tool) !== approval.fingerprint;
  const voted = approval.votes?.some(({ by }) => by.id === user.id) ?? false;
  const refused = voted ? 'voted' : isOwn ? 'own call' : 'not accepted';
  const whyNot: WhyNot | undefined = outdated ? 'outdated' : accepted ? undefined : refused;
  return {
    approval,
    ...explanationOf(approval, toolbox),
    /** Why the visitor can't approve it, if so. */
    whyNot,
    mayReject: accepted || (mayDecide && (voted || isOwn || user.operator === true)),
  };
}

/** All that an approval's card shows, for search. Add here what you add to the card. */
function shownOf(approval: Approval, toolbox: Toolbox): unknown[] {
  const { tool, reason } = approval;
  const args = approval.editedArgs ?? approval.args;
  const { id, ...traits } = approval.caller;
  const { description, hints, asks } = explanationOf(approval, toolbox);
  const shownHints = Object.entries(hints).flatMap(([key, hint]) => (Object.hasOwn(args, key) ? hint : []));
  return [tool, description, args, shownHints, id, traits, asks.map(Object.values), reason];
}
