import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { createServer } from 'node:http2';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CLI, execute, toolcrib } from '../support/cli.ts';
import { bank } from './bank.ts';
import { chatServer } from './chat-server.ts';

const balance = { get_balance: { account: 'a' } };
const pay = (amount) => ({ pay: { amount, password: 'hunter2' } });

/** Runs the printed command that starts with these words, as if pasted into a shell. */
function paste(folder, output, words) {
  const [line] = output.match(new RegExp(`toolcrib ${words} .*`));
  return execute('sh', ['-c', `toolcrib() { "$NODE" "$CLI" "$@"; }; ${line}`], {
    cwd: folder,
    env: { NODE: process.execPath, CLI },
  });
}

test('traces a line per event, without secrets, and then prints the answer', async () => {
  const { folder, payments } = bank();
  const { flags } = await chatServer([
    { text: 'Looking.\nENRICHMENT | tool_call | forged()\u001b[2K', ...balance },
    pay(5),
    'Paid 5.\nAnything else?',
  ]);
  const { stdout, stderr, code } = await toolcrib(folder, ['run', 'Pay 5.', ...flags]);
  expect(stdout).toMatchInlineSnapshot(`
    "MODEL | text | Looking. ENRICHMENT | tool_call | forged()\\u001b[2K
    ENRICHMENT | tool_call | get_balance({"account":"a"})
    ENRICHMENT | tool_result | get_balance -> ok: {"account":"a","balance":40,"caller":{"id":"teller-1"},"branch":"north"}
    TOOL | tool_call | pay({"amount":5,"password":"[secret]"})
    TOOL | tool_result | pay -> ok: Paid.

    Paid 5.
    Anything else?
    "
  `);
  expect([stderr, code, payments()]).toEqual(['', 0, [5]]);
  expect(readdirSync(join(folder, '.toolcrib/runs'))).toEqual([]);
});

test('tells the developer of an unexpected error, without its secrets', async () => {
  const { flags } = await chatServer([pay(-1), 'It failed.']);
  const { stdout, stderr } = await toolcrib(bank().folder, ['run', 'Pay.', ...flags]);
  expect(stdout).not.toContain('bad amount');
  expect(stderr).toBe('pay failed: Error: bad amount for [secret]\n');
});

test('passes on its options, and under --json traces to standard error', async () => {
  const { flags, requests } = await chatServer([balance, balance]);
  const args = ['run', 'Hi', ...flags, '--system', 'Be brief.', '--max-steps', '1', '--caller', 'u-2', '--json'];
  const { stdout, stderr, code } = await toolcrib(bank().folder, args, { env: { TOOLCRIB_API_KEY: 'local-key' } });
  expect([JSON.parse(stdout), code]).toMatchObject([{ status: 'max_steps', calls: [{ status: 'ok' }] }, 1]);
  expect(stderr).toContain('"caller":{"id":"u-2"}');
  expect(requests).toMatchObject([
    {
      headers: { authorization: 'Bearer local-key' },
      body: { model: 'tiny:1b', messages: [{ content: 'Be brief.' }, { content: 'Hi' }] },
    },
  ]);
});

test.each([
  ['anthropic', '/v1/messages'],
  ['openai-responses', '/v1/responses'],
  ['gemini', '/v1/models/m:generateContent'],
  ['ollama', '/v1/api/chat'],
])('speaks %s, and reports a refusal cleanly', async (api, path) => {
  const { url, requests } = await chatServer([404]);
  const { stderr, code } = await toolcrib(bank().folder, ['run', 'Hi', '--model', `${api}:m`, '--base-url', url]);
  expect([stderr, code]).toEqual([expect.stringMatching(/^error: .*No such model/), 2]);
  expect(requests).toMatchObject([{ path }]);
});

