import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { toolContent } from 'toolcrib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { API_KEY, APIS, fakeApi } from '../support/fake-api.ts';
import { ALLOW_WRITES, call, shop } from '../support/fake-shop.ts';
import { loops } from './sdk-loops.ts';

const image = { type: 'image', mimeType: 'image/png', data: 'iVBORw0KGgo=' };

describe.each(APIS)("%s: the vendor's SDK, against a fake on loopback", (api) => {
  test('sends our tools and our answers', async () => {
    const { toolbox, ran } = shop({ rules: ALLOW_WRITES, handlers: { print_label: () => toolContent([image]) } });
    const fake = fakeApi(api, [
      { thinking: true, text: 'Looking.', calls: [call('get_order', 'A'), call('get_order', 7), call('nope', 'A')] },
      { calls: [call('print_label', 'A')] },
      'Printed.',
    ]);
    const { url, close } = await fake.listen();
    onTestFinished(close);
    expect(await loops[api]({ toolbox, url, apiKey: API_KEY })).toBe('Printed.');
    expect(ran).toEqual(['get_order A', 'print_label A']);
    expect(fake.results()).toMatchObject([
      { text: 'get_order A ok' },
      { text: expect.stringContaining('orderId') },
      { text: expect.stringContaining('no tool named "nope"') },
      { image: image.data },
    ]);
  });
});

test('the types fit every SDK with no cast', async () => {
  const program = ['sdk-loops.ts', 'loop-types.ts'].map((file) => join(import.meta.dirname, file));
  const folder = mkdtempSync(join(tmpdir(), 'toolcrib-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const root = join(import.meta.dirname, '../..');
  const paths = { toolcrib: [join(root, 'src/index.ts')], 'toolcrib/*': [join(root, 'src/*.ts')] };
  const compilerOptions = { paths, typeRoots: [join(root, 'node_modules/@types')], rootDir: root };
  const config = { extends: join(root, 'tsconfig.json'), compilerOptions, include: [], files: program };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config));
  const { stdout, code } = await promisify(execFile)(join(root, 'node_modules/.bin/tsc'), ['-p', folder]).catch(
    (error) => error,
  );
  expect([stdout, code]).toEqual(['', undefined]);
  expect(readFileSync(program[0], 'utf8')).not.toMatch(/\bas\b|\bany\b|@ts-/);
});
