import { clip } from '../../schema/rule-text.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { AuditRecord, Time } from '../../store/record.ts';
import type { Progress, Pruned } from '../../store/store.ts';
import type { Caller } from '../../tool/tool.ts';
import { MAX_REASON } from '../call/call.ts';
import { checkIdentity, tenantOf } from '../caller.ts';
import { eraseHistory } from '../history/erase.ts';
import { noteRemovedWrites } from '../history/removed-writes.ts';
import { notify } from '../notify.ts';
import type { GateState } from '../state.ts';
import { eraseRows, plansOf } from './erase-rows.ts';
import type { Erasing } from './row-eraser.ts';
import { type EraseTarget, type Owner, Subject } from './subject.ts';

interface RemovalOptions {
  /** Who removes, and why. Both go on the record. */
  by: Caller;
  reason?: string;
  /** Change nothing, and tell what would be removed. */
  dryRun?: boolean;
  onProgress?(progress: Progress): void;
}

export interface EraseOptions extends RemovalOptions {
  /** Rewrite a SQLite file of any size, though calls must wait for that. A small one is always rewritten. */
  compact?: boolean;
}

export interface PruneOptions extends RemovalOptions {
  /** Also drop records that a follower has not been given. */
  force?: boolean;
}

/** How many of each were erased. */
export interface Erased {
  records: number;
  /** Approvals and kept results. */
  calls: number;
  /** The approvals among those that were still open. */
  cancelled: number;
  histories: number;
  conversations: number;
  /** Whether it is certain that the store's files hold no copy of it. */
  compacted: boolean;
}

const REMOVAL_OPTIONS = ['by', 'reason', 'dryRun', 'onProgress'];

/** The fields that say who made a call, and which call it was. */
const IDS = ['caller', 'approver', 'conversationId', 'key', 'callId', 'turnId', 'approvalId'];

export async function erase(gate: GateState, target: EraseTarget, options: EraseOptions): Promise<Erased> {
  const { dryRun, onProgress } = checkRemoval(options, 'compact');
  const subject = new Subject(target, options.by);
  const store = gate.store();
  const by = subject.removeFrom(options.by.id);
  const erasing = { gate, subject, by };
  await refuseSeveralTenants(erasing);
  await refuseSharedOlderRecords(erasing);
  const reason = reasonOf(gate, options.reason && subject.removeFrom(String(options.reason)));
  // Nothing changes until we know that every row can be searched.
  if (subject.isText && !dryRun) await eraseRows(erasing, true);
  if (!dryRun) gate.nextErasure = Object.assign(gate.nextErasure, { subject, next: {} }).next;
  // Rows go first, so that no approval can still run and add to the record.
  const rows = await eraseRows(erasing, dryRun);
  const { caller, conversationId, tenant } = subject;
  const holds = subject.isText ? (text: string) => subject.isIn(text) : undefined;
  const histories = await eraseHistory(gate, { caller, conversationId, tenant }, { holds, dryRun });
  if (!dryRun) {
    const intents = store.records({ kind: 'intent', caller, conversationId }, 'oldest');
    await noteRemovedWrites(gate, intents, (intent) => fieldsToBlank(subject, intent).length > 0);
  }
  const records = await store.erase({
    filter: { caller, conversationId },
    fieldsOf: (record) => fieldsToBlank(subject, record),
    matches: holds && ((owner, madeUp) => subject.reaches(owner || undefined) && [owner, ...madeUp].some(holds)),
    entry: { caller: by, tenant: tenant && !subject.isIn(tenant) ? tenant : undefined, reason },
    dryRun,
    onProgress: onProgress && ((progress) => notify(onProgress, progress)),
  });
  return { records, ...rows, histories, compacted: !dryRun && (await store.compact(options.compact)) };
}

