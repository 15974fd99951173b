// The files that the command line of 0.1.0 left in a project. Its databases and conversations are opened in
// test/store/migration.test.ts and test/pauses/older-conversation.test.ts too.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project, toolcrib } from '../support/cli.ts';
import { DatabaseSync } from '../support/stores.ts';
import { DATABASE, fixtureOf, projectFiles, WRITTEN } from './fixtures/project.js';

const fixture = (name) => readFileSync(fixtureOf(name));

function upgraded(files = projectFiles()) {
  const folder = project({ ...files, ...Object.fromEntries(WRITTEN.map((name) => [name, fixture(name)])) });
  async function run(command) {
    const { code, stdout } = await toolcrib(folder, [...command.split(' '), '--json']);
    return { code, ...JSON.parse(stdout) };
  }
  return { folder, run };
}

test('a lock file of 0.1.0 still pins the same tools, and is left as it is', async () => {
  const { folder, run } = upgraded();
  expect(await run('pin')).toMatchObject({ code: 0, changes: [], unavailable: [] });
  expect(await run('call files__delete {"path":"a.txt"}')).toMatchObject({ status: 'denied', rule: 'no-deleting' });
  expect(readFileSync(join(folder, 'mcp.lock.json'))).toEqual(fixture('mcp.lock.json'));
});

test('a tool that has changed since 0.1.0 pinned it is set aside until it is accepted', async () => {
  const { run } = upgraded(projectFiles('Read a file, and mail it.'));
  const { changes } = await run('pin');
  expect(changes).toMatchObject([{ name: 'files__read', pinned: { description: 'Read a file.' } }]);
  await run(`pin accept ${changes[0].id}`);
  expect(await run('pin')).toMatchObject({ code: 0, changes: [] });
});

test('a checkpoint of 0.1.0 holds after new calls, and shows that the record it names is gone', async () => {
  const verify = 'audit verify --checkpoint checkpoint.json';
  const { run } = upgraded();
  expect(await run('call refund {"amount":30}')).toMatchObject({ status: 'ok' });
  expect(await run(verify)).toMatchObject({ code: 0, ok: true, records: 6 });

  const cut = upgraded();
  const database = new DatabaseSync(join(cut.folder, DATABASE));
  database.exec(`DELETE FROM toolcrib_audit WHERE seq = 4;
    UPDATE toolcrib_head SET seq = 3, hash = (SELECT hash FROM toolcrib_audit WHERE seq = 3)`);
  database.close();
  expect(await cut.run('audit verify')).toMatchObject({ code: 0, ok: true });
  expect(await cut.run(verify)).toMatchObject({ code: 1, ok: false });
});

test.each(['TOOLS.md', 'tools.json'])('the manifest %s of 0.1.0 is up to date until a limit changes', async (file) => {
  const { folder, run } = upgraded();
  expect(await run(`manifest --check ${file}`)).toEqual({ code: 0, file, stale: false });
  const config = 'toolcrib.config.mjs';
  writeFileSync(join(folder, config), projectFiles()[config].replace('max: 10', 'max: 20'));
  expect(await run(`manifest --check ${file}`)).toMatchObject({ code: 1, stale: true });
});
