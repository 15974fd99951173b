// A write is logged only while some rule reads the log. Those that started before then are found on the record.
import type { JsonObject } from '../../schema/json.ts';
import type { AuditRecord } from '../../store/record.ts';
import { claimIdOf } from '../claims/claim.ts';
import { lastSeq } from '../follow/cursors.ts';
import { MASKED } from '../results/mask.ts';
import type { GateState } from '../state.ts';
import { dayConversationId, logIdOf, type Owner, type Step } from './log.ts';
import { removedWrites } from './removed-writes.ts';

const MAX_WHOLE_LOGS = 10_000;

export type Write = Pick<Step, 'claimId' | 'effect' | 'applied' | 'call'>;

interface Start {
  /** The last record before the toolbox began to log. */
  seq: number;
  /** The logs that were found to lack nothing. */
  whole: Set<string>;
}

const starts = new WeakMap<GateState, Start>();

export async function startOfLogging(gate: GateState): Promise<Start> {
  const start = starts.get(gate) ?? { seq: await lastSeq(gate.store()), whole: new Set<string>() };
  starts.set(gate, start);
  return start;
}

/**
 * Reads the conversation's writes that may be missing from its log. For a caller's day, `since` is when that began.
 * Gives a function that picks those which the log's steps lack, or gives `undefined` if the record lacks one, or part of it.
 */
export async function readUnlogged(gate: GateState, owner: Owner, since: number | undefined) {
  const { seq, whole } = await startOfLogging(gate);
  const logId = logIdOf(owner);
  if (seq === 0 || whole.has(logId)) return undefined;
  const { caller, tenant } = owner;
  const ids = since === undefined ? [owner.conversationId] : [since, gate.store().now()].map(dayConversationId);
  const intents: AuditRecord[] = [];
  const removed: string[] = [];
  for (const conversationId of ids) {
    const filter = { kind: 'intent', caller, conversationId, since, before: seq + 1 } as const;
    // A record of 0.1.0 has no salts and no tenant, and binds every caller with its id.
    for await (const record of gate.store().records(filter, 'oldest')) {
      if (record.tenant === tenant || !record.salts) intents.push(record);
    }
    removed.push(...(await removedWrites(gate.store(), { caller, tenant, conversationId }, since)));
  }
  return (steps: readonly Step[]): Write[] | undefined => {
    const logged = new Set(steps.map(({ claimId }) => claimId));
    const writes = intents.map(writeOf).filter(({ claimId }) => !logged.has(claimId));
    const found = new Set(writes.map(({ claimId }) => claimId));
    if (removed.some((claimId) => !logged.has(claimId) && !found.has(claimId))) return undefined;
    if (whole.size >= MAX_WHOLE_LOGS) whole.clear();
    if (writes.length === 0) whole.add(logId);
    return writes.every(({ call }) => call.args && !JSON.stringify(call.args).includes(MASKED)) ? writes : undefined;
  };
}

function writeOf({ caller, tenant, key, tool, args, editedArgs = args }: AuditRecord): Write {
  const call = { tool, args: editedArgs as JsonObject, result: null };
  return { claimId: claimIdOf(caller, tenant, key), effect: 'write', call };
}
