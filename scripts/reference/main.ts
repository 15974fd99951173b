// Rewrites docs/reference from the types, the doc comments and the commander program.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './compiler.ts';
import { generateReference } from './generate.ts';

const folder = join(ROOT, 'docs/reference');
const { pages, undocumented } = generateReference();
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder);
for (const [name, text] of Object.entries(pages)) writeFileSync(join(folder, name), text);
if (undocumented.length) console.error(`These need a doc comment: ${undocumented.join(', ')}`);
