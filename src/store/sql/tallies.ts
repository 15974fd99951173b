import { entryOf } from '../chain.ts';
import type { Edit, Log } from '../log.ts';
import type { AuditStats, StatsFilter } from '../record.ts';
import { hasModelText, PERIODS, periodsOf, summarise, type Tally } from '../stats.ts';
import { talliesOf } from './batch.ts';
import { fromColumn, toColumn } from './columns.ts';
import type { Query, Value, Writes } from './driver.ts';
import { type Condition, textOf, valuesOf } from './pages.ts';

/** The key begins with the period, so a query that names them all can use it. */
const ANY_PERIOD = `period IN (${Object.values(PERIODS).join(', ')})`;

export async function readStats(query: Query, filter: StatsFilter): Promise<AuditStats> {
  const { period, since, until } = periodsOf(filter);
  async function sums(length: number, columns: string, ...conditions: Condition[]): Promise<Tally[]> {
    conditions.push(['period = ? AND start >= ? AND start < ?', length, since, until]);
    if (filter.tool !== undefined) conditions.push(['tool = ?', toColumn(filter.tool)]);
    if (filter.tenant !== undefined) conditions.push(['tenant = ?', toColumn(filter.tenant)]);
    const rows = await query<Partial<Tally> & Pick<Tally, 'outcome'>>(
      `SELECT ${columns}, SUM(calls) AS calls FROM toolcrib_tally WHERE ${textOf(conditions)} GROUP BY ${columns}`,
      valuesOf(conditions),
    );
    return rows.map(({ start = 0, tool = '', outcome, field = '', bucket = 0, calls }) => {
      const names = { tenant: '', tool: fromColumn(tool), field: fromColumn(field) };
      return { start: Number(start), ...names, outcome, bucket, calls: Number(calls) };
    });
  }
  const allTime = filter.since === undefined && filter.until === undefined;
  return summarise(
    await sums(period, 'start, outcome', ["field = ''"]),
    await sums(allTime ? PERIODS.day : period, 'tool, outcome, field, bucket'),
  );
}

/** What to add to the tallies, so that they count the blanked records without the names that a model made up. */
export function tallyChanges(edits: readonly Edit[]): Writes['tallies'] {
  const changes = new Map<string, Writes['tallies'][number]>();
  for (const [sign, bodies] of [
    [-1, edits.map(({ before }) => before.body)],
    [1, edits.map(({ body }) => body)],
  ] as const) {
    for (const { calls, ...names } of talliesOf(bodies.map(entryOf)).filter(hasModelText)) {
      const id = JSON.stringify(names);
      changes.set(id, { ...names, calls: (changes.get(id)?.calls ?? 0) + sign * calls });
    }
  }
  return [...changes.values()].filter(({ calls }) => calls !== 0);
}

/** Deletes the tallies that these changes have brought to nothing. */
export async function dropEmptyTallies(query: Query, changes: Writes['tallies']): Promise<void> {
  const starts = [...new Set(changes.map(({ start }) => start))];
  if (starts.length === 0) return;
  await query(
    `DELETE FROM toolcrib_tally WHERE ${ANY_PERIOD} AND start IN (${starts.map(() => '?').join(', ')}) AND calls <= 0`,
    starts,
  );
}

/** Deletes a day's tallies at a time through `write`, so that no statement holds up calls for long. */
export async function dropTallies(write: Query, query: Query, which: Parameters<Log['dropTallies']>[0]): Promise<void> {
  const ofDay = (start: Value): Condition => [
    `${ANY_PERIOD} AND start >= ? AND start < ?`,
    Number(start),
    Number(start) + PERIODS.day,
  ];
  const drop = (...conditions: Condition[]) =>
    write(`DELETE FROM toolcrib_tally WHERE ${textOf(conditions)}`, valuesOf(conditions));

  const days = await query<{ start: Value }>('SELECT DISTINCT start FROM toolcrib_tally WHERE period = ?', [
    PERIODS.day,
  ]);
  for (const { start } of days) {
    if ('before' in which) {
      if (Number(start) < which.before) await drop(ofDay(start), ['start + period <= ?', which.before]);
      continue;
    }
    const tallies = await query<Pick<Tally, 'tenant' | 'tool' | 'outcome' | 'field'>>(
      'SELECT DISTINCT tenant, tool, outcome, field FROM toolcrib_tally WHERE period = ? AND start = ?',
      [PERIODS.day, Number(start)],
    );
    for (const { tenant, tool, outcome, field } of tallies) {
      const madeUp = hasModelText({ outcome, field }) ? [fromColumn(field || tool)] : [];
      if (!which.matches(fromColumn(tenant), madeUp)) continue;
      await drop(ofDay(start), ['tenant = ? AND tool = ? AND outcome = ? AND field = ?', tenant, tool, outcome, field]);
    }
  }
}
