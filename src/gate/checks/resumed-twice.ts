import { sha256 } from '../../tool/sha256.ts';
import type { NamedRule } from '../policy/types.ts';
import type { Check } from './check.ts';

const RESUMED_TWICE: NamedRule = {
  name: 'resumed-twice',
  tools: '*',
  action: 'ask',
  reason: 'This conversation was resumed twice from one point, and the other run has made writes already.',
};

/**
 * Two runs that go on from one copy of a conversation each get their own later calls from the model, under new keys.
 * The first to start a write takes the point from which it was resumed, and the writes of any other ask.
 */
export const resumedTwice: Check = ({ gate, call: { tool, conversationId, options } }) => {
  if (!options.resumedFrom?.length || tool.effect !== 'write') return undefined;
  const points = options.resumedFrom.map(({ point, branch }) => ({
    row: `resumed:${sha256(JSON.stringify([conversationId, point]))}`,
    value: JSON.stringify(branch),
  }));
  return {
    rows: points.map(({ row }) => row),
    verdict(rows) {
      const isTaken = points.some(({ row, value }) => (rows.get(row)?.value ?? value) !== value);
      return isTaken ? { action: 'ask', rule: RESUMED_TWICE } : undefined;
    },
    start(transaction) {
      const expiresAt = transaction.now + gate.keyTtlMs;
      for (const { row, value } of points) if (!transaction.get(row)) transaction.set(row, { value, expiresAt });
    },
  };
};
