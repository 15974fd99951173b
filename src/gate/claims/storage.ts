import type { Store, Transaction } from '../../store/store.ts';
import type { Caller } from '../../tool/tool.ts';
import { tenantOf } from '../caller.ts';
import { type RunCheck, rowsOfChecks } from '../checks/check.ts';
import type { Settings } from '../state.ts';
import { NEVER } from '../time.ts';
import { type Claim, claimIdOf, claimIn, claimRow, isSuspended, isUnsettled } from './claim.ts';
import { equalCallsRow, listClaim } from './equal-calls.ts';
import { withoutContent } from './erased-claim.ts';
import { maskIfEnded } from './mask-claim.ts';

/** The list of unsettled writes. Other claims are listed by their approval's status. */
export const STARTED = 'started';
/** The list of suspended calls, in place of any other. */
export const SUSPENDED = 'suspended';

/** A claim that is no longer than this is not worth shortening. */
const SHORT_CLAIM = 1000;

export interface FoundClaim {
  /** Where the claim is, or would be stored. */
  id: string;
  claim?: Claim;
  /** The claim as it was read. A transaction compares it, to see that nothing has changed since. */
  text?: string;
}

export async function findClaim(store: Store, caller: Caller, key: string): Promise<FoundClaim> {
  const read = async (tenant: string | undefined): Promise<FoundClaim> => {
    const id = claimIdOf(caller.id, tenant, key);
    const row = await store.get(claimRow(id));
    return { id, claim: claimIn(row), text: row?.value };
  };
  const tenant = tenantOf(caller);
  if (tenant === undefined) return read(undefined);
  const [own, shared] = await Promise.all([read(tenant), read(undefined)]);
  return !own.claim && shared.claim && shared.claim.tenant === undefined ? shared : own;
}

export const getClaim = async (store: Store, claimId: string) => claimIn(await store.get(claimRow(claimId)));

/** The claims on a list. A damaged row is left out, so that the others can be decided; its own call still fails. */
export async function* listClaims(store: Store, list: string): AsyncGenerator<Claim> {
  for await (const row of store.list(list)) {
    let claim: Claim | undefined;
    try {
      claim = claimIn(row);
    } catch {}
    if (claim) yield claim;
  }
}

const digestsOf = ({ digest, editedDigest }: Claim) =>
  editedDigest && editedDigest !== digest ? [digest, editedDigest] : [digest];

/** The rows that a transaction must name to save a claim, and to tell these checks. */
export function rowsOf(claim: Claim | undefined, checks: readonly RunCheck[] = []): string[] {
  const ids = rowsOfChecks(checks);
  return claim ? [claimRow(claim.id), ...digestsOf(claim).map(equalCallsRow), ...ids] : ids;
}

/** Stores a claim, and keeps the rows of its equal calls in step. */
export function saveClaim(transaction: Transaction, given: Claim, { keyTtlMs, masker }: Settings): FoundClaim {
  const claim = given.erased ? withoutContent(given) : maskIfEnded(given, masker, transaction.now);
  const { id, effect, approval, run } = claim;
  const unsettled = isUnsettled(claim);
  const value = JSON.stringify(claim);
  transaction.set(claimRow(id), {
    value,
    essential: value.length > SHORT_CLAIM && !unsettled ? withoutResult(claim) : undefined,
    expiresAt: unsettled ? NEVER : Math.max(transaction.now, run?.leaseUntil ?? 0) + keyTtlMs,
    list: isSuspended(claim) ? SUSPENDED : unsettled ? STARTED : approval?.status,
    // To read again does no harm.
    expendable: effect === 'read' && !approval && !run?.suspended && !run?.completed,
  });
  for (const digest of digestsOf(claim)) listClaim(transaction, digest, claim);
  return { id, claim, text: value };
}

/** Enough of a claim that has ended to keep its key from running again. */
function withoutResult({ run, approval, ...claim }: Claim): string | undefined {
  if (!run?.end) return undefined;
  const { status } = run.end;
  const text = `This call ran earlier, and ${status === 'ok' ? 'succeeded' : 'failed'}. Its result is no longer kept.`;
  return JSON.stringify({ ...claim, approval, run: { ...run, args: {}, end: { status, text }, wholeEnd: undefined } });
}
