import { diffTools, formatChanges } from 'toolcrib/review';
import { describe, expect, test } from 'vitest';
import { judge, mutate, seeded, toolWith, validatorOf, validCalls } from '../support/mutations.ts';

const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
const withA = (a) => object({ a }, { required: ['a'] });
const diff = (before, after) => diffTools([toolWith(before)], [toolWith(after)]);
const kinds = (changes) => [...new Set(changes.map(({ kind }) => kind))];
const [string, integer, number] = ['string', 'integer', 'number'].map((type) => ({ type }));
const tagged = (kind, properties = {}) => object({ kind: { const: kind }, ...properties }, { required: ['kind'] });
const tree = (value) => ({
  ...withA({ $ref: '#/$defs/node' }),
  $defs: { node: object({ value, children: { type: 'array', items: { $ref: '#/$defs/node' } } }) },
});

describe.each([
  ['a type', number, integer],
  ['a nullable type', { type: ['string', 'null'] }, string],
  ['any value', {}, string],
  ['an enum', { enum: ['x', 'y'] }, { enum: ['x'] }],
  ['text into an enum', string, { enum: ['a'] }],
  ['a maximum', { ...integer, maximum: 100 }, { ...integer, maximum: 99 }],
  ['an open end', { ...number, minimum: 0 }, { ...number, exclusiveMinimum: 0 }],
  ['a multiple', { ...number, multipleOf: 0.01 }, { ...number, multipleOf: 0.05 }],
  ['a length', string, { ...string, maxLength: 5000 }],
  ['a pattern', string, { ...string, pattern: '^INV-\\d{4}$' }],
  ['a format', string, { ...string, format: 'date' }],
  ['the length of an address', { ...string, format: 'email' }, { ...string, format: 'email', maxLength: 100 }],
  ['unique items', { type: 'array' }, { type: 'array', uniqueItems: true }],
  ['items', { type: 'array', items: number }, { type: 'array', items: integer }],
  ['a tuple', { type: 'array', prefixItems: [string] }, { type: 'array', prefixItems: [string], items: false }],
  ['a property', object({ b: string, c: string }), object({ b: string })],
  ['a required property', object({ b: string }), object({ b: string }, { required: ['b'] })],
  ['a free-form object', { type: 'object' }, object({ b: string })],
  ['an open object', object({ b: string }, { additionalProperties: true }), object({ b: string })],
  ['a map', { type: 'object', additionalProperties: number }, { type: 'object', additionalProperties: integer }],
  ['a branch', { oneOf: [tagged('x'), tagged('y')] }, { oneOf: [tagged('x')] }],
  ['inside a branch', { oneOf: [tagged('x'), tagged('y', { b: string })] }, { oneOf: [tagged('x'), tagged('y')] }],
  [
    'a dependency',
    object({ b: string, c: string }),
    object({ b: string, c: string }, { dependentRequired: { b: ['c'] } }),
  ],
  ['one of two keys', object({ b: string }), object({ b: string }, { anyOf: [{ required: ['b'] }] })],
  ['a key of a free-form object', { type: 'object' }, { type: 'object', required: ['b'] }],
])('%s', (_, wide, narrow) => {
  test('narrowed is breaking, with a call that shows it', () => {
    const [change] = diff(withA(wide), withA(narrow));
    expect(change.kind).toBe('breaking');
    expect([wide, narrow].map((a) => validatorOf(withA(a))(change.witness))).toEqual([true, false]);
  });
  test('widened is compatible', () => expect(kinds(diff(withA(narrow), withA(wide)))).toEqual(['compatible']));
});

test.each([
  ['key and enum order', { enum: ['x', 'y'], type: 'string' }, { type: 'string', enum: ['y', 'x'] }],
  ['nullable', { ...string, nullable: true }, { anyOf: [{ type: 'null' }, string] }],
  ['const', { const: 'x' }, { enum: ['x'] }],
  ['a closed object', object({ b: string }), object({ b: string }, { additionalProperties: false })],
  ['allOf', { allOf: [object({ b: string }), object({ c: string })] }, object({ c: string, b: string })],
  ['whole bounds', { ...integer, exclusiveMinimum: 0 }, { ...integer, minimum: 1 }],
  ['a small range', { ...integer, minimum: 1, maximum: 3 }, { enum: [1, 2, 3] }],
  ['the order of overlapping branches', { oneOf: [integer, number] }, { oneOf: [number, integer] }],
])('%s is no difference', (_, before, after) => expect(diff(withA(before), withA(after))).toEqual([]));

