// Does what a reader of a page does, in a folder where toolcrib is installed, and throws at the first difference.
// docs.test.ts has the conventions. As a program: node test/docs/follow-page.js docs/tutorial.md FOLDER
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { blocksOf, commandsOf } from './blocks.js';

const JITI = fileURLToPath(new URL('../../node_modules/jiti/lib/jiti-cli.mjs', import.meta.url));
const PLACEHOLDER = /<([a-z]+)>/g;

export async function followPage(markdown, folder) {
  const blocks = blocksOf(markdown);
  const values = {};
  for (const [index, block] of blocks.entries()) {
    const next = blocks[index + 1];
    const output = next?.kind === 'text output' ? next.code : undefined;
    if (block.file) save(folder, block.file, block.code);
    if (['ts', 'js'].includes(block.kind) && (!block.name || output)) await runProgram(block, output, folder);
    else assert.equal(output, undefined, `This block is not run, so its output can't be checked:\n${block.code}`);
    if (block.kind === 'console') for (const step of commandsOf(block)) await runCommand(step, folder, values);
  }
}

export function save(folder, file, code) {
  mkdirSync(dirname(join(folder, file)), { recursive: true });
  writeFileSync(join(folder, file), code);
}

/** No key of the machine's owner reaches an example. */
function start(command, args, cwd) {
  return spawn(command, args, { cwd, env: { PATH: process.env.PATH, USER: 'you' }, stdio: ['ignore', 'pipe', 'pipe'] });
}

async function ended(child) {
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { stdout, stderr, code };
}

async function runProgram({ language, file, code: source }, output, folder) {
  const { stdout, stderr, code } = await ended(
    start(process.execPath, language === 'ts' ? [JITI, file] : [file], folder),
  );
  assert.equal(code, 0, `This example failed:\n${source}\n${stderr}`);
  if (output !== undefined) compare(stdout, output, file);
}

async function runCommand({ command, output }, folder, values) {
  // `npx` would go to the registry for a program that is missing.
  const line = command
    .replace(/\bnpx /g, 'node_modules/.bin/')
    .replace(PLACEHOLDER, (all, name) => values[name] ?? all);
  const serves = /toolcrib console\b/.test(command);
  const child = start('sh', ['-c', `exec 2>&1; ${serves ? 'exec ' : ''}${line}`], folder);
  const printed = serves ? await visitConsole(child, output) : (await ended(child)).stdout;
  Object.assign(values, compare(printed, output, command));
}

/** Reads as many lines as the page shows, opens the address in the first, and stops the console as Ctrl-C does. */
async function visitConsole(child, output) {
  const closed = once(child, 'close');
  try {
    const lines = [];
    for await (const line of createInterface(child.stdout)) {
      if (lines.push(line) === output.trimEnd().split('\n').length) break;
    }
    assert.match(lines[0] ?? '', /^http:\/\/127\.0\.0\.1:/);
    const url = new URL(lines[0]);
    assert.match(await (await fetch(url)).text(), /<title>toolcrib/);
    const counts = await fetch(`${url.origin}/?action=counts`, {
      method: 'POST',
      headers: {
        'content-type': 'application/vnd.toolcrib.console',
        'x-toolcrib-token': url.hash.replace('#token=', ''),
      },
      body: '{}',
    });
    assert.equal(counts.status, 200, await counts.text());
    return lines.join('\n');
  } finally {
    child.kill('SIGINT');
    child.stdout.resume();
    await closed;
  }
}

/** Gives the text that each placeholder stood for. */
function compare(printed, shown, what) {
  const seen = new Set();
  const pattern = shown
    .trimEnd()
    .replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
    .replace(PLACEHOLDER, (_, name) => (seen.has(name) ? `\\k<${name}>` : seen.add(name) && `(?<${name}>\\S+)`))
    .replace(/^…$/gm, '[^]*')
    .replaceAll('…', '.*');
  const match = new RegExp(`^${pattern}$`).exec(printed.trimEnd());
  assert.ok(match, `${what} printed:\n${printed}\nThe page shows:\n${shown}`);
  return match.groups;
}

if (realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  const [page, folder] = process.argv.slice(2);
  assert.ok(page && folder, 'Give a page, and a folder in which toolcrib is installed.');
  await followPage(readFileSync(page, 'utf8'), folder);
}
