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
  ['mcp', 'ai-sdk'],
  ['console'],
  ['cli'],
];
const rowOf = (room) => rows.findIndex((row) => row.includes(room));

const faults = [];
for (const file of readdirSync('src', { recursive: true })) {
  if (!/\.tsx?$/.test(file) || !file.includes(sep)) continue;
  const [room] = file.split(sep);
  if (rowOf(room) < 0) faults.push(`src/${file}: add its folder to a row in scripts/check-rooms.js`);
  for (const [, specifier] of readFileSync(join('src', file), 'utf8').matchAll(/(?:from |import ?\(?)'(\.[^']+)'/g)) {
    const [target] = join(dirname(file), specifier).split(sep);
    const above = rowOf(target) >= 0 && rowOf(target) < rowOf(room);
    if (target !== room && !above) faults.push(`src/${file} imports ${specifier}, which is not in a row above it`);
  }
}
for (const fault of faults) console.error(fault);
process.exitCode = faults.length ? 1 : 0;
