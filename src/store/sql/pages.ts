import type { Query, Value } from './driver.ts';

export type Condition = [text: string, ...values: Value[]];

export const textOf = (conditions: readonly Condition[]) => conditions.map(([text]) => text).join(' AND ');
export const valuesOf = (conditions: readonly Condition[]) => conditions.flatMap(([, ...values]) => values);

export interface Table {
  name: string;
  key: string;
  /** The column that may be large, and the others. */
  large: string;
  columns: string;
}

const PAGE_ROWS = 250;
/** A larger value is read by itself, so that a page is at most 8 MB. */
const MAX_BYTES_IN_PAGE = 32_000;

/** Reads rows in order of their key, a page at a time, so that memory stays flat and no writer waits. */
export async function* readPages<Row>(
  query: Query,
  { name, key, large, columns }: Table,
  conditions: readonly Condition[],
  direction: 'ASC' | 'DESC' = 'ASC',
): AsyncGenerator<Row> {
  const beyond = `${key} ${direction === 'ASC' ? '>' : '<'}`;
  for (let rest = conditions; ; ) {
    const page = await query<Record<string, Value>>(
      `SELECT ${key}, ${columns}, CASE WHEN octet_length(${large}) <= ${MAX_BYTES_IN_PAGE} THEN ${large} END AS ${large}
       FROM ${name} WHERE ${textOf(rest)} ORDER BY ${key} ${direction} LIMIT ${PAGE_ROWS}`,
      valuesOf(rest),
    );
    for (const row of page) {
      if (row[large] !== null) yield row as Row;
      else {
        const again: Condition[] = [...rest, [`${key} = ?`, row[key] ?? null]];
        yield* await query<Row>(`SELECT * FROM ${name} WHERE ${textOf(again)}`, valuesOf(again));
      }
    }
    const last = page[PAGE_ROWS - 1];
    if (!last) return;
    // With two bounds on one side, a database may begin at the wrong one.
    rest = [...conditions.filter(([text]) => !text.startsWith(beyond)), [`${beyond} ?`, last[key] ?? null]];
  }
}