export async function prune(gate: GateState, which: { before: Time }, options: PruneOptions): Promise<Pruned> {
  const { by, reason, dryRun, force, onProgress } = checkRemoval(options, 'force');
  refuseUnknownFields(which ?? {}, ['before'], 'The prune');
  if (which?.before === undefined || which.before === null) {
    throw new TypeError("Say what to prune with `before`, a time such as '2026-01-01'.");
  }
  if (tenantOf(by) !== undefined)
    throw new TypeError('A prune drops the records of every tenant, so `by` must have none.');
  const store = gate.store();
  if (!dryRun) await noteRemovedWrites(gate, store.records({ kind: 'intent', until: which.before }, 'oldest'));
  const pruned = await store.prune({
    before: which.before,
    entry: { caller: by.id, reason: reasonOf(gate, reason) },
    dryRun,
    force,
    onProgress: onProgress && ((progress) => notify(onProgress, progress)),
  });
  if (!dryRun) await store.compact();
  return pruned;
}

function checkRemoval<Options extends RemovalOptions>(options: Options, flag: keyof Options & string): Options {
  checkIdentity(options?.by, 'by');
  refuseUnknownFields(options, [...REMOVAL_OPTIONS, flag], 'The second argument');
  // What is removed can't be brought back, so "false" as text is not taken for either answer.
  for (const name of ['dryRun', flag] as const) {
    if (typeof (options[name] ?? false) !== 'boolean') throw new TypeError(`\`${name}\` is true or false.`);
  }
  return options;
}

const reasonOf = ({ masker }: GateState, given: unknown) =>
  given ? clip(masker.apply(String(given)), MAX_REASON) : undefined;

/** Equal ids in two tenants are two people, and only one of them has asked. */
async function refuseSeveralTenants(erasing: Erasing): Promise<void> {
  if (erasing.subject.isText || erasing.subject.tenant !== undefined) return;
  const tenants = new Set<string | null>();
  for await (const tenant of tenantsTouchedBy(erasing)) {
    if (tenant === undefined || tenants.add(tenant).size === 1) continue;
    const names = [...tenants].map((each) => JSON.stringify(each)).join(' and ');
    throw new TypeError(`This id is used in more than one tenant, such as ${names}. Say which with \`tenant\`.`);
  }
}

/** A record of 0.1.0 is taken to be this tenant's only if no other is known to use the id. */
async function refuseSharedOlderRecords({ gate, subject }: Erasing): Promise<void> {
  const { caller, conversationId, tenant } = subject;
  if (subject.isText || typeof tenant !== 'string' || !subject.reaches(undefined)) return;
  let hasOlder = false;
  for await (const record of gate.store().records({ caller, conversationId }, 'oldest')) {
    if (!record.salts) hasOlder = true;
    // Those of 0.1.0 come first.
    else if (!hasOlder) return;
    else if ((record.tenant ?? tenant) !== tenant) {
      throw new TypeError(
        `This id is also used in the tenant ${JSON.stringify(record.tenant)}, and its records from 0.1.0 don't say whose they are. To keep them, erase as someone of the tenant ${JSON.stringify(tenant)} (\`by\`, or --as). To erase them, first erase the id with \`tenant: null\` (--no-tenant).`,
      );
    }
  }
}

async function* tenantsTouchedBy(erasing: Erasing): AsyncGenerator<Owner['tenant']> {
  const { caller, conversationId } = erasing.subject;
  for await (const record of erasing.gate.store().records({ caller, conversationId }, 'oldest')) {
    if (record.salts && !record.erasure && !record.pruned) yield record.tenant ?? null;
  }
  // A row may outlast its records, and a conversation that made no call has none.
  for await (const { tenant } of plansOf(erasing)) yield tenant;
}

/** A record that has the text may say more of the same person, so all of its content goes. */
function fieldsToBlank(subject: Subject, record: AuditRecord): string[] {
  const { seq, prev, hash, salts, erased, erasedBy, ...entry } = record;
  const fields = Object.entries(entry).filter(([field]) => !salts || field in salts);
  const owner = {
    caller: record.caller,
    conversationId: record.conversationId,
    tenant: salts && (record.tenant ?? null),
  };
  if (!subject.covers(owner, subject.isText ? JSON.stringify(fields.map(([, value]) => value)) : '')) return [];
  const stays = (field: string, value: unknown) =>
    field === 'tenant'
      ? !(subject.isText && subject.isIn(String(value)))
      : IDS.includes(field) && subject.keeps(String(value));
  return fields.flatMap(([field, value]) => (stays(field, value) ? [] : field));
}