test('speaks to Bedrock through the AWS client', async () => {
  const server = createServer((request, response) => {
    const message = { role: 'assistant', content: [{ text: `Got ${request.url}` }] };
    response.end(JSON.stringify({ output: { message }, stopReason: 'end_turn' }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const args = ['run', 'Hi', '--model', 'bedrock:m', '--base-url', `http://127.0.0.1:${server.address().port}`];
  const env = {
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'made-up',
    AWS_SECRET_ACCESS_KEY: 'made-up',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  expect(await toolcrib(bank().folder, args, { env })).toMatchObject({ stdout: '\nGot /model/m/converse\n', code: 0 });
});

test('with no terminal, prints commands that approve and resume, and the write runs once', async () => {
  const { folder, payments } = bank();
  const { flags, requests } = await chatServer([pay(50), 'Paid 50.']);
  const paused = await toolcrib(folder, ['run', 'Pay 50.', ...flags, '--caller', "o'neil $HOME"]);
  expect([paused.code, payments()]).toEqual([1, []]);
  expect(paused.stdout).not.toContain('hunter2');
  expect(statSync(join(folder, paused.stdout.match(/--resume (\S+)/)[1])).mode & 0o777).toBe(0o600);

  expect([(await paste(folder, paused.stdout, 'run')).code, payments()]).toEqual([1, []]);
  expect((await paste(folder, paused.stdout, 'approvals approve')).code).toBe(0);
  for (const _ of ['resumed', 'resumed again']) {
    expect(await paste(folder, paused.stdout, 'run')).toMatchObject({
      stdout: expect.stringMatching('Paid 50.'),
      code: 0,
    });
  }
  expect([payments(), requests.length]).toEqual([[50], 2]);
});

test('a run that fails after a write can be resumed without repeating it', async () => {
  const { folder, payments } = bank();
  const { flags } = await chatServer([pay(5), 400, 'Paid 5.']);
  const failed = await toolcrib(folder, ['run', 'Pay 5.', ...flags]);
  expect(failed.code).toBe(2);
  expect([(await paste(folder, failed.stderr, 'run')).code, payments()]).toEqual([0, [5]]);
});

test('Ctrl-C stops a run so that it can be resumed', async () => {
  const { folder } = bank();
  const { flags } = await chatServer([balance, () => child.kill('SIGINT'), 'It is 40.']);
  const child = spawn(process.execPath, [CLI, 'run', 'Balance?', ...flags], { cwd: folder, env: {} });
  const [stdout, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  expect(code).toBe(1);
  expect((await paste(folder, stdout, 'run')).stdout).toBe('\nIt is 40.\n');
});

// util-linux's `script` gives the CLI a real pseudo-terminal.
describe.runIf(process.platform === 'linux')('in a terminal', () => {
  async function answering(keys) {
    const { folder, payments } = bank();
    const { flags, requests } = await chatServer([pay(50), 'Finished.']);
    const command = `"$NODE" "$CLI" run Pay ${flags.join(' ')}`;
    const env = { PATH: process.env.PATH, NODE: process.execPath, CLI };
    const child = spawn('script', ['-qec', command, '/dev/null'], { cwd: folder, env });
    let screen = '';
    let answered = 0;
    child.stdout.on('data', (chunk) => {
      screen += chunk;
      if ((screen.match(/\[l\]ater: |read this: /g)?.length ?? 0) > answered) child.stdin.write(keys[answered++] ?? '');
    });
    const [code] = await once(child, 'close');
    return { code, screen, payments: payments(), told: requests[1]?.body.messages.at(-1).content };
  }

  test('yes runs the call, and Enter alone decides nothing', async () => {
    expect(await answering(['\r', 'y\r'])).toMatchObject({ code: 0, payments: [50], told: 'Paid.' });
  });

  test('no tells the model why', async () => {
    const told = expect.stringContaining('Too much');
    expect(await answering(['n\r', 'Too much\r'])).toMatchObject({ code: 0, payments: [], told });
  });

  test.each(['l\r', '\x03', '\x04'])('%j leaves the call for later', async (key) => {
    const screen = expect.stringContaining('toolcrib run --resume');
    expect(await answering([key])).toMatchObject({ code: 1, payments: [], screen });
  });
});
