import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { inject, onTestFinished } from 'vitest';

/**
 * A user's app, which lasts until the test ends: these files, with the packed toolcrib and these packages installed.
 * `run` gives what a command prints, and throws if it fails. `install` is the command of the package manager.
 */
export async function app({ files = {}, packages = [], install = ['npm', 'install', '--no-audit', '--no-fund'] }) {
  const folder = mkdtempSync(join(tmpdir(), 'toolcrib-app-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries({ 'package.json': { private: true, type: 'module' }, ...files })) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  const run = async (command, ...args) => (await promisify(execFile)(command, args, { cwd: folder })).stdout.trim();
  await run(...install, inject('tarball'), ...packages);
  return { folder, run };
}
