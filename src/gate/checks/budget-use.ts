import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { Caller } from '../../tool/tool.ts';
import { tenantOf } from '../caller.ts';
import type { NamedLimit } from '../policy/types.ts';
import type { GateState } from '../state.ts';
import { givenHolder, type Holder, namedHolder } from './allowance.ts';
import { budgetRow, listOf, totalIn } from './budgets.ts';

/**
 * Names one allowance of a limit: by its caller, with the conversation if it is per that, or by what `per` gives.
 * Beside `per`, a caller names the tenant.
 */
export interface Whose {
  caller?: Caller;
  conversationId?: string;
  per?: string | number;
}

/** `used` is the amount taken, and `inUse` counts the allowances with any. */
export interface BudgetUse {
  max: number;
  /** What is taken of the allowance that was named or, if none was, of the fullest. */
  used: number;
  /** How many allowances have something taken. The store does not know whose they are. */
  inUse: number;
}

export async function budgetUseOf(gate: GateState, name: string, whose?: Whose): Promise<BudgetUse> {
  const limit = gate.registry.policy.limits.find((each) => each.name === name && each.sum);
  if (!limit) throw new TypeError(`There is no limit "${name}" with a \`sum\`. \`toolbox.limits\` has their names.`);
  const store = gate.store();
  const use = { max: limit.max ?? 0, used: 0, inUse: 0 };
  for await (const row of whose ? [store.get(budgetRow(limit, holderOf(limit, whose)))] : store.list(listOf(limit))) {
    const total = totalIn(row, limit, store.now());
    if (total > 0) use.inUse++;
    use.used = Math.max(use.used, total);
  }
  return use;
}

function holderOf({ name, per = 'caller' }: NamedLimit, whose: Whose): Holder {
  refuseUnknownFields(whose, ['caller', 'conversationId', 'per'], 'The second argument');
  const needs =
    typeof per === 'function'
      ? ['per']
      : { all: [], caller: ['caller'], conversation: ['caller', 'conversationId'] }[per];
  if (needs.some((field) => whose[field as keyof Whose] === undefined)) {
    throw new TypeError(`An allowance of "${name}" is named by { ${needs.join(', ')} }.`);
  }
  return typeof per === 'function'
    ? givenHolder(per, whose.per as string, whose.caller && tenantOf(whose.caller))
    : namedHolder(per, whose.caller as Caller, whose.conversationId);
}
