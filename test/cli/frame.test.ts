import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI, execute, project, ROOT, toolcrib } from '../support/cli.ts';

const configWith = (run, before = '') => `
  import { createToolbox, defineTool } from 'toolcrib';
  ${before}
  const inputSchema = { type: 'object' };
  export default createToolbox({
    tools: [defineTool({ name: 'ping', description: 'Answer.', effect: 'read', inputSchema, run: ${run} })],
  });`;

test('--help and --version succeed', async () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(await toolcrib(ROOT, ['--version'])).toEqual({ stdout: `${version}\n`, stderr: '', code: 0 });
  expect(await toolcrib(ROOT, ['call', '--help'])).toMatchObject({ stdout: expect.stringMatching('--json'), code: 0 });
});

test('start-up needs no dependency but commander', () => {
  const packages = new Set();
  const follow = (file) => {
    for (const [, name] of readFileSync(join(ROOT, 'dist', file), 'utf8').matchAll(
      /^(?:import|\} from).* ?"(.+)";$/gm,
    )) {
      if (name.startsWith('.')) follow(name);
      else if (!name.startsWith('node:')) packages.add(name);
    }
  };
  follow('cli.js');
  expect([...packages]).toEqual(['commander']);
});

test.each([
  [[], 'Usage: toolcrib'],
  [['compil'], 'Did you mean compile?'],
  [['compile', 'tools.json', '--for', 'openai'], 'openai-responses, openai-chat'],
  [['compile', 'missing.json', '--for', 'gemini'], "Can't read missing.json. There is no such file."],
  [['run', 'hi', '--model', 'gpt'], 'Expected API:ID'],
  [['run', 'hi', '--model', 'ollama:x', '--base-url', 'localhost:1'], 'starts with http://'],
  [['call', 'ping', '--caller', '{"role":"x"}'], 'Expected an id'],
  [['init', '--config', 'tools.json'], 'A config is a module'],
  [['call', 'ping'], 'Run "toolcrib init"'],
])('%j could not run', async (args, message) => {
  const { stdout, stderr, code } = await toolcrib(project(), args);
  expect({ stdout, code }).toEqual({ stdout: '', code: 2 });
  expect(stderr).toContain(message);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test('under --json, an error is JSON too', async () => {
  const { stdout, code } = await toolcrib(project(), ['--json', 'call', 'ping', '--config', 'a.ts']);
  expect([JSON.parse(stdout), code]).toEqual([
    { error: "Can't read a.ts. There is no such file.\nSee node_modules/toolcrib/docs/cli.md" },
    2,
  ]);
});

describe('the config', () => {
  test('is found from a folder below it, and gets SQLite beside it', async () => {
    const folder = project({ 'app/toolcrib.config.mjs': configWith('() => "pong"'), 'app/src/a.txt': '' });
    expect(await toolcrib(join(folder, 'app/src'), ['call', 'ping'])).toEqual({
      stdout: 'pong\n',
      stderr: '',
      code: 0,
    });
    expect(existsSync(join(folder, 'app/.toolcrib/crib.db'))).toBe(true);
    expect(readFileSync(join(folder, 'app/.toolcrib/.gitignore'), 'utf8')).toBe('*\n');
  });

  test('is not looked for outside the package', async () => {
    const folder = project({ 'toolcrib.config.js': configWith('() => "pong"'), 'other/package.json': {} });
    expect((await toolcrib(join(folder, 'other'), ['call', 'ping'])).stderr).toMatch('Found no toolcrib.config.ts');
  });

  test.each([
    ['throws', 'throw new Error("DATABASE_URL is not set")', "Can't load c.mjs: DATABASE_URL is not set"],
    ['exports no toolbox', 'export default { tools: [] }', 'must default-export a toolbox'],
    ['never finishes', 'await new Promise(() => {})', 'never settles'],
    ['rejects unseen', 'Promise.reject(new Error("lost")); await new Promise((r) => setTimeout(r, 9000))', 'lost'],
  ])('that %s is a clean error', async (_, source, message) => {
    const { stderr, code } = await toolcrib(project({ 'c.mjs': source }), ['call', 'ping', '--config', 'c.mjs']);
    expect([stderr, code]).toEqual([expect.stringMatching(/^error: .*\nSee \S+\n$/), 2]);
    expect(stderr).toContain(message);
  });

  test('shows its stack with TOOLCRIB_DEBUG', async () => {
    const folder = project({ 'toolcrib.config.mjs': 'throw new Error("no")' });
    const { stderr } = await toolcrib(folder, ['call', 'ping'], { env: { TOOLCRIB_DEBUG: '1' } });
    expect(stderr).toMatch(/at .*toolcrib\.config\.mjs:1/);
  });

  test("can't spoil the JSON with its logs, or keep the process alive", async () => {
    const config = configWith('() => { console.log("running"); return "pong"; }', 'setInterval(() => {}, 1000);');
    const { stdout, stderr } = await toolcrib(project({ 'toolcrib.config.mjs': config }), ['call', 'ping', '--json']);
    expect([JSON.parse(stdout).text, stderr]).toEqual(['pong', 'running\n']);
  });
});

describe('output', () => {
  const hostile = 'a\u001b[2Jb\u009bc\rd\u202ee\u200bf\u{e0041}g\ufe0f';
  const ordinary = 'Größe 東京\tمی\u200cخواهم\r\n👩🏽\u200d💻 ❤\ufe0f 1\ufe0f\u20e3';

  test("shows a tool's control and hidden characters, and leaves ordinary writing alone", async () => {
    const folder = project({ 'toolcrib.config.mjs': configWith(`() => ${JSON.stringify(hostile + ordinary)}`) });
    const shown = String.raw`a\u001b[2Jb\u009bc\u000dd\u202ee\u200bf\udb40\udc41g\ufe0f`;
    expect((await toolcrib(folder, ['call', 'ping'])).stdout).toBe(`${shown}${ordinary}\n`);

    const { stdout } = await toolcrib(folder, ['call', 'ping', '--json']);
    expect(stdout).toContain(String.raw`\u202e`);
    expect(JSON.parse(stdout).text).toBe(hostile + ordinary);
  });

  test.each([
    ['new Map([["cents", 10n ** 20n]])', { result: { cents: '100000000000000000000' } }],
    ['undefined', { status: 'ok' }],
    ['toolContent([{ type: "text", text: "a" }])', { text: 'a' }],
    ['{ throw new ToolError("No.") }', { status: 'failed', text: 'No.' }],
  ])('of a handler that gives %s is JSON', async (body, outcome) => {
    const config = configWith(`() => ${body}`, "import { ToolError, toolContent } from 'toolcrib';");
    const { stdout } = await toolcrib(project({ 'toolcrib.config.mjs': config }), ['call', 'ping', '--json']);
    expect(JSON.parse(stdout)).toMatchObject(outcome);
    expect(JSON.parse(stdout).error).toBeUndefined();
  });

  const many = Array.from({ length: 2000 }, (_, i) => ({ name: `tool_${i}`, description: 'Long. '.repeat(80) }));
  const piped = (reader) =>
    execute(
      'bash',
      [
        '--norc',
        '-o',
        'pipefail',
        '-c',
        `"$0" "$1" compile t.json --for ollama --json | ${reader}`,
        process.execPath,
        CLI,
      ],
      { cwd: project({ 't.json': many }) },
    );

  test('reaches the end of a pipe whole', async () => {
    expect(JSON.parse((await piped('dd bs=64 2>/dev/null')).stdout).tools).toHaveLength(2000);
  });

  test('may be left unread', async () => {
    expect(await piped('head -1')).toEqual({ stdout: '{\n', stderr: '', code: 0 });
  });
});
