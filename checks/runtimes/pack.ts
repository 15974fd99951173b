import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Builds and packs the package once for all the checks. */
export function setup({ provide }) {
  const folder = mkdtempSync(join(tmpdir(), 'toolcrib-pack-'));
  execFileSync('npm', ['pack', '--silent', '--pack-destination', folder]);
  provide('tarball', join(folder, readdirSync(folder)[0]));
  return () => rmSync(folder, { recursive: true });
}
