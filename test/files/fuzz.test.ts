import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { compileTools } from 'toolcrib';
import { loadTools } from 'toolcrib/files';
import { expect, test } from 'vitest';
import { project, ROOT } from '../support/cli.ts';

const PIECES = [
  '{',
  '}',
  '[',
  ']',
  ',',
  ':',
  '"',
  '\\',
  '\n',
  '\t',
  '\0',
  '/*',
  '//',
  '#',
  '- ',
  '&a ',
  '*a',
  '<<: ',
  '!!binary ',
  '? ',
  'null',
  '1e999',
  '__proto__',
  '"__proto__":{"x":1},',
  'constructor',
  'tools',
  '\ud800',
];

/** The text with a few spans replaced. */
const damaged = (text) =>
  fc
    .array(fc.tuple(fc.nat(text.length), fc.nat(12), fc.constantFrom('', ...PIECES)), { minLength: 1, maxLength: 3 })
    .map((edits) =>
      edits.reduce((all, [at, length, piece]) => all.slice(0, at) + piece + all.slice(at + length), text),
    );

const inherited = Object.getOwnPropertyNames(Object.prototype);

test.each(['accounts-payable/tools/ap-tools.json', 'fraud-review/tools.yaml'])(
  'a damaged %s loads, or is refused by name',
  (source) => {
    const name = `tools.${source.split('.').at(-1)}`;
    const path = join(project(), name);
    const seen = new Set();
    const survives = fc.property(damaged(readFileSync(join(ROOT, 'examples', source), 'utf8')), (text) => {
      writeFileSync(path, text);
      let definitions = [];
      try {
        definitions = loadTools(path);
      } catch (error) {
        expect(error.message).toContain(name);
        expect(error.message).not.toMatch(/Cannot read|is not a function|is not iterable|call stack/);
      }
      seen.add(definitions.length > 0);
      const { entries, notes } = compileTools(definitions, 'openai-responses');
      expect(entries.length + notes.filter(({ code }) => code === 'set-aside').length).toBe(definitions.length);
    });
    fc.assert(survives, { seed: 3, numRuns: Number(process.env.RUNS ?? 400) });
    expect(seen.size).toBe(2);
    expect(Object.getOwnPropertyNames(Object.prototype)).toEqual(inherited);
  },
);

test('damaged arguments are refused, or read as JSON.parse reads them', () => {
  const compiled = compileTools(
    [{ name: 'any', inputSchema: { type: 'object', additionalProperties: true } }],
    'gemini',
  );
  const seen = new Set();
  const text = '{"id":"A-1","rows":[{"n":1,"note":"a: \\"b\\""},{"n":2.5,"note":null}],"tags":{"a":[true]}}';
  const agrees = fc.property(damaged(text), (sent) => {
    const { ok, args } = compiled.decode({ name: 'any', arguments: sent });
    seen.add(ok);
    if (ok) expect(JSON.stringify(args)).toBe(JSON.stringify(JSON.parse(sent)));
  });
  fc.assert(agrees, { seed: 3, numRuns: 3000 });
  expect(seen.size).toBe(2);
  expect(Object.getOwnPropertyNames(Object.prototype)).toEqual(inherited);
});
