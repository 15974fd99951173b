// The record is the outbox: a follower is given only what was committed, and its cursor passes only what it has handled.
import { withHelp } from '../../schema/help.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import { FILTER_FIELDS, spanOf } from '../../store/query.ts';
import type { AuditRecord } from '../../store/record.ts';
import type { Store } from '../../store/store.ts';
import { checkAuditFilter } from '../audit/audit.ts';
import { MAX_NAME } from '../call/call.ts';
import { isLocked, Lock, LockLostError } from '../lock.ts';
import { notify } from '../notify.ts';
import type { GateState } from '../state.ts';
import { anySignal, growingWait, sleep } from '../time.ts';
import { type Cursor, cursorIn, cursorRow, followerLockRow, lastSeq, rowOfCursor } from './cursors.ts';
import { expiryRecorder } from './expiries.ts';
import type { FollowHandler, FollowOptions } from './types.ts';

/** How often a follower that stands by tries to take over. */
const STANDBY_MS = 500;
/** How often expiries are looked for, and the cursor is saved if it has moved. */
const UPKEEP_MS = 1000;

interface Settings extends Pick<FollowOptions, 'filter' | 'untilIdle' | 'after'> {
  name: string;
  handler: FollowHandler;
  report(error: unknown): void;
}

/** Trying again would not help: once the record had grown that far, the follower would have missed all before it. */
class StartPastEndError extends RangeError {}

export async function follow(gate: GateState, name: string, handler: FollowHandler, options: FollowOptions = {}) {
  withHelp('pauses', () => checkOptions(name, handler, options));
  if (gate.closing.aborted) throw new Error('This toolbox is closed.');
  const { signal: given, onError = (error) => console.error(`The follower "${name}" failed:`, error) } = options;
  const settings = { ...options, name, handler, report: (error: unknown) => notify(onError, error) };
  const stop = anySignal([gate.closing, given]);
  await gate.keepOpenFor(leadOrStandBy(gate, settings, stop.signal)).finally(stop.abort);
}

async function leadOrStandBy(gate: GateState, settings: Settings, signal: AbortSignal): Promise<void> {
  const { name, untilIdle } = settings;
  const store = gate.store();
  const goal = untilIdle ? await lastSeq(store) : undefined;
  for (let failures = 0; !signal.aborted; ) {
    try {
      const lock = new Lock(store, followerLockRow(name), `The follower "${name}"`);
      const leads = !(await isLocked(store, followerLockRow(name))) && (await lock.tryToTake());
      failures = 0;
      if (leads) return await new Leader(gate, settings, lock, signal).run();
      // The one who leads may have done this job's work.
      if (goal !== undefined && (cursorIn(await store.get(cursorRow(name)))?.seq ?? -1) >= goal) return;
    } catch (error) {
      if (error instanceof StartPastEndError) throw error;
      if (untilIdle && !(error instanceof LockLostError)) throw error;
      if (!signal.aborted) settings.report(error);
      failures++;
    }
    await sleep(Math.max(STANDBY_MS, growingWait(failures)), signal);
  }
}

/** The one follower of a name that holds its lock. */
class Leader {
  readonly #store: Store;
  readonly #settings: Settings;
  readonly #lock: Lock;
  readonly #stop: ReturnType<typeof anySignal>;
  readonly #recordExpiries: () => Promise<void>;
  #cursor: Cursor;
  #saved: Cursor | undefined;

  constructor(gate: GateState, settings: Settings, lock: Lock, signal: AbortSignal) {
    this.#store = gate.store();
    this.#settings = settings;
    this.#lock = lock;
    this.#stop = anySignal([signal, lock.lost]);
    this.#recordExpiries = expiryRecorder(gate);
    this.#cursor = { name: settings.name, seq: settings.after ?? 0, failures: 0 };
  }

