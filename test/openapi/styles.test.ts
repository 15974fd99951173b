import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { BASE, connect, documentWith, object, STRING } from './api.ts';

const VALUES = ['blue', ['blue', 'black'], { R: 100, G: 200 }];
const withParameter = (parameter, top = {}) =>
  connect(
    documentWith(
      { parameters: [{ name: 'color', ...(!top.swagger && !parameter.content && { schema: {} }), ...parameter }] },
      { method: 'get', path: parameter.in === 'path' ? '/things/{color}' : '/things', ...top },
    ),
  );
const WRITTEN = {
  path: ({ url }) => url.slice(`${BASE}/things/`.length),
  query: ({ url }) => url.split('?')[1] ?? '',
  header: ({ headers }) => headers.get('color'),
  cookie: ({ headers }) => headers.get('cookie'),
};

test.each([
  ['path', undefined, undefined, ['blue', 'blue,black', 'R,100,G,200']],
  ['path', 'simple', true, ['blue', 'blue,black', 'R=100,G=200']],
  ['path', 'label', false, ['.blue', '.blue,black', '.R,100,G,200']],
  ['path', 'label', true, ['.blue', '.blue.black', '.R=100.G=200']],
  ['path', 'matrix', false, [';color=blue', ';color=blue,black', ';color=R,100,G,200']],
  ['path', 'matrix', true, [';color=blue', ';color=blue;color=black', ';R=100;G=200']],
  ['query', undefined, undefined, ['color=blue', 'color=blue&color=black', 'R=100&G=200']],
  ['query', 'form', false, ['color=blue', 'color=blue,black', 'color=R,100,G,200']],
  ['query', 'spaceDelimited', undefined, ['color=blue', 'color=blue%20black', 'color=R%20100%20G%20200']],
  ['query', 'pipeDelimited', undefined, ['color=blue', 'color=blue%7Cblack', 'color=R%7C100%7CG%7C200']],
  ['query', 'pipeDelimited', true, ['color=blue', 'color=blue&color=black', 'R=100&G=200']],
  [
    'query',
    'deepObject',
    true,
    ['color=blue', 'color%5B0%5D=blue&color%5B1%5D=black', 'color%5BR%5D=100&color%5BG%5D=200'],
  ],
  ['header', undefined, undefined, ['blue', 'blue,black', 'R,100,G,200']],
  ['header', 'simple', true, ['blue', 'blue,black', 'R=100,G=200']],
  ['cookie', 'form', false, ['color=blue', 'color=blue,black', 'color=R,100,G,200']],
  ['cookie', undefined, undefined, ['color=blue', 'color=blue; color=black', 'R=100; G=200']],
  ['cookie', 'cookie', undefined, ['color=blue', 'color=blue; color=black', 'R=100; G=200']],
])('in a %s, style %s, explode %s', async (location, style, explode, expected) => {
  const { send } = await withParameter({ in: location, style, explode });
  const written = [];
  for (const color of VALUES) written.push(WRITTEN[location](await send({ color })));
  expect(written).toEqual(expected);
});

test.each([
  ['query', undefined, 'color=a,b'],
  ['query', 'csv', 'color=a,b'],
  ['query', 'ssv', 'color=a%20b'],
  ['query', 'tsv', 'color=a%09b'],
  ['query', 'pipes', 'color=a%7Cb'],
  ['query', 'multi', 'color=a&color=b'],
  ['path', 'pipes', 'a%7Cb'],
  ['header', 'ssv', 'a b'],
])("Swagger's list in a %s, as %s", async (location, collectionFormat, expected) => {
  const { send, call } = await withParameter(
    { in: location, type: 'array', items: STRING, collectionFormat },
    { swagger: '2.0' },
  );
  expect(WRITTEN[location](await send({ color: ['a', 'b'] }))).toBe(expected);
  expect((await call({ color: [{}] })).status).toBe('invalid');
});

test.each([
  [{}, false, 'color=false'],
  [{}, 0, 'color=0'],
  [{}, '', 'color='],
  [{}, null, ''],
  [{}, 'a b+c&d=é#', 'color=a%20b%2Bc%26d%3D%C3%A9%23'],
  [{}, [{ a: 1 }], 'color=%7B%22a%22%3A1%7D'],
  [{ explode: false }, ['a,b', 'c'], 'color=a%2Cb,c'],
  [{ allowReserved: true }, 'a/b:c%20&d#e+100%', 'color=a/b:c%20%26d%23e%2B100%25'],
  [{ style: 'deepObject' }, { a: [{ b: 1 }] }, 'color%5Ba%5D%5B0%5D%5Bb%5D=1'],
  [{ content: { 'application/json': { schema: {} } } }, { a: [1] }, 'color=%7B%22a%22%3A%5B1%5D%7D'],
  [{ content: { 'application/json': { schema: STRING } } }, 'a', 'color=%22a%22'],
])('in a query, %j writes %j', async (fields, color, expected) => {
  const { send } = await withParameter({ in: 'query', ...fields });
  expect(WRITTEN.query(await send({ color }))).toBe(expected);
});

