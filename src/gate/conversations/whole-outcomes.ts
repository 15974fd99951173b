// A repeat of a key gets its result without secrets. But if the call ran in a turn that then paused, the model has yet to
// read that result. So the claim keeps it whole, encrypted under a secret that the store does not hold.
import type { Caller } from '../../tool/tool.ts';
import { ANONYMOUS } from '../caller.ts';
import { claimIn, claimRow } from '../claims/claim.ts';
import { findClaim, rowsOf, saveClaim } from '../claims/storage.ts';
import { decrypt, encrypt } from '../encryption.ts';
import type { Outcome } from '../outcome.ts';
import { MASK } from '../secrets/fields.ts';
import type { GateState } from '../state.ts';

/** Without a `secret`, the toolbox's `hashKey` serves, or else one that only this toolbox knows. */
export interface WholeOutcomes {
  /** Keeps the outcome, if a repeat of its key would lack part of it. */
  keep(outcome: Outcome, caller?: Caller, secret?: string): Promise<void>;
  /** The outcome of a repeat, with what was kept of the first under the same secret. */
  restore(outcome: Outcome, caller?: Caller, secret?: string): Promise<Outcome>;
}

export function wholeOutcomes(gate: GateState): WholeOutcomes {
  let own = gate.givenHashKey;
  const ownSecret = () => (own ??= crypto.randomUUID());

  return {
    async keep({ key, text, content }, caller = ANONYMOUS, secret = ownSecret()) {
      const { id, claim: seen } = await findClaim(gate.store(), caller, key);
      if (!seen?.run?.end || seen.run.end.text === text) return;
      const wholeEnd = await encrypt(secret, id, { text, content });
      await gate.store().transact(rowsOf(seen), (transaction) => {
        const claim = claimIn(transaction.get(claimRow(id)));
        if (claim?.run?.end?.status !== 'ok') return;
        saveClaim(transaction, { ...claim, run: { ...claim.run, wholeEnd } }, gate);
      });
    },

    async restore(outcome, caller = ANONYMOUS, secret = ownSecret()) {
      if (outcome.status !== 'ok' || !outcome.text.includes(MASK)) return outcome;
      const { id, claim } = await findClaim(gate.store(), caller, outcome.key);
      const wholeEnd = claim?.run?.wholeEnd;
      return wholeEnd ? { ...outcome, ...(await decrypt<object>(secret, id, wholeEnd).catch(() => ({}))) } : outcome;
    },
  };
}
