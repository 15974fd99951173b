import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import pg from 'pg';
import * as toolcrib from 'toolcrib';
import { postgresStore } from 'toolcrib/store';
import { expect, onTestFinished, test, vi } from 'vitest';
import { fillAsOf010 } from '../support/old-database.ts';
import { eraseAll, write } from '../support/records.ts';
import { collect, onStores, POSTGRES } from '../support/stores.ts';
import { openBank } from './fixtures/bank.js';

/** Opens a store, and kills itself just before the first statement that has the text `at`. */
const KILLED_MIDWAY = `
  import { createRequire } from 'node:module';
  import pg from 'pg';
  import { postgresStore, sqliteStore } from 'toolcrib/store';
  const { at, path, pool } = JSON.parse(process.argv[1]);
  const dying = (original) => function (query, ...rest) {
    if ((query.text ?? query).includes(at)) process.kill(process.pid, 'SIGKILL');
    return original.call(this, query, ...rest);
  };
  pg.Client.prototype.query = dying(pg.Client.prototype.query);
  const require = createRequire(import.meta.url);
  const driver = require.resolve('./dist/sqlite/dist/index.cjs');
  const { DatabaseSync } = require(driver);
  require.cache[driver].exports = { DatabaseSync: function (...args) {
    const database = new DatabaseSync(...args);
    return Object.defineProperty(database, 'prepare', { value: dying(database.prepare) });
  } };
  await (path ? sqliteStore(path) : postgresStore(new pg.Pool(pool))).transact([], () => {});`;

onStores(['sqlite', 'postgres'], (setUp, name) => {
  async function expectWhole(database, facts) {
    const run = vi.fn(({ to }) => `Paid ${to} now.`);
    const bank = openBank(toolcrib, database.store(), run);
    const call = (tool, to, id, key) =>
      bank.call({ name: tool, arguments: { to } }, { caller: { id }, key, conversationId: `chat-${id}` });
    const { checkpoint } = facts;
    expect(await bank.audit.verify({ checkpoint })).toMatchObject({ ok: true, records: checkpoint.seq, checkpoint });
    expect(await bank.audit.stats()).toMatchObject(facts.stats);

    expect((await call('pay', 'a baker', 'bob', 'paid')).text).toBe('Paid a baker.');
    expect((await call('pay', 'a third', 'ann-archer')).status).toBe('rate_limited');
    expect((await call('wire', 'nowhere', 'bob', 'interrupted')).status).toBe('interrupted');
    expect(await bank.interrupted.list()).toHaveLength(1);
    expect(run).not.toHaveBeenCalled();
    expect((await call('refund', 'a baker', 'bob', 'approved')).text).toBe('Paid a baker now.');
    expect((await bank.approvals.approve(facts.waiting, { by: { id: 'carol' } })).ok).toBe(true);
    expect((await call('refund', 'ann.archer@example.com', 'ann-archer', 'waiting')).status).toBe('ok');
    expect((await bank.audit.verify({ checkpoint })).ok).toBe(true);
  }

  test('a database of 0.1.0 opens whole, in several processes at once', async () => {
    const database = await setUp();
    const facts = await fillAsOf010(database);
    await Promise.all([1, 2, 3].map(() => database.store().transact([], () => {})));
    await expectWhole(database, facts);
  });

  test('it opens whole after migrations that were killed midway', async () => {
    const database = await setUp();
    const facts = await fillAsOf010(database);
    const pool = { connectionString: POSTGRES, options: `-c search_path=${database.schema}` };
    for (const at of ['toolcrib_audit_tenant', 'SET version']) {
      const settings = JSON.stringify({ at, path: database.path, pool });
      const child = spawn(process.execPath, ['--input-type=module', '--eval', KILLED_MIDWAY, settings], {
        stdio: 'inherit',
      });
      expect(await once(child, 'exit')).toEqual([null, 'SIGKILL']);
      expect(await database.sql('SELECT version FROM toolcrib_head')).toEqual([{ version: 1 }]);
    }
    await expectWhole(database, facts);
  });

  test('a record of 0.1.0 is blanked whole, and an edit of it or its neighbour is still found', async () => {
    const database = await setUp();
    const { checkpoint } = await fillAsOf010(database);
    const store = database.store();
    expect(await eraseAll(store, { caller: 'bob' }, { fieldsOf: () => ['args'] })).toBe(7);
    const { seq, time, prev, hash, ...rest } = (await collect(store.records({ after: 4 }, 'oldest')))[0];
    expect(rest).toEqual({
      kind: 'call',
      outcome: 'invalid',
      caller: '',
      tool: '',
      key: '',
      erased: {},
      erasedBy: checkpoint.seq + 1,
    });
    expect((await store.verify(checkpoint)).ok).toBe(true);
    await database.sql(`UPDATE toolcrib_audit SET body = replace(body, 'invalid', 'ok'), outcome = 'ok' WHERE seq = 5`);
    expect(await store.verify(checkpoint)).toMatchObject({ ok: false, seq: 5 });
    await database.sql(`UPDATE toolcrib_audit SET body = replace(body, 'a shop', 'a pub') WHERE seq = 4`);
    expect(await store.verify(checkpoint)).toMatchObject({ ok: false, seq: 4 });
  });

  test('a forged erasure can not put new content into a record of 0.1.0', async () => {
    const database = await setUp();
    const { checkpoint } = await fillAsOf010(database);
    const store = database.store();
    const [row] = await database.sql('SELECT prev, hash, body FROM toolcrib_audit WHERE seq = 4');
    const body = row.body.replaceAll('a shop', 'a pub');
    const digest = createHash('sha256').update([4, row.prev, row.hash, body].join('\n')).digest('hex').slice(0, 32);
    await write(store, { kind: 'erasure', outcome: 'erased', erasure: { id: 'forged', blanked: { 4: digest } } });
    await database.sql(`UPDATE toolcrib_audit SET body = '${body}', erased_by = ${checkpoint.seq + 1} WHERE seq = 4`);
    expect(await store.verify(checkpoint)).toMatchObject({ ok: false, seq: 4 });
  });

  if (name === 'postgres') {
    test('a store of 0.1.0 further down the search_path is not left behind in silence', async () => {
      const [old, empty] = [await setUp(), await setUp()];
      await fillAsOf010(old);
      const pool = new pg.Pool({ connectionString: POSTGRES, options: `-c search_path=${empty.schema},${old.schema}` });
      onTestFinished(() => pool.end());
      await expect(postgresStore(pool).transact([], () => {})).rejects.toThrow(
        `search_path=${old.schema} to go on with that store`,
      );
    });
  }
});
