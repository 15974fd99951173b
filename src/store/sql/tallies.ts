import type { Log } from '../log.ts';
import type { AuditStats, StatsFilter } from '../record.ts';
import { PERIODS, periodsOf, summarise, type Tally } from '../stats.ts';
import { fromColumn, toColumn } from './columns.ts';
import type { Query, Value } from './driver.ts';
import { type Condition, textOf, valuesOf } from './pages.ts';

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

/** Deletes a day's tallies at a time through `write`, so that no statement holds up calls for long. */
export async function dropTallies(write: Query, query: Query, which: Parameters<Log['dropTallies']>[0]): Promise<void> {
  const ofDay = (start: Value): Condition => [
    `period IN (${Object.values(PERIODS).join(', ')}) AND start >= ? AND start < ?`,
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
    const names = await query<Record<'tenant' | 'tool' | 'field', string>>(
      'SELECT DISTINCT tenant, tool, field FROM toolcrib_tally WHERE period = ? AND start = ?',
      [PERIODS.day, Number(start)],
    );
    for (const { tenant, tool, field } of names) {
      if (![tenant, tool, field].some((name) => which.matches(fromColumn(name)))) continue;
      await drop(ofDay(start), ['tenant = ? AND tool = ? AND field = ?', tenant, tool, field]);
    }
  }
}
