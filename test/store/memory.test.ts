import { memoryStore } from 'toolcrib/store';
import { expect, test } from 'vitest';
import { times, write } from '../support/records.ts';
import { DAY } from '../support/stores.ts';

const set = (store, id, row) =>
  store.transact([id], (transaction) => transaction.set(id, { expiresAt: Date.now() + DAY, ...row }));

test.each([
  ['x', 96],
  ['€', 48],
])('rows of a million %s fill the store after %i', (character, count) => {
  const store = memoryStore();
  const value = character.repeat(1_000_000);
  for (let i = 0; i < count; i++) set(store, `${i}`, { value });
  expect(() => set(store, 'one more', { value: '1' })).toThrow('The memory store is full');
  set(store, '0', { value: 'changed' });
  expect(store.get('0').value).toBe('changed');
});

test('the oldest results are given up before any work is refused', () => {
  const store = memoryStore();
  const value = 'x'.repeat(1_000_000);
  for (let i = 0; i < 300; i++) set(store, `${i}`, { value, essential: `short ${i}`, list: 'kept' });
  expect(store.get('0')).toMatchObject({ value: 'short 0', list: 'kept' });
  expect(times(80, (i) => store.get(`${299 - i}`).value.length)).toEqual(times(80, () => value.length));
});

test('records are bounded in bytes', async () => {
  const store = memoryStore();
  write(store, ...times(20, () => ({ result: '€'.repeat(1_000_000) })));
  expect((await store.stats({})).tools).toMatchObject([{ calls: 15 }]);
});
