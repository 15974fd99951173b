import { expect, test } from 'vitest';
import { bodyOf, connect, documentWith, object, ref, STRING } from './api.ts';

const FORM = 'application/x-www-form-urlencoded';
const MULTIPART = 'multipart/form-data';
const FILE = { type: 'string', format: 'binary' };
const PNG = 'data:image/png;name=..%2Flogo.png;base64,iVBORw==';

async function sent(operation, body, top = {}) {
  const request = await (await connect(documentWith(operation, top))).send({ body });
  return [request.headers.get('content-type'), await request.text()];
}

test.each([
  ['application/json', {}, { a: [1, null] }, 'application/json', '{"a":[1,null]}'],
  ['application/json', { type: 'array' }, [1], 'application/json', '[1]'],
  ['application/json', { ...STRING, nullable: true }, null, 'application/json', 'null'],
  ['application/merge-patch+json', {}, { a: null }, 'application/merge-patch+json', '{"a":null}'],
  ['*/*', object({ a: STRING }), { a: 'b' }, 'application/json', '{"a":"b"}'],
  ['text/plain', STRING, 'héllo', 'text/plain', 'héllo'],
  ['text/plain', STRING, 'data:;base64,aGk=', 'text/plain', 'data:;base64,aGk='],
  ['application/xml', object({ a: STRING }), '<a/>', 'application/xml', '<a/>'],
  ['application/octet-stream', FILE, 'data:;base64,aGk=', 'application/octet-stream', 'hi'],
  ['application/x-ndjson', object({ a: {} }), [{ a: 1 }, { a: 2 }], 'application/x-ndjson', '{"a":1}\n{"a":2}\n'],
  [FORM, {}, { a: 'x y&z', b: [1, 2], c: { d: 1 } }, FORM, 'a=x%20y%26z&b=1&b=2&c=%7B%22d%22%3A1%7D'],
])('%s with the schema %j', async (type, schema, body, ...expected) => {
  expect(await sent(bodyOf(schema, type), body)).toEqual(expected);
});

test('JSON is chosen where there is a choice, and an optional body may be left out', async () => {
  const content = { 'application/xml': {}, [FORM]: {}, 'application/json': {} };
  expect(await sent({ requestBody: { content } }, { a: 1 })).toEqual(['application/json', '{"a":1}']);
  expect(await sent({ requestBody: { content } }, undefined)).toEqual([null, '']);
});

test("a form follows each field's encoding", async () => {
  const encoding = {
    items: { style: 'deepObject', explode: true },
    tags: { explode: false },
    id: { contentType: 'application/json' },
  };
  const [, text] = await sent(bodyOf({}, FORM, encoding), { items: [{ price: 'p' }], tags: ['a', 'b'], id: 'x' });
  expect(decodeURIComponent(text)).toBe('items[0][price]=p&tags=a,b&id="x"');
});

test('an exploded object in a form cannot pose as another field', async () => {
  const schema = object({ amount: { maximum: 5 }, extra: { type: 'object' } });
  const { call } = await connect(documentWith(bodyOf(schema, FORM, { extra: { explode: true } })));
  expect((await call({ body: { amount: 1, extra: { amount: 900 } } })).text).toContain('has the key "amount"');
  expect((await call({ body: { extra: { amount: 900 } } })).text).toContain('has the key "amount"');
});

test('multipart carries text, JSON and files', async () => {
  const schemas = {
    Upload: object({ title: STRING, meta: { type: 'object' }, tags: {}, files: { type: 'array', items: FILE } }),
  };
  const encoding = { files: { contentType: 'text/csv, text/plain' } };
  const { send } = await connect(documentWith(bodyOf(ref('Upload'), MULTIPART, encoding), { schemas }));
  const request = await send({ body: { title: 'é\r\n--', meta: { a: 1 }, tags: ['a', 'b'], files: ['1,2', PNG] } });
  expect(await request.clone().text()).toContain('name="meta"\r\nContent-Type: application/json\r\n\r\n{"a":1}\r\n');
  const form = await request.formData();
  expect([form.get('title'), form.getAll('tags')]).toEqual(['é\r\n--', ['a', 'b']]);
  const files = form
    .getAll('files')
    .map(async (file) => [file.name, file.type, [...new Uint8Array(await file.arrayBuffer())]]);
  expect(await Promise.all(files)).toEqual([
    ['files', 'text/csv', [49, 44, 50]],
    ['logo.png', 'image/png', [137, 80, 78, 71]],
  ]);
});

test("a field's name cannot add a header to its part, and a damaged file is not sent", async () => {
  const { send, call } = await connect(
    documentWith(bodyOf(object({ file: FILE }, { additionalProperties: true }), MULTIPART)),
  );
  expect(await (await send({ body: { 'a"\r\nX: y': '1' } })).text()).toContain('name="a%22%0D%0AX: y"\r\n\r\n1');
  expect((await call({ body: { file: 'data:image/png;base64,iVBOR...' } })).text).toContain('not valid base64');
});

test('in OpenAPI 3.1, contentMediaType marks a file', async () => {
  const schema = object({ file: { type: 'string', contentMediaType: 'image/svg+xml' } });
  const [, text] = await sent(bodyOf(schema, MULTIPART), { file: '<svg/>' }, { openapi: '3.1.0' });
  expect(text).toContain('filename="file"\r\nContent-Type: image/svg+xml\r\n\r\n<svg/>');
});

test("Swagger's body and formData parameters are the body", async () => {
  const top = { swagger: '2.0', schemas: { Pet: object({ name: STRING }) } };
  const whole = { in: 'body', name: 'pet', schema: { $ref: '#/definitions/Pet' } };
  const tags = { in: 'formData', name: 'tags', type: 'array', items: STRING, required: true };
  const file = { in: 'formData', name: 'photo', type: 'file' };
  expect(await sent({ parameters: [whole] }, { name: 'Rex' }, top)).toEqual(['application/json', '{"name":"Rex"}']);
  expect(await sent({ parameters: [tags] }, { tags: ['a', 'b'] }, top)).toEqual([FORM, 'tags=a,b']);
  await expect(sent({ parameters: [tags] }, {}, top)).rejects.toThrow(/invalid.*tags/s);
  const request = await (await connect(documentWith({ parameters: [tags, file] }, top))).send({
    body: { tags: ['a', 'b'], photo: PNG },
  });
  const form = await request.formData();
  expect([form.get('tags'), form.get('photo').size]).toEqual(['a,b', 4]);
});
