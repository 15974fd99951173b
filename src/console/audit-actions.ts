import { refusal } from '../mcp/http-guard.ts';
import { type AuditRecord, RECORD_KINDS, RECORD_OUTCOMES } from '../store/record.ts';
import { action, COUNT, TEXT, TIME, type Visit } from './action.ts';
import { activityOf } from './activity.ts';
import { checkChain } from './chain-check.ts';

const PAGE_SIZE = 50;
/** How many records are shown on each side of one that was looked for. */
const NEIGHBOURS = 20;
/** An export goes out in pieces of about this many characters. */
const CHUNK_LENGTH = 65_536;

/** Without it, Excel reads a CSV file in the system's old code page, and garbles accents. */
const BYTE_ORDER_MARK = '\ufeff';

const SCOPE = { tool: TEXT, tenant: TEXT, caller: TEXT, conversationId: TEXT, since: TIME, until: TIME };
const FILTER = { ...SCOPE, outcome: { enum: [...RECORD_OUTCOMES] }, kind: { enum: [...RECORD_KINDS] } };

/** A visitor's own records must not be taken for those of the tenant that was asked for. */
function refuseOtherTenant({ tenant }: { tenant?: string }, calls: Visit['calls']): Response | undefined {
  const isOther = tenant !== undefined && calls.tenant !== undefined && tenant !== calls.tenant;
  return isOther ? refusal(403, 'You can read only the records of your own tenant.') : undefined;
}

export const auditActions = {
  /** A page of records, newest first: the latest, or those `before`, `after` or `around` one `seq`. */
  records: action(
    { properties: { ...FILTER, before: COUNT, after: COUNT, around: COUNT }, required: [] },
    async ({ before, after, around, ...filter }, { calls }) => {
      const refused = refuseOtherTenant(filter, calls);
      if (refused) return refused;
      const { audit } = calls;
      const size = around === undefined ? PAGE_SIZE : NEIGHBOURS;
      const from = around ?? after;
      const newer: AuditRecord[] = [];
      for await (const record of from === undefined ? [] : audit.records({ ...filter, after: from })) {
        if (newer.push(record) > size) break;
      }
      const below = around === undefined ? before : around + 1;
      const older = after === undefined ? await audit.list({ ...filter, before: below, limit: size + 1 }) : [];
      return {
        records: [...newer.slice(0, size).reverse(), ...older.slice(0, size)],
        hasNewer: newer.length > size,
        hasOlder: older.length > size,
      };
    },
  ),

  activity: action(
    { properties: SCOPE, required: [] },
    async (filter, { calls }) => refuseOtherTenant(filter, calls) ?? activityOf(calls.audit, filter),
  ),

  export: action(
    { properties: { ...FILTER, format: { enum: ['csv', 'jsonl'] } }, required: ['format'] },
    async (filter, { calls }) => {
      const type = filter.format === 'csv' ? 'text/csv' : 'application/jsonl';
      const start = filter.format === 'csv' ? BYTE_ORDER_MARK : '';
      return (
        refuseOtherTenant(filter, calls) ??
        new Response(streamOf(start, calls.audit.export(filter)), {
          headers: { 'content-type': `${type}; charset=utf-8` },
        })
      );
    },
  ),

  chain: action(
    {
      properties: {
        again: { type: 'boolean' },
        checkpoint: {
          type: 'object',
          properties: { version: { const: 1 }, seq: COUNT, hash: TEXT },
          required: ['version', 'seq', 'hash'],
        },
      },
      required: [],
    },
    ({ again, checkpoint }, visit) =>
      checkChain(visit, { again, checkpoint: checkpoint && { seq: checkpoint.seq, hash: checkpoint.hash } }),
  ),
};

/** Reads the store no faster than the browser takes the lines, and stops when it leaves. */
function streamOf(start: string, lines: AsyncIterable<string>): ReadableStream<Uint8Array> {
  const iterator = lines[Symbol.asyncIterator]();
  let chunk = start;
  return new ReadableStream({
    async pull(controller) {
      let next = await iterator.next();
      for (; !next.done; next = await iterator.next()) {
        chunk += next.value;
        if (chunk.length >= CHUNK_LENGTH) break;
      }
      controller.enqueue(Buffer.from(chunk));
      chunk = '';
      if (next.done) controller.close();
    },
    cancel: async () => void (await iterator.return?.()),
  });
}
