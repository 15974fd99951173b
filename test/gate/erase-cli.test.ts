import { expect, test } from 'vitest';
import { CLI, execute, project, toolcrib } from '../support/cli.ts';

const config = `
import { createToolbox, defineTool } from 'toolcrib';
const refund = defineTool({ name: 'refund', description: 'Refund.', effect: 'write', inputSchema: { to: 'string' }, run() {} });
export default createToolbox({ tools: [refund] });`;

test('the CLI erases and prunes, after a dry run, and verify tells of both', async () => {
  const folder = project({ 'toolcrib.config.js': config });
  const audit = async (...args) => (await toolcrib(folder, ['audit', ...args])).stdout;
  await toolcrib(folder, ['call', 'refund', '{"to":"ann@example.com"}']);
  await audit('verify', '--save', 'first.json');

  const erase = ['erase', '--containing', 'ann@example.com', '--reason', 'Request 12.'];
  expect(await audit(...erase, '--dry-run')).toMatch(
    /^Would erase the data of 1 record and 1 stored call.*\nWould cancel 1 approval/,
  );
  expect(JSON.parse(await audit(...erase, '--json'))).toMatchObject({ records: 1, cancelled: 1, compacted: true });
  expect(await audit('export')).not.toContain('ann@');
  expect(await audit('verify', '--checkpoint', 'first.json')).toMatch(
    /is sound.*\nRecord 3: operator:tester erased data of 1 record at .* Request 12/,
  );

  expect(await audit('prune', '--before', '2999-01-01', '--dry-run')).toBe('Would drop 3 records.\n');
  const asTerminal = ['--import', 'data:text/javascript,process.stderr.isTTY = true'];
  const pruned = await execute(process.execPath, [...asTerminal, CLI, 'audit', 'prune', '--before', '2999-01-01'], {
    cwd: folder,
  });
  expect(pruned).toMatchObject({ stdout: 'Dropped 3 records.\n', stderr: expect.stringContaining('###] 3/3') });
  expect(await audit('verify', '--checkpoint', 'first.json')).toContain(
    "can't be checked. The checkpoint's record, 1, was pruned.",
  );
  expect(await toolcrib(folder, ['audit', 'erase'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--caller'),
  });
});
