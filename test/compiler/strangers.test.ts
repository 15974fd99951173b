// Each of these would run for hours, or fill the memory, if its guard were missing.
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { compileTools, defineTool } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { judgeTools } from '../support/dialect-judge.ts';
import { APIS, compile, object } from './support.ts';

const string = { type: 'string' };
const ref = (i) => ({ $ref: `#/$defs/d${i}` });
const chain = (length, link, end = string) =>
  object(
    { value: ref(0) },
    {
      $defs: Object.fromEntries(
        Array.from({ length: length + 1 }, (_, i) => [`d${i}`, i < length ? link(ref(i + 1), i) : end]),
      ),
    },
  );
const refusalOf = (schema) => compile(schema).notes.find(({ code }) => code === 'set-aside')?.message;

test('a broken definition is set aside, and the rest compile', () => {
  const broken = [
    object({ a: { type: 'text' } }),
    object({ a: { $ref: '#/$defs/Gone' } }),
    object({ a: { $ref: 'https://example.com/schema.json' } }),
    object({ a: { type: 'string', pattern: '(' } }),
    object({ a: { type: 'string', pattern: '(a+)\\1' } }),
    object({ a: ref(0) }, { $defs: { d0: ref(1), d1: { anyOf: [ref(0), string] } } }),
    object({ a: { type: 'string', enum: [1] } }),
    { type: 'array' },
    'oops',
  ];
  const tools = [
    ...broken.map((inputSchema, i) => ({ name: `broken_${i}`, inputSchema })),
    ...[1, 2].map(() => ({ name: 'sound', inputSchema: {} })),
  ];
  const { entries, notes } = compileTools(tools, 'gemini');
  expect(entries.map(({ name }) => name)).toEqual(['sound']);
  expect(notes.map(({ tool, pointer, message }) => `${tool} ${pointer} ${message}`)).toMatchInlineSnapshot(`
    [
      "broken_0 /properties/a/type Unknown type "text". Use one of: string, number, integer, boolean, array, object, null.",
      "broken_1 /properties/a/$ref "#/$defs/Gone" points at nothing. Add its target, or correct the reference.",
      "broken_2 /properties/a/$ref "https://example.com/schema.json" is outside this schema, and nothing is fetched. Copy its target into $defs.",
      "broken_3 /properties/a/pattern Invalid regular expression: /(/: Unterminated group. Write the pattern in JavaScript's syntax.",
      "broken_4 /properties/a/pattern This pattern can't be checked in linear time. Remove its backreferences or very large repeat counts, or define the tool in code.",
      "broken_5 /$defs/d0 These references form a loop that never reaches a value. Let the recursion pass through a property or an item.",
      "broken_6 /properties/a No value can satisfy this, so the tool could never be called. Check its type, enum and required.",
      "broken_7 /type Arguments are always an object. Use "type": "object", and make this a property of it.",
      "broken_8  Expected a JSON Schema, such as {"type": "object", "properties": {}}.",
      "sound  An earlier tool has this name. Rename one of them.",
    ]
  `);
});

describe.each([
  ['properties', chain(40, (next) => object({ a: next, b: next }))],
  ['anyOf', chain(30, (next) => ({ anyOf: [next, { ...next, description: 'Again.' }] }))],
  ['allOf', chain(30, (next) => ({ allOf: [next, next] }))],
  [
    'a union beside a map',
    chain(30, (next) => ({ anyOf: [next, next] }), { type: 'object', additionalProperties: string }),
  ],
])('a $ref bomb of %s', (_, schema) => {
  test.each(APIS)('stays small on %s, and is still checked', (api) => {
    const { tools, decode } = compile(schema, api);
    expect(JSON.stringify(tools).length).toBeLessThan(500_000);
    expect(judgeTools(api, tools)).toEqual([]);
    expect(decode({ value: 1 }).ok).toBe(false);
  });
});

test('schemas past the limits are refused', () => {
  const cyclic = { type: 'object' };
  cyclic.properties = { self: cyclic };
  let doubled = string;
  for (let i = 0; i < 40; i++) doubled = object({ a: doubled, b: doubled });
  expect(refusalOf(cyclic)).toContain('nested more than 128 deep');
  expect(refusalOf(doubled)).toContain('more than 50000 subschemas');
  expect(refusalOf(chain(100, (next) => next))).toContain('More than 64 references');
  expect(refusalOf(chain(10_000, (next) => object({ a: next })))).toMatch(/expand too far|too deep/);
  expect(refusalOf(object({ a: { type: 'string', pattern: '((a{999}){999}){999}' } }))).toContain('linear time');
});

