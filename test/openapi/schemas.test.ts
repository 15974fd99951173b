import { compileTools } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { bodyOf, connect, documentWith, object, ref, STRING } from './api.ts';

/** Expects the first bodies to be sent, and the second to be invalid. */
async function expectBodies(schema, top, valid, invalid) {
  const { call, tools } = await connect(
    documentWith(top.swagger ? { parameters: [{ in: 'body', name: 'a', schema }] } : bodyOf(schema), top),
  );
  for (const [bodies, status] of [
    [valid, 'ok'],
    [invalid, 'invalid'],
  ]) {
    for (const body of bodies) expect(await call({ body }), JSON.stringify(body)).toMatchObject({ status });
  }
  const compiled = compileTools(tools, 'openai-responses');
  for (const body of valid) expect(compiled.decode(compiled.encode('op', { body })).args).toEqual({ body });
  return tools[0].inputSchema;
}

test('references may form a cycle, and a property may be named $ref', async () => {
  const schemas = {
    'Tree node': object({ $ref: STRING, children: { type: 'array', items: ref('Tree%20node') } }),
    Unused: {},
  };
  const schema = await expectBodies(
    ref('Tree%20node'),
    { schemas },
    [{ children: [{ $ref: 'a', children: [] }] }],
    [{ children: [{ $ref: {} }] }],
  );
  expect(Object.keys(schema.$defs)).toHaveLength(1);
});

test('a document that a parser has dereferenced into a cyclic object works too', async () => {
  const node = object({ name: STRING });
  node.properties.next = node;
  await expectBodies(
    node,
    { schemas: { node } },
    [{ next: { next: { name: 'a' } } }],
    [{ next: { next: { name: {} } } }],
  );
});

test('nullable, in each of its spellings', async () => {
  const schema = object({
    a: { ...STRING, enum: ['x'], nullable: true },
    b: { allOf: [ref('Name')], nullable: true },
    c: { ...ref('Name'), nullable: true },
    d: { ...STRING, 'x-nullable': true },
    e: { type: ['string', null] },
    plain: ref('Name'),
  });
  const written = await expectBodies(
    schema,
    { schemas: { Name: STRING } },
    [{ a: null, b: null, c: null, d: null, e: null }],
    [{ a: 'y' }, { b: {} }],
  );
  expect(JSON.stringify(written)).not.toContain('nullable');
});

test('a readOnly property is neither offered nor required, wherever it is marked', async () => {
  const schemas = {
    Id: { ...STRING, readOnly: true },
    Base: object({ id: ref('Id'), created: STRING, name: STRING }, { required: ['id', 'created', 'name'] }),
    Pet: { allOf: [ref('Base'), object({ created: { readOnly: true } }), { required: ['id'] }] },
  };
  const schema = object({ pet: ref('Pet'), base: ref('Base') });
  const valid = [{ pet: { name: 'a' }, base: { name: 'a', created: 'now' } }];
  await expectBodies(schema, { schemas }, valid, [
    { pet: {} },
    { pet: { name: 'a', id: '1' } },
    { pet: { name: 'a', created: 'now' } },
    { base: { name: 'a' } },
  ]);
});

test('the keywords beside a $ref count from OpenAPI 3.1 on', async () => {
  const [schema, schemas] = [object({ a: { ...ref('Name'), maxLength: 1 } }), { Name: STRING }];
  await expectBodies(schema, { schemas }, [{ a: 'long' }], []);
  await expectBodies(schema, { schemas, openapi: '3.1.0' }, [{ a: 'l' }], [{ a: 'long' }]);
});

test('an $anchor can be referred to', async () => {
  await expectBodies(
    { $ref: '#name' },
    { openapi: '3.1.0', schemas: { Name: { ...STRING, $anchor: 'name' } } },
    ['a'],
    [{}],
  );
});

test('a closed class takes the fields of its parent, unless it only narrows them', async () => {
  const closed = { additionalProperties: false };
  const schemas = { Base: object({ a: STRING, b: STRING }, closed) };
  await expectBodies(
    object({ c: STRING }, { ...closed, allOf: [ref('Base')] }),
    { schemas },
    [{ a: '', c: '' }],
    [{ d: '' }, { a: {} }],
  );
  await expectBodies(object({ a: {} }, { ...closed, allOf: [ref('Base')] }), { schemas }, [{ a: '' }], [{ b: '' }]);
});

test('common mistakes are read as they were meant', async () => {
  const schema = object({
    code: { ...STRING, enum: [1, 2], required: true },
    size: { type: 'integer', minimum: '0', exclusiveMinimum: true, maxLength: -1 },
    tags: { type: 'array', items: STRING, enum: ['a'] },
    day: { type: 'date' },
  });
  await expectBodies(
    schema,
    {},
    [{ code: '1', size: 1, tags: ['a'], day: 'x' }],
    [{}, { code: '1', size: 0 }, { code: '1', tags: ['b'] }],
  );
});

test('a body that lists properties is an object, even with no type', async () => {
  await expectBodies({ properties: { a: STRING } }, {}, [{ a: '' }], [7, null]);
});

test('a bound that is no number is told to the model', async () => {
  const { properties } = await expectBodies({ type: 'integer', maximum: '1,000' }, {}, [5], []);
  expect(properties.body).toEqual({ type: 'integer', description: 'Its maximum is 1,000.' });
});

