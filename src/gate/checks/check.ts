import type { Transaction } from '../../store/store.ts';
import type { Call } from '../call/call.ts';
import type { Reply } from '../outcome.ts';
import type { NamedRule, Policy, RuleInput } from '../policy/types.ts';

/**
 * A check with state, such as a limit. It is given a valid call, and returns nothing if the call is none of its
 * business. To add one, write it in a file beside this one and list it in `all-checks.ts`.
 */
export type Check = (call: CheckedCall) => CallCheck | undefined;

export interface CheckedCall extends RuleInput {
  /** The rules and limits that name the tool. */
  policy: Policy;
  /** Its conversation, its turn, and its arguments without secrets. */
  call: Call;
}

/** The rows that a check named, and the store's time. */
export type Rows = Pick<Transaction, 'now' | 'get'>;

/** One check, as it applies to one call. Each function may be called more than once, so it changes only the store. */
export interface CallCheck {
  /** The rows that it reads or writes, if any. They are shared by every process. */
  rows?: readonly string[];
  /** Asked when the call is decided, and again in the transaction that acts on the decision. */
  verdict(rows: Rows): Objection | undefined;
  /** In the transaction that starts the handler. Unless it is renewed, the run counts as dead after `leaseUntil`. */
  start?(transaction: Transaction, leaseUntil: number): void;
  /** While the handler runs. */
  renew?(transaction: Transaction, leaseUntil: number, renewedUntil: number): void;
  /** Once the handler has ended, also if that is after its timeout. `applied` is missing if it is not known. */
  end?(transaction: Transaction, ended: { leaseUntil: number; applied?: boolean }): void;
}

export type Objection =
  /** The call ends with this reply, and nobody is asked. `name` goes on the record as its rule. */
  | { action: 'refuse'; name: string; reply: Reply }
  /** The call needs an approval that was asked for under this rule. */
  | { action: 'ask'; rule: NamedRule }
  /** The call can't start now. It may still ask for approval, and keeps one that it has. */
  | { action: 'limit'; name: string; retryAfterMs: number };

export const rowsOfChecks = (checks: readonly CallCheck[]): string[] => checks.flatMap(({ rows = [] }) => rows);

export const objectionsOf = (checks: readonly CallCheck[], rows: Rows): Objection[] =>
  checks.flatMap((check) => check.verdict(rows) ?? []);
