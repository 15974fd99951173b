// What the three kinds of limit share: whose allowance a call uses, and what becomes of a call that finds it full.

import type { Awaitable } from '../../store/store.ts';
import { sha256 } from '../../tool/sha256.ts';
import type { Caller } from '../../tool/tool.ts';
import { denied } from '../call/endings.ts';
import { tenantOf } from '../caller.ts';
import { askRuleOf, NO_CONVERSATION } from '../policy/rules.ts';
import type { NamedLimit, RuleInput } from '../policy/types.ts';
import { isThenable, within } from '../time.ts';
import type { CallCheck, CheckedCall, Objection } from './check.ts';

/** Those who share one allowance of a limit: a text, and the tenant and conversation if it is not the same in all. */
export type Holder = readonly [name: string | number, ...within: (string | undefined)[]];

/** All that a limit needs of a call, which a record has too. */
export interface LimitedCall extends Pick<CheckedCall, 'input' | 'policy'> {
  gate: { timeoutMs: number };
  call: { conversationId?: string };
}

const MAX_CACHED_HASHES = 1000;
const hashes = new Map<string, string>();

/** A counter outlasts an erasure, so its id must name nobody. */
export function hashedRow(what: string, name: string): string {
  if (hashes.size >= MAX_CACHED_HASHES) hashes.clear();
  const hash = hashes.get(name) ?? sha256(name).slice(0, 32);
  hashes.set(name, hash);
  return `${what}:${hash}`;
}

/** The row that counts `what` for one holder. The number 7 and the text "7" are the same holder. */
export const counterRow = (what: string, { name }: NamedLimit, [holder, ...within]: Holder) =>
  hashedRow(what, JSON.stringify([name, String(holder), ...within]));

/** Makes a check of the limits to which it `applies`. A call whose allowance can't be worked out is denied. */
export function limitCheck(
  applies: (limit: NamedLimit) => unknown,
  checkOf: (limit: NamedLimit, holder: Holder, checked: LimitedCall) => Awaitable<CallCheck>,
): (call: LimitedCall) => Awaitable<CallCheck[] | undefined> {
  function check(limit: NamedLimit, checked: LimitedCall): Awaitable<CallCheck> {
    const { input, call } = checked;
    const lacking = limit.per === 'conversation' && call.conversationId === undefined && NO_CONVERSATION;
    const whyNoHistory = lacking || (limit.uses?.length ? input.whyNoHistory : undefined);
    if (whyNoHistory) return denial(limit, { whyNoHistory });
    const failed = (error: unknown) => denial(limit, { threw: { error } });
    try {
      const holder = holderOf(limit, input, call.conversationId, checked.gate.timeoutMs);
      const found = isThenable(holder)
        ? holder.then((each) => checkOf(limit, each, checked))
        : checkOf(limit, holder, checked);
      return isThenable(found) ? found.catch(failed) : found;
    } catch (error) {
      return failed(error);
    }
  }
  return (checked) => {
    if (!checked.policy.limits.some(applies)) return undefined;
    const checks = checked.policy.limits.filter(applies).map((limit) => check(limit, checked));
    return checks.some(isThenable) ? Promise.all(checks) : (checks as CallCheck[]);
  };
}

export function holderOf(
  limit: NamedLimit,
  input: RuleInput,
  conversationId: string | undefined,
  timeoutMs: number,
): Awaitable<Holder> {
  const { name, per = 'caller' } = limit;
  const { caller } = input;
  if (typeof per !== 'function') return namedHolder(per, caller, conversationId);
  const checked = (holder: unknown): Holder => {
    if (typeof holder === 'string' || typeof holder === 'number') return givenHolder(per, holder, tenantOf(caller));
    throw new TypeError(
      `The \`per\` function of limit "${name}" gave ${typeof holder}. It must return text or a number.`,
    );
  };
  const holder = within(per(caller, input), timeoutMs, 'The limit');
  return isThenable(holder) ? holder.then(checked) : checked(holder);
}

/** Two tenants' orders may have equal numbers. Only a function that takes just the caller groups across tenants. */
export const spansTenants = (per: NamedLimit['per']) => per === 'all' || (typeof per === 'function' && per.length < 2);

/** The holder for which a `per` function gave this value. */
export const givenHolder = (per: NamedLimit['per'], value: string | number, tenant: string | undefined): Holder =>
  spansTenants(per) ? [value] : [value, tenant];

/** Callers with equal ids in two tenants are two callers. */
export function namedHolder(
  per: NamedLimit['per'] & string,
  caller: Caller,
  conversationId: string | undefined,
): Holder {
  if (per === 'all') return [''];
  return per === 'caller' ? [caller.id, tenantOf(caller)] : [caller.id, tenantOf(caller), conversationId];
}

/** A check that denies the call in the limit's name. */
export function denial(
  { name, tools }: NamedLimit,
  why: { reason?: string; whyNoHistory?: string; threw?: { error: unknown } },
): CallCheck {
  const { reply, thrown } = denied({
    ...why,
    action: 'deny',
    rule: { name, tools, action: 'deny', reason: why.reason },
  });
  return { verdict: () => ({ action: 'refuse', name, reply, thrown }) };
}

/** What a full limit says to a call. `text` is for the model, if it is not just to wait. */
export function whenFull(limit: NamedLimit, retryAfterMs: number, text?: string): Objection {
  return limit.else
    ? { action: 'ask', rule: askRuleOf(limit) }
    : { action: 'limit', name: limit.name, retryAfterMs, text };
}

/** Uses of an allowance are grouped, so that its row stays small under any `max`. A group leaves the window with its last use. */
export const groupOf = (time: number, windowMs: number) => Math.floor((time * 100) / windowMs);
