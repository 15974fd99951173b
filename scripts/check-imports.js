// A folder of src/ may import only from the rows above its own.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';

const rows = [
  ['schema'],
  ['dialect'],
  ['tool'],
  ['store'],
  ['gate'],
  ['api'],
  ['toolbox'],
  ['loop'],
  ['files'],
  ['review'],
  ['mcp', 'openapi', 'ai-sdk'],
  ['console'],
  ['cli'],
];
const rowOf = (folder) => rows.findIndex((row) => row.includes(folder));

const faults = [];
for (const file of readdirSync('src', { recursive: true })) {
  if (!/\.tsx?$/.test(file) || !file.includes(sep)) continue;
  const [folder] = file.split(sep);
  if (rowOf(folder) < 0) faults.push(`src/${file}: add its folder to a row in scripts/check-imports.js`);
  for (const [, specifier] of readFileSync(join('src', file), 'utf8').matchAll(/(?:from |import ?\(?)'(\.[^']+)'/g)) {
    const [target] = join(dirname(file), specifier).split(sep);
    const above = rowOf(target) >= 0 && rowOf(target) < rowOf(folder);
    if (target !== folder && !above) faults.push(`src/${file} imports ${specifier}, which is not in a row above it`);
  }
}
for (const fault of faults) console.error(fault);
process.exitCode = faults.length ? 1 : 0;
