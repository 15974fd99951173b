import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.ts';

const PROGRAM = `
  import { defineTool } from 'toolcrib';
  try { defineTool({ name: 'broken' }); } catch (error) { console.log(error.stack); }
`;

const stackWith = (...flags) =>
  execFileSync(process.execPath, [...flags, '--input-type=module', '-e', PROGRAM], { cwd: ROOT, encoding: 'utf8' });

const core = readdirSync(join(ROOT, 'dist')).find((name) => /^core-.*\.js$/.test(name));

test('a stack trace names the functions of the core without its map', () => {
  expect(stackWith()).toMatch(/at definitionError .*\n +at joinTool /);
});

test('with the map, a stack trace gives the line of the source, which the map holds', () => {
  const [, line] = /at definitionError .*define-tool\.ts:(\d+):/.exec(stackWith('--enable-source-maps'));
  const { sources, sourcesContent } = JSON.parse(readFileSync(join(ROOT, 'dist', `${core}.map`), 'utf8'));
  const source = sourcesContent[sources.indexOf('../src/tool/define-tool.ts')];
  expect(source.split('\n')[line - 1]).toContain('return new TypeError(');
});

test('the core is all ASCII, which the engine reads faster', () => {
  expect(readFileSync(join(ROOT, 'dist', core), 'utf8').match(/.*[^\0-\x7f].*/g)).toBeNull();
});
