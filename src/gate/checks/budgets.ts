import { decimal } from '../../schema/bounds.ts';
import type { Row, Transaction } from '../../store/store.ts';
import { newId } from '../history/log.ts';
import type { NamedLimit } from '../policy/types.ts';
import { isThenable, millisecondsOf, within } from '../time.ts';
import { counterRow, denial, groupOf, type Holder, hashedRow, limitCheck, whenFull } from './allowance.ts';
import type { CallCheck, RunCheck } from './check.ts';

/** Groups of amounts, oldest first: when the last of them was taken, and their total in units. */
type Taken = [time: number, units: bigint][];

type BudgetReceipt = { check: 'budget'; row: string; list: string; id: string; units: string; windowMs: number };

/** Amounts are added as whole numbers of units, each this many decimal places small, so that sums are exact. */
const PLACES = 18;

/** Digits past the 15th are noise only if they are worth less than this. In a very large amount they are cents. */
const MAX_NOISE = 1e-7;

/** The total of `sum` over the calls that start in any span of `every` is at most `max`. */
export const budgets = limitCheck(
  ({ sum }) => sum,
  (limit, holder, { input, gate }) => {
    const amount = within(limit.sum?.(input), gate.timeoutMs, 'The limit');
    return isThenable(amount) ? amount.then((each) => budget(limit, holder, each)) : budget(limit, holder, amount);
  },
);

export const isAmount = (value: unknown): value is number =>
  typeof value === 'number' && Number.isFinite(value) && value >= 0;

function budget(limit: NamedLimit, holder: Holder, amount: unknown): CallCheck {
  const { name, max = 0, every = 0 } = limit;
  if (!isAmount(amount)) {
    return denial(limit, { reason: `The limit "${name}" needs its amount to be a number that is not negative.` });
  }
  const [units, room, windowMs] = [unitsOf(amount), unitsOf(max), millisecondsOf(every, 'every')];
  const row = budgetRow(limit, holder);
  const receipt: BudgetReceipt = {
    check: 'budget',
    row,
    list: listOf(limit),
    id: newId(),
    units: String(units),
    windowMs,
  };
  return {
    ...budgetOfRun(receipt),
    receipt,
    verdict(rows) {
      const tooMuch = `This amount is more than the limit "${name}" ever allows, so this call was not run. Do not try it again.`;
      if (units > room) return whenFull(limit, windowMs, tooMuch);
      let total = units;
      for (const [time, taken] of takenIn(rows.get(row), rows.now - windowMs).reverse()) {
        total += taken;
        if (total > room) return whenFull(limit, time + windowMs - rows.now);
      }
      return undefined;
    },
    start(transaction) {
      const { now } = transaction;
      const taken = takenIn(transaction.get(row), now - windowMs);
      const group = taken.find(([time]) => groupOf(time, windowMs) === groupOf(now, windowMs));
      if (group) Object.assign(group, [Math.max(group[0], now), group[1] + units]);
      else taken.push([now, units]);
      // The clock may have gone back.
      taken.sort(([a], [b]) => a - b);
      save(transaction, receipt, taken, (taken.at(-1)?.[0] ?? now) + windowMs);
    },
  };
}

/** Gives the amount back if the call had no effect, and takes it again if that turns out to be in doubt. */
export function budgetOfRun(receipt: BudgetReceipt): RunCheck {
  const { row, id, windowMs } = receipt;
  // A row of its own says that it is back, so that it comes back once, however often the end is told.
  const returned = `returned:${id}`;
  return {
    rows: [row, returned],
    end(transaction, { startedAt, applied }) {
      const comesBack = applied === false;
      const expiresAt = startedAt + windowMs;
      if (comesBack === (transaction.get(returned) !== undefined) || expiresAt <= transaction.now) return;
      const stored = transaction.get(row);
      const taken = takenIn(stored, 0);
      const group = taken.find(([time]) => time >= startedAt);
      if (!stored || !group) return;
      group[1] += BigInt(receipt.units) * (comesBack ? -1n : 1n);
      save(transaction, receipt, taken, stored.expiresAt);
      transaction.set(returned, comesBack ? { value: 'true', expiresAt } : undefined);
    },
  };
}

/** The total in one row of a budget. */
export function totalIn(row: Row | undefined, { every = 0 }: NamedLimit, now: number): number {
  const total = takenIn(row, now - millisecondsOf(every, 'every')).reduce((sum, [, units]) => sum + units, 0n);
  return Number(`${total}e-${PLACES}`);
}

export const budgetRow = (limit: NamedLimit, holder: Holder) => counterRow('taken', limit, holder);

/** The store's list of a budget's rows. */
export const listOf = ({ name }: NamedLimit) => hashedRow('budget', name);

/** As the number was written, but for the noise of arithmetic, as in 0.1 + 0.2. Part of a unit counts as a whole one. */
export function unitsOf(amount: number): bigint {
  const short = Number(amount.toPrecision(15));
  const [digits, exponent] = decimal(Math.abs(short - amount) < MAX_NOISE ? short : amount);
  const scale = 10n ** BigInt(Math.abs(exponent + PLACES));
  return exponent + PLACES >= 0 ? digits * scale : (digits + scale - 1n) / scale;
}

function takenIn(row: Row | undefined, since: number): Taken {
  const stored: [number, string][] = row ? JSON.parse(row.value) : [];
  return stored.filter(([time]) => time > since).map(([time, units]) => [time, BigInt(units)]);
}

function save(transaction: Transaction, { row, list }: BudgetReceipt, taken: Taken, expiresAt: number): void {
  transaction.set(row, { value: JSON.stringify(taken.map(([time, units]) => [time, String(units)])), expiresAt, list });
}
