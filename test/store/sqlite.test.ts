import { execFile } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { times, write } from '../support/records.ts';
import { ALLOW_ALL, DatabaseSync, onStores, spyTool } from '../support/stores.ts';

onStores(['sqlite'], (setUp) => {
  test('the file is written by SQLite 3.51.3 or later, where a checkpoint loses no commit', async () => {
    const { store, path } = await setUp();
    const opened = store();
    await opened.ready();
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
