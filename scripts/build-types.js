// Writes dist/types. The compiler declares every source file, and the entry points lead to fewer than half of those.
import { execSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';

const FOLDER = 'dist/types';
const isDeclaration = (name) => name.endsWith('.d.ts');

execSync('tsc -p tsconfig.build.json', { stdio: 'inherit' });

const entries = readdirSync(FOLDER).filter(isDeclaration);
const listed = execSync(
  `tsc --ignoreConfig --listFilesOnly --module nodenext ${entries.map((name) => `${FOLDER}/${name}`).join(' ')}`,
  { encoding: 'utf8' },
);
const needed = new Set(listed.split(/\r?\n/).map((path) => resolve(path)));
const isNeeded = (path) => [...needed].some((file) => file.startsWith(path));

for (const name of readdirSync(FOLDER, { recursive: true })) {
  if (!isNeeded(resolve(FOLDER, name))) rmSync(resolve(FOLDER, name), { recursive: true, force: true });
}
