import { flatten, type Group, namedKeys, schemasFor } from '../schema/applicable.ts';
import { NONE } from '../schema/node.ts';
import { ITEM_STEP, keyStep, OTHER_KEY_STEP } from './fields.ts';

export const idOf = (group: Group) => group.map(({ id }) => id).join();

/** Each property and position that a group names, and one for all the others. `within` gives a part's nodes. */
export function partsOf(group: Group): { step: string; key?: string; within(group: Group): Group }[] {
  const at = (step: string | number) => (owner: Group) => flatten(schemasFor(owner, step));
  const listed = Math.max(0, ...group.map(({ prefixItems }) => prefixItems.length));
  return [
    ...namedKeys(group).map((key) => ({ step: keyStep(key), key, within: at(key) })),
    { step: OTHER_KEY_STEP, within: (owner) => flatten(owner.flatMap((node) => node.additionalProperties ?? NONE)) },
    ...Array.from({ length: listed + 1 }, (_, i) => ({ step: i < listed ? `[${i}]` : ITEM_STEP, within: at(i) })),
  ];
}
