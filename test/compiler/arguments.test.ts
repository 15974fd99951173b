import { describe, expect, test } from 'vitest';
import { compile, object } from './support.ts';

const string = { type: 'string' };
const integer = { type: 'integer' };
// Gemini's wire form is the author's own for these schemas.
const check = (schema, args) => compile(schema, 'gemini').decode(args);
const one = (schema, value) => check(object({ value: schema }), { value });

describe('the error', () => {
  test('names every wrong field once, with what came and what is expected', () => {
    const schema = object({
      orderId: string,
      status: { enum: ['open', 'shut'] },
      limit: { type: 'integer', minimum: 1, multipleOf: 5 },
      due: { type: 'string', format: 'date' },
      stops: { type: 'array', items: object({ town: string }) },
      reason: string,
    });
    const args = {
      orderId: 1042,
      status: 'lost',
      limit: -2,
      due: '31/01/2027',
      stops: [{ town: 'Ely' }, { twon: 'Rye' }],
      zebra: 1,
    };
    expect(check(schema, args).error).toMatchInlineSnapshot(`
      "The arguments are not valid, so nothing ran. Correct them and call again:
      - orderId: got the number 1042, expected a string
      - status: got "lost", expected one of "open", "shut"
      - limit: got the number -2, expected at least 1 and a multiple of 5
      - due: got "31/01/2027", expected format date, like 2027-01-31
      - "stops[1].town" is required, as a string
      - "reason" is required, as a string
      - stops[1].twon: unknown field; did you mean "town"?
      - zebra: unknown field; the fields here are "orderId", "status", "limit", "due", "stops", "reason""
    `);
  });

  const delivery = {
    oneOf: [
      object({ via: { const: 'locker' }, locker: integer }),
      object({ via: { const: 'courier' }, street: string, floor: integer }),
    ],
  };

  test.each([
    [
      { via: 'courier', street: 7 },
      ['value.street: got the number 7, expected a string', '"value.floor" is required, as an integer'],
    ],
    [{ via: 'drone' }, ['value.via: got "drone", expected one of "locker", "courier"']],
    [{ street: 'Mill Lane', floor: 1 }, ['"value.via" is required, as "courier"']],
    [true, ['value: got true, expected an object']],
  ])('of a union tells of the closest branch only: %j', (value, lines) => {
    expect(one(delivery, value).error.split('\n- ').slice(1)).toEqual(lines);
  });

  test('stays short when everything is wrong', () => {
    const { error } = one({ type: 'array', items: integer }, Array(5000).fill('x'.repeat(150)));
    expect(error.length).toBeLessThan(10_000);
    expect(error).toContain('There may be more');
  });
});

describe('a key is stray', () => {
  const listed = { properties: { a: integer } };
  const named = { properties: { b: integer } };

  test.each([
    ['in an object that lists others', listed, false],
    ['not under additionalProperties', { ...listed, additionalProperties: true }, true],
    ['not in a nested object that lists none', {}, true],
    ['not if it is required', { ...listed, required: ['b'] }, true],
    ['not if allOf names it', { ...listed, allOf: [named] }, true],
    ['not if the matching branch names it', { ...listed, oneOf: [named, { required: ['c'] }] }, true],
    [
      'if only another branch names it',
      { ...listed, oneOf: [{ ...named, required: ['c'] }, { required: ['a'] }] },
      false,
    ],
    ['not if then names it', { ...listed, if: { required: ['a'] }, then: named }, true],
    ['not if else names it', { ...listed, if: { required: ['a'] }, else: named }, true],
    ['not if a dependent schema names it', { ...listed, dependentSchemas: { a: named } }, true],
  ])('%s', (_, schema, ok) => {
    expect(one({ type: 'object', ...schema }, { a: 1, b: 2 }).ok).toBe(ok);
  });

  test('at a root that lists no properties, unless that is a map', () => {
    expect(check({ type: 'object' }, { a: 1 }).error).toContain('a: unknown field; there are no fields here');
    expect(check({ type: 'object', additionalProperties: integer }, { a: 1 }).args).toEqual({ a: 1 });
  });

  test('even if every object inherits it', () => {
    expect(check(object({ a: integer }), '{"a":1,"__proto__":{"b":2},"constructor":1}').error).toMatch(
      /__proto__: unknown.*\n.*constructor: unknown/,
    );
    expect(check(object({ toString: string }), {}).error).toContain('"toString" is required');
  });
});

