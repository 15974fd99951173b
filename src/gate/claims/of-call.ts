// Finds the claim that a call has or joins, and what is known of the calls that equal it.
import { equal, type JsonObject } from '../../schema/json.ts';
import type { Transaction } from '../../store/store.ts';
import { fingerprintOf } from '../../tool/fingerprint.ts';
import { withSecrets } from '../approvals/edits.ts';
import type { Approval } from '../approvals/types.ts';
import type { Call, ValidCall } from '../call/call.ts';
import { ANONYMOUS, tenantOf } from '../caller.ts';
import {
  type Claim,
  claimIdOf,
  claimRow,
  mayStart,
  namedConversationOf,
  type StoredApproval,
  statusOf,
} from './claim.ts';
import { digestOf } from './digest.ts';
import { equalCallsIn, equalCallsRow, equalWrites, scopeOf, waitingKeys } from './equal-calls.ts';
import { type FoundClaim, findClaim } from './storage.ts';

export interface Claims {
  /** The claim that this call would store, but for its approval and its run. */
  readonly own: Claim;
  readonly stored: FoundClaim;
  /** Whether anyone else can know the key: it was given, or came with an approval that this call joined. */
  readonly keyIsKnown: boolean;
  /** The stored approval, if it is for this version of the tool and its approver was shown these arguments. */
  readonly approval: StoredApproval | undefined;
  /** The approver's version of the arguments. One that has been masked can't be checked, and will not run again. */
  readonly edit: JsonObject | undefined;
  /** For a call with no key, the keys of the approvals that it could not join. */
  readonly unjoinedKeys: readonly string[];
  /** Whether the outcome of an equal write is unknown. */
  readonly inDoubt: boolean;
  /** The claims of equal writes that another process had under way when this call came, and still has. */
  readonly equalsElsewhere: readonly string[];
}

export async function claimOfKey({ gate, caller, options: { key } }: Call): Promise<Claim | undefined> {
  return key === undefined ? undefined : (await findClaim(gate.store(), caller, key)).claim;
}

export async function loadClaims(call: ValidCall, previous?: Claims): Promise<Claims> {
  const { gate, tool, caller, options, args, conversationId } = call;
  const store = gate.store();
  const hashKey = call.hasSecrets ? await gate.hashKey() : undefined;
  const digest = call.digest ?? digestOf(caller.id, tool.name, args, hashKey);
  const byConnection = options.conversationId === undefined && conversationId !== undefined ? true : undefined;
  const owner = { tenant: tenantOf(caller) ?? null, conversationId, byConnection } as const;

  const [row, given] = await Promise.all([
    store.get(equalCallsRow(digest)),
    options.key === undefined ? undefined : findClaim(store, caller, options.key),
  ]);
  const equals = equalCallsIn(row);
  const keys = given ? [] : waitingKeys(equals, owner, store.now());
  const joined = keys.length > 0 ? await join(call, keys, scopeOf(owner)) : undefined;
  const stored = given ?? joined ?? { id: claimIdOf(caller.id, tenantOf(caller), call.key) };
  const { claim } = stored;
  const approval = claim && (!mayStart(claim) || approvalFits(claim, call)) ? claim.approval : undefined;
  const edit = approval?.masked ? undefined : approval?.editedArgs;
  const { underWay, inDoubt } = equalWrites(equals, owner, store.now());

  return {
    own: {
      id: stored.id,
      digest,
      editedDigest: edit && digestOf(caller.id, tool.name, withSecrets(edit, args), hashKey),
      tool: tool.name,
      effect: tool.effect,
      caller: caller.id,
      key: claim?.key || call.key,
      // A claim stays with the tenant and the conversation that made it.
      tenant: claim ? claim.tenant : owner.tenant,
      conversationId: claim ? claim.conversationId : conversationId,
      byConnection: claim ? claim.byConnection : byConnection,
    },
    stored,
    keyIsKnown: Boolean(given ?? joined),
    approval,
    edit,
    unjoinedKeys: keys,
    inDoubt,
    // This call can't be the retry of a write that started after it came.
    equalsElsewhere: underWay.filter((id) => !gate.running.has(id) && (previous?.equalsElsewhere.includes(id) ?? true)),
  };
}

function approvalFits({ approval }: Claim, { tool, shownArgs }: ValidCall): boolean {
  return approval?.fingerprint === fingerprintOf(tool) && (approval.masked || equal(approval.args, shownArgs));
}

/** Finds the approval of an equal call, for a call with no key. One that was used a moment ago gives the outcome of its run. */
async function join(call: ValidCall, keys: readonly string[], scope: string) {
  const store = call.gate.store();
  const found = await Promise.all(keys.map((key) => findClaim(store, call.caller, key)));
  const withStatus = (status: string) =>
    found.find(({ claim }) => {
      if (!claim?.approval || !approvalFits(claim, call) || statusOf(claim.approval, store.now()) !== status)
        return false;
      return scopeOf({ ...claim, tenant: tenantOf(claim.approval.caller) }) === scope;
    });
  return withStatus('approved') ?? withStatus('pending') ?? withStatus('used') ?? withStatus('rejected');
}

/** Whether the stored claim is this call's. Anonymous callers share one id, so their conversations must agree too. */
export function isRepeat({ caller, options }: ValidCall, { own, stored: { claim } }: Claims): boolean {
  // A claim of 0.1.0 binds every tenant, but its approval says whose it is.
  const tenants = [caller, claim?.approval?.caller].flatMap((each) => (each && tenantOf(each)) ?? []);
  if (new Set(tenants).size > 1) return false;
  const conversations = [options.conversationId, claim && namedConversationOf(claim)].filter((id) => id !== undefined);
  return claim?.digest === own.digest && (caller.id !== ANONYMOUS.id || new Set(conversations.map(String)).size < 2);
}

/** Whether the claims are still as they were loaded. `approval` is the one that the call was decided on. */
export function claimsStillHold(transaction: Transaction, claims: Claims, approval: Approval | undefined): boolean {
  const { now } = transaction;
  const { own, stored, keyIsKnown, unjoinedKeys, inDoubt } = claims;
  if (transaction.get(claimRow(own.id))?.value !== stored.text) return false;
  if (approval) return statusOf(approval, now) === approval.status;
  const equals = equalCallsIn(transaction.get(equalCallsRow(own.digest)));
  if (!keyIsKnown && waitingKeys(equals, own, now).some((key) => !unjoinedKeys.includes(key))) return false;
  return inDoubt || !equalWrites(equals, own, now).inDoubt;
}
