import type { Transaction } from '../../store/store.ts';
import { decisionRecord } from '../approvals/decision-record.ts';
import type { Erasing, RowEraser } from '../audit/row-eraser.ts';
import { tenantOf } from '../caller.ts';
import { isoTime } from '../time.ts';
import { type Claim, callerHashOf, claimIn, claimRow, isOpen, isUnsettled, statusOf } from './claim.ts';
import { forgetWaiting } from './equal-calls.ts';
import { withoutContent } from './erased-claim.ts';
import { rowsOf, saveClaim } from './storage.ts';

const isWaiting = ({ approval }: Claim, now: number) => approval !== undefined && isOpen(statusOf(approval, now));

/** Erases approvals and kept results. An approval that is still open is cancelled. */
export const claimEraser: RowEraser = {
  prefix: claimRow(''),
  plan(erasing, id, row) {
    const { gate, subject } = erasing;
    const store = gate.store();
    const seen = readable(id, row.value);
    // The names of a claim's own fields must not match.
    const { caller, key, conversationId, tenant, approval, run } = seen;
    const content = subject.isText ? JSON.stringify(textsOf([caller, key, conversationId, tenant, approval, run])) : '';
    // A claim of 0.1.0 has no tenant, but its approval may say whose it is.
    const owner = tenant === undefined && approval ? { ...seen, tenant: tenantOf(approval.caller) } : seen;
    if (!subject.covers(owner, content)) return undefined;
    return {
      tenant: owner.tenant,
      countsAs: isWaiting(seen, store.now()) ? ['calls', 'cancelled'] : ['calls'],
      apply: () => eraseClaim(erasing, seen),
    };
  },
};

function readable(id: string, value: string): Claim {
  try {
    return JSON.parse(value);
  } catch (cause) {
    throw new Error(`The row ${id} is damaged, so the erasure stopped there. Restore it or delete it.`, { cause });
  }
}

/** The values of the claim's parts. Keys count only further down, where they are a model's or a handler's. */
const textsOf = (parts: unknown[]) =>
  parts.map((part) => (typeof part === 'object' && part ? Object.values(part) : part));

async function eraseClaim(erasing: Erasing, seen: Claim): Promise<void> {
  const rows = rowsOf(seen);
  const changed = await erasing.gate.store().transact(rows, (transaction) => {
    const claim = claimIn(transaction.get(claimRow(seen.id)));
    // An edited call that has started meanwhile has one more row.
    if (claim && rowsOf(claim).some((row) => !rows.includes(row))) return claim;
    if (claim) saveErased(transaction, erasing, claim);
    return undefined;
  });
  if (changed) await eraseClaim(erasing, changed);
}

function saveErased(transaction: Transaction, { gate, subject, by }: Erasing, claim: Claim): void {
  const { now } = transaction;
  const kept = (text: string | undefined) => (text !== undefined && subject.keeps(text) ? text : undefined);
  const ids = {
    caller: kept(claim.caller) ?? '',
    key: kept(claim.key) ?? '',
    conversationId: kept(claim.conversationId),
  };
  const erased = withoutContent({ ...claim, ...ids });
  // A write that was settled is reopened if it then ends otherwise.
  const mayNeedSettling = isUnsettled(claim) || claim.run?.settled;
  if (erased.caller !== claim.caller && mayNeedSettling) erased.callerHash = callerHashOf(claim.caller, claim);
  const { approval } = erased;
  if (approval?.decision) approval.decision.by = { id: subject.removeFrom(approval.decision.by.id) };
  // A tenant may be named after a person.
  if (subject.isText && subject.isIn(claim.tenant ?? '')) {
    erased.tenant = null;
    if (approval) approval.caller = { id: erased.caller };
  }
  if (approval && isWaiting(claim, now)) {
    Object.assign(approval, { status: 'cancelled', decision: { by: { id: by }, at: isoTime(now) } });
    const decision = { outcome: 'cancelled', by: { id: by }, reason: 'Its data was erased.' } as const;
    transaction.record(decisionRecord(gate, erased, decision, now));
  } else if (approval) approval.status = statusOf(approval, now);
  forgetWaiting(transaction, claim);
  saveClaim(transaction, erased, gate);
}