describe('repairs', () => {
  test.each([
    [{ type: 'array', items: integer }, '["1", 2]', [1, 2]],
    [{ type: 'array', items: integer }, Array(500).fill('7'), Array(500).fill(7)],
    [{ type: ['number', 'null'] }, '1.5', 1.5],
    [{ enum: [90, 180] }, '90', 90],
    [{ anyOf: [{ const: 'up' }, { const: 'down' }] }, 'Down', 'down'],
  ])('read %j from a string', (schema, sent, read) => {
    expect(one(schema, sent).args).toEqual({ value: read });
  });

  test.each([
    ['a number for a string', string, 1042],
    ['digits that are not JSON', integer, '0042'],
    ['a fraction for an integer', integer, '1.5'],
    ['an integer that would be rounded', integer, '4611686018427387907'],
    ['"yes" for a boolean', { type: 'boolean' }, 'yes'],
    ['one value for a list', { type: 'array', items: string }, 'a'],
    ['null for a required field', string, null],
    ['a case that two members share', { enum: ['mb', 'MB'] }, 'Mb'],
    ['a string where some strings are allowed', { anyOf: [integer, { type: 'string', pattern: '^x' }] }, '5'],
    [
      'a field that two branches read differently',
      {
        anyOf: [object({ a: integer }), object({ a: { type: 'number', maximum: 0 } }), object({ a: { enum: ['x'] } })],
      },
      { a: '5' },
    ],
  ])('leave %s', (_, schema, sent) => {
    expect(one(schema, sent).ok).toBe(false);
  });

  test('decode what they take out of a string', () => {
    const stop = object({ note: { type: ['string', 'null'] }, wait: { type: ['integer', 'null'] } }, { required: [] });
    const { decode } = compile(object({ stops: { type: 'array', items: stop } }));
    expect(decode({ stops: '[{"fields_to_change":["note"],"note":null,"wait":null}]' }).args).toEqual({
      stops: [{ note: null }],
    });
  });

  test("never change the caller's object", () => {
    const sent = Object.freeze({ value: '5' });
    expect(check(object({ value: integer }), sent).args).toEqual({ value: 5 });
  });
});

describe('parsing', () => {
  const anything = { type: 'object', additionalProperties: true };

  test.each([
    ['{"a":{"b":1,"c":":","\\u0062":2}}', 'the key "b" appears twice'],
    ['{"a":[9007199254740993]}', 'a[0]: a number beyond'],
    ['{"a":1000000000000000000000001}', 'a: a number beyond'],
    ['{"a":1e999}', 'a: not a finite number'],
    [{ a: 2 ** 62 }, 'a: a number beyond'],
    [{ a: new Date(0) }, 'a: not a JSON value'],
    ['[1]', 'expected an object'],
    ['null', 'expected an object'],
    [`{"a":${'['.repeat(5000)}${']'.repeat(5000)}}`, 'deeper than the limit of 64'],
    [{ a: 'x'.repeat(2 ** 20) }, 'longer than the limit'],
    [`{"a":"${'x'.repeat(2 ** 20)}"}`, 'longer than the limit'],
  ])('refuses %#', (sent, reason) => {
    expect(check(anything, sent).error).toContain(reason);
  });

  test('keeps quantities, and decimal multiples', () => {
    expect(check(anything, '{"a":6.022e23,"b":9007199254740991}').args).toEqual({ a: 6.022e23, b: 9007199254740991 });
    expect([19.99, 19.995].map((value) => one({ type: 'number', multipleOf: 0.01 }, value).ok)).toEqual([true, false]);
  });
});

test.each([
  ['bücher.example', true],
  ['例え.テスト', true],
  ['\u0301accent.example', false],
  ['a\u2024b.example', false],
])('an international host name is checked: %s', (host, ok) => {
  expect(one({ type: 'string', format: 'idn-hostname' }, host).ok).toBe(ok);
});
