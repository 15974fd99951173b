// An MCP client has no keys. It comes back for a suspended call as it does for an approved one: with an equal call.
import type { Prepared, ValidCall } from '../call/call.ts';
import { decide } from '../call/decide.ts';
import { refuseUnchecked } from '../call/operations.ts';
import { takeCall } from '../call/path.ts';
import { tenantOf } from '../caller.ts';
import { hashedRow } from '../checks/allowance.ts';
import { digestOfCall } from '../claims/digest.ts';
import type { Outcome } from '../outcome.ts';
import { hasSuspended } from './suspending-tools.ts';

export async function callOrRejoin(given: Prepared): Promise<Outcome> {
  if (given.refusal) return takeCall(given, decide);
  const { gate, tool, options } = given;
  const store = gate.store();
  let call = given;
  let earlier: string | undefined;
  try {
    if (tool.effect === 'write' || (await hasSuspended(store, tool.name))) {
      call = { ...given, digest: await digestOfCall(given) };
      const row = await store.get(await rowOf(call));
      earlier = row && JSON.parse(row.value);
    }
  } catch (error) {
    return refuseUnchecked(call, error);
  }
  const key = options.key ?? earlier;
  const outcome = await takeCall(key ? { ...call, key, options: { ...options, key } } : call, decide);

  const begun = outcome.status === 'running' && outcome.key !== earlier;
  const collected = outcome.key === earlier && ['ok', 'failed', 'interrupted'].includes(outcome.status);
  if (begun || collected) {
    // A write may be completed just before it expires, and a client that comes back after that must not make it again.
    const extraMs = tool.effect === 'write' ? gate.approvalTtlMs : 0;
    const value = begun
      ? { value: JSON.stringify(outcome.key), expiresAt: Date.parse(outcome.expiresAt) + extraMs }
      : undefined;
    // The outcome must be told even if this fails. An equal write then asks.
    await rowOf(call)
      .then((row) => store.transact([row], (transaction) => transaction.set(row, value)))
      .catch(() => {});
  }
  return outcome;
}

/** The row that holds the key of this caller's equal call, until its outcome has been collected. */
const rowOf = async (call: ValidCall) =>
  `${hashedRow('uncollected', JSON.stringify([tenantOf(call.caller)]))}:${await digestOfCall(call)}`;
