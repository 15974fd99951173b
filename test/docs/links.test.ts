import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.ts';
import { withoutBlocks } from './blocks.js';
import { PAGES, read } from './pages.ts';

/** The anchors that GitHub gives to a page's headings. A repeated one is numbered from 1. */
function anchorsOf(page) {
  const anchors = [];
  for (const [, heading] of withoutBlocks(read(page)).matchAll(/^#+ (.*)$/gm)) {
    const words = heading.replace(/\]\([^)]*\)/g, '').replace(/[^\p{L}\p{N}_ -]/gu, '');
    const base = words.toLowerCase().replaceAll(' ', '-');
    let anchor = base;
    for (let n = 1; anchors.includes(anchor); n++) anchor = `${base}-${n}`;
    anchors.push(anchor);
  }
  return anchors;
}

function isBroken(from, link) {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(from), path) : from;
  return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
}

test.each([...PAGES, 'CHANGELOG.md'])('%s links only to files and headings that exist', (page) => {
  const prose = withoutBlocks(read(page)).replace(/`[^`\n]*`/g, '');
  const links = [...prose.matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => link);
  expect(links.filter((link) => isBroken(page, link))).toEqual([]);
});

const codeIn = (folder) =>
  readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    if (entry.isDirectory()) return entry.name === 'node_modules' ? [] : codeIn(`${folder}/${entry.name}`);
    return /\.(tsx?|js|yaml)$/.test(entry.name) ? [`${folder}/${entry.name}`] : [];
  });

test('comments and messages name only pages and headings that exist', () => {
  const broken = ['src', 'examples', 'checks', 'bench', 'scripts']
    .flatMap(codeIn)
    .flatMap((file) =>
      (read(file).match(/\bdocs\/[\w/-]+\.md(#[\w-]+)?/g) ?? [])
        .filter((link) => isBroken('README.md', link))
        .map((link) => `${file}: ${link}`),
    );
  expect(broken).toEqual([]);
});
