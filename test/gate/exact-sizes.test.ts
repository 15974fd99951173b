// What is exactly as large as a limit is within it, and one more is not.
import { createToolbox, memoryStore, toolContent } from 'toolcrib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { spyTool } from '../support/stores.ts';
import { ALLOW, lastRecord, mine, pay, shortOfRoom, small } from './small-toolbox.ts';

const giving = (value, options?) => small({ effect: 'read', run: () => value }, options).box;
const outcomeOf = (value, options?) => giving(value, options).call(pay);

describe('a large result may repeat 5,000,000 values', () => {
  /** Shared objects that repeat this many values, after enough others that repeats are counted. */
  const repeating = (count) => [
    Array.from({ length: 1000 }, () => ({})),
    Array(1 + Math.floor(count / 1000)).fill(Array(999).fill(0)),
    Array(1 + (count % 1000)).fill({}),
  ];
  const [object, set, map] = [{ a: 1, b: 2 }, new Set([1, 2]), new Map(Object.entries({ a: 1, b: 2 }))];
  Object.assign(object, { self: object });
  set.add(set);
  map.set('self', map);

  test.each([
    ['an object', { a: 1, b: 2, c: 3 }],
    ['an object that holds itself', object],
    ['a Set that holds itself', set],
    ['a Map that holds itself', map],
  ])('and %s counts once more for itself and for each of its three members', async (_, twice) => {
    // The promise ends a conversion that gets that far, so that no text of this size is measured.
    const errorAt = async (count) => (await outcomeOf([repeating(count - 4), twice, twice, Promise.resolve()])).error;
    expect((await errorAt(5_000_000)).message).toContain('The Promise at [3] is not data.');
    expect((await errorAt(5_000_001)).message).toContain('the same objects too many times over');
  });
});

test('a typed array of 1 MiB is listed', async () => {
  expect((await outcomeOf(new Float64Array(2 ** 17))).text).toMatch(/^\[0,0,/);
  expect((await outcomeOf(new Float64Array(2 ** 17 + 1))).text).toBe('[1048584 bytes]');
});

test('a list in a JSON text of 5,000,000 characters is cut at a whole item', async () => {
  const list = JSON.stringify(Array(50).fill('row'));
  const told = async (length) => (await outcomeOf(list.padEnd(length), { maxResultLength: 100 })).text;
  expect(await told(5_000_000)).toContain('first 16 of 50 items');
  expect(await told(5_000_001)).toContain('first 100 of 5000001 characters');
});

test('an image whose description just fits is kept', async () => {
  const image = { type: 'image', data: 'AAAA', mimeType: 'image/png' };
  const { length } = (await outcomeOf(toolContent([image]))).text;
  const blocksAt = async (maxResultLength) => (await outcomeOf(toolContent([image]), { maxResultLength })).content;
  expect(await blocksAt(length)).toEqual([image]);
  expect(await blocksAt(length - 1)).toEqual([{ type: 'text', text: expect.stringContaining('[Cut:') }]);
});

test('a list that just fits once its secrets are out is recorded whole', async () => {
  const whole = '[{"id":1},{"password":"[secret]"}]';
  const recordedAt = async (maxResultLength) => {
    const box = giving([{ id: 1 }, { password: 'open-sesame' }], { maxResultLength });
    await box.call(pay);
    return (await lastRecord(box)).result;
  };
  expect(await recordedAt(whole.length)).toBe(whole);
  expect(await recordedAt(whole.length - 1)).toContain('first 1 of 2 items');
});

test('a search gives tools up to 24,000 characters', async () => {
  const found = async (padding) => {
    const tools = [
      spyTool('pay', 'read'),
      spyTool('pay_later', 'read', { description: `Pays.${'.'.repeat(padding)}` }),
    ];
    const box = createToolbox({ tools, deferred: true });
    return JSON.parse((await box.call({ name: 'search_tools', arguments: { query: 'pay' } })).text);
  };
  const room = (await found(0)).reduce((left, tool) => left - JSON.stringify(tool).length, 24_000);
  expect(await found(room)).toHaveLength(2);
  expect(await found(room + 1)).toHaveLength(1);
});

test('a caller of 8,000 characters is on the record in full', async () => {
  const box = giving('done');
  const callerOf = (length) => ({ id: 'ann', note: 'x'.repeat(length - '{"id":"ann","note":""}'.length) });
  await box.call(pay, { caller: callerOf(8000) });
  expect((await lastRecord(box)).callerDetails).toEqual(callerOf(8000));
  await box.call(pay, { caller: callerOf(8001) });
  expect((await lastRecord(box)).callerDetails).toBeUndefined();
});

test('a store that is short of room keeps the result of a call whose row has 1,000 characters', async () => {
  // A row holds times, whose digits must not vary.
  vi.useFakeTimers({ toFake: ['Date', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
  async function repeated(padding) {
    const full = shortOfRoom(memoryStore());
    let length = 0;
    const measuring = (transaction) => ({
      ...transaction,
      set(id, row) {
        if (row?.value.includes('Paid.')) length = row.value.length;
        transaction.set(id, row);
      },
    });
    const store = { ...full, transact: (ids, change) => full.transact(ids, (each) => change(measuring(each))) };
    const { box } = small({ inputSchema: { note: 'string' }, run: () => 'Paid.' }, { rules: [ALLOW], store });
    const call = () => box.call({ name: 'pay', arguments: { note: 'x'.repeat(padding) } }, mine);
    await call();
    return { text: (await call()).text, length };
  }
  const room = 1000 - (await repeated(0)).length;
  expect(await repeated(room)).toEqual({ length: 1000, text: 'Paid.' });
  expect(await repeated(room + 1)).toEqual({ length: 1001, text: expect.stringContaining('no longer kept') });
});
