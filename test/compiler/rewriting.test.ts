import { compileTools, dialects } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { judgeTools } from '../support/dialect-judge.ts';
import { APIS, compile, object } from './support.ts';

const closed = (properties, more = {}) => object(properties, { additionalProperties: false, ...more });
const string = { type: 'string' };
const integer = { type: 'integer' };

describe('a definition that already fits', () => {
  const schema = closed({
    order: { type: ['string', 'null'], description: 'An id, or null.' },
    lines: {
      type: 'array',
      items: closed({ unit: { type: 'string', enum: ['kg', 'l'] }, amount: { type: 'number' } }),
    },
    contact: { anyOf: [closed({ email: string }), closed({ phone: string })] },
  });

  test.each(APIS)('goes out unchanged on %s', (api) => {
    const { schema: sent, notes, description } = compile(schema, api);
    expect(JSON.stringify(sent)).toBe(JSON.stringify(schema));
    expect([description, notes]).toEqual(['A tool.', []]);
  });

  test('keeps its recursion on OpenAI', () => {
    const tree = closed(
      {
        children: { type: 'array', items: { $ref: '#' } },
        tag: { anyOf: [{ $ref: '#/$defs/Tag' }, { type: 'null' }] },
      },
      { $defs: { Tag: closed({ text: string }) } },
    );
    expect(compile(tree).schema).toEqual(tree);
  });
});

test('a typed map is a list of pairs, in which a key may not repeat', () => {
  const { encode, decode, codes } = compile(closed({ stock: { type: 'object', additionalProperties: integer } }));
  expect(encode({ stock: { bolt: 3 } })).toEqual({ stock: [{ key: 'bolt', value: 3 }] });
  expect(codes).toEqual(['map-as-pairs']);
  const twice = [1, 2].map((value) => ({ key: 'bolt', value }));
  expect(decode({ stock: twice }).error).toContain('stock[1].key: this key is given twice');
});

test('a map at the root, and extra keys beside listed ones, get a field of their own', () => {
  expect(compile({ type: 'object', additionalProperties: integer }).encode({ a: 1 })).toEqual({
    entries: [{ key: 'a', value: 1 }],
  });
  const { encode, decode } = compile(object({ id: string }, { additionalProperties: true }));
  expect(encode({ id: 'a', more: [1] })).toEqual({ id: 'a', other_fields: '{"more":[1]}' });
  expect(decode({ id: 'a', other_fields: '{"id":"b"}' }).error).toContain('"id" belongs in its own field');
});

test('a tuple has a field for each position, with no gaps', () => {
  const { encode, decode } = compile(
    closed({ seat: { type: 'array', prefixItems: [string, integer, integer], items: false, minItems: 1 } }),
  );
  expect(encode({ seat: ['F', 12] })).toEqual({ seat: { item_1: 'F', item_2: 12, item_3: null } });
  expect(decode({ seat: { item_1: 'F', item_2: null, item_3: 1 } }).error).toContain('an item is left out');
});

test('a union at the root is wrapped', () => {
  const { encode, codes } = compile({ oneOf: [closed({ isbn: string }), closed({ title: string })] });
  expect(encode({ title: 'Tides' })).toEqual({ input: { title: 'Tides' } });
  expect(codes).toEqual(['wrapped', 'one-of']);
});

test('branches that would look alike get a tag, and others do not', () => {
  const { encode } = compile(closed({ value: { anyOf: [string, integer, { type: 'object' }] } }));
  expect([{ a: 1 }, '{"a":1}', 1].map((value) => encode({ value }).value)).toEqual([
    { option_3: '{"a":1}' },
    '{"a":1}',
    1,
  ]);
});

test('an object may take keys from several branches of an anyOf', () => {
  const { encode, decode } = compile(closed({ to: { anyOf: [object({ email: string }), object({ phone: string })] } }));
  const args = { to: { email: 'a', phone: 'b' } };
  expect(decode(encode(args)).args).toEqual(args);
});

test('allOf is merged in order, and constraints follow the description word for word', () => {
  const count = { type: 'integer', description: 'How many.', minimum: 1, maximum: 40, not: { const: 13 } };
  const { schema, decode } = compile({ allOf: [object({ z: string }), object({ count })] }, 'anthropic');
  expect(Object.keys(schema.properties)).toEqual(['z', 'count']);
  expect(schema.properties.count).toEqual({
    type: 'integer',
    description: 'How many. (at least 1; at most 40; not 13)',
  });
  expect(decode({ z: '', count: 13 }).ok).toBe(false);
});

test('a default is told, and never filled in', () => {
  const { schema, decode } = compile(object({ indent: { type: 'integer', default: 2 } }, { required: [] }));
  expect(schema.properties.indent.description).toBe('(default: 2)');
  expect(decode({ indent: null }).args).toEqual({});
});

