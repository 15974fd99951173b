import { clip } from '../schema/rule-text.ts';
import { decisionOn, refusal } from './approvals.ts';
import { claimIn, claimRow, isInterrupted, rowsOf, STARTED, saveClaim } from './claims.ts';
import { checkIdentity, type End, MAX_REASON } from './passage.ts';
import type { Site } from './site.ts';
import type { Interrupted, InterruptedWrite } from './types.ts';

const APPLIED: End = {
  status: 'ok',
  result: undefined,
  text: 'This call was interrupted, and a person has since confirmed that it took effect.',
};
const NOT_APPLIED: End = {
  status: 'failed',
  text: 'This call was interrupted, and a person has since confirmed that it had no effect. It may be made anew.',
};

export function interruptedOf(site: Site): Interrupted {
  return {
    async list() {
      const writes: InterruptedWrite[] = [];
      for await (const row of site.store().list(STARTED)) {
        const claim = claimIn(row);
        if (!claim?.run || !isInterrupted(claim, Date.now())) continue;
        const { id, tool, caller, key, run } = claim;
        writes.push({ id, tool, caller, key, handlerKey: run.handlerKey, args: run.args, startedAt: run.startedAt });
      }
      return writes.sort((a, b) => Date.parse(a.startedAt) - Date.parse(b.startedAt));
    },

    async settle(id, { by, applied, reason }) {
      checkIdentity(by, 'by');
      if (typeof applied !== 'boolean')
        throw new TypeError('Say whether the write took effect: `applied: true` or `false`.');
      const notFound = refusal('not_found', `There is no interrupted write ${id}.`);
      const known = claimIn(await site.store().get(claimRow(id)));
      if (!known?.run) return notFound;

      return site.store().transact(rowsOf(known), (transaction) => {
        const claim = claimIn(transaction.get(claimRow(id)));
        if (claim?.run?.settled) return refusal('already_decided', 'Someone has settled this write already.');
        if (!claim?.run || !isInterrupted(claim, transaction.now)) return notFound;
        const run = { ...claim.run, end: applied ? APPLIED : NOT_APPLIED, settled: true as const };
        saveClaim(transaction, { ...claim, run }, site.keyTtlMs);
        transaction.record({
          ...decisionOn(site, claim, transaction.now),
          outcome: applied ? 'applied' : 'not_applied',
          approver: by.id,
          reason: reason ? clip(String(reason), MAX_REASON) : undefined,
        });
        return { ok: true as const };
      });
    },
  };
}
