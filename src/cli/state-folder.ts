import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const STATE_FOLDER = '.toolcrib';
export const DATABASE = 'crib.db';

/** Makes the folder beside a config that holds its record and its paused runs: private, and ignored by git. */
export function makeStateFolder(configPath: string): string {
  const folder = join(dirname(configPath), STATE_FOLDER);
  if (mkdirSync(folder, { recursive: true, mode: 0o700 })) writeFileSync(join(folder, '.gitignore'), '*\n');
  return folder;
}
