import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { execute, project, ROOT } from '../support/cli.ts';

const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const bin = (name) => join(ROOT, 'node_modules/.bin', name);

/** A page's fenced blocks. One that starts with a file name in a comment is saved under that name. */
function blocksOf(page) {
  return [...read(page).matchAll(/^```(.*)\n([\s\S]*?)^```$/gm)].map(([, language, code], i) => {
    const named = /^(?:\/\/|#) ([\w./-]+\.\w+)\n/.exec(code)?.[1];
    return { language, code, file: named ?? (language === 'ts' ? `example-${i}.ts` : undefined) };
  });
}

describe.each(PAGES)('%s', (page) => {
  const blocks = blocksOf(page);
  const programs = blocks.filter(({ language }) => language === 'ts');

  test.runIf(programs.length)('has examples that compile, run and print what the page says', async () => {
    const folder = project(Object.fromEntries(blocks.filter(({ file }) => file).map(({ file, code }) => [file, code])));
    for (const name of [
      '@types',
      '@anthropic-ai',
      '@aws-sdk',
      '@modelcontextprotocol',
      '@hono',
      'hono',
      'openai',
      'pg',
      'zod',
    ]) {
      symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name), 'junction');
    }
    const flags = '--noEmit --strict --skipLibCheck --module nodenext --types node --allowImportingTsExtensions'.split(
      ' ',
    );
    for (const program of programs) {
      expect(await execute(bin('tsc'), [...flags, program.file], { cwd: folder }), program.code).toMatchObject({
        stdout: '',
        code: 0,
      });
      const { code, stdout, stderr } = await execute(bin('jiti'), [program.file], { cwd: folder });
      expect(code, `${program.code}\n${stderr}`).toBe(0);
      const next = blocks[blocks.indexOf(program) + 1];
      if (next?.language === 'text output') expect(stdout).toBe(next.code);
    }
  });

  test('links only to files that exist', () => {
    const prose = read(page)
      .replace(/^```[\s\S]*?^```$/gm, '')
      .replace(/`[^`\n]*`/g, '');
    const targets = [...prose.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => target);
    expect(targets.filter((target) => !existsSync(join(ROOT, dirname(page), target)))).toEqual([]);
  });
});
