import { expect, test } from 'vitest';
import { BASE, bodyOf, connect, documentWith } from './api.ts';

const FORM = 'application/x-www-form-urlencoded';
const DEEP = { style: 'deepObject', explode: true };

const deleting = (fields, options) =>
  connect(
    documentWith({ parameters: [{ in: 'query', name: 'ids', schema: {}, ...fields }] }, { method: 'delete' }),
    options,
  );
const patching = (type, encoding) => connect(documentWith(bodyOf({}, type, { tags: encoding }), { method: 'patch' }));

test.each([
  [{}, []],
  [{}, {}],
  [{}, [null]],
  [{}, { owner: null }],
  [DEEP, { status: 'old', in: [] }],
])('a write is not sent without a part of its filter: %j, %j', async (fields, ids) => {
  const { call, requests } = await deleting(fields);
  expect(await call({ ids })).toMatchObject({ status: 'failed', text: expect.stringContaining('ids holds null or') });
  expect(requests).toEqual([]);
});

test.each([
  ['a list that can be written empty', { explode: false }, {}, [], '?ids='],
  ['JSON', { schema: undefined, content: { 'application/json': {} } }, {}, [], '?ids=%5B%5D'],
  ['null, which stands for no parameter', {}, {}, null, ''],
  ['an empty list in a read', {}, { reads: ['op'] }, [], ''],
])('%s is sent', async (_, fields, options, ids, query) => {
  const { send } = await deleting(fields, options);
  expect((await send({ ids })).url).toBe(`${BASE}/things${query}`);
});

test.each([
  [FORM, {}, null],
  [FORM, {}, []],
  [FORM, DEEP, { colour: null }],
  ['multipart/form-data', {}, []],
])('a PATCH does not pass for having cleared a field that was dropped: %s, %j, %j', async (type, encoding, tags) => {
  const { call, requests } = await patching(type, encoding);
  const outcome = await call({ body: { name: 'a', tags } });
  expect(outcome).toMatchObject({ status: 'failed', text: expect.stringContaining('body field "tags" holds null') });
  expect(requests).toEqual([]);
});

test.each([
  [FORM, { tags: { a: null } }, 'tags=%7B%22a%22%3Anull%7D'],
  [FORM, { tags: '' }, 'tags='],
  ['application/json', { tags: [] }, '{"tags":[]}'],
])('a PATCH as %s carries %j', async (type, body, sent) => {
  const { send } = await patching(type, {});
  expect(await (await send({ body })).text()).toBe(sent);
});
