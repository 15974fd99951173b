import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { field, inBrowser, open, press, reading } from '../console/browser.ts';
import { ROOT } from '../support/cli.ts';

/** A dead server's leases take ten seconds to lapse. */
const timeout = 90_000;

function startExample() {
  const env = { PATH: process.env.PATH, MODEL_DELAY_MS: '4000' };
  const main = spawn(join(ROOT, 'node_modules/.bin/jiti'), ['examples/web-chat/main.ts'], { cwd: ROOT, env });
  onTestFinished(async () => main.kill() && (await once(main, 'close')));
  let output = '';
  for (const stream of [main.stdout, main.stderr]) stream.on('data', (chunk) => (output += chunk));
  const printed = (pattern) =>
    vi.waitFor(() => expect(output).toMatch(pattern), { timeout, interval: 10 }).then(() => pattern.exec(output)[1]);
  return { printed, lines: (start) => output.split('\n').filter((line) => line.startsWith(start)) };
}

inBrowser('the web chat example', () => {
  it('shows the answer by itself after an approval, though the server that was writing it is killed', {
    timeout: 2 * timeout,
  }, async () => {
    const { printed, lines } = startExample();
    const address = await printed(/refund of A-1042 at (\S+)/);
    const chat = await open(address);
    async function say(text, reply) {
      await field(chat, 'Message').fill(text);
      await press(chat, 'Send');
      await reading(chat.getByRole('log')).toContain(reply);
    }
    await say('Please refund <b>A-1042</b>.', 'I will ask a supervisor.');
    await reading(chat.getByRole('status')).toBe('Waiting for a supervisor: Refund order A-1042 in full.');
    await say('Any news?', 'I have no news.');
    await printed(/webhook: call.pending "Refund order A-1042 in full"/);

    await press(await open(`${address}console`), 'Approve');
    const writer = await printed(/server (\d+): asks the model/);
    process.kill(Number(writer), 'SIGKILL');

    expect(await printed(/server (\d+): resumed the chat, which is done/)).not.toBe(writer);
    await reading(chat.getByRole('log')).toMatch(
      /^Please refund <b>A-1042<\/b>\. I will ask a supervisor\. Any news\? I have no news\.[^[]* Refunded A-1042\. The money is on its way\.$/,
    );
    await reading(chat.getByRole('status')).toBe('');
    await printed(/webhook: call.ok/);
    expect([lines('bank:'), lines('webhook: decision')]).toEqual([
      ['bank: paid back "A-1042"'],
      ['webhook: decision.approved "Refund order A-1042 in full"'],
    ]);
  });
});
