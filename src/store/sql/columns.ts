import nodeCrypto from 'node:crypto';
import type { AuditEntry } from '../record.ts';
import type { Row } from '../store.ts';

/** `hash`, which is about twice as fast, came with Node 20.12. */
export const sha256 = (text: string) =>
  nodeCrypto.hash?.('sha256', text) ?? nodeCrypto.createHash('sha256').update(text).digest('hex');

const MAX_INDEXED = 400;

/** Text as an indexed column holds it. Escaped, since PostgreSQL refuses NUL, and of a length that an index takes. */
export function toColumn(text: string): string {
  const escaped = JSON.stringify(text).slice(1, -1);
  if (escaped.length <= MAX_INDEXED) return escaped;
  return `${JSON.stringify(text.slice(0, 60)).slice(1, -1)}…${sha256(escaped)}`;
}

export const fromColumn = (column: string): string => JSON.parse(`"${column}"`);

/** The searchable columns of a record. */
export function columnsOf({ time, caller, tenant, tool, outcome, kind, conversationId }: AuditEntry) {
  return {
    time: Date.parse(time),
    caller: toColumn(caller),
    tenant: tenant === undefined ? null : toColumn(tenant),
    tool: toColumn(tool),
    outcome,
    kind,
    conversation: conversationId === undefined ? null : toColumn(conversationId),
  };
}

export type Columns = ReturnType<typeof columnsOf>;

/** A row of `toolcrib_state`. PostgreSQL's driver gives BIGINT as text. */
export interface StateRow {
  id: string;
  list: string | null;
  expires_at: number | string;
  value: string;
}

export function rowOf({ value, expires_at, list }: StateRow): Row {
  return { value, expiresAt: Number(expires_at), ...(list !== null && { list }) };
}
