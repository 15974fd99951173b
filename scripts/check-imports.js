// A folder of src/ may import only from the rows above its own, and no files may import each other in a circle.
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
  ['policy'],
  ['review'],
  ['frameworks'],
  ['mcp', 'openapi', 'ai-sdk', 'openai-agents', 'langchain'],
  ['console'],
  ['cli'],
];
const rowOf = (folder) => rows.findIndex((row) => row.includes(folder));

const faults = [];
const importsOf = new Map();
for (const file of readdirSync('src', { recursive: true })) {
  if (!/\.tsx?$/.test(file) || !file.includes(sep)) continue;
  const [folder] = file.split(sep);
  if (rowOf(folder) < 0) faults.push(`src/${file}: add its folder to a row in scripts/check-imports.js`);
  for (const [, specifier] of readFileSync(join('src', file), 'utf8').matchAll(/(?:from |import ?\(?)'(\.[^']+)'/g)) {
    const imported = join(dirname(file), specifier);
    importsOf.set(file, [...(importsOf.get(file) ?? []), imported]);
    const [target] = imported.split(sep);
    const above = rowOf(target) >= 0 && rowOf(target) < rowOf(folder);
    if (target !== folder && !above) faults.push(`src/${file} imports ${specifier}, which is not in a row above it`);
  }
}

// Imports of types count too: a reader must follow them all the same.
const visited = new Set();
function findCircles(file, path) {
  if (path.includes(file)) faults.push(`An import cycle: ${[...path.slice(path.indexOf(file)), file].join(' > ')}`);
  if (visited.has(file)) return;
  visited.add(file);
  for (const imported of importsOf.get(file) ?? []) findCircles(imported, [...path, file]);
}
for (const file of importsOf.keys()) findCircles(file, []);

for (const fault of faults) console.error(fault);
process.exitCode = faults.length ? 1 : 0;
