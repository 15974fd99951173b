import { createHash } from 'node:crypto';

/** Puts entries on a store's record. Each is a successful call unless it says otherwise. */
export function write(store, ...entries) {
  return store.transact([], (transaction) => {
    const time = new Date(transaction.now).toISOString();
    for (const entry of entries) {
      transaction.record({ time, kind: 'call', outcome: 'ok', caller: 'ann', tool: 'look', key: 'k', ...entry });
    }
  });
}

export const times = (count, make = () => ({})) => Array.from({ length: count }, (_, i) => make(i));

/** Blanks all that can be blanked in the records that match. */
export const eraseAll = (store, filter, options) =>
  store.erase({ filter, fieldsOf: Object.keys, entry: { caller: 'dpo', reason: 'Asked.' }, ...options });

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const sorted = (value) =>
  JSON.stringify(value, (_, each) =>
    each?.constructor === Object ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each,
  );

/** A record's hash, by the method in docs/audit.md. */
export function hashOf({ seq, prev, hash, salts, erased = {}, erasedBy, ...fields }) {
  const [plain, digests] = [{}, { ...erased }];
  for (const [name, value] of Object.entries(fields)) {
    if (name in salts) digests[name] = sha256(`${salts[name]}\n${sorted(value)}`);
    else if (!(name in erased)) plain[name] = value;
  }
  return `${sha256(`${seq}\n${prev}\n${sha256(sorted([plain, digests]))}`).slice(0, 56)}00000002`;
}
