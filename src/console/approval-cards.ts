// What an approval's card shows, and the same for search.
import type { Approval } from '../gate/approvals/types.ts';
import { tenantOf } from '../gate/caller.ts';
import type { DisabledTool } from '../gate/checks/disabled-tools.ts';
import { originInWords } from '../gate/provenance/in-words.ts';
import { originsOfEdit } from '../gate/provenance/targets.ts';
import { fingerprintOf } from '../tool/fingerprint.ts';
import { gateOf, type Toolbox } from '../toolbox/types.ts';
import type { Visit } from './action.ts';
import { budgetsOf, budgetsOfCall } from './budgets.ts';
import { isOffered } from './card-list.ts';
import { amountInWords, changedFields, neededInWords, TOOL_IS_OFF, tracedInWords } from './card-words.ts';
import { toolNamed } from './catalog.ts';
import { hintsOf } from './form.ts';
import { descriptionOfRule } from './rule-descriptions.ts';

export type WhyNot = 'outdated' | 'voted' | 'own call' | 'not accepted';

export const isDisabled = ({ tool, caller }: Approval, disabled: DisabledTool[]) =>
  disabled.some((each) => each.tool === tool && (each.tenant === undefined || each.tenant === tenantOf(caller)));

/** What the toolbox knows of an approval's tool and rules. */
function explanationOf(approval: Approval, disabled: DisabledTool[], toolbox: Toolbox) {
  const { tool: name, rules, editedArgs, notes } = approval;
  const tool = toolNamed(toolbox, name);
  const policy = toolbox.policyOf(name);
  const origins = notes?.origins ?? [];
  return {
    description: tool?.description,
    hints: tool ? hintsOf(tool) : {},
    asks: rules.map((name) => ({ name, description: descriptionOfRule(name, policy) })),
    /** Of the arguments that would run. After an edit, the approval also keeps those of the values that were replaced. */
    origins: editedArgs && policy.label?.targets ? originsOfEdit(policy.label, editedArgs, origins) : origins,
    isDisabled: isDisabled(approval, disabled),
  };
}

export async function cardOf(approval: Approval, disabled: DisabledTool[], visit: Visit) {
  const { toolbox, user, may, context } = visit;
  const mayDecide = may.includes('approve');
  const [accepted, budgets] = await Promise.all([
    mayDecide && isOffered(gateOf(toolbox).mayApprove(approval.approvalId, { by: user, context })),
    budgetsOfCall(approval, visit),
  ]);
  const isOwn = user.id === approval.caller.id;
  const tool = toolNamed(toolbox, approval.tool);
  const outdated = !tool || fingerprintOf(tool) !== approval.fingerprint;
  const voted = approval.votes?.some(({ by }) => by.id === user.id) ?? false;
  const refused = voted ? 'voted' : isOwn ? 'own call' : 'not accepted';
  const whyNot: WhyNot | undefined = outdated ? 'outdated' : accepted ? undefined : refused;
  return {
    approval,
    ...explanationOf(approval, disabled, toolbox),
    budgets,
    /** Why the visitor can't approve it, if so. */
    whyNot,
    mayReject: accepted || (mayDecide && (voted || isOwn || user.operator === true)),
  };
}

const HAS_FIGURE = /(^|\s)[\d.,]+(\s|$)/;
/** The budgets of this many calls are worked out at once. */
const BATCH = 50;

/** Gives all that the card of each of these approvals shows, for search. Add here what you add to the card. */
export async function searchedCards(waiting: Approval[], query: string, disabled: DisabledTool[], visit: Visit) {
  // A budget's figures cost a read for each call, so they are worked out only for a query that could match one.
  const figures = new Map<Approval, number[]>();
  for (let from = 0; HAS_FIGURE.test(query) && from < waiting.length; from += BATCH) {
    const batch = waiting.slice(from, from + BATCH).map(async (approval) => {
      const budgets = await budgetsOfCall(approval, visit);
      figures.set(
        approval,
        budgets.flatMap(({ max, amount, used }) => [max, amount ?? max, used ?? max]),
      );
    });
    await Promise.all(batch);
  }

  return (approval: Approval): unknown[] => {
    const { tool, summary, reason, votes = [], waitsFor = [] } = approval;
    const args = approval.editedArgs ?? approval.args;
    const { id, ...traits } = approval.caller;
    const { description, hints, asks, origins, isDisabled } = explanationOf(approval, disabled, visit.toolbox);
    return [
      [summary, tool, description, args, id, traits, asks.map(Object.values), reason, isDisabled ? TOOL_IS_OFF : ''],
      Object.entries(hints).flatMap(([key, hint]) => (Object.hasOwn(args, key) ? hint : [])),
      origins.map((origin) => [tracedInWords(origin), originInWords(origin)]),
      votes.map(({ by, note }) => [by.id, note]),
      changedFields(approval),
      waitsFor.map(neededInWords),
      budgetsOf(approval.tool, visit.toolbox).map(({ name, words }) => [name, words]),
      figures.get(approval)?.map((figure) => [figure, amountInWords(figure)]),
    ];
  };
}