test("OpenAPI 3.2's querystring is the whole query", async () => {
  const content = { 'application/x-www-form-urlencoded': { schema: object({ q: STRING, n: { type: 'array' } }) } };
  const { send } = await withParameter({ in: 'querystring', content }, { openapi: '3.2.0' });
  expect(WRITTEN.query(await send({ color: { q: 'a b', n: [1, 2] } }))).toBe('q=a%20b&n=1&n=2');
});

test('an item that holds its delimiter is refused, since it would arrive as two', async () => {
  const { call, requests } = await withParameter({ in: 'query', style: 'pipeDelimited' });
  expect(await call({ color: ['a|b'] })).toMatchObject({
    status: 'failed',
    text: 'This call was not run: color has an item that holds "|", which separates its items.',
  });
  expect(requests).toEqual([]);
});

test('a required list is not dropped for being empty', async () => {
  const { call, requests } = await withParameter({ in: 'query', required: true });
  expect([(await call({ color: [] })).status, requests]).toEqual(['failed', []]);
});

test('any text arrives as it was given, in its own place, or is refused', async () => {
  const parameters = ['path', 'query', 'header', 'cookie'].map((location) => ({
    in: location,
    name: location,
    schema: STRING,
  }));
  const { call, requests } = await connect(documentWith({ parameters }, { method: 'get', path: '/a/{path}/b' }));
  const text = fc.string({ unit: fc.constantFrom(...'./\\%2e?#&=;, +\r\n\té@:'), maxLength: 5 });
  let sent = 0;
  for (const [value, header] of fc.sample(fc.tuple(text, fc.constantFrom('a;b', 'x', 'y', 'a\r\nb: c')), {
    seed: 1,
    numRuns: 400,
  })) {
    const { status } = await call({ path: value, query: value, cookie: value, header });
    expect(status).toBe(['', '.', '..'].includes(value) || header.includes('\n') ? 'failed' : 'ok');
    if (status !== 'ok') continue;
    const { url, headers } = requests[sent++];
    const { pathname, searchParams } = new URL(url);
    expect(pathname.split('/').map(decodeURIComponent)).toEqual(['', 'v1', 'a', value, 'b']);
    expect([...searchParams]).toEqual([['query', value]]);
    expect(headers.get('cookie').split(/[;=]/).map(decodeURIComponent)).toEqual(['cookie', value]);
    expect(headers.get('header')).toBe(header);
  }
  expect(requests).toHaveLength(sent);
});

describe('arguments', () => {
  test("are the path's parameters and the operation's, which win", async () => {
    const document = documentWith(
      { parameters: [{ $ref: '#/components/parameters/n' }] },
      { method: 'get', path: '/things/{id}' },
    );
    document.components.parameters = {
      n: { in: 'query', name: 'n', required: true, description: 'How many.', schema: { type: 'integer' } },
    };
    document.paths['/things/{id}'].parameters = [
      { in: 'query', name: 'n', schema: STRING },
      { in: 'path', name: 'unused', schema: STRING },
    ];
    const { tools } = await connect(document);
    expect(tools[0].inputSchema).toEqual({
      type: 'object',
      properties: { n: { type: 'integer', description: 'How many.' }, id: STRING },
      required: ['n', 'id'],
      additionalProperties: false,
    });
  });

  test('of one name are told apart by their place', async () => {
    const parameters = [
      ['query', 'id'],
      ['path', 'id'],
      ['query', 'body'],
    ].map(([location, name]) => ({ in: location, name, schema: STRING }));
    const requestBody = { content: { 'application/json': {} } };
    const { send } = await connect(documentWith({ parameters, requestBody }, { path: '/things/{id}' }));
    const request = await send({ id: 'p', id_query: 'q', body_query: 'r', body: 's' });
    expect([request.url, await request.json()]).toEqual([`${BASE}/things/p?id=q&body=r`, 's']);
  });

  test("keep a path's fixed query, and drop its fragment", async () => {
    const parameters = [{ in: 'query', name: 'n', schema: STRING }];
    const { send } = await connect(documentWith({ parameters }, { path: '/things?do=list&of={kind}#Second' }));
    expect((await send({ n: '1', kind: 'a&b' })).url).toBe(`${BASE}/things?do=list&of=a%26b&n=1`);
  });
});