// Unions and conditions that refer back to the root, so that hundreds of shapes reach one another.
test.each(['gemini', 'anthropic'])('a tangle of recursion is not written out for every level that %s takes', (api) => {
  const { tools, decode, encode } = compile(
    JSON.parse(readFileSync(new URL('tangle.json', import.meta.url), 'utf8')),
    api,
  );
  expect(JSON.stringify(tools).length).toBeLessThan(2_000_000);
  expect(judgeTools(api, tools)).toEqual([]);
  const args = { a: { other_fields: ['<null>', 1], b: [1, null] } };
  expect(decode(encode(args)).args).toEqual(args);
});

test('many unions that hold together do not multiply', () => {
  const allOf = Array.from({ length: 40 }, (_, i) => ({
    oneOf: [object({ [`a${i}`]: string }), object({ [`b${i}`]: string })],
  }));
  const { encode, decode } = compile({ type: 'object', allOf });
  const args = Object.fromEntries(allOf.map((_, i) => [`${i % 2 ? 'a' : 'b'}${i}`, 'x']));
  expect(decode(encode(args)).args).toEqual(args);
});

test('a recursive union takes time in proportion to the value', () => {
  const branch = (op) => object({ of: { $ref: '#/$defs/Test' }, op: { const: op } });
  const { decode } = compile(
    object(
      { test: { $ref: '#/$defs/Test' } },
      { $defs: { Test: { oneOf: [branch('not'), branch('again'), string] } } },
    ),
  );
  const nest = (leaf) => Array.from({ length: 50 }).reduce((of) => ({ of, op: 'again' }), leaf);
  expect(decode({ test: nest('x') }).ok).toBe(true);
  expect(decode({ test: nest(1) }).error).toContain('got the number 1');
});

describe('patterns', () => {
  const matcher = (pattern) => {
    const { decode } = compile(object({ text: { type: 'string', pattern } }));
    return (text) => decode({ text }).ok;
  };

  test.each(['^(a+)+$', '^(a|a)*$', '^(?=(a*)*$)', '(.*)*(?<=b)$'])('%s does not backtrack', (pattern) => {
    expect(matcher(pattern)(`${'a'.repeat(100_000)}!`)).toBe(false);
  });

  test('nor does a key pattern', () => {
    const { decode } = compile({
      type: 'object',
      patternProperties: { '^(a+)+$': string },
      additionalProperties: false,
    });
    expect(decode({ entries: [{ key: `${'a'.repeat(10_000)}!`, value: '' }] }).error).toContain('unknown field');
  });

  test('match exactly what the native engine does', () => {
    const { pattern } = fc.letrec((tie) => ({
      pattern: fc
        .array(
          fc.array(tie('term'), { maxLength: 3 }).map((terms) => terms.join('')),
          { minLength: 1, maxLength: 2 },
        )
        .map((options) => options.join('|')),
      term: fc.oneof(
        { maxDepth: 2 },
        fc.constantFrom('^', '$', '\\b', '\\B', 'a', 'b'),
        fc
          .tuple(
            fc.constantFrom('a', 'b', '.', '\\d', '\\W', '[^a]', '[a-c\\]]', '\\n', '\\u0061', '\\.', '[\\w-.]', 'é'),
            tie('count'),
          )
          .map((parts) => parts.join('')),
        fc
          .tuple(fc.constantFrom('(', '(?:'), tie('pattern'), fc.constant(')'), tie('count'))
          .map((parts) => parts.join('')),
        fc.tuple(fc.constantFrom('(?=', '(?!', '(?<=', '(?<!'), tie('pattern')).map((parts) => `${parts.join('')})`),
      ),
      count: fc.constantFrom('', '', '*', '+', '?', '*?', '{2}', '{0,2}', '{1,}'),
    }));
    const texts = fc.array(fc.string({ unit: fc.constantFrom(...'aab1. ]\né'), maxLength: 6 }), { minLength: 8 });
    const agree = fc.property(pattern, texts, (source, samples) => {
      const native = new RegExp(source, source.includes('[\\w-.]') ? '' : 'u');
      expect(samples.map(matcher(source))).toEqual(samples.map((text) => native.test(text)));
    });
    fc.assert(agree, { seed: 7, numRuns: 500 });
    expect(['😀', 'ab'].map(matcher('^.$'))).toEqual([true, false]);
  });

  const inCode = (pattern) => {
    const inputSchema = object({ text: { type: 'string', pattern } });
    const tool = defineTool({ name: 'own', description: '', effect: 'read', inputSchema, run() {} });
    const { decode } = compileTools([tool], 'anthropic');
    return (text) => decode({ name: 'own', arguments: { text } });
  };

  test('written in code may have backreferences, which match what they do in the native engine', () => {
    const joined = (...parts) => fc.tuple(...parts).map((each) => each.join(''));
    const count = fc.constantFrom('', '', '*', '+', '?', '*?', '+?', '{2}', '{0,2}');
    const { pattern } = fc.letrec((tie) => ({
      pattern: fc.array(joined(tie('term'), tie('term')), { minLength: 1, maxLength: 2 }).map((each) => each.join('|')),
      term: fc.oneof(
        { maxDepth: 2 },
        joined(fc.constantFrom('a', 'b', '.', '😀', '\\1', '\\1', '\\2', '\\k<n>'), count),
        fc.constantFrom('', '^', '$', '\\b'),
        joined(fc.constantFrom('(', '(', '(?:'), tie('pattern'), fc.constant(')'), count),
        joined(fc.constantFrom('(?=', '(?!', '(?<=', '(?<!'), tie('pattern'), fc.constant(')')),
      ),
    }));
    const sources = fc.tuple(pattern, pattern, count).map(([a, b, times]) => `^(?:(${a})${times}(?<n>${b}))\\1$`);
    const texts = fc.array(fc.string({ unit: fc.constantFrom(...'aaab😀'), maxLength: 4 }), { minLength: 12 });
    const seen = { matches: 0, givenUp: 0 };
    const agree = fc.property(sources, texts, (source, samples) => {
      const [check, native] = [inCode(source), new RegExp(source, 'u')];
      for (const text of samples) {
        const { ok, error } = check(text);
        if (error?.includes('too large or complex')) seen.givenUp++;
        else expect(ok).toBe(native.test(text));
        if (ok) seen.matches++;
      }
    });
    fc.assert(agree, { seed: 7, numRuns: 300 });
    expect(seen.matches).toBeGreaterThan(100);
    expect(seen.givenUp).toBeLessThan(40);
    expect(['-a-a', '-a-b'].map((text) => inCode('^([\\w-.]+)\\1$')(text).ok)).toEqual([true, false]);
  });

  test.each(['^(a+)+\\1$', '^(a{1,900}){1,900}$'])('%s, written in code, gives up rather than hang', (pattern) => {
    expect(inCode(pattern)('aaaa').ok).toBe(true);
    expect(inCode(pattern)(`${'a'.repeat(200)}!`).error).toContain('too large or complex to check');
  });

  test('share the work that a call is allowed, however many texts it has', () => {
    const inputSchema = object({ texts: { type: 'array', items: { type: 'string', pattern: '^(a+)+\\1$' } } });
    const tool = defineTool({ name: 'own', description: '', effect: 'read', inputSchema, run() {} });
    const texts = Array.from({ length: 100 }, (_, i) => `${'a'.repeat(10)}!${i}`);
    const { decode } = compileTools([tool], 'anthropic');
    expect(decode({ name: 'own', arguments: { texts: texts.slice(0, 1) } }).error).toContain('text matching');
    expect(decode({ name: 'own', arguments: { texts } }).error).toContain('too large or complex to check');
  });

  test('written in code may have a very large repeat count', () => {
    const check = inCode('^.{0,300000}$');
    expect([300_000, 300_001].map((length) => check('a'.repeat(length)).ok)).toEqual([true, false]);
  });

  test('that no engine of ours can run are refused in code too', () => {
    expect(() => inCode(`${'('.repeat(101)}a${')'.repeat(101)}`)).toThrow('over 100 levels of groups');
  });
});

