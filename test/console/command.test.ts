import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, it, onTestFinished } from 'vitest';
import { chatServer } from '../cli/chat-server.ts';
import { CLI, project, ROOT, toolcrib } from '../support/cli.ts';
import { follow, inBrowser, open, press, reading } from './browser.ts';
import { at, request } from './site.ts';

function fraudReview() {
  const read = (name) => [name, readFileSync(join(ROOT, 'examples/fraud-review', name))];
  return project(Object.fromEntries(['toolcrib.config.ts', 'tools.yaml', 'policy.yaml', 'bank.ts'].map(read)));
}

async function startConsole(cwd, flags = [], user = 'tester') {
  const env = { PATH: process.env.PATH, USER: user };
  const child = spawn(process.execPath, [CLI, 'console', ...flags], { cwd, env, stdio: ['ignore', 'pipe', 'ignore'] });
  onTestFinished(() => void child.kill());
  const [url] = await once(createInterface(child.stdout), 'line');
  return { child, url, token: url.split('#token=')[1] };
}

it('listens on loopback, wants its own token for data, and stops cleanly', async () => {
  const cwd = fraudReview();
  const [{ child, url, token }, other] = await Promise.all([
    startConsole(cwd, ['--caller', 'bot']),
    startConsole(cwd, ['--host', 'localhost', '--as', 'sue']),
  ]);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#token=[\w-]{32}$/);
  expect(new URL(other.url).hostname).toBe('localhost');
  const ask = (headers) => fetch(request(url, 'visitor', {}, headers));
  expect((await ask({})).status).toBe(401);
  expect((await ask({ 'x-toolcrib-token': other.token })).status).toBe(401);
  expect((await ask({ 'x-toolcrib-token': token, origin: new URL(other.url).origin })).status).toBe(403);
  expect(await (await ask({ 'x-toolcrib-token': token })).json()).toMatchObject({
    id: 'operator:tester',
    caller: 'bot',
  });
  const asSue = await fetch(request(other.url, 'visitor', {}, { 'x-toolcrib-token': other.token }));
  expect((await asSue.json()).id).toBe('sue');

  expect(await toolcrib(cwd, ['console', '--port', new URL(url).port])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('The port is in use'),
  });
  child.kill('SIGINT');
  expect(await once(child, 'exit')).toEqual([0, null]);
});

inBrowser('toolcrib console', () => {
  it('approves a fraud review that another process has paused, which then finishes', async () => {
    const cwd = fraudReview();
    const customer_id = 'CUST-1001';
    const { flags } = await chatServer([
      { get_customer_profile: { customer_id } },
      { freeze_account: { customer_id, reason: 'A new device abroad.' } },
      'The account is frozen.',
    ]);
    const run = async (...args) => JSON.parse((await toolcrib(cwd, ['run', ...args, ...flags, '--json'])).stdout);
    const [{ url }, paused] = await Promise.all([startConsole(cwd), run('Review TX-9003.')]);
    expect(paused.status).toBe('paused');

    // A shared link waits until the address with the token has been opened.
    const page = await open(at(url.split('#')[0], 'approvals?q=freeze'));
    await reading(page.locator('main')).toContain('You are not signed in');
    await page.goto(url);
    expect(await page.getByRole('searchbox').inputValue()).toBe('freeze');
    const card = page.getByRole('article');
    await reading(card).toMatch(/freeze_account.*A new device abroad.*Asked by analyst-3.*Rule supervised-freeze/);
    expect(page.url()).not.toContain('token');
    await press(card, 'Approve');
    await reading(card).toContain('Rule supervised-freeze still needs 1 approval.');
    const colleague = await open((await startConsole(cwd, [], 'colleague')).url);
    await press(colleague, 'Approve');
    await reading(colleague.getByRole('article')).toContain('You approved it.');

    expect(await run('--resume', paused.file)).toMatchObject({
      status: 'done',
      text: 'The account is frozen.',
      calls: [{ tool: 'freeze_account', status: 'ok' }],
    });
    await follow(card, 'See the calls that led here');
    await page.reload();
    await reading(page.locator('.timeline .outcome')).toBe(
      'Succeeded | Asked for approval | Approved | Approved | Write started | Succeeded',
    );
    await reading(page.locator('.timeline')).toContain('by operator:tester');
  });
});
