import { compileTools, createToolbox, defineTool, dialects, runLoop } from 'toolcrib';
import { memoryStore } from 'toolcrib/store';
import { describe, expect, test } from 'vitest';
import { modelOver, responseOf } from '../support/fake-api.ts';
import paused from './paused-by-0.1.0.json' with { type: 'json' };
import { compile, object } from './support.ts';

const integer = { type: 'integer' };
const textOrNull = { type: ['string', 'null'] };
const ticket = object({ id: integer, limit: integer, note: textOrNull }, { required: ['id'] });

describe('where an optional field may be null', () => {
  const { schema, encode, decode } = compile(ticket);

  test('a strict object starts with a list of the optional fields that the call sets', () => {
    expect(JSON.stringify(schema)).toBe(
      JSON.stringify({
        ...object({
          fields_to_change: { type: 'array', items: { type: 'string', enum: ['limit', 'note'] } },
          id: integer,
          limit: { type: ['integer', 'null'] },
          note: textOrNull,
        }),
        additionalProperties: false,
      }),
    );
    expect(encode({ id: 1, note: null })).toEqual({ fields_to_change: ['note'], id: 1, limit: null, note: null });
  });

  test.each([
    [{ fields_to_change: ['note'], limit: null, note: null }, { note: null }],
    [{ fields_to_change: ['limit'], limit: 0, note: null }, { limit: 0 }],
    [{ fields_to_change: ['id'], limit: null, note: null }, {}],
    [
      { fields_to_change: [], limit: 5, note: '<null>' },
      { limit: 5, note: '<null>' },
    ],
    [{ fields_to_change: '["note"]', note: null }, { note: null }],
    [{ limit: null, note: 'Soon' }, { note: 'Soon' }],
  ])('%j is %j', (sent, args) => {
    expect(decode({ id: 1, ...sent }).args).toStrictEqual({ id: 1, ...args });
  });

  test.each([
    [{ note: null }, 'fields_to_change: give this list'],
    [{ note: '<null>' }, 'fields_to_change: give this list'],
    [{ fields_to_change: ['notes'], note: null }, 'fields_to_change[0]: got "notes", expected one of "limit", "note"'],
    [{ fields_to_change: 'note', note: null }, 'fields_to_change: got "note", expected an array'],
    [{ fields_to_change: ['note'] }, 'note: give it a value, or take it out of fields_to_change'],
    [{ fields_to_change: ['limit'], limit: null, note: null }, 'limit: give it a value'],
  ])('%j has two readings, and is refused', (sent, reason) => {
    expect(decode({ id: 1, ...sent }).error).toContain(reason);
  });

  test('an untyped field can be cleared with a plain null too', () => {
    const { decode } = compile(object({ value: {} }, { required: [] }));
    expect(decode({ fields_to_change: ['value'], value: null }).args).toEqual({ value: null });
    expect(decode({ fields_to_change: [], value: null }).args).toEqual({});
  });

  test("the list keeps clear of the author's own keys", () => {
    const args = { fields_to_change: 3, note: null };
    const named = compile(object({ fields_to_change: integer, note: textOrNull }, { required: [] }));
    expect(named.encode(args)).toEqual({ fields_to_change_2: ['fields_to_change', 'note'], ...args });
    const open = compile({ ...ticket, additionalProperties: integer }, 'gemini', { dialect: { optional: false } });
    expect(open.decode(open.encode({ id: 1, ...args })).args).toEqual({ id: 1, ...args });
  });

  test('a null that the model could have left out is not dropped for being unlisted', () => {
    const plan = [{ name: 'tool', strict: true, nullable: [0], version: 2 }];
    const { schema, decode } = compile(object({ note: textOrNull, due: textOrNull }, { required: [] }), 'anthropic', {
      plan,
    });
    expect(schema.required).toEqual(['fields_to_change', 'note']);
    expect(decode({ fields_to_change: [], note: null, due: null }).error).toContain('due: leave it out, or add it to');
    expect(decode({ fields_to_change: ['due'], note: null, due: null }).args).toEqual({ due: null });
    expect(decode({ fields_to_change: [], note: null }).args).toEqual({});
  });

  test('there is no list if the API has optionals, or no field may be null', () => {
    expect(compile(ticket, 'anthropic').schema).toEqual({ ...ticket, additionalProperties: false });
    expect(compile(object({ limit: integer }, { required: [] })).schema.required).toEqual(['limit']);
  });
});

describe('a conversation that 0.1.0 paused', () => {
  test.each([
    ['strict', undefined, { id: 8, assignee: null, points: '<null>', extra: null }],
    ['llamaCpp', dialects.llamaCpp, { id: 8, points: null }],
  ])('keeps its %s tools, and its calls mean what they did', async (name, dialect, args) => {
    const ran = [];
    const toolbox = createToolbox({
      tools: [defineTool({ ...paused.definition, run: (args) => ran.push(args) })],
      rules: [{ tools: '*', action: 'allow' }],
      store: memoryStore(),
    });
    const turns = [{ text: 'Done.' }, { calls: [{ name: 'update_ticket', args }] }, { text: 'Done.' }];
    const sent = [];
    async function fetch(_, { body }) {
      sent.push(JSON.stringify(JSON.parse(body).tools));
      return Response.json(responseOf('openai-chat', turns.shift()));
    }
    const options = { model: modelOver('openai-chat', fetch, { dialect }), toolbox, caller: { id: 'ann' } };
    const { conversation } = await runLoop({ ...options, conversation: paused[name] });
    await runLoop({ ...options, conversation: JSON.parse(JSON.stringify(conversation)), prompt: 'Now ticket 8.' });

    expect(ran).toStrictEqual([
      { id: 7, assignee: null, extra: { a: 1 } },
      { id: 8, points: null },
    ]);
    expect(sent).toEqual(Array(3).fill(JSON.stringify(paused[name].tools)));
  });

  test('is told from one of a later release, which is refused', () => {
    const plan = [{ name: 'update_ticket', strict: true, version: 3 }];
    expect(() => compileTools([paused.definition], 'openai-chat', { plan })).toThrow('Upgrade toolcrib');
  });
});