  /** Returns when it is stopped or idle, and throws if the store fails or the lock is lost. */
  async run(): Promise<void> {
    let upkeep: Promise<void> | undefined;
    try {
      this.#saved = cursorIn(await this.#store.get(cursorRow(this.#cursor.name)));
      if (this.#saved) this.#cursor = this.#saved;
      else await this.#checkStart();
      await this.#save();
      await this.#recordExpiries();
      upkeep = this.#keepUp();
      await this.#deliverAll();
      await this.#save();
    } finally {
      this.#stop.abort();
      await upkeep;
      await this.#lock.release();
    }
    this.#lock.lost.throwIfAborted();
  }

  async #checkStart(): Promise<void> {
    const [after, last] = [this.#cursor.seq, await lastSeq(this.#store)];
    if (after === 0) this.#cursor = { ...this.#cursor, seq: await this.#lastDropped(0, last) };
    if (after <= last) return;
    throw new StartPastEndError(
      `\`after\` is ${after}, but the last record is ${last}, so records would be missed. Pass a \`seq\` of this store.`,
    );
  }

  async #keepUp(): Promise<void> {
    while (await sleep(UPKEEP_MS, this.#stop.signal)) {
      await Promise.all([this.#save(), this.#recordExpiries()]).catch(this.#settings.report);
    }
  }

  async #deliverAll(): Promise<void> {
    const { filter, untilIdle } = this.#settings;
    const { signal } = this.#stop;
    while (!signal.aborted) {
      const after = this.#cursor.seq;
      const last = await this.#store.waitForRecords(untilIdle ? -1 : after, signal);
      if (last <= after && !untilIdle) continue;
      let count = 0;
      for await (const record of this.#store.records({ ...filter, after, before: last + 1 }, 'oldest')) {
        if (!(await this.#deliver(record.seq, count++ === 0 ? record : undefined))) return;
      }
      await this.#reportDropped(last);
      if (last > this.#cursor.seq) this.#cursor = { ...this.#cursor, seq: last, failures: 0 };
      if (count > 0) await this.#save();
      else if (untilIdle) return;
    }
  }

  /** Tries until the handler takes the record. Unless it was read just now, it is read afresh: it may have been erased. */
  async #deliver(seq: number, justRead: AuditRecord | undefined): Promise<boolean> {
    const { handler, report } = this.#settings;
    const { signal } = this.#stop;
    for (let fresh = justRead; !signal.aborted; fresh = undefined) {
      await this.#lock.confirm();
      const record = fresh ?? (await this.#read(seq));
      await this.#reportDropped(record ? seq - 1 : seq);
      try {
        if (record) await handler(record, { signal });
        this.#cursor = { ...this.#cursor, seq, failures: 0 };
        return true;
      } catch (error) {
        if (signal.aborted) break;
        report(error);
      }
      this.#cursor = { ...this.#cursor, seq: seq - 1, failures: this.#cursor.failures + 1 };
      await this.#save();
      await sleep(growingWait(this.#cursor.failures), signal);
    }
    return false;
  }

  /** Says so if the cursor is about to pass records, up to `last`, that are gone. */
  async #reportDropped(last: number): Promise<void> {
    const { name, seq } = this.#cursor;
    const dropped = await this.#lastDropped(seq, last);
    if (dropped === seq) return;
    const why =
      'A full memory store dropped them, or they were pruned by force. A SQLite or PostgreSQL store keeps records until they are handled.';
    this.#settings.report(new Error(`The follower "${name}" missed records ${seq + 1} to ${dropped}. ${why}`));
  }

  /** The last of the records in this range that is gone, or else `after`. The oldest always go first. */
  async #lastDropped(after: number, last: number): Promise<number> {
    if (last <= after || (await this.#read(after + 1))) return after;
    for await (const { seq } of this.#store.records({ after, before: last + 1 }, 'oldest')) return seq - 1;
    return last;
  }

  async #read(seq: number): Promise<AuditRecord | undefined> {
    for await (const record of this.#store.records({ after: seq - 1, before: seq + 1 }, 'oldest')) return record;
    return undefined;
  }

  async #save(): Promise<void> {
    const cursor = this.#cursor;
    if (cursor === this.#saved) return;
    const row = cursorRow(cursor.name);
    await this.#lock.transact([row], (transaction) => transaction.set(row, rowOfCursor(this.#cursor)));
    this.#saved = cursor;
  }
}

function checkOptions(name: string, handler: FollowHandler, options: FollowOptions): void {
  if (typeof name !== 'string' || name === '' || name.length > MAX_NAME || typeof handler !== 'function') {
    throw new TypeError(
      `follow takes a name of 1 to ${MAX_NAME} characters, and then a function that gets each record.`,
    );
  }
  refuseUnknownFields(options, ['signal', 'filter', 'untilIdle', 'after', 'onError'], 'follow');
  const { filter = {}, after = 0 } = options;
  refuseUnknownFields(filter, [...FILTER_FIELDS, 'since', 'until'], 'The filter');
  spanOf(checkAuditFilter(filter));
  if (!Number.isSafeInteger(after) || after < 0) throw new TypeError('`after` must be the `seq` of a record, or 0.');
}