describe('renaming', () => {
  test('gives tools distinct names, whatever their order', () => {
    const names = ['stock.count', 'stock_count', 'stock/count', `${'x'.repeat(79)}a`, `${'x'.repeat(79)}b`];
    const tools = names.map((name) => ({ name, inputSchema: { type: 'object' } }));
    const [forth, back] = [tools, tools.toReversed()].map((list) => compileTools(list, 'openai-chat'));
    expect(judgeTools('openai-chat', forth.tools)).toEqual([]);
    expect(back.entries.toReversed()).toEqual(forth.entries);
    expect(names.map((name) => forth.decode(forth.encode(name, {})).name)).toEqual(names);
  });

  test('covers enum members that OpenAI refuses', () => {
    const { schema, encode, decode } = compile(closed({ size: { enum: ['5"', '5', [1, 2]] } }));
    expect(schema.properties.size.enum).toEqual(['5_2', '5', 'choice_1']);
    for (const size of ['5"', '5', [1, 2]]) expect(decode(encode({ size })).args).toEqual({ size });
  });
});

test('errors use the names and shapes that the model saw', () => {
  const { decode } = compile(
    closed({
      'page[size]': { type: 'integer', maximum: 50 },
      $sort: { type: 'object', additionalProperties: { enum: ['up', 'down'] } },
      seat: { type: 'array', prefixItems: [string, integer], items: false, minItems: 2 },
      'a b': string,
    }),
    'anthropic',
  );
  const call = { page_size: 51, sort: [{ key: 'height', value: 'left' }], seat: { item_1: 'F', item_2: 'x' }, ab: '' };
  expect(decode(call).error).toMatchInlineSnapshot(`
    "The arguments are not valid, so nothing ran. Correct them and call again:
    - page_size: got the number 51, expected at most 50
    - sort[0].value: got "left", expected one of "up", "down"
    - seat.item_2: got "x", expected an integer
    - "a_b" is required, as a string
    - ab: unknown field; did you mean "a_b"?"
  `);
});

describe('JSON text', () => {
  const node = closed({ label: string, children: { type: 'array', items: { $ref: '#/$defs/Node' } } });

  test('starts only where recursion does, and tells the structure', () => {
    const { schema, encode } = compile(
      closed({ tree: { $ref: '#/$defs/Node' } }, { $defs: { Node: node } }),
      'anthropic',
    );
    expect(schema.$defs.Node.properties.children.items.description).toBe(
      '(JSON text of Node = {label: string, children: Array<Node>})',
    );
    expect(encode({ tree: { label: 'a', children: [{ label: 'b', children: [] }] } }).tree.children).toEqual([
      '{"label":"b","children":[]}',
    ]);
  });

  test("starts only at the API's depth", () => {
    const nest = (depth, leaf, wrap) => (depth ? wrap({ in: nest(depth - 1, leaf, wrap) }) : leaf);
    const { encode, tools } = compile(nest(12, integer, closed));
    expect(judgeTools('openai-responses', tools)).toEqual([]);
    expect(encode(nest(12, 1, Object))).toEqual(nest(10, '{"in":{"in":1}}', Object));
  });

  test('that is cut off is refused, not taken for a string', () => {
    expect(compile(closed({ value: {} })).decode({ value: '{"a":' }).error).toContain('must hold JSON text');
  });
});

test('a reused definition stays shared, or on Ollama is written out', () => {
  const address = closed({ street: string });
  const schema = closed(
    { from: { $ref: '#/definitions/Address' }, to: { $ref: '#/definitions/Address', description: 'Where to.' } },
    { definitions: { Address: address } },
  );
  expect(compile(schema).schema).toEqual(
    closed(
      { from: { $ref: '#/$defs/Address' }, to: { anyOf: [{ $ref: '#/$defs/Address' }], description: 'Where to.' } },
      { $defs: { Address: address } },
    ),
  );
  expect(compile(schema, 'ollama').schema).toEqual(
    closed({ from: address, to: { ...address, description: 'Where to.' } }),
  );
});

test("on Ollama a rule of the root moves to the tool's description", () => {
  const schema = object(
    { isbn: string, title: string },
    { required: [], anyOf: [{ required: ['isbn'] }, { required: ['title'] }] },
  );
  expect(compile(schema, 'ollama').description).toBe('A tool. (at least one of these given: isbn; title)');
});

test('examples are validated, encoded and sent to Anthropic', () => {
  const tool = {
    name: 'list',
    inputSchema: closed({ 'page[size]': integer }),
    examples: [{ 'page[size]': 5 }, { size: 5 }],
  };
  const { tools, notes } = compileTools([tool], 'anthropic');
  expect(tools[0].input_examples).toEqual([{ page_size: 5 }]);
  expect(notes.at(-1)).toMatchObject({ code: 'example-dropped', message: expect.stringContaining('Example 2') });
});

test('published quirks with one reading are read', () => {
  const { schema, codes } = compile(
    {
      type: 'dict',
      properties: {
        price: { type: 'float', required: true, minimum: 0, exclusiveMinimum: true },
        tags: {
          type: 'ARRAY',
          items: { type: 'STRING', nullable: true },
          maxItems: '3',
          required: true,
          visible: true,
        },
      },
    },
    'openai-chat',
  );
  expect(schema).toEqual(
    closed({
      price: { type: 'number', exclusiveMinimum: 0 },
      tags: { type: 'array', items: { type: ['string', 'null'] }, maxItems: 3 },
    }),
  );
  expect(codes).toContain('quirk');
  expect(codes).toContain('keyword-dropped');
});

