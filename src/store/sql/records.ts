import { entryOf, type Link, recordOf } from '../chain.ts';
import { FILTER_FIELDS, rangeOf, spanOf } from '../query.ts';
import type { AuditFilter, AuditRecord } from '../record.ts';
import { type Columns, columnsOf, toColumn } from './columns.ts';
import type { Query, Value } from './driver.ts';
import { type Condition, readPages, type Table, valuesOf } from './pages.ts';

type AuditRow = Omit<Columns, 'time'> &
  Record<'seq' | 'time' | 'erased_by', Value> &
  Record<'prev' | 'hash' | 'body', string>;

type Order = 'oldest' | 'newest';

const AUDIT: Table = {
  name: 'toolcrib_audit',
  key: 'seq',
  large: 'body',
  columns: 'prev, hash, erased_by, time, caller, tenant, tool, outcome, kind, conversation',
};

/** How many rows one query may look at. On SQLite, nothing else runs in the process until it ends. */
const WINDOW = 2000;

function linkOf({ seq, prev, hash, body, erased_by }: AuditRow): Link {
  return { seq: Number(seq), prev, hash, body, erasedBy: erased_by === null ? undefined : Number(erased_by) };
}

/** One equality of a filter, written so that it uses its index, if it has one, and so that it does not. */
interface Equality {
  indexed?: Condition;
  unindexed: Condition;
}

function equalitiesOf(filter: AuditFilter): Equality[] {
  return FILTER_FIELDS.flatMap((field) => {
    const given = filter[field];
    if (given === undefined) return [];
    const [column, value] = [field === 'conversationId' ? 'conversation' : field, toColumn(given)];
    const unindexed: Condition = [`${column} || '' = ?`, value];
    if (column !== 'kind') return { indexed: [`${column} = ?`, value], unindexed };
    // The index on `kind` leaves out calls, and is used only by a query that says the same.
    return value === 'call' ? { unindexed } : { indexed: ["kind = ? AND kind <> 'call'", value], unindexed };
  });
}

/**
 * Reads the records that match, a window of `seq` at a time. Each window is read through the index that gets furthest
 * in `WINDOW` rows. A planner can't know which that is, and with the wrong one a query reads the whole table.
 */
async function* readRows(query: Query, filter: AuditFilter, order: Order): AsyncGenerator<AuditRow> {
  const equalities = equalitiesOf(filter);
  const indexed = equalities.flatMap((each) => (each.indexed ? [each.indexed] : []));
  const [direction, step] = order === 'oldest' ? (['ASC', 1] as const) : (['DESC', -1] as const);
  const { range, inSpan } = await narrow(query, filter);
  let [from, to] = order === 'oldest' ? range : [range[1], range[0]];

  while ((to - from) * step >= 0) {
    let [end, best] = [(to - from) * step < WINDOW ? to : from + WINDOW * step, indexed[0]];
    if (end !== to && indexed.length > 0) {
      const reach = ([text]: Condition, i: number) =>
        `(SELECT seq FROM toolcrib_audit WHERE ${text} AND seq ${step > 0 ? '>=' : '<='} ?
          ORDER BY seq ${direction} LIMIT 1 OFFSET ${WINDOW}) AS reach${i}`;
      const values = indexed.flatMap((each) => [...valuesOf([each]), from]);
      const [reached] = await query<Record<string, Value>>(`SELECT ${indexed.map(reach).join(', ')}`, values);
      for (const [i, condition] of indexed.entries()) {
        const seq = Number(reached?.[`reach${i}`] ?? to);
        if ((seq - end) * step > 0) [end, best] = [(to - seq) * step > 0 ? seq : to, condition];
      }
    }
    const conditions: Condition[] = [
      ...equalities.map((each) => (best && each.indexed === best ? best : each.unindexed)),
      ...inSpan,
      ['seq >= ?', Math.min(from, end)],
      ['seq <= ?', Math.max(from, end)],
    ];
    yield* readPages<AuditRow>(query, AUDIT, conditions, direction);
    from = end + step;
  }
}

export async function* readLinks(query: Query, filter: AuditFilter, order: Order): AsyncGenerator<Link> {
  for await (const row of readRows(query, filter, order)) yield linkOf(row);
}

/** A damaged row is marked and keeps its place, so that it neither ends a list or an export nor goes missing from one. */
export async function* readRecords(query: Query, filter: AuditFilter, order: Order): AsyncGenerator<AuditRecord> {
  for await (const row of readRows(query, filter, order)) yield intactRecord(row) ?? damagedRecord(row);
}

function intactRecord(row: AuditRow): AuditRecord | undefined {
  try {
    const record = recordOf(linkOf(row));
    const { seq, time, kind, outcome, caller, tool, key, fields = [] } = record;
    const texts = [time, kind, outcome, caller, tool, key].concat(fields);
    const intact = seq === Number(row.seq) && Array.isArray(fields) && texts.every((text) => typeof text === 'string');
    return intact ? record : undefined;
  } catch {
    return undefined;
  }
}

function damagedRecord({ seq, time, kind, outcome, caller, tenant, tool, prev, hash }: AuditRow): AuditRecord {
  return {
    seq: Number(seq),
    time: new Date(Number(time)).toJSON() ?? '',
    kind,
    outcome,
    caller,
    ...(tenant !== null && { tenant }),
    tool,
    key: '',
    reason: "This record is damaged: what is stored can't be read.",
    damaged: true,
    prev,
    hash,
  };
}

/** The range of `seq` to read, and the conditions on time. */
async function narrow(query: Query, filter: AuditFilter): Promise<{ range: [number, number]; inSpan: Condition[] }> {
  const timed = filter.since !== undefined || filter.until !== undefined;
  const { since, until } = spanOf(filter);
  // Clocks differ, so `seq` is not quite in order of time. The span narrows `seq`, and `+ 0` keeps that index in use.
  const [found] = await query<{ low: Value; high: Value }>(
    timed
      ? 'SELECT MIN(seq + 0) AS low, MAX(seq + 0) AS high FROM toolcrib_audit WHERE time >= ? AND time < ?'
      : 'SELECT (SELECT MIN(seq) FROM toolcrib_audit) AS low, (SELECT MAX(seq) FROM toolcrib_audit) AS high',
    timed ? [since, until] : [],
  );
  const [low, high] = rangeOf(filter, Number(found?.high));
  const inSpan: Condition[] = timed ? [['time + 0 >= ? AND time + 0 < ?', since, until]] : [];
  return { range: [Math.max(low, Number(found?.low)), high], inSpan };
}

export async function* readCheckedLinks(query: Query, last: number): AsyncGenerator<Link> {
  for await (const row of readPages<AuditRow>(query, AUDIT, [['seq <= ?', last]])) {
    yield Object.assign(linkOf(row), { fault: faultOf(row) });
  }
}

/** A column that was changed would hide the record from filters. */
function faultOf(row: AuditRow): string | undefined {
  try {
    const expected = columnsOf(entryOf(row.body));
    const found = { ...row, time: Number(row.time) };
    const changed = (Object.keys(expected) as (keyof Columns)[]).find((column) => found[column] !== expected[column]);
    return changed && `its ${changed} column does not match its body`;
  } catch {
    return 'its body is not a record';
  }
}
