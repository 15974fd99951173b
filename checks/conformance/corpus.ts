import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/** Each server's list of published tools. */
export function servers(corpus) {
  return readdirSync(join(corpus, 'tools')).map((file) => ({
    file,
    tools: readJson(join(corpus, 'tools', file)).tools,
  }));
}

export const percent = (part, whole) => `${((100 * part) / whole).toFixed(2)}% (${part}/${whole})`;
