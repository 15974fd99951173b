import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist/cli.js');

/** A folder with these files and toolcrib installed, which lasts until the test ends. Objects are written as JSON. */
export function project(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'toolcrib-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/toolcrib'), 'junction');
  for (const [name, content] of Object.entries({ 'package.json': { type: 'module' }, ...files })) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const raw = typeof content === 'string' || Buffer.isBuffer(content);
    writeFileSync(join(folder, name), raw ? content : JSON.stringify(content, null, 2));
  }
  return folder;
}

/** Runs a program to its end, without blocking servers in the test's own process. */
export async function execute(command, args, { cwd = ROOT, env = {}, input = '' } = {}) {
  const child = spawn(command, args, { cwd, env: { PATH: process.env.PATH, USER: 'tester', ...env } });
  child.stdin.on('error', () => {}).end(input);
  const exit = new Promise((resolve) => child.on('close', resolve));
  const [stdout, stderr, code] = await Promise.all([text(child.stdout), text(child.stderr), exit]);
  return { stdout, stderr, code };
}

/** Runs the built CLI in a folder. */
export function toolcrib(cwd, args, options = {}) {
  return execute(process.execPath, [CLI, ...args], { cwd, ...options });
}