describe('a discriminator', () => {
  const pets = {
    Cat: object({ kind: STRING, lives: { maximum: 9 } }),
    Dog: object({ kind: STRING, lives: { maximum: 1 } }),
  };
  const oneOf = [ref('Cat'), ref('Dog')];

  test('tells overlapping branches apart, by their names', async () => {
    const schema = { oneOf, discriminator: { propertyName: 'kind' } };
    await expectBodies(
      schema,
      { schemas: pets },
      [
        { kind: 'Cat', lives: 9 },
        { kind: 'Dog', lives: 1 },
      ],
      [{ kind: 'Dog', lives: 9 }, { kind: 'Fox' }, {}],
    );
  });

  test('follows its mapping, and its default', async () => {
    const discriminator = { propertyName: 'kind', mapping: { cat: 'Cat', kitten: ref('Cat').$ref, gone: 'Gone' } };
    await expectBodies(
      { oneOf, discriminator },
      { schemas: pets },
      [{ kind: 'kitten', lives: 9 }, { kind: 'Dog' }],
      [{ kind: 'gone' }],
    );
    const withDefault = { oneOf, discriminator: { ...discriminator, defaultMapping: 'Dog' } };
    await expectBodies(withDefault, { schemas: pets }, [{}, { kind: 'fox', lives: 1 }], [{ kind: 'fox', lives: 9 }]);
  });

  test("leaves alone a branch that lists its tag's values", async () => {
    const schemas = { ...pets, Cat: object({ kind: { enum: ['cat'] } }) };
    await expectBodies(
      { oneOf, discriminator: { propertyName: 'kind' } },
      { schemas },
      [{ kind: 'cat' }],
      [{ kind: 'gone' }],
    );
  });

  test.each([
    ['Swagger', { swagger: '2.0' }, { discriminator: 'kind' }],
    ['OpenAPI', {}, { discriminator: { propertyName: 'kind' } }],
    [
      'OpenAPI, with a union that loops',
      {},
      { discriminator: { propertyName: 'kind' }, oneOf: [ref('Dog'), ref('Puppy')] },
    ],
  ])('on a parent offers its subtypes, in %s', async (_, top, fields) => {
    const to = (name) => (top.swagger ? { $ref: `#/definitions/${name}` } : ref(name));
    const schemas = {
      Pet: object({ kind: STRING, name: STRING }, { required: ['kind', 'name'], ...fields }),
      Dog: { allOf: [to('Pet'), object({ bark: { type: 'boolean' } })] },
      Puppy: { allOf: [to('Dog'), object({ weeks: { type: 'integer' } })] },
    };
    const valid = [
      { kind: 'Dog', name: 'a', bark: true },
      { kind: 'Puppy', name: 'a', bark: true, weeks: 2 },
    ];
    const invalid = [{ kind: 'Dog', name: 'a', weeks: 2 }, { kind: 'Dog' }, { kind: 'Fox', name: 'a' }];
    await expectBodies(to('Pet'), { ...top, schemas }, valid, invalid);
    await expectBodies({ allOf: [to('Pet')], description: 'A pet.' }, { ...top, schemas }, valid, invalid);
  });
});

describe('a pattern', () => {
  test('is checked in linear time', async () => {
    await expectBodies({ ...STRING, pattern: '^(a+)+$' }, {}, ['aaa'], [`${'a'.repeat(5000)}!`]);
  });

  test.each(['^(a+)+\\1$', '\\A\\w+\\z', '^\\p{Alnum}+$', '^b++$', '/^b+$/', '['])(
    'such as %s is only told to the model',
    async (pattern) => {
      const { properties } = await expectBodies({ ...STRING, pattern }, {}, ['b'], []);
      expect(properties.body).toEqual({ type: 'string', description: `It should match the pattern ${pattern}` });
    },
  );
});

test('branches of a oneOf may overlap, unless each requires a field of its own', async () => {
  const statusOf = async (choice, pet) =>
    (await (await connect(documentWith(bodyOf(object({ pet: choice }))))).call({ body: { pet } })).status;
  const [cat, dog] = [object({ name: STRING, lives: STRING }), object({ name: STRING, breed: STRING })];
  const requiring = (schema, ...required) => ({ ...schema, required });
  const cases = [
    [{ oneOf: [cat, dog] }, { name: 'Tom', lives: '9' }, 'ok'],
    [{ oneOf: [cat, dog] }, { name: 7 }, 'invalid'],
    [{ oneOf: [requiring(cat, 'name'), requiring(dog, 'name', 'breed')] }, { name: 'Rex', breed: 'pug' }, 'ok'],
    [{ oneOf: [{ type: 'integer' }, { type: 'number' }] }, 1, 'ok'],
    [{ oneOf: [{ type: 'integer' }, { type: 'number' }], anyOf: [{ minimum: 5 }] }, 1, 'invalid'],
    [{ oneOf: [requiring(cat, 'lives'), requiring(dog, 'breed')] }, { lives: '9', breed: 'pug' }, 'invalid'],
  ];
  for (const [choice, pet, status] of cases) expect([choice, await statusOf(choice, pet)]).toEqual([choice, status]);
});
