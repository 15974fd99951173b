import { equal, type Json, type JsonObject } from '../../schema/json.ts';
import type { Awaitable, Transaction } from '../../store/store.ts';
import type { Approval } from '../approvals/types.ts';
import type { Ending, ValidCall } from '../call/call.ts';
import type { Reply } from '../outcome.ts';
import type { NamedRule, Policy, RuleInput } from '../policy/types.ts';
import type { Notes } from '../provenance/types.ts';
import type { GateState } from '../state.ts';
import { inWords } from '../time.ts';

/**
 * A check with state, such as a limit. It is given a valid call, may read the store, and returns nothing if the call is
 * none of its business. To add one, write it in a file beside this one and list it in `all-checks.ts`.
 */
export type Check = (call: CheckedCall) => Awaitable<CallCheck | readonly CallCheck[] | undefined>;

export interface CheckedCall {
  gate: GateState;
  call: ValidCall;
  /** What the rules will be given, with what the checks before this one have added. */
  input: RuleInput;
  /** The rules and limits that name the tool. */
  policy: Policy;
  claimId: string | undefined;
  /** Whether its key has a run, whose outcome it is to get. A key that was freed or has expired has none. */
  hasRun: boolean;
  /** Whether the call has been decided before, on a state that then changed. */
  isRetry: boolean;
  /** The approval that the call has asked for, if any. Its `editedArgs` are what `input` was made from. */
  approval: Approval | undefined;
}

/** The rows that a check named, and the store's time. */
export type Rows = Pick<Transaction, 'now' | 'get'>;

/** One check, as it applies to one call. Each function may be called more than once, so it changes only the store. */
export interface CallCheck extends RunCheck {
  /** More for the rules to read. */
  input?: Partial<RuleInput>;
  /** What it found out, for the approver and the record. It must hold no secret. */
  notes?: Notes;
  /** Asked when the call is decided, and again in the transaction that acts on the decision. */
  verdict?(rows: Rows): Objection | undefined;
  /** Asked in that transaction. If `input` is out of date, the call is decided anew. */
  isStale?(rows: Rows): boolean;
  /** In the transaction that starts the handler. Unless it is renewed, the run counts as dead after `leaseUntil`. */
  start?(transaction: Transaction, leaseUntil: number): void;
  /** Stored with the claim. From it, `checksOfRun` makes the `RunCheck` again in any process. */
  receipt?: Receipt;
}

/** The part of a check that follows a run once it has started. */
export interface RunCheck {
  /** The rows that it reads or writes, if any. They are shared by every process. */
  rows?: readonly string[];
  /** For a check with no `receipt`: the one that is stored if the call is suspended. */
  receiptIfSuspended?(): Receipt;
  /** While the handler runs, and when it suspends the call. */
  renew?(transaction: Transaction, leaseUntil: number, renewedUntil: number): void;
  /** Once the handler has ended, also if that is after its timeout. With a receipt, also when a person settles the write. */
  end?(transaction: Transaction, ended: Ended): void;
}

export type Receipt = JsonObject & { check: string };

export interface Ended {
  startedAt: number;
  leaseUntil: number;
  /** Whether the call took effect, if that is known. A later end may take it back. */
  applied?: boolean;
  /** What the model was told, without secrets. Missing if the end came too late for that, or from a person. */
  told?(): Told;
  /** Its data was erased while it ran, so none may be stored again. */
  erased?: boolean;
}

export interface Told extends Pick<Reply, 'status' | 'text'> {
  /** The handler's value, unless it failed or is too long to keep. */
  result?: Json;
}

export type Objection =
  /** The call ends with this reply, and nobody is asked. `name` goes on the record as its rule. */
  | { action: 'refuse'; name: string; reply: Reply; thrown?: Ending['thrown'] }
  /** The call needs an approval that was asked for under this rule. */
  | { action: 'ask'; rule: NamedRule }
  /** The call can't start now. It may still ask for approval, and keeps one that it has. */
  | { action: 'limit'; name: string; retryAfterMs: number; text?: string };

// These two run for every call, and `flatMap` is slow.
export function rowsOfChecks(checks: readonly RunCheck[]): string[] {
  const ids: string[] = [];
  for (const { rows } of checks) if (rows) ids.push(...rows);
  return ids;
}

export function objectionsOf(checks: readonly CallCheck[], given: Rows): Objection[] {
  // A transaction's own `get` is a method, and would fail in a check that destructures it.
  const rows: Rows = { now: given.now, get: (id) => given.get(id) };
  return checks.map((check) => check.verdict?.(rows)).filter((objection) => objection !== undefined);
}

/** Whether the checks say in this transaction what they said before. A call that only asks does not mind a limit. */
export function checksStillHold(
  transaction: Transaction,
  { checks, objections }: { checks: readonly CallCheck[]; objections: readonly Objection[] },
  onlyAsks: boolean,
): boolean {
  const names = (all: readonly Objection[]) =>
    all.flatMap((each) =>
      each.action === 'ask' ? each.rule.name : each.action === 'limit' && onlyAsks ? [] : each.name,
    );
  const current = objectionsOf(checks, transaction);
  if (current.length + objections.length > 0 && !equal(names(current), names(objections))) return false;
  return !checks.some((check) => check.isStale?.(transaction));
}

/** Of the limits that are reached, the one that takes longest to have room again. */
export function refusalByLimit(objections: readonly Objection[]): { name: string; reply: Reply } | undefined {
  const [limit] = objections.filter((each) => each.action === 'limit').sort((a, b) => b.retryAfterMs - a.retryAfterMs);
  if (!limit) return undefined;
  const { name, retryAfterMs } = limit;
  const text =
    limit.text ?? `The limit "${name}" is reached, so this call was not run. Try again in ${inWords(retryAfterMs)}.`;
  return { name, reply: { status: 'rate_limited', limit: name, retryAfterMs, text } };
}