test('any JSON as a schema compiles or is set aside, and any text as arguments gets a verdict', () => {
  const keyword = fc.constantFrom(
    ...'type properties required items prefixItems additionalProperties patternProperties enum const anyOf oneOf allOf not if then $ref $id $defs $dynamicRef $dynamicAnchor pattern format minimum multipleOf minItems contains dependencies nullable default examples description __proto__ constructor'.split(
      ' ',
    ),
  );
  const scalar = fc.constantFrom(
    null,
    true,
    false,
    0,
    2,
    -1,
    1.5,
    '',
    '#',
    '#/properties',
    'object',
    'string',
    'array',
    '[',
    '%',
  );
  const { json, record } = fc.letrec((tie) => ({
    json: fc.oneof({ maxDepth: 4 }, scalar, fc.array(tie('json'), { maxLength: 2 }), tie('record'), tie('record')),
    record: fc.dictionary(keyword, tie('json'), { maxKeys: 3, noNullPrototype: true }),
  }));
  const inherited = Object.getOwnPropertyNames(Object.prototype);
  let compiledCount = 0;
  const survives = fc.property(
    record,
    fc.constantFrom(...APIS),
    fc.oneof(
      fc.string(),
      json.map((a) => JSON.stringify({ a })),
    ),
    (a, api, text) => {
      const { tools, entries, codes, decode } = compile(object({ a }), api);
      expect(entries.length + codes.filter((code) => code === 'set-aside').length).toBe(1);
      expect(judgeTools(api, tools)).toEqual([]);
      expect(decode(text).ok).toBeTypeOf('boolean');
      compiledCount += entries.length;
    },
  );
  fc.assert(survives, { seed: 11, numRuns: Number(process.env.RUNS ?? 2000) });
  expect(compiledCount).toBeGreaterThan(300);
  expect(Object.getOwnPropertyNames(Object.prototype)).toEqual(inherited);
});
