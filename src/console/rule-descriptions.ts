import { WRITES_ASK } from '../gate/policy/rules.ts';
import type { Policy } from '../gate/policy/types.ts';
import { UNTRACED_TARGET } from '../gate/provenance/labels.ts';

const WRITES_ASK_WORDS = 'A write asks, unless a rule allows it.';

/** The names under which the gate itself decides. */
export const BUILT_IN_RULES = new Map([
  [WRITES_ASK.name, WRITES_ASK_WORDS],
  [UNTRACED_TARGET, "A call asks if one of its targets can't be traced to a trusted source."],
  ['unsettled-write', 'A write asks while an equal one is suspended, or was interrupted and is not settled.'],
  ['resumed-twice', 'When a conversation is resumed twice from one point, the writes of the second run ask.'],
  ['disabled', 'A call to a disabled tool is not run.'],
]);

/** For a card. The gate's other rules give a reason of their own, which the card shows. */
export function descriptionOfRule(name: string, { rules, limits }: Policy): string | undefined {
  if (name === WRITES_ASK.name) return WRITES_ASK_WORDS;
  return [...rules, ...limits].find((each) => each.name === name)?.description;
}
