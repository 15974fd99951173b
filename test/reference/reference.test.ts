import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { generateReference } from '../../scripts/reference/generate.ts';
import { ROOT } from '../support/cli.ts';

const { pages, undocumented } = generateReference();
const headingsOf = (page) => [...pages[page].matchAll(/^#+ (.+)$/gm)].map(([, heading]) => heading);

test('docs/reference is what "npm run docs:reference" writes', () => {
  const folder = join(ROOT, 'docs/reference');
  const committed = readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]);
  expect(Object.fromEntries(committed)).toEqual(pages);
});

test('every public function, method, option and lint rule has a doc comment', () => {
  expect(undocumented).toEqual([]);
});

const { exports } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

test.each(Object.keys(exports).filter((path) => exports[path].types))(
  'each name that %s exports at run time has a heading',
  async (path) => {
    const names = Object.keys(await import(join(ROOT, exports[path].default)));
    expect(headingsOf(`${path.slice(2) || 'toolcrib'}.md`)).toEqual(expect.arrayContaining(names));
  },
);

test.each(Object.keys(pages))('each link of %s leads to a heading', (page) => {
  const isBroken = ([, file, anchor]) => {
    const [, heading, second] = /^(.*?)(-1)?$/.exec(anchor);
    const matches = headingsOf(file || page).filter((each) => each.toLowerCase().replaceAll(' ', '-') === heading);
    return matches.length < (second ? 2 : 1);
  };
  expect([...pages[page].matchAll(/\]\(([\w.-]*)#([\w-]+)\)/g)].filter(isBroken).map(([link]) => link)).toEqual([]);
});
