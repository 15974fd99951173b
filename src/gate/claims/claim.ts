import type { JsonObject } from '../../schema/json.ts';
import { rememberLast } from '../../schema/remember-last.ts';
import type { Status } from '../../store/record.ts';
import type { Row } from '../../store/store.ts';
import { sha256 } from '../../tool/sha256.ts';
import type { Caller, Effect } from '../../tool/tool.ts';
import type { Approval, ApprovalStatus } from '../approvals/types.ts';
import type { Reply } from '../outcome.ts';

/** All that is known of one key of one caller. It is stored once an approval is asked for, or the handler starts. */
export interface Claim {
  id: string;
  /** The caller's id, the tool and the arguments, hashed. Equal calls have equal digests. */
  digest: string;
  /** The same for the arguments as run, if an approver changed them. */
  editedDigest?: string;
  tool: string;
  effect: Effect;
  caller: string;
  /** `null` if the caller has none. A claim of 0.1.0 lacks the field, and binds every caller with that id. */
  tenant?: string | null;
  key: string;
  conversationId?: string;
  /** `conversationId` is that of a connection, and no conversation that the user named. */
  byConnection?: true;
  /** Its content was erased, and so is whatever its run still reports. */
  erased?: true;
  /** For a write that was interrupted, and whose `caller` was erased: enough to tell that caller when they come to settle it. */
  callerHash?: string;
  approval?: StoredApproval;
  run?: Run;
}

export type StartedClaim = Claim & { run: Run };

export interface StoredApproval extends Approval {
  /** The caller confirmed it where they own the process. */
  ownCall?: boolean;
  /** It has ended, and its arguments are no longer whole. */
  masked?: true;
}

export interface Run {
  /** The hash of its ticket. */
  id: string;
  startedAt: string;
  /** As run, without secrets. */
  args: JsonObject;
  /** The call had secrets, which its result may repeat. */
  hasSecrets?: true;
  handlerKey: string;
  /** Until when the handler is taken to be alive. Its process keeps moving this on. If it is suspended, its expiry. */
  leaseUntil: number;
  /** Its caller was told `interrupted`, though the handler goes on. */
  abandoned?: true;
  /** What every repeat of the key is told. It holds no secret. */
  end?: Reply;
  /** The text and content of `end` with their secrets, encrypted. It is kept only over a pause of the call's turn. */
  wholeEnd?: string;
  /** A person gave the `end`. */
  settled?: true;
  /** How the handler ended, if the run had an `end` by then. */
  late?: { status: Status; text: string };
  /** How many reports of its process are stored: one of its end or its timeout, and one of an end after that. */
  reports?: number;
  /** What the checks need in order to hear how it ends. */
  receipts?: JsonObject[];
  /** Its handler has returned, and left the work to whoever has the ticket. */
  suspended?: Suspension;
  /** Its ticket has been used. */
  completed?: true;
  /** That was after the call had been given up on. Its handler may yet end. */
  completedLate?: true;
  /** A completion that came while the handler still ran, encrypted under the ticket. */
  early?: { encrypted: string; succeeded: boolean };
}

/** What another process needs in order to end a suspended call. An erasure leaves it empty. */
export interface Suspension {
  /** As JSON, without secrets. */
  caller?: Caller;
  callId?: string;
  turnId?: string;
  /** The call's secrets and whole arguments, if it has more than `Run.args` shows. Only the ticket opens them. */
  encrypted?: string;
}

const CLAIM_ID_LENGTH = 32;

export function claimIdOf(callerId: string, tenant: string | undefined, key: string): string {
  const parts = tenant === undefined ? [callerId, key] : [callerId, key, tenant];
  return sha256(JSON.stringify(parts)).slice(0, CLAIM_ID_LENGTH);
}

export const callerHashOf = (callerId: string, { id }: Claim) => claimIdOf(callerId, undefined, id);

export const claimRow = rememberLast((claimId: string) => `claim:${claimId}`);

export function claimIn(row: Row | undefined): Claim | undefined {
  return row && JSON.parse(row.value);
}

/** It names its claim. The random tail keeps a decision from reaching a later approval under the same key. */
export const newApprovalId = (claimId: string) => `${claimId}-${crypto.randomUUID().slice(0, 8)}`;
export const claimIdIn = (approvalId: string) => approvalId.slice(0, CLAIM_ID_LENGTH);

export function statusOf(approval: Approval, now: number): ApprovalStatus {
  return isOpen(approval.status) && Date.parse(approval.expiresAt) <= now ? 'expired' : approval.status;
}

/** Whether an approval in this state may yet lead to a run. */
export const isOpen = (status: ApprovalStatus) => status === 'pending' || status === 'approved';

export function callerOf({ approval, caller: id, tenant }: Pick<Claim, 'approval' | 'caller' | 'tenant'>): Caller {
  return approval?.caller ?? (typeof tenant === 'string' ? { id, tenant } : { id });
}

/** The conversation that the user named, if they did. */
export function namedConversationOf(of: Pick<Claim, 'conversationId' | 'byConnection'>): string | undefined {
  return of.byConnection ? undefined : of.conversationId;
}

/** Whether the key may yet start a handler. A read that came to no end starts again. */
export const mayStart = ({ effect, run }: Claim): boolean => !run || (effect === 'read' && !run.end);

/** Whether a write has started, and is not known to have ended one way or the other. */
export function isUnsettled(claim: Claim | undefined): claim is StartedClaim {
  return (
    claim?.effect === 'write' && claim.run !== undefined && (claim.run.end?.status ?? 'interrupted') === 'interrupted'
  );
}

/** Whether a call was suspended, and nothing has ended it since. Its time may be up. */
export function isSuspended(claim: Claim | undefined): claim is Claim & { run: Run & { suspended: Suspension } } {
  return claim?.run?.suspended !== undefined && !claim.run.end;
}

/** Whether its process, or the holder of its ticket, is still expected to say how the run ended. */
export const isUnderWay = (run: Run, now: number): boolean => !run.end && run.leaseUntil > now;
