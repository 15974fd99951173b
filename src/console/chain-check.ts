import type { Checkpoint, Verification } from '../store/record.ts';
import type { Toolbox } from '../toolbox/types.ts';
import type { Visit } from './action.ts';

/** The result of a slow check is reused for many times as long as it took, so visits can't keep a large store busy. */
const SLOW_CHECK_MS = 1000;
const REUSE_FACTOR = 50;

const OUT_OF_REACH = 'The fault is not in a record that you can read. Tell whoever runs this console.';

/** What a visitor is told of the chain. One who has a tenant learns nothing of other tenants' records. */
export type ChainVerdict = {
  checkedAt: string;
  /** How long ago the check began, by the server's clock. */
  ageMs: number;
  /** The figures of the whole store. */
  counts?: Pick<Verification, 'records' | 'dropped'> & { erasures: number };
} & ({ ok: true; checkpoint?: Checkpoint } | { ok: false; problem: string; seq?: number; pruned?: true });

type Check = Verification & { startedAt: number };

export async function checkChain(
  { toolbox, calls }: Visit,
  { again = false, checkpoint }: { again?: boolean; checkpoint?: Checkpoint },
): Promise<ChainVerdict> {
  const { startedAt, records, dropped, erasures, ...found } = await (checkpoint
    ? check(toolbox, checkpoint)
    : sharedCheck(toolbox, again));
  const when = { checkedAt: new Date(startedAt).toISOString(), ageMs: Date.now() - startedAt };
  const verdict = found.ok
    ? { ...when, ok: found.ok, checkpoint: found.checkpoint }
    : { ...when, ok: found.ok, problem: found.problem, seq: found.seq, pruned: found.pruned };
  if (calls.tenant === undefined) return { ...verdict, counts: { records, dropped, erasures: erasures.length } };

  const [own] = await calls.audit.list({ before: (found.ok ? found.checkpoint : found).seq + 1, limit: 1 });
  // Any record is a checkpoint for all that came before it.
  if (found.ok) return { ...when, ok: true, checkpoint: own && { seq: own.seq, hash: own.hash } };
  if (found.pruned) return { ...when, ok: false, problem: '', pruned: true };
  return own?.seq === found.seq ? verdict : { ...when, ok: false, problem: OUT_OF_REACH };
}

async function check(toolbox: Toolbox, checkpoint?: Checkpoint): Promise<Check> {
  const startedAt = Date.now();
  return { ...(await toolbox.audit.verify({ checkpoint })), startedAt };
}

const latestChecks = new WeakMap<Toolbox, { result: Promise<Check>; staleAt?: number }>();

/** The check that is under way, or a recent one, or else a new one. */
function sharedCheck(toolbox: Toolbox, again: boolean): Promise<Check> {
  const latest = latestChecks.get(toolbox);
  const start = Date.now();
  if (latest && (latest.staleAt === undefined || (!again && start < latest.staleAt))) return latest.result;
  const result = check(toolbox);
  latestChecks.set(toolbox, { result });
  const forget = () => latestChecks.delete(toolbox);
  result.then(() => {
    const took = Date.now() - start;
    if (took < SLOW_CHECK_MS) forget();
    else latestChecks.set(toolbox, { result, staleAt: start + took * REUSE_FACTOR });
  }, forget);
  return result;
}
