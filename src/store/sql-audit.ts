import { GENESIS, type Link, recordOf, verifyChain } from './chain.ts';
import { PERIODS, periodsOf, spanOf, summarise, type Tally, tally } from './query.ts';
import type {
  AuditEntry,
  AuditFilter,
  AuditRecord,
  AuditStats,
  Checkpoint,
  StatsFilter,
  Verification,
} from './record.ts';
import { fromColumn, type Sql, sha256, toColumn, type Value } from './sql-driver.ts';
import { readHead } from './sql-schema.ts';

type Query = Sql['query'];
type Columns = ReturnType<typeof columnsOf>;
type AuditRow = Link & Columns;
type Condition = [text: string, value: Value];

const PAGE_SIZE = 250;

/** The searchable columns of a record. */
export function columnsOf({ time, caller, tool, outcome, kind, conversationId }: AuditEntry) {
  const conversation = conversationId === undefined ? null : toColumn(conversationId);
  return { time: Date.parse(time), caller: toColumn(caller), tool: toColumn(tool), outcome, kind, conversation };
}

/** Reads a page at a time, so that memory stays flat and no writer waits. */
async function* rowsWhere(query: Query, conditions: Condition[], order: 'oldest' | 'newest'): AsyncGenerator<AuditRow> {
  const [beyond, direction] = order === 'oldest' ? ['>', 'ASC'] : ['<', 'DESC'];
  let rest = conditions;
  for (;;) {
    const page = await query<AuditRow>(
      `SELECT * FROM toolcrib_audit WHERE ${textOf(rest)} ORDER BY seq ${direction} LIMIT ${PAGE_SIZE}`,
      valuesOf(rest),
    );
    for (const row of page) yield Object.assign(row, { seq: Number(row.seq), time: Number(row.time) });
    const last = page[PAGE_SIZE - 1];
    if (!last) return;
    // With two bounds on one side, a database may begin at the wrong one.
    rest = [...conditions.filter(([text]) => !text.startsWith(`seq ${beyond}`)), [`seq ${beyond} ?`, last.seq]];
  }
}

const textOf = (conditions: Condition[]) => conditions.map(([text]) => text).join(' AND ');
const valuesOf = (conditions: Condition[]) => conditions.map(([, value]) => value);

/** The outcomes and kinds that most records have. */
const COMMON = ['ok', 'started', 'call', 'intent'];

/** Only the condition that is likely to be narrowest may use its index: with no statistics, SQLite chooses badly. */
function equalities({ caller, tool, outcome, kind, conversationId: conversation }: AuditFilter): Condition[] {
  const wanted = Object.entries({ conversation, outcome, kind, caller, tool }).flatMap(([column, value]) => {
    const common = (column === 'outcome' || column === 'kind') && COMMON.includes(value ?? '');
    return value === undefined ? [] : { column, value, common };
  });
  const narrowest = wanted.find(({ common }) => !common) ?? wanted[0];
  return wanted.map((each) => {
    const { column, value } = each;
    // The index on `kind` leaves out calls, and is used only by a query that says the same.
    const indexed = column === 'kind' && value !== 'call' ? "kind = ? AND kind <> 'call'" : `${column} = ?`;
    return [each === narrowest ? indexed : `${column} || '' = ?`, toColumn(value)];
  });
}

export async function* readRecords(
  query: Query,
  filter: AuditFilter,
  order: 'oldest' | 'newest',
): AsyncGenerator<AuditRecord> {
  const { before = Number.POSITIVE_INFINITY } = filter;
  const conditions = equalities(filter);
  // Records that are written while we read are left out, or a busy store would never be read to its end.
  let [first, last] = [(filter.after ?? 0) + 1, Math.min(before - 1, await lastSeq(query))];
  if (filter.since !== undefined || filter.until !== undefined) {
    const { since, until } = spanOf(filter);
    // Clocks differ, so `seq` is not quite in order of time. The span narrows `seq`, and `+ 0` keeps that index in use.
    const [span] = await query<{ low: Value; high: Value }>(
      'SELECT MIN(seq + 0) AS low, MAX(seq + 0) AS high FROM toolcrib_audit WHERE time >= ? AND time < ?',
      [since, until],
    );
    [first, last] = [Math.max(first, Number(span?.low)), Math.min(last, Number(span?.high))];
    conditions.push(['time + 0 >= ?', since], ['time + 0 < ?', until]);
  }
  conditions.push(['seq >= ?', first], ['seq <= ?', last]);
  for await (const row of rowsWhere(query, conditions, order)) {
    const record = recordOf(row);
    if (filter.tenant === undefined || filter.tenant === record.tenant) yield record;
  }
}

async function lastSeq(query: Query): Promise<number> {
  const [row] = await query<{ seq: Value }>('SELECT MAX(seq) AS seq FROM toolcrib_audit');
  return Number(row?.seq);
}

export async function verify(query: Query, checkpoint: Checkpoint | undefined): Promise<Verification> {
  // In this order, a writer at work can only move the head past `end`.
  const end = await lastSeq(query);
  const head = await readHead({ query });
  async function* links(): AsyncGenerator<Link> {
    for await (const row of rowsWhere(query, [['seq <= ?', Math.max(end, head.seq)]], 'oldest')) {
      yield Object.assign(row, { fault: faultOf(row) });
    }
  }
  return verifyChain({ start: GENESIS, head, links: links() }, sha256, checkpoint);
}

/** A column that was changed would hide the record from filters. */
function faultOf(row: AuditRow): string | undefined {
  try {
    const expected = columnsOf(JSON.parse(row.body));
    const changed = (Object.keys(expected) as (keyof Columns)[]).find((column) => row[column] !== expected[column]);
    return changed && `its ${changed} column does not match its body`;
  } catch {
    return 'its body is not a record';
  }
}

export async function readStats(query: Query, filter: StatsFilter): Promise<AuditStats> {
  const { period, since, until } = periodsOf(filter);
  if (filter.tenant !== undefined) {
    const tallies: Tally[] = [];
    for await (const record of readRecords(query, { tenant: filter.tenant, tool: filter.tool, since }, 'oldest')) {
      tallies.push(...tally([record], period).filter(({ start }) => start < until));
    }
    return summarise(tallies, tallies);
  }
  const sums = async (length: number, columns: string, group: string): Promise<Tally[]> => {
    const conditions: Condition[] = [
      ['period = ?', length],
      ['start >= ?', since],
      ['start < ?', until],
    ];
    if (filter.tool !== undefined) conditions.push(['tool = ?', toColumn(filter.tool)]);
    const rows = await query<Tally>(
      `SELECT ${columns}, SUM(calls) AS calls FROM toolcrib_tally WHERE ${textOf(conditions)} ${group}`,
      valuesOf(conditions),
    );
    return rows.map(({ start, tool, outcome, field, calls }) => {
      return { start: Number(start), tool: fromColumn(tool), outcome, field: fromColumn(field), calls: Number(calls) };
    });
  };
  const allTime = filter.since === undefined && filter.until === undefined;
  return summarise(
    await sums(period, "start, '' AS tool, outcome, '' AS field", "AND field = '' GROUP BY start, outcome"),
    await sums(allTime ? PERIODS.day : period, '0 AS start, tool, outcome, field', 'GROUP BY tool, outcome, field'),
  );
}
