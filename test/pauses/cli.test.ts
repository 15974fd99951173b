import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { CLI, project, toolcrib } from '../support/cli.ts';

const CONFIG = `
import { createToolbox, defineTool } from 'toolcrib';
const tool = (name, effect, more) => defineTool({ name, description: name, effect, inputSchema: {}, run() {}, ...more });
export default createToolbox({
  tools: [tool('pay', 'write', { summary: () => 'Pay the rent' }), tool('job', 'read', { run: (_, call) => call.suspend() })],
});`;

test('audit follow prints JSON Lines as they are written, and a later run goes on from there', async () => {
  const cwd = project({ 'toolcrib.config.js': CONFIG });
  const run = (...args) => toolcrib(cwd, args);
  const { approvalId } = JSON.parse((await run('call', 'pay', '--json')).stdout);
  const following = spawn(process.execPath, [CLI, 'audit', 'follow', '--name', 'shipper'], { cwd });
  const lines = createInterface(following.stdout)[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value);
  try {
    expect(await next()).toMatchObject({ seq: 1, outcome: 'pending', summary: 'Pay the rent' });
    await run('approvals', 'reject', approvalId, '--note', 'Paid by hand.');
    expect(await next()).toMatchObject({ seq: 2, outcome: 'rejected', note: 'Paid by hand.' });
  } finally {
    following.kill();
  }
  expect(await once(following, 'exit')).toEqual([0, null]);

  expect((await run('call', 'job')).stderr).toContain('repeat this command with --key');
  expect((await run('audit', 'followers')).stdout).toMatch(/shipper +2 +1 +0 +no/);
  const { stdout } = await run('audit', 'follow', '--name', 'shipper', '--until-idle');
  expect(JSON.parse(stdout)).toMatchObject({ seq: 3, outcome: 'running' });
});
