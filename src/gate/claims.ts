import { hmac } from '@noble/hashes/hmac';
import { sha256 as sha256Function } from '@noble/hashes/sha2';
import { bytesToHex } from '@noble/hashes/utils';
import { canonical, type JsonObject } from '../schema/json.ts';
import type { Row, Store, Transaction } from '../store/store.ts';
import { sha256 } from '../tool/sha256.ts';
import type { Effect } from '../tool/tool.ts';
import type { End } from './passage.ts';
import type { Approval, ApprovalStatus } from './types.ts';

/** Where a claim is stored. */
export interface Place {
  id: string;
  /** The caller, the tool and the arguments, hashed. Equal calls have equal digests. */
  digest: string;
  /** The same for the arguments as run, if an approver changed them. */
  editedDigest?: string;
}

/** All that is known of one key of one caller. It exists once an approval was asked for, or the handler has started. */
export interface Claim extends Place {
  tool: string;
  effect: Effect;
  caller: string;
  key: string;
  conversationId?: string;
  approval?: Approval & { ownCall?: boolean };
  run?: Run;
}

export interface Run {
  id: string;
  startedAt: string;
  /** As run, without secrets. */
  args: JsonObject;
  handlerKey: string;
  /** Until when the handler is taken to be alive. Its process keeps moving this on. */
  leaseUntil: number;
  /** Its caller was told `interrupted`, though the handler goes on. */
  abandoned?: true;
  /** What every repeat of the key is told. It holds no secret. */
  end?: End;
  /** A person gave the `end`. */
  settled?: true;
}

/** The claims that share a digest. */
export interface Twins {
  /** The keys of approvals that a call with no key may join, and when each expires. */
  waiting: [key: string, until: number][];
  /** The writes that started and are not known to have ended: from when each claim is in doubt. */
  started: [claimId: string, since: number][];
}

/** The list of writes that started and are not known to have ended. Other claims are listed by their approval's status. */
export const STARTED = 'started';

const NEVER = Number.MAX_SAFE_INTEGER;
const CLAIM_ID_LENGTH = 32;

export const claimIdOf = (caller: string, key: string) =>
  sha256(JSON.stringify([caller, key])).slice(0, CLAIM_ID_LENGTH);
export const claimRow = (claimId: string) => `claim:${claimId}`;
export const twinsRow = (digest: string) => `twins:${digest}`;

/** The rows that a transaction must name to save a claim. */
export function rowsOf(place: Place | undefined): string[] {
  return place ? [claimRow(place.id), ...digestsOf(place).map(twinsRow)] : [];
}

const digestsOf = ({ digest, editedDigest }: Place) => (editedDigest ? [digest, editedDigest] : [digest]);

/** It names its claim. The random tail keeps a decision from reaching a later approval under the same key. */
export const newApprovalId = (claimId: string) => `${claimId}-${crypto.randomUUID().slice(0, 8)}`;
export const claimIdIn = (approvalId: string) => approvalId.slice(0, CLAIM_ID_LENGTH);

/** Arguments with secrets are hashed under a key, so that the digest can't be looked up or compared across stores. */
export function digestOf(caller: string, tool: string, args: JsonObject, hashKey: string | undefined): string {
  const text = canonical([caller, tool, args]);
  return hashKey === undefined ? sha256(text) : bytesToHex(hmac(sha256Function, hashKey, text));
}

/** The store's own random key. The first process to need it makes it. */
export async function storedHashKey(store: Store): Promise<string> {
  const row = 'hash-key';
  return store.transact([row], (transaction) => {
    const stored = transaction.get(row)?.value;
    const value = stored ?? JSON.stringify(bytesToHex(crypto.getRandomValues(new Uint8Array(32))));
    if (!stored) transaction.set(row, { value, expiresAt: NEVER });
    return JSON.parse(value);
  });
}

export function claimIn(row: Row | undefined): Claim | undefined {
  return row && JSON.parse(row.value);
}

export function twinsIn(row: Row | undefined): Twins {
  return row ? JSON.parse(row.value) : { waiting: [], started: [] };
}

export function statusOf(approval: Approval, now: number): ApprovalStatus {
  return isOpen(approval.status) && Date.parse(approval.expiresAt) <= now ? 'expired' : approval.status;
}

/** Whether an approval in this state may yet lead to a run. */
export const isOpen = (status: ApprovalStatus) => status === 'pending' || status === 'approved';

/** Whether a write started, and we don't know how it ended, or that it is still going. */
export function isInterrupted({ effect, run }: Claim, now: number): boolean {
  return effect === 'write' && run !== undefined && isUnsettled(run) && run.leaseUntil <= now;
}

const isUnsettled = ({ end }: Run) => !end || end.status === 'interrupted';

const MAX_WAITING = 16;

/** Stores a claim, and keeps its twins' rows in step. */
export function saveClaim(transaction: Transaction, claim: Claim, keyTtlMs: number): void {
  const { now } = transaction;
  const { id, key, effect, approval, run } = claim;
  const unsettled = effect === 'write' && run !== undefined && isUnsettled(run);
  transaction.set(claimRow(id), {
    value: JSON.stringify(claim),
    expiresAt: unsettled ? NEVER : now + keyTtlMs,
    list: unsettled ? STARTED : approval?.status,
    // To read again does no harm.
    expendable: effect === 'read' && !approval,
  });
  for (const digest of digestsOf(claim)) {
    changeTwins(transaction, digest, (twins) => {
      twins.started = twins.started.filter(([each]) => each !== id);
      if (unsettled) twins.started.push([id, run.abandoned ? 0 : run.leaseUntil]);
      const others = twins.waiting.filter(([each]) => each !== key);
      // A rejected call keeps waiting, until its owner has been told.
      if (approval?.status === 'pending') twins.waiting = [...others, [key, Date.parse(approval.expiresAt)]];
      else if (run || approval?.status === 'cancelled') twins.waiting = others;
    });
  }
}

export function changeTwins(transaction: Transaction, digest: string, change: (twins: Twins) => void): void {
  const id = twinsRow(digest);
  const row = transaction.get(id);
  const twins = twinsIn(row);
  change(twins);
  twins.waiting = twins.waiting.filter(([, until]) => until > transaction.now).slice(-MAX_WAITING);
  const expiresAt = twins.started.length > 0 ? NEVER : Math.max(0, ...twins.waiting.map(([, until]) => until));
  if (expiresAt > 0) transaction.set(id, { value: JSON.stringify(twins), expiresAt });
  else if (row) transaction.set(id, undefined);
}
