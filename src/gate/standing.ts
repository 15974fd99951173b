import { fingerprintOf } from '../tool/fingerprint.ts';
import {
  type Claim,
  changeTwins,
  claimIdOf,
  claimIn,
  claimRow,
  digestOf,
  type Place,
  statusOf,
  twinsIn,
  twinsRow,
} from './claims.ts';
import { withSecrets } from './edits.ts';
import type { End, Passage, ValidCall } from './passage.ts';
import type { Site } from './site.ts';
import { ABORTED, unlessAborted } from './time.ts';
import type { Approval } from './types.ts';

/** What the store knew of a call a moment ago. */
export interface Standing extends Place {
  claim?: Claim;
  /** The claim as it was read. A transaction compares it, to see that nothing has changed since. */
  seen?: string;
  /** For a call with no key, the approvals that it could not join. */
  passedOver?: string[];
}

/** A step's answer when the store has changed under it: the call is considered anew. */
export const AGAIN = Symbol('again');

export const NOT_STARTED: End = { status: 'not_run', text: 'This call was cancelled before it started.' };

export const UNKNOWN_OUTCOME =
  'Its outcome is unknown: it may have taken effect. Do not repeat it: check first, or tell the user.';

export async function standingOf({ passage, tool, args }: ValidCall): Promise<Standing> {
  const { site, caller } = passage;
  const hashKey = passage.secrets.found ? await site.hashKey() : undefined;
  const digest = digestOf(caller.id, tool.name, args, hashKey);
  const read = async (key: string): Promise<Standing> => {
    const id = claimIdOf(caller.id, key);
    const row = await site.store().get(claimRow(id));
    const claim = claimIn(row);
    const edit = claim?.approval?.editedArgs;
    const editedDigest = edit && digestOf(caller.id, tool.name, withSecrets(edit, args), hashKey);
    return { id, digest, editedDigest, claim, seen: row?.value };
  };
  if (passage.named) return read(passage.key);

  const keys = twinsIn(await site.store().get(twinsRow(digest))).waiting.map(([key]) => key);
  const waiting = await Promise.all(keys.map(read));
  for (const status of ['approved', 'pending', 'used', 'rejected']) {
    const joined = waiting.find(({ claim: { approval } = {} }) => {
      return approval?.fingerprint === fingerprintOf(tool) && statusOf(approval, Date.now()) === status;
    });
    if (!joined?.claim) continue;
    passage.key = joined.claim.key;
    passage.named = true;
    return joined;
  }
  return { id: claimIdOf(caller.id, passage.key), digest, passedOver: keys };
}

/** The answer to a call whose key has started before; `undefined` for a read that never ended, which may start again. */
export async function repeatOf(passage: Passage, claim: Claim): Promise<End | typeof AGAIN | undefined> {
  const { run, approval, effect } = claim;
  if (!run) return undefined;
  if (approval) noteApproval(passage, approval);
  const replay = (end: End) => {
    passage.facts.replayed = true;
    passage.say({ step: 'run', passed: end.status === 'ok', replayed: true });
    return end;
  };
  if (run.end) return replay(run.end);

  const here = passage.site.running.get(claim.id);
  if (!here && run.leaseUntil <= Date.now()) {
    const text = `This call started, and then its process stopped. ${UNKNOWN_OUTCOME}`;
    return effect === 'write' ? replay({ status: 'interrupted', text }) : undefined;
  }
  const { signal } = passage.options;
  const waited = await unlessAborted(here ?? watch(passage.site, claim.id, signal), signal);
  return waited === ABORTED ? cancelled(effect) : AGAIN;
}

/** Waits until a run in another process has ended, or its lease has lapsed. */
async function watch(site: Site, claimId: string, signal: AbortSignal | undefined): Promise<void> {
  for (let pause = 5; ; pause = Math.min(2 * pause, 250)) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    const run = signal?.aborted ? undefined : claimIn(await site.store().get(claimRow(claimId)))?.run;
    if (!run || run.end || run.leaseUntil <= Date.now()) return;
  }
}

/** The end of a call that was aborted while its handler ran. */
export function cancelled(effect: Claim['effect']): End {
  return effect === 'write'
    ? { status: 'interrupted', text: `This call was interrupted while it ran. ${UNKNOWN_OUTCOME}` }
    : { status: 'failed', text: 'This call was cancelled while it ran.' };
}

/** The answer to a call whose approval has come to nothing. */
export async function closedApproval(passage: Passage, claim: Claim): Promise<End | undefined> {
  const { approval, digest, key } = claim;
  if (!approval) return undefined;
  const status = statusOf(approval, Date.now());
  if (status !== 'rejected' && status !== 'expired' && status !== 'cancelled') return undefined;
  noteApproval(passage, approval);
  const { rule, decision } = approval;
  if (status === 'cancelled') return { status: 'not_run', text: decision?.reason ?? 'This call was cancelled.' };
  if (status === 'expired') {
    return { status: 'denied', cause: status, rule, text: 'The approval for this call expired, so it was not run.' };
  }
  const text = `A person rejected this call, so it was not run.${decision?.reason ? ` Their reason: ${decision.reason}` : ''}`;
  return passage.site.store().transact([twinsRow(digest)], (transaction) => {
    changeTwins(transaction, digest, (twins) => {
      twins.waiting = twins.waiting.filter(([each]) => each !== key);
    });
    return passage.record(transaction, { status: 'denied', cause: status, rule, text });
  });
}

/** Puts a call's approval on its record, and tells the listener. */
export function noteApproval(passage: Passage, approval: Approval): void {
  const { approvalId, rule, editedArgs, decision } = approval;
  if (passage.facts.approvalId === approvalId) return;
  const approver = decision?.by.id;
  Object.assign(passage.facts, { approvalId, rule, approver, editedArgs });
  const status = statusOf(approval, Date.now());
  const passed = status === 'approved' || status === 'used';
  passage.say({ step: 'approval', passed, status, approvalId, approver, editedArgs });
}
