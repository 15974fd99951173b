import { describe, expect, test } from 'vitest';
import { BASE, bodyOf, connect, documentWith, object, STRING } from './api.ts';

const FORM = 'application/x-www-form-urlencoded';
const MULTIPART = 'multipart/form-data';
const DEEP = { style: 'deepObject', explode: true };
const AS_JSON = { schema: undefined, content: { 'application/json': {} } };

function withParameter(method, fields) {
  const parameters = [{ in: 'query', name: 'ids', schema: {}, ...fields }];
  return connect(documentWith({ parameters }, { method, path: fields.in === 'path' ? '/things/{ids}' : '/things' }));
}
const withBody = (method, type, tags) => connect(documentWith(bodyOf({}, type, { tags }), { method }));

async function expectRefusal({ call, requests }, args, place) {
  const { status, text } = await call(args);
  expect([status, requests]).toEqual(['failed', []]);
  expect(text).toContain(`null or an empty list or object in "${place}"`);
  expect(text).toContain('send "" if its schema allows');
}

describe.each(['get', 'delete'])('a parameter of a %s', (method) => {
  test.each([
    [{}, [], 'ids'],
    [{}, {}, 'ids'],
    [{}, [null], 'ids'],
    [{}, { owner: null }, 'ids'],
    [{ explode: false }, [1, null], 'ids'],
    [{ required: true }, null, 'ids'],
    [DEEP, { status: 'old', in: [] }, 'ids[in]'],
    [{ in: 'header' }, [1, null], 'ids'],
    [{ in: 'header', explode: true }, { a: 1, b: null }, 'ids'],
    [{ in: 'path' }, [1, null], 'ids'],
    [{ in: 'path', style: 'matrix', explode: true }, { a: 1, b: null }, 'ids'],
    [{ in: 'cookie' }, [], 'ids'],
    [{ in: 'querystring', content: { [FORM]: {} } }, { a: 1, b: [] }, 'b'],
  ])('is not sent without a part of it: %j, %j', async (fields, ids, place) => {
    await expectRefusal(await withParameter(method, fields), { ids }, place);
  });

  test.each([
    [{ explode: false }, [], '?ids='],
    [AS_JSON, [], '?ids=%5B%5D'],
    [AS_JSON, null, '?ids=null'],
  ])('is sent where it can be written: %j, %j', async (fields, ids, query) => {
    const { send } = await withParameter(method, fields);
    expect((await send({ ids })).url).toBe(`${BASE}/things${query}`);
  });
});

test.each(['query', 'header', 'cookie'])('null for an optional %s parameter is no value only in a read', async (at) => {
  await expectRefusal(await withParameter('delete', { in: at }), { ids: null }, 'ids');
  const { url, headers } = await (await withParameter('get', { in: at })).send({ ids: null });
  expect([url, [...headers.keys()]]).toEqual([`${BASE}/things`, ['accept']]);
});

describe.each(['post', 'put', 'patch'])('the body of a %s', (method) => {
  test.each([
    [FORM, {}, null, 'tags'],
    [FORM, {}, [], 'tags'],
    [FORM, { explode: false }, null, 'tags'],
    [FORM, DEEP, {}, 'tags'],
    [FORM, DEEP, { colour: null }, 'tags[colour]'],
    [MULTIPART, {}, [], 'tags'],
    [MULTIPART, {}, ['a', null], 'tags'],
    [MULTIPART, DEEP, { sizes: [] }, 'tags[sizes]'],
  ])('is not sent without a field that it clears: %s, %j, %j', async (type, encoding, tags, place) => {
    await expectRefusal(await withBody(method, type, encoding), { body: { name: 'a', tags } }, place);
  });

  test.each([
    [FORM, {}, { a: null }, 'tags=%7B%22a%22%3Anull%7D'],
    [FORM, DEEP, '', 'tags='],
    [FORM, { explode: false }, [], 'tags='],
    [FORM, { contentType: 'application/json' }, null, 'tags=null'],
    [MULTIPART, { contentType: 'application/json' }, null, 'application/json\r\n\r\nnull\r\n'],
    ['application/json', {}, [], '{"tags":[]}'],
  ])('carries what can be written: %s, %j, %j', async (type, encoding, tags, sent) => {
    const { send } = await withBody(method, type, encoding);
    expect(await (await send({ body: { tags } })).text()).toContain(sent);
  });
});

test('null is not sent as the text "null"', async () => {
  const api = await connect(documentWith(bodyOf({ ...STRING, nullable: true }, 'text/plain')));
  await expectRefusal(api, { body: null }, 'body');
});

test('the null with which a strict API leaves a field out is not refused', async () => {
  const nullable = { ...STRING, nullable: true };
  const fields = object({ name: STRING, note: nullable, tags: { type: 'array', items: STRING } });
  const parameters = [{ in: 'query', name: 'mode', schema: nullable }];
  const { toolbox, requests } = await connect(documentWith({ parameters, ...bodyOf(fields, FORM) }));
  const answer = (call_id, fields_to_change) => {
    const args = { fields_to_change: [], mode: null, body: { fields_to_change, name: 'a', note: null, tags: null } };
    const output = [{ type: 'function_call', call_id, name: 'op', arguments: JSON.stringify(args) }];
    return toolbox.for('openai-responses').answer({ id: call_id, output });
  };
  expect((await answer('1', ['name'])).outcomes).toMatchObject([{ status: 'ok' }]);
  expect((await answer('2', ['name', 'note'])).outcomes).toMatchObject([{ status: 'failed' }]);
  expect([requests.length, requests[0].url, await requests[0].text()]).toEqual([1, `${BASE}/things`, 'name=a']);
});
