import { type Checkpoint, RECORD_KINDS, RECORD_OUTCOMES, type Verification } from '../store/record.ts';
import type { Toolbox } from '../toolbox/types.ts';
import { action, TEXT, TIME } from './action.ts';
import { activityOf } from './activity.ts';

const PAGE_SIZE = 50;
/** An export goes out in pieces of about this many characters. */
const CHUNK_LENGTH = 65_536;
/** A slow check of the chain stands for many times as long as it took, so visits can't keep a large store busy. */
const SLOW_CHECK_MS = 1000;
const CHECK_LIFE = 50;

const SCOPE = { tool: TEXT, caller: TEXT, conversationId: TEXT, since: TIME, until: TIME };
const FILTER = { ...SCOPE, outcome: { enum: [...RECORD_OUTCOMES] }, kind: { enum: [...RECORD_KINDS] } };
const SEQ = { type: 'integer', minimum: 0 } as const;

export const auditActions = {
  records: action({ properties: { ...FILTER, before: SEQ }, required: [] }, async (filter, { toolbox }) => {
    const found = await toolbox.audit.list({ ...filter, limit: PAGE_SIZE + 1 });
    return { records: found.slice(0, PAGE_SIZE), more: found.length > PAGE_SIZE };
  }),

  activity: action({ properties: SCOPE, required: [] }, (filter, { toolbox }) => activityOf(toolbox.audit, filter)),

  export: action(
    { properties: { ...FILTER, format: { enum: ['csv', 'jsonl'] } }, required: ['format'] },
    async (filter, { toolbox }) => {
      const type = filter.format === 'csv' ? 'text/csv' : 'application/jsonl';
      return new Response(streamOf(toolbox.audit.export(filter)), {
        headers: { 'content-type': `${type}; charset=utf-8` },
      });
    },
  ),

  chain: action(
    {
      properties: {
        again: { type: 'boolean' },
        checkpoint: {
          type: 'object',
          properties: { version: { const: 1 }, seq: SEQ, hash: TEXT },
          required: ['version', 'seq', 'hash'],
        },
      },
      required: [],
    },
    ({ again = false, checkpoint }, { toolbox }) => (checkpoint ? check(toolbox, checkpoint) : shared(toolbox, again)),
  ),
};

type Check = Verification & { checkedAt: string };

async function check(toolbox: Toolbox, checkpoint?: Checkpoint): Promise<Check> {
  const checkedAt = new Date().toISOString();
  return { ...(await toolbox.audit.verify({ checkpoint })), checkedAt };
}

const latestChecks = new WeakMap<Toolbox, { result: Promise<Check>; staleAt?: number }>();

/** The check that is under way, or a recent one, or else a new one. */
function shared(toolbox: Toolbox, again: boolean): Promise<Check> {
  const latest = latestChecks.get(toolbox);
  const start = Date.now();
  if (latest && (latest.staleAt === undefined || (!again && start < latest.staleAt))) return latest.result;
  const result = check(toolbox);
  latestChecks.set(toolbox, { result });
  const forget = () => latestChecks.delete(toolbox);
  result.then(() => {
    const took = Date.now() - start;
    if (took < SLOW_CHECK_MS) forget();
    else latestChecks.set(toolbox, { result, staleAt: start + took * CHECK_LIFE });
  }, forget);
  return result;
}

/** Reads the store no faster than the browser takes the lines, and stops when it leaves. */
function streamOf(lines: AsyncIterable<string>): ReadableStream<Uint8Array> {
  const iterator = lines[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      let chunk = '';
      let next = await iterator.next();
      for (; !next.done; next = await iterator.next()) {
        chunk += next.value;
        if (chunk.length >= CHUNK_LENGTH) break;
      }
      controller.enqueue(Buffer.from(chunk));
      if (next.done) controller.close();
    },
    cancel: async () => void (await iterator.return?.()),
  });
}
