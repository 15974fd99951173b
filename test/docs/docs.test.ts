// Every fenced block of the manual is checked. Each page gets a new folder, and is followed from top to bottom.
//
//   ```ts, ```js       Type-checked and run. A block whose first line is a file name in a comment (`// shop.ts`) is saved
//                      under that name for later blocks, and is run only if `text output` follows. A later block may replace it.
//   ```ts no-run       Type-checked only, since it needs a key, a server or a browser. Import or `declare` each name in it.
//                      One that is named `// src/...` is checked as that file of this project.
//   ```text output     What the program before it prints.
//   ```console         Lines that start with `$ ` are run in the folder, and the other lines are what they print.
//                      `toolcrib console` is started, fetched and stopped.
//   ```sh              Not run. Each toolcrib command and option in it must exist.
//   ```yaml, ```json   A whole file, loaded by the reader of its format (data-blocks.ts). It may be named as code is.
//   ```text, ```markdown   Not code: a diagram, or a sample that can't be made offline.
//
// In output, `…` stands for any text within a line, or alone on a line for any lines. `<name>` stands for one word, and
// in a later command for that same word. A page's blocks are compiled together, so `declare module` holds for all of them.
// The blocks of docs/reference are signatures that are generated from the types, and are left out.
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI, execute, project, ROOT, toolcrib } from '../support/cli.ts';
import { blocksOf } from './blocks.js';
import { loadData } from './data-blocks.ts';
import { followPage, save } from './follow-page.js';
import { PAGES, read } from './pages.ts';

const KINDS = /^((ts|js)( no-run)?|text( output)?|console|sh|yaml|json|markdown)$/;
const isCode = ({ language }) => language === 'ts' || language === 'js';
const isData = ({ language }) => language === 'yaml' || language === 'json';

/** A folder with toolcrib and the other packages that the blocks import. */
function folderFor(blocks) {
  const folder = project();
  const imported = blocks.flatMap(({ code }) => [...code.matchAll(/from '((?:@[\w-]+\/)?[\w-]+)/g)]);
  for (const name of ['@types', ...imported.map(([, name]) => name)]) {
    const [target, path] = [ROOT, folder].map((root) => join(root, 'node_modules', name));
    mkdirSync(dirname(path), { recursive: true });
    if (existsSync(target) && !existsSync(path)) symlinkSync(target, path, 'junction');
  }
  const bin = join(folder, 'node_modules/.bin');
  mkdirSync(bin);
  writeFileSync(join(bin, 'toolcrib'), `#!/bin/sh\nexec node '${CLI}' "$@"\n`, { mode: 0o755 });
  symlinkSync(join(ROOT, 'node_modules/.bin/jiti'), join(bin, 'jiti'));
  return folder;
}

async function typeCheck(programs, folder) {
  const files = programs.map(({ file, code }, index) => {
    const replaced = programs.findLastIndex((other) => other.file === file) > index;
    const path = replaced ? file.replace(/\.\w+$/, `.${index}$&`) : file;
    save(folder, path, code);
    return path;
  });
  const config = files.some((file) => file.startsWith('src/'))
    ? { extends: join(ROOT, 'tsconfig.json'), include: [], compilerOptions: { rootDirs: ['src', join(ROOT, 'src')] } }
    : { compilerOptions: { strict: true, skipLibCheck: true, module: 'nodenext', types: ['node'], checkJs: true } };
  save(folder, 'tsconfig.json', JSON.stringify({ ...config, files }));
  return execute(join(ROOT, 'node_modules/.bin/tsc'), ['--noEmit', '--allowImportingTsExtensions'], { cwd: folder });
}

const helps = new Map();
function helpOf(words) {
  const key = words.join(' ');
  if (!helps.has(key)) helps.set(key, toolcrib(ROOT, [...words, '--help']));
  return helps.get(key).then(({ stdout }) => stdout);
}

/** The words of a toolcrib command line that its help does not list. */
async function unknownWords(line) {
  const words = line.replace(/'[^']*'|"[^"]*"/g, 'TEXT').split(/\s+/);
  const path = [];
  let help = await helpOf(path);
  let known = help;
  for (const word of words) {
    if (!help.includes('\nCommands:') || !/^[a-z]+$/.test(word)) break;
    if (!help.includes(`\n  ${word} `)) return [word];
    path.push(word);
    help = await helpOf(path);
    known += help;
  }
  // With no subcommand, `approvals` and `audit` take the options of `list`.
  if (help.includes('\n  list ')) known += await helpOf([...path, 'list']);
  return words.filter((word) => /^--\w/.test(word) && !new RegExp(`${word}[ \n]`).test(known));
}

describe.each(PAGES.filter((page) => !page.startsWith('docs/reference/')))('%s', (page) => {
  const markdown = read(page);
  const blocks = blocksOf(markdown);

  test('has only blocks of a kind that is checked', () => {
    expect(blocks.filter(({ kind }) => !KINDS.test(kind))).toEqual([]);
    expect(markdown).not.toMatch(/^ +```/m);
  });

  if (blocks.some(isCode)) {
    test('has code that compiles', async () => {
      expect(await typeCheck(blocks.filter(isCode), folderFor(blocks))).toMatchObject({ stdout: '', code: 0 });
    });
  }

  if (blocks.some(({ kind }) => ['ts', 'js', 'console'].includes(kind))) {
    test('has examples that print what it says', () => followPage(markdown, folderFor(blocks)), 120_000);
  }

  if (blocks.some(isData)) {
    test('has YAML and JSON that load', async () => {
      const folder = project();
      for (const block of blocks.filter(isData)) {
        save(folder, block.file, block.code);
        await loadData(block, folder, markdown);
      }
    });
  }

  const shell = blocks.filter(({ kind }) => kind === 'sh').map(({ code }) => code.replaceAll('\\\n', ' '));
  const lines = [...shell.join('').matchAll(/(?:^|npx )toolcrib ([^#|&>\n]*)/gm)].map(([, line]) => line.trim());
  if (lines.length > 0) {
    test('shows only commands and options that exist', async () => {
      for (const line of lines) expect(await unknownWords(line), line).toEqual([]);
    });
  }
});