describe("generators' habits", () => {
  const wireOf = (schema, api) => compile(object({ a: schema }), api).schema.properties.a;

  test.each(APIS)("on %s, Zod 3's `not: {}` for undefined adds no branch", (api) => {
    expect(wireOf({ anyOf: [{ not: {} }, { type: 'string' }] }, api)).toEqual({ anyOf: [{ type: 'string' }] });
  });

  test("Go's `additionalProperties: { not: {} }` closes the object", () => {
    const tool = compile(object({ city: { type: 'string' } }, { additionalProperties: { not: {} } }), 'anthropic');
    expect(Object.keys(tool.schema.properties)).toEqual(['city']);
    expect(tool.decode({ city: 'Oslo', cty: 1 }).error).toContain('did you mean "city"');
  });

  test.each(APIS)("on %s, TypeBox's record is a plain map", (api) => {
    const value = { type: 'number' };
    expect(wireOf({ type: 'object', patternProperties: { '^(.*)$': value } }, api)).toEqual(
      wireOf({ type: 'object', additionalProperties: value }, api),
    );
  });

  const record = { type: 'object', propertyNames: { enum: ['x', 'y'] }, additionalProperties: { type: 'number' } };

  test("Zod's record with enum keys has just those fields", () => {
    const tool = compile(object({ a: { ...record, required: ['x', 'y'] } }));
    expect(tool.encode({ a: { x: 1, y: 2 } })).toEqual({ a: { x: 1, y: 2 } });
  });

  test('a key that a map refuses is named', () => {
    expect(compile(object({ a: record })).decode({ a: [{ key: 'z', value: 1 }] }).error).toMatchInlineSnapshot(`
      "The arguments are not valid, so nothing ran. Correct them and call again:
      - a: expected keys among "x", "y", but not "z""
    `);
  });

  test('a missing union says what it takes, and a short tuple is not called an array', () => {
    const size = { anyOf: [{ const: 'S' }, { const: 'L' }, { type: 'integer' }] };
    const at = { type: 'array', prefixItems: [{ type: 'number' }, { type: 'number' }], minItems: 2, items: false };
    expect(compile(object({ size, at })).decode({ at: { item_1: 1 } }).error).toMatchInlineSnapshot(`
      "The arguments are not valid, so nothing ran. Correct them and call again:
      - at: expected at least 2 items
      - "size" is required, as one of "S", "L" or an integer"
    `);
  });
});

test('the branches of a very large union are tagged without comparing them', () => {
  const branch = (_, i) => object({ kind: { const: `k${i}` }, note: { type: 'string' } }, { required: ['kind'] });
  const tool = compile(object({ a: { oneOf: Array.from({ length: 301 }, branch) } }));
  const wire = tool.encode({ a: { kind: 'k7' } });
  expect(wire).toEqual({ a: { option_8: { kind: 'k7', note: null } } });
  expect(tool.decode(wire).args).toEqual({ a: { kind: 'k7' } });
});

test('the shorthand is read, not taken for a tool with no arguments', () => {
  expect(compile({ orderId: 'string' }).schema.required).toEqual(['orderId']);
});

test('a dialect can be overridden', () => {
  const schema = object(
    { code: { type: 'string', pattern: '^[A-Z]+$' }, part: { $ref: '#/$defs/Part' } },
    { required: ['part'], $defs: { Part: integer } },
  );
  const sent = (dialect) => compile(schema, 'openai-chat', { dialect }).schema;
  expect(sent({}).properties.code.pattern).toBe('^[A-Z]+$');
  expect(sent(dialects.azure).properties.code).toEqual({
    type: ['string', 'null'],
    description: '(text matching /^[A-Z]+$/)',
  });
  expect(sent(dialects.llamaCpp)).toMatchObject({ required: ['code', 'part'], properties: { part: integer } });
});

test('llama.cpp keeps maps and free-form values, in the spelling that its grammars read so', () => {
  const stock = { type: 'object', additionalProperties: integer };
  const schema = object({ stock, details: { type: 'object', properties: {} }, value: {} });
  const { properties } = compile(schema, 'openai-chat', { dialect: dialects.llamaCpp }).schema;
  const value = { description: '(any JSON value)' };
  expect(properties).toEqual({ stock, details: { type: 'object', additionalProperties: value }, value });
});

test('misuse is thrown, and says what to do', () => {
  expect(() => compileTools([], 'openai')).toThrow('Use one of: anthropic, openai-responses');
  expect(() => compileTools({ tools: [] }, 'anthropic')).toThrow('parseTools');
  expect(() => compile(closed({ id: string })).encode({ id: 1 })).toThrow('id: got the number 1, expected a string');
});