test('a definition behind a reference is no difference', () => {
  const place = { ...string, description: 'A town.', not: { const: '' } };
  expect(diff(withA(place), { ...withA({ $ref: '#/$defs/place' }), $defs: { place } })).toEqual([]);
});

test.each([
  ['a wider branch makes oneOf ambiguous', { oneOf: [string, integer] }, { oneOf: [{}, integer] }],
  ['a wider "not" narrows', { not: { const: 0 } }, { not: integer }],
  [
    'an open object forbids a key',
    { additionalProperties: true },
    { additionalProperties: true, properties: { b: false } },
  ],
  [
    'one of several untyped branches is narrowed',
    ...[number, integer].map((b) => ({
      anyOf: [
        { properties: { b }, required: ['b'] },
        { properties: { c: string }, required: ['c'], additionalProperties: false },
      ],
    })),
  ],
  [
    'an untyped object loses a property that it requires',
    { properties: { b: string }, required: ['b'], additionalProperties: false },
    { properties: {}, required: ['b'], additionalProperties: false },
  ],
])('is not fooled when %s', (_, before, after) => {
  expect(diff(withA(before), withA(after))[0].kind).toMatch(/breaking|undecided/);
});

test('says what it cannot decide', () => {
  expect(diff(withA({ ...string, pattern: '^a+$' }), withA({ ...string, pattern: '^aa*$' }))).toMatchObject([
    { kind: 'undecided', path: 'a' },
  ]);
});

test('decides a change beside a condition that stays', () => {
  const rule = { if: { required: ['b'] }, then: { required: ['c'] } };
  const before = object({ b: string, c: string }, rule);
  expect(diff(before, object({ ...before.properties, d: string }, rule))).toMatchObject([
    { kind: 'compatible', path: 'd' },
  ]);
});

test('follows recursion', () => {
  expect(kinds(diff(tree(integer), tree(number)))).toEqual(['compatible']);
  expect(diff(tree(number), tree(integer))).toMatchObject([{ kind: 'breaking', path: 'a.value' }]);
});

test('copes with references that double at each level', () => {
  const bomb = (leaf) => {
    const $defs = { d40: leaf };
    for (let i = 0; i < 40; i++) {
      const next = { $ref: `#/$defs/d${i + 1}` };
      $defs[`d${i}`] = object({ left: next, right: { ...next } });
    }
    return { ...withA({ $ref: '#/$defs/d0' }), $defs };
  };
  expect(diff(bomb(number), bomb(integer))[0].kind).toMatch(/breaking|undecided/);
});

test('a key named __proto__ is a key like any other', () => {
  const [change] = diff(JSON.parse('{"properties":{"b":{},"__proto__":{"type":"string"}}}'), object({ b: {} }));
  expect(JSON.stringify(change.witness)).toBe('{"__proto__":"a"}');
});

test('classes changes to a tool as a whole', () => {
  const tool = (name, more = {}) => ({ name, description: `About ${name}.`, inputSchema: object({}), ...more });
  const before = [
    tool('look', { effect: 'read' }),
    tool('pay', { effect: 'write', secrets: ['iban'] }),
    tool('hinted', { readOnlyHint: true }),
    tool('old'),
    tool('spoilt'),
    tool('result', { outputSchema: object({ id: string }) }),
    tool('words', { inputSchema: withA({ ...integer, default: 1, description: 'In dollars.' }) }),
  ];
  const after = [
    tool('look', { effect: 'write' }),
    tool('pay', { effect: 'read' }),
    tool('hinted'),
    tool('new', { description: 'About old.' }),
    tool('spoilt', { inputSchema: withA({ type: 'strng' }) }),
    tool('result', { outputSchema: object({ id: integer }) }),
    tool('words', {
      description: 'About\u202e.\nMore.',
      inputSchema: withA({ ...integer, default: 2, description: 'In cents.' }),
    }),
    tool('look'),
  ];
  expect(formatChanges(diffTools(before, after)).join('\n')).toMatchInlineSnapshot(`
    "look
      more power  It was a read, and is now a write.
      more power  A new tool.
                  + About look.
    pay
      more power  It was a write, and is now a read, which by default runs without approval.
      compatible  Changed "secrets".
                  - ["iban"]
                  + not set
    hinted
      more power  It no longer claims only to read.
    old
      breaking    The tool was removed, or renamed to new.
                  no longer valid: {}
    spoilt
      breaking    The tool can no longer be used. Unknown type "strng". Did you mean "string"?
                  no longer valid: {}
    result
      breaking    id: In outputSchema: Was string, and is now integer.
    words
      steering    Changed the description.
                  - About words.
                  + About\\u202e.\\nMore.
      steering    a: Changed the description.
                  - In dollars.
                  + In cents.
      steering    a: Changed the default.
                  - 1
                  + 2
    new
      more power  A new tool.
                  + About old."
  `);
});

