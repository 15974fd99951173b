// Rows of 0.1.0 have no tenant. They bind every caller with their id, as they did.

import * as toolcrib from 'toolcrib';
import { expect, test, vi } from 'vitest';
import { openBank } from '../store/fixtures/bank.js';
import { fillAsOf010 } from '../support/old-database.ts';
import { collect, DAY, onStores, spyTool } from '../support/stores.ts';
import { small } from './small-toolbox.ts';

onStores(['sqlite', 'postgres'], (setUp) => {
  async function upgraded() {
    const database = await setUp();
    await fillAsOf010(database);
    const run = vi.fn(({ to }) => `Paid ${to} now.`);
    const bank = openBank(toolcrib, database.store(), run);
    const call = (name, to, [id, tenant], key) =>
      bank.call({ name, arguments: { to } }, { caller: { id, tenant }, key, conversationId: `chat-${id}` });
    return { bank, run, call };
  }

  test('a key, a counter and an interrupted write hold for a caller who now has a tenant', async () => {
    const { run, call } = await upgraded();
    for (const tenant of ['acme', 'globex']) {
      expect((await call('pay', 'a baker', ['bob', tenant], 'paid')).text).toBe('Paid a baker.');
      expect((await call('pay', 'a third', ['ann-archer', tenant])).status).toBe('rate_limited');
      expect((await call('wire', 'nowhere', ['bob', tenant], 'new')).rule).toBe('unsettled-write');
    }
    expect(run).not.toHaveBeenCalled();
  });

  test('an erased write is not forgotten by a rule that is added later, whatever the tenant', async () => {
    const database = await setUp();
    await fillAsOf010(database);
    const rules = [{ tools: '*', action: 'deny', uses: ['writes'], when: () => false }];
    const box = database.toolbox({ tools: [spyTool('look', 'read')], rules });
    await box.audit.erase({ caller: 'ann-archer' }, { by: { id: 'dpo' } });
    const options = { caller: { id: 'ann-archer', tenant: 'acme' }, conversationId: 'chat-ann-archer' };
    expect((await box.call({ name: 'look' }, options)).text).toContain('part of it was not kept');
  });

  test('a counter goes on from where it was', async () => {
    const { call } = await upgraded();
    const statuses = [];
    for (const to of ['one', 'two']) statuses.push((await call('pay', to, ['bob', 'acme'])).status);
    expect(statuses).toEqual(['ok', 'rate_limited']);
  });

  test('an approval is used once, whichever tenant comes back for it', async () => {
    const { run, call } = await upgraded();
    for (const tenant of ['acme', 'globex', undefined]) {
      expect((await call('refund', 'a baker', ['bob', tenant], 'approved')).status).toBe('ok');
    }
    expect(run).toHaveBeenCalledOnce();
  });

  test('an approval whose caller had a tenant gives another tenant neither its run nor its outcome', async () => {
    const database = await setUp();
    await fillAsOf010(database);
    await database.sql(
      `UPDATE toolcrib_state SET value = replace(value, '"caller":{"id":"bob"', '"caller":{"tenant":"acme","id":"bob"')`,
    );
    const bank = openBank(toolcrib, database.store());
    const statuses = [];
    for (const tenant of ['globex', 'acme', 'globex']) {
      const options = { caller: { id: 'bob', tenant }, key: 'approved' };
      statuses.push((await bank.call({ name: 'refund', arguments: { to: 'a baker' } }, options)).status);
    }
    expect(statuses).toEqual(['invalid', 'ok', 'invalid']);

    // The approval outlasts its records.
    await bank.audit.prune({ before: Date.now() + DAY }, { by: { id: 'dpo' } });
    await bank.audit.erase({ caller: 'bob', tenant: 'globex' }, { by: { id: 'dpo' } });
    expect(await bank.approvals.list({ status: 'used', tenant: 'acme' })).toMatchObject([{ args: { to: 'a baker' } }]);
  });

  test('an approved write that is interrupted now is in doubt for every tenant', async () => {
    const { bank, run, call } = await upgraded();
    run.mockRejectedValueOnce(new Error('Reset.'));
    await call('refund', 'a baker', ['bob'], 'approved');
    const { approvalId } = await call('refund', 'a baker', ['bob', 'acme']);
    expect((await bank.approvals.get(approvalId)).rules).toContain('unsettled-write');
  });

  test('with no key, an approval is joined only by the caller who asked', async () => {
    const { call } = await upgraded();
    const statuses = [];
    for (const tenant of ['acme', undefined, undefined])
      statuses.push((await call('refund', 'a baker', ['bob', tenant])).status);
    expect(statuses).toEqual(['pending', 'ok', 'pending']);
  });

  test('secrets are hashed under the key that the store already has', async () => {
    const digests = new Set();
    for (const _ of [1, 2]) {
      const store = (await setUp()).store();
      const row = { value: JSON.stringify('0'.repeat(64)), expiresAt: Number.MAX_SAFE_INTEGER };
      await store.transact(['hash-key'], (transaction) => transaction.set('hash-key', row));
      const { box } = small({ inputSchema: { password: 'string' } }, { store });
      await box.call({ name: 'pay', arguments: { password: 'hunter2' } });
      digests.add(JSON.parse((await collect(store.list('pending')))[0].value).digest);
    }
    expect([...digests]).toEqual([expect.any(String)]);
  });

  test('they are hidden from a list for one tenant', async () => {
    const { bank } = await upgraded();
    for (const list of [bank.audit.list, bank.approvals.list, bank.interrupted.list]) {
      expect([(await list()).length > 0, await list({ tenant: 'acme' })]).toEqual([true, []]);
    }
  });
});
