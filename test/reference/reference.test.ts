import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { generateReference } from '../../scripts/reference/generate.ts';
import { ROOT } from '../support/cli.ts';

const { pages } = generateReference();

test('docs/reference is what "npm run docs:reference" writes', () => {
  const folder = join(ROOT, 'docs/reference');
  const committed = readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]);
  expect(Object.fromEntries(committed)).toEqual(pages);
});