test('a field that stops being a secret is more power', () => {
  const [plain, secret] = [withA(string), withA({ ...string, writeOnly: true })];
  expect([diff(secret, plain), diff(plain, secret)].map(kinds)).toEqual([['power'], ['compatible']]);
  expect(diffTools([{ ...toolWith(plain), secrets: ['a'] }], [toolWith(plain)])[0]).toMatchObject({
    kind: 'power',
    path: 'a',
  });
});

test('against a server, only what MCP carries is compared', () => {
  const listed = toolWith(withA(string));
  const ours = { ...listed, effect: 'read', secrets: ['a'], examples: [{ a: 'x' }] };
  expect(diffTools([ours], [listed], { overMcp: true })).toEqual([]);
  expect(kinds(diffTools([ours], [{ ...listed, readOnlyHint: false }], { overMcp: true }))).toEqual(['power']);
});

test('never calls a breaking edit compatible, and shows no false witness', () => {
  const random = seeded(7);
  const verdicts = { breaking: 0, undecided: 0, compatible: 0 };
  for (let walk = 0; walk < 60; walk++) {
    let schema = object({ a: string, b: object({ a: integer }) });
    for (let step = 0; step < 8; step++) {
      const edited = mutate(schema, random);
      const { said, fault } = judge(schema, edited, validCalls(schema, random, 40), diff(schema, edited));
      expect(fault, JSON.stringify([schema, edited])).toBeFalsy();
      verdicts[said]++;
      if (validatorOf(edited)) schema = edited;
    }
  }
  expect(Math.min(verdicts.breaking, verdicts.compatible)).toBeGreaterThan(50);
}, 30_000);

test('the judge of those edits does catch a wrong verdict', () => {
  const [before, after] = [withA(number), withA(integer)];
  expect(judge(before, after, validCalls(before, seeded(1), 40), []).fault).toMatch(/called compatible/);
});

const needing = (properties, more) => object(properties, { required: Object.keys(properties), ...more });
const closed = { additionalProperties: false };
test.each([
  ['a new field', ['compatible'], needing({ a: string }), needing({ a: string, b: string })],
  [
    'a new field of a closed object',
    ['compatible'],
    object({ a: string }, closed),
    object({ a: string, b: string }, closed),
  ],
  ['a field that is now always there', ['compatible'], object({ a: string }), needing({ a: string })],
  ['a narrower type', ['compatible'], withA(number), withA(integer)],
  ['a lost field', ['breaking'], object({ a: string, b: string }), object({ a: string })],
  ['a renamed field', ['breaking', 'compatible'], needing({ a: string }), needing({ b: string })],
  ['a field that may be missing', ['breaking'], needing({ a: string }), object({ a: string })],
  ['a field that may be null', ['breaking'], withA(string), withA({ type: ['string', 'null'] })],
  [
    'a new value in a list',
    ['breaking'],
    ...[['x'], ['x', 'y']].map((values) => ({ type: 'array', items: { enum: values } })),
  ],
  ['a lifted condition', ['breaking'], withA({ ...integer, not: { const: 1 } }), withA(integer)],
  ['a respelt pattern', ['undecided'], ...['^\\d$', '^[0-9]$'].map((pattern) => withA({ ...string, pattern }))],
  ['a reference', [], withA(string), { ...withA({ $ref: '#/$defs/a' }), $defs: { a: string } }],
  ['no schema any more', ['breaking'], withA(string), undefined],
])('in a result, %s is %j', (_, expected, ...schemas) => {
  const [before, after] = schemas.map((outputSchema) => [{ ...toolWith(object({})), outputSchema }]);
  expect(kinds(diffTools(before, after))).toEqual(expected);
});

test("Zod's bounds on an integer, and a YAML block's line end, are no difference", () => {
  const bounds = { minimum: Number.MIN_SAFE_INTEGER, maximum: Number.MAX_SAFE_INTEGER };
  const [plain, spelt] = [
    withA({ ...integer, description: 'A.' }),
    withA({ ...integer, ...bounds, description: 'A.\n' }),
  ];
  expect([diff(plain, spelt), diff(spelt, plain)]).toEqual([[], []]);
});
