import { execFile } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { times, write } from '../support/records.ts';
import { ALLOW_ALL, DAY, DatabaseSync, onStores, spyTool } from '../support/stores.ts';

onStores(['sqlite'], (setUp) => {
  test('the file is written by SQLite 3.51.3 or later, where a checkpoint loses no commit', async () => {
    const { store, path } = await setUp();
    const opened = store();
    await opened.transact([], () => {});
    await opened.close();
    expect(readFileSync(path).readUInt32BE(96)).toBeGreaterThanOrEqual(3_051_003);
  });

  test.skipIf(process.platform === 'win32').each([
    ['its folder is deleted', (path) => rmSync(dirname(path), { recursive: true })],
    ['its log is deleted', (path) => rmSync(`${path}-wal`)],
    ['it is replaced', (path) => copyFileSync(path, `${path}.copy`) ?? renameSync(`${path}.copy`, path)],
  ])('nothing runs or verifies once %s', async (_, damage) => {
    const { toolbox, path } = await setUp();
    const tools = [spyTool('pay', 'write'), spyTool('look', 'read')];
    const box = toolbox({ tools, rules: ALLOW_ALL });
    await box.call({ name: 'pay' }, { key: 'before' });
    damage(path);
    const stillThere = existsSync(path);
    for (const name of ['pay', 'look', 'pay']) {
      const message = expect.stringContaining('was deleted or replaced');
      expect(await box.call({ name })).toMatchObject({ status: 'not_run', error: { message } });
    }
    await expect(box.audit.verify()).rejects.toThrow('was deleted or replaced');
    expect([tools[0].runs.length, tools[1].runs.length, existsSync(path)]).toEqual([1, 0, stillThere]);
  });

  /** The path of another database, which has this many records. */
  async function otherDatabase(records) {
    const { store, path } = await setUp();
    const other = store();
    await write(other, ...times(records, () => ({})));
    await other.close();
    return path;
  }

  // To copy a file in this process would drop its locks.
  const copyOver = (from, to) =>
    promisify(execFile)(process.execPath, ['--eval', 'fs.copyFileSync(...process.argv.slice(1))', from, to]);

  describe.each([
    ['in its log', ''],
    ['in its file', 'PRAGMA wal_checkpoint(TRUNCATE)'],
  ])('with its last records %s', (_, settle) => {
    test.each([
      ['an older backup', (backup) => backup],
      ['a shorter database', () => otherDatabase(1)],
      ['a database of the same length', () => otherDatabase(4)],
      ['a longer database', () => otherDatabase(50)],
      ['an empty file', (backup) => writeFileSync(backup, '') ?? backup],
    ])('nothing runs or verifies once the file is overwritten with %s', async (_, source) => {
      const { toolbox, path, sql } = await setUp();
      const tools = [spyTool('pay', 'write'), spyTool('look', 'read')];
      const box = toolbox({ tools, rules: ALLOW_ALL });
      await box.call({ name: 'pay' }, { key: 'first' });
      await sql(`VACUUM INTO '${path}.backup'`);
      await box.call({ name: 'pay' }, { key: 'second' });
      await sql('PRAGMA wal_checkpoint(TRUNCATE)');
      await box.call({ name: 'look' });
      await sql(settle);

      await copyOver(await source(`${path}.backup`), path);
      const error = { message: expect.stringContaining('was overwritten') };
      expect(await box.call({ name: 'pay' }, { key: 'second' })).toMatchObject({ status: 'not_run', error });
      expect(await box.call({ name: 'look' })).toMatchObject({ status: 'not_run', error });
      await expect(box.audit.verify()).rejects.toThrow('was overwritten');
      expect(tools.map(({ runs }) => runs.length)).toEqual([2, 1]);
    });
  });

  test('what other processes rightly do to the file is not taken for an overwrite', async () => {
    const { store, path, sql } = await setUp();
    const [own, other] = [store(), store()];
    const changes = [
      () => write(other, ...times(30, () => ({ args: { text: 'x'.repeat(200_000) } }))),
      () => sql('PRAGMA wal_checkpoint(PASSIVE)'),
      () => other.prune({ before: Date.now() + DAY, entry: { caller: 'ann' } }),
      () => other.compact(true),
      () => sql('CREATE TABLE orders (id); PRAGMA wal_checkpoint(TRUNCATE)'),
      () => utimesSync(path, 1, 1),
      () => other.close(),
    ];
    for (const change of changes) {
      await write(own, {});
      await change();
    }
    expect((await own.verify()).ok).toBe(true);
  });

  test('no read runs while another connection holds the write lock', async () => {
    const { toolbox, path } = await setUp();
    const look = spyTool('look', 'read');
    const box = toolbox({ tools: [look] });
    await box.call({ name: 'look' });
    const other = new DatabaseSync(path);
    onTestFinished(() => other.close());
    other.exec('BEGIN IMMEDIATE');
    let elapsed = performance.now();
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => (elapsed += 500));
    const outcomes = await Promise.all(times(5, () => box.call({ name: 'look' }))).finally(() => clock.mockRestore());
    expect([new Set(outcomes.map(({ status }) => status)), look.runs.length]).toEqual([new Set(['not_run']), 1]);
    other.exec('ROLLBACK');
    expect((await box.call({ name: 'look' })).status).toBe('ok');
  });

  test('large records are read in a small heap', async () => {
    const { store, path } = await setUp();
    await write(store(), ...times(100, () => ({ args: { text: `’${'x'.repeat(400_000)}` } })));
    const program = `import { sqliteStore } from 'toolcrib/store';
      const store = sqliteStore(process.argv[1]);
      let count = 0;
      for await (const _ of store.records({}, 'newest')) count++;
      console.log(count, (await store.verify()).ok);`;
    const options = ['--max-old-space-size=48', '--input-type=module', '--eval', program, path];
    expect((await promisify(execFile)(process.execPath, options)).stdout).toBe('100 true\n');
  });
});
