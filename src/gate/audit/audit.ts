import { addHelp, withHelpOnMisuse } from '../../schema/help.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import {
  type AuditFilter,
  type AuditRecord,
  type AuditStats,
  type Checkpoint,
  RECORD_KINDS,
  RECORD_OUTCOMES,
  type StatsFilter,
  type Time,
  type Verification,
} from '../../store/record.ts';
import type { Pruned } from '../../store/store.ts';
import type { GateState } from '../state.ts';
import { type Erased, type EraseOptions, erase, type PruneOptions, prune } from './erase.ts';
import { instrumentsFor } from './metrics.ts';
import type { EraseTarget } from './subject.ts';
import { type Waiting, waitingIn } from './waiting.ts';

export interface Audit {
  /**
   * Gives a page, newest first (100 by default).
   *
   * For the next page, pass the last `seq` as `before`.
   */
  list(filter?: AuditFilter & { limit?: number }): Promise<AuditRecord[]>;
  /**
   * Streams every match, oldest first.
   *
   * With `newestFirst`, the order is reversed. Memory use stays flat.
   */
  records(filter?: AuditFilter & { newestFirst?: boolean }): AsyncIterable<AuditRecord>;
  /**
   * Streams lines of `'jsonl'` (default) or `'csv'`.
   *
   * Each line has its line ending.
   */
  export(filter?: AuditFilter & { format?: 'jsonl' | 'csv' }): AsyncIterable<string>;
  /**
   * Counts calls and their faults.
   *
   * It gives the calls per period by outcome, and the tools and fields that are most often wrong.
   */
  stats(filter?: StatsFilter): Promise<AuditStats & { waiting: Waiting }>;
  /**
   * Checks the whole chain.
   *
   * With a `checkpoint` from an earlier run, it also finds a cut tail or a rewritten chain.
   */
  verify(options?: { checkpoint?: Checkpoint }): Promise<Verification>;
  /**
   * Removes personal data. The chain still verifies.
   *
   * - `{ caller }` removes the content and the ids of that caller's calls.
   * - `{ conversationId }` does the same for one conversation.
   * - `{ containing }` removes the content of each call that holds the text, in any case, also in JSON or a URL. Its
   *   other ids stay.
   *
   * The hashes of keys and arguments stay until `keyTtl`, and no limit or budget is reset. A search of stored
   * conversations needs their `hashKey`.
   */
  erase(target: EraseTarget, options: EraseOptions): Promise<Erased>;
  /** Drops the records before a time. */
  prune(which: { before: Time }, options: PruneOptions): Promise<Pruned>;
}

const FILTERS = ['caller', 'tenant', 'tool', 'outcome', 'kind', 'conversationId', 'since', 'until', 'before', 'after'];

const CSV_COLUMNS = (
  'seq time kind outcome caller tool effect stage key callId conversationId fingerprint args editedArgs argsLength ' +
  'repairs fields rule approvalId approver result reason error reference replayed durationMs tenant callerDetails turnId summary expiresAt note attempts waitsFor notes erasedBy prev hash'
).split(' ') as (keyof AuditRecord)[];

export function auditOf(gate: GateState): Audit {
  instrumentsFor(gate);
  const records: Audit['records'] = ({ newestFirst, ...filter } = {}) =>
    gate.store().records(checkAuditFilter(filter), newestFirst ? 'newest' : 'oldest');
  return {
    records,
    async list({ limit = 100, ...filter } = {}) {
      if (!(limit >= 1)) throw new TypeError('`limit` must be 1 or more.');
      const page: AuditRecord[] = [];
      for await (const record of records({ ...filter, newestFirst: true })) {
        if (page.push(record) >= limit) break;
      }
      return page;
    },
    async *export({ format = 'jsonl', ...filter } = {}) {
      if (format !== 'jsonl' && format !== 'csv')
        throw addHelp(new TypeError(`The format is 'jsonl' or 'csv', not "${format}".`), 'audit');
      const matching = withHelpOnMisuse('audit', () => records(filter));
      if (format === 'csv') yield `${CSV_COLUMNS.join(',')}\r\n`;
      for await (const record of matching) {
        yield format === 'csv'
          ? `${CSV_COLUMNS.map((column) => csvCell(record[column])).join(',')}\r\n`
          : `${JSON.stringify(record)}\n`;
      }
    },
    async stats(filter = {}) {
      checkFilter(filter, ['by', 'tool', 'tenant', 'since', 'until']);
      return { ...(await gate.store().stats(filter)), waiting: await waitingIn(gate.store(), filter) };
    },
    async verify(options = {}) {
      refuseUnknownFields(options, ['checkpoint'], 'verify');
      const { checkpoint } = options;
      if (checkpoint && !(Number.isInteger(checkpoint.seq) && typeof checkpoint.hash === 'string')) {
        throw new TypeError('A checkpoint is { seq, hash }, as an earlier `verify` returned it.');
      }
      return gate.store().verify(checkpoint);
    },
    erase: (target, options) => erase(gate, target, options),
    prune: (which, options) => prune(gate, which, options),
  };
}

/** A filter that was ignored would show one caller's records as another's. */
export function checkFilter(filter: { caller?: string; tenant?: string }, fields: readonly string[]): void {
  refuseUnknownFields(filter, fields, 'The filter');
  if (filter.caller !== undefined && typeof filter.caller !== 'string') {
    throw new TypeError("A filter's `caller` is an id, such as 'user-7'.");
  }
  if (filter.tenant !== undefined && typeof filter.tenant !== 'string') {
    throw new TypeError("A filter's `tenant` is text. Write a number as String(tenant).");
  }
}

export function checkAuditFilter(filter: AuditFilter): AuditFilter {
  checkFilter(filter, FILTERS);
  for (const [field, known] of [
    ['outcome', RECORD_OUTCOMES],
    ['kind', RECORD_KINDS],
  ] as const) {
    const value = filter[field];
    if (value !== undefined && !(known as readonly string[]).includes(value)) {
      throw new TypeError(`No record has the ${field} "${value}". Use one of ${known.join(', ')}.`);
    }
  }
  return filter;
}

/** An apostrophe keeps a spreadsheet from reading text as a formula, or as a number or date that it would round. */
function csvCell(value: unknown): string {
  if (value === undefined) return '';
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  const misread = /^[\s=+\-@'＝＋－＠]|^\d[\d.,/:e-]*$/i.test(text);
  return `"${misread ? "'" : ''}${text.replaceAll('"', '""')}"`;
}
