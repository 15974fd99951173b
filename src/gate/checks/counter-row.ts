import { sha256 } from '../../tool/sha256.ts';
import type { Caller } from '../../tool/tool.ts';
import { tenantOf } from '../caller.ts';
import type { NamedLimit } from '../policy/types.ts';

/** Who shares one allowance of the limit with this caller. */
export function holderOf({ name, per = 'caller' }: NamedLimit, caller: Caller): string | number {
  const holder = per === 'all' ? '' : per === 'caller' ? caller.id : per(caller);
  if (typeof holder === 'string' || typeof holder === 'number') return holder;
  throw new TypeError(
    `The \`per\` function of limit "${name}" gave ${typeof holder}. It must return text or a number.`,
  );
}

/** The row that counts `what` for this caller. Callers with equal ids in two tenants are two callers. */
export function counterRow(what: string, limit: NamedLimit, caller: Caller): string {
  const tenant = (limit.per ?? 'caller') === 'caller' ? tenantOf(caller) : undefined;
  return hashedRow(what, JSON.stringify([limit.name, holderOf(limit, caller), tenant]));
}

/** A counter outlasts an erasure, so its id must name nobody. */
export const hashedRow = (what: string, name: string) => `${what}:${sha256(name).slice(0, 32)}`;
