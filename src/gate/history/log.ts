// A conversation's calls as the store keeps them: one row for each entry, and a head that leads to the newest.
// A transaction must name its rows beforehand, so an entry has a random id, and not its place, for a name.
import type { Json, JsonObject } from '../../schema/json.ts';
import type { Status } from '../../store/record.ts';
import type { Row, Store, Transaction } from '../../store/store.ts';
import { sha256 } from '../../tool/sha256.ts';
import type { Effect } from '../../tool/tool.ts';
import { decrypt, encrypt } from '../encryption.ts';
import type { PastCall } from '../policy/types.ts';
import type { GateState } from '../state.ts';

/** A call whose handler started, without secrets. */
export interface Step {
  /** Random, and shared by the entries that describe this call. */
  id: string;
  /** Its place among the conversation's steps, from 1. */
  number: number;
  startedAt: number;
  tool: string;
  effect: Effect;
  /** As run. */
  args: JsonObject;
  claimId?: string;
  turnId?: string;
  /** By this it is recognised in the messages that a model was sent. */
  mark?: string;
  /** A person approved it. */
  approved?: true;
  /** It asked or was refused, so it is no step and has no number. Only provenance keeps and reads these. */
  unrun?: true;
  /** Missing until its handler has ended. */
  status?: Status;
  /** The handler's value, if the status is `ok` and the value was not too long to keep. */
  result?: Json;
  /** What the model read, unless that is just `result` as text. */
  text?: string;
  /** Whether it took effect. `null` or missing if that is not known. */
  applied?: boolean | null;
  /** As the rules are given it. It is not stored. */
  call: PastCall;
}

/** What is new about one step. The first entry for a step says what was called. */
export type Entry = Partial<Omit<Step, 'call' | 'number'>> & {
  id: string;
  /** If `args` is masked: the whole of it, encrypted. Rules compare it with the arguments of later calls. */
  sealedArgs?: string;
};

/** Whose conversation it is. */
export interface Owner {
  caller: string;
  tenant?: string;
  conversationId: string;
}

/** All that it takes to add to one conversation's log. It is plain data. */
export type LogAddress = {
  id: string;
  /** How long an entry is kept. */
  ttlMs: number;
};

export interface Head {
  id: string;
  /** New whenever the log starts anew, so that a process can tell that its copy is of another. */
  epoch: string;
  /** Each field as a digest: a head outlives the entries, and is not erased. */
  owner?: Owner;
  entries: number;
  /** How many of the entries are about writes. */
  writeEntries: number;
  /** The rows of the newest entries, oldest first. The first of them lists those before it. */
  newest: string[];
  firstExpiresAt?: number;
  erasedAt?: number;
}

/** `entry` is missing if a full memory store has let it go. */
export interface StoredEntry {
  entry?: Entry;
  earlier?: string[];
}

/** The store's list of heads. */
export const HEADS = 'conversations';

/** A process that knows nothing of a conversation reads this many entries at a time. */
const BATCH = 64;

/** A head stays this much longer than its entries, so that a conversation that has expired is not taken for a new one. */
export const HEAD_OUTLIVES_MS = 365 * 86_400_000;

/** What the record calls the conversation of an MCP request that has no session. */
export const dayConversationId = (time = Date.now()) => `mcp:${new Date(time).toISOString().slice(0, 10)}`;

/** Such conversations share one log, of which the last 24 hours count, so that nothing is forgotten at midnight. */
export const isDay = (conversationId: string) => /^mcp:\d{4}-\d\d-\d\d$/.test(conversationId);

const logNameOf = (conversationId: string) => (isDay(conversationId) ? 'mcp:0000-00-00' : conversationId);

export const logIdOf = ({ caller, tenant, conversationId }: Owner) =>
  sha256(JSON.stringify([caller, tenant, logNameOf(conversationId)])).slice(0, 32);

export const headRow = (logId: string) => `history:${logId}`;
export const entryRow = (logId: string, name: string) => `history:${logId}:${name}`;
export const newId = () => crypto.randomUUID().slice(-12);

export const headIn = (row: Row | undefined): Head | undefined => row && JSON.parse(row.value);

export const emptyHead = (id: string): Head => ({ id, epoch: newId(), entries: 0, writeEntries: 0, newest: [] });

export function saveHead(transaction: Transaction, head: Head, ttlMs: number): void {
  const expiresAt = transaction.now + ttlMs + HEAD_OUTLIVES_MS;
  transaction.set(headRow(head.id), { value: JSON.stringify(head), expiresAt, list: HEADS });
}

/** Adds an entry under `name`, unless an earlier try has. */
export function append(
  transaction: Transaction,
  { id, ttlMs }: LogAddress,
  { name, entry, effect, owner }: { name: string; entry: Entry; effect: Effect; owner?: Owner },
): void {
  if (transaction.get(entryRow(id, name))) return;
  const head = headIn(transaction.get(headRow(id))) ?? emptyHead(id);
  const earlier = head.newest.length >= BATCH ? head.newest : undefined;
  const expiresAt = transaction.now + ttlMs;
  const value = JSON.stringify({ entry, earlier });
  transaction.set(entryRow(id, name), { value, essential: JSON.stringify({ earlier }), expiresAt });
  head.owner ??= owner && digestsOf(owner);
  head.entries++;
  if (effect === 'write') head.writeEntries++;
  head.newest = earlier ? [name] : [...head.newest, name];
  head.firstExpiresAt ??= expiresAt;
  saveHead(transaction, head, ttlMs);
}

export function digestsOf<Fields extends Partial<Owner>>(owner: Fields): Fields {
  const digestOf = (text: string | undefined) => (text === undefined ? undefined : sha256(text).slice(0, 32));
  const { caller, tenant, conversationId } = owner;
  return {
    caller: digestOf(caller),
    tenant: digestOf(tenant),
    conversationId: digestOf(conversationId && logNameOf(conversationId)),
  } as Fields;
}

/** The last `count` entries as the store has them, oldest first. There are fewer if some have expired. */
export async function readNewest(store: Store, head: Head, count: number) {
  const batches: { name: string; text: string; stored: StoredEntry }[][] = [];
  let names: string[] | undefined = head.newest;
  for (let left = count; left > 0 && names; ) {
    const wanted: string[] = names.slice(-left);
    const rows = await Promise.all(wanted.map((name) => store.get(entryRow(head.id, name))));
    const batch = rows.flatMap((row, i) =>
      row ? { name: wanted[i] as string, text: row.value, stored: JSON.parse(row.value) as StoredEntry } : [],
    );
    batches.push(batch);
    left -= wanted.length;
    names = batch[0]?.stored.earlier;
  }
  return batches.reverse().flat();
}

/** The arguments as the entry with this id has them. */
export async function storedArgs(gate: GateState, id: string, args: JsonObject) {
  const masked = gate.masker.apply(args);
  return { args: masked, sealedArgs: masked === args ? undefined : await encrypt(await gate.hashKey(), id, args) };
}

/** `readNewest`, with the arguments unmasked. */
export async function openNewest(gate: GateState, head: Head, count: number) {
  const found = await readNewest(gate.store(), head, count);
  for (const each of found) {
    const { entry } = each.stored;
    if (!entry?.sealedArgs) continue;
    entry.args = await decrypt(await gate.hashKey(), entry.id, entry.sealedArgs);
    each.text = JSON.stringify({ ...entry, sealedArgs: undefined });
  }
  return found;
}
