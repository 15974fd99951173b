import { bindTools, compileTools, parseTools } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { define } from './support.ts';

const run = () => 'done';
const definition = { name: 'get_order', description: '', effect: 'read', inputSchema: { type: 'object' } };

describe('a field that is not known', () => {
  const TAKERS = [
    ['defineTool', (fields) => define(fields)],
    ['a definition in bindTools', (fields) => bindTools([{ ...definition, ...fields }], { get_order: { run } })],
    ['a handler in bindTools', (fields) => bindTools([definition], { get_order: { run, ...fields } })],
    ['a definition in compileTools', (fields) => compileTools([{ ...definition, ...fields }], 'anthropic')],
  ];

  test.each(TAKERS)('is refused by %s', (_, take) => {
    expect(() => take({ priority: 3 })).toThrow('"get_order" has the unknown field "priority". ');
    expect(() => take({ timeot: 3 })).toThrow('Did you mean "timeout"?');
    expect(() => take({ execute: run })).toThrow('Did you mean "run"?');
    expect(() => take({ needsApproval: true })).toThrow("give the toolbox a rule with action: 'ask'");
  });

  test('is refused among the options of compileTools', () => {
    expect(() => compileTools([], 'anthropic', { maxStict: 1 })).toThrow('Did you mean "maxStrict"?');
    expect(() => compileTools([], 'anthropic', { dialect: { maxDept: 1 } })).toThrow('Did you mean "maxDepth"?');
  });

  test.each([
    { name: 'a', needsApproval: true },
    { type: 'function', requires_confirmation: true, function: { name: 'a' } },
  ])('is refused in data if it asks for approval: %j', (tool) => {
    expect(() => parseTools([tool])).toThrow("a rule with action: 'ask'");
  });
});

test("a server's listing compiles as it is, and once parsed it can be spread into a tool", () => {
  const listed = { name: 'a', title: 'A', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } };
  expect(compileTools([listed], 'anthropic').entries).toHaveLength(1);
  expect(define(parseTools([listed])[0]).name).toBe('a');
});

test("a handler may repeat its definition's secrets, but not differ", () => {
  const secret = { ...definition, secrets: ['pan'] };
  expect(bindTools([secret], { get_order: { run, secrets: ['pan'] } })[0].secrets).toEqual(['pan']);
  expect(() => bindTools([secret], { get_order: { run, secrets: ['iban'] } })).toThrow('Move it to the definition');
});

describe('a name in secrets', () => {
  const inputSchema = z.object({ card_number: z.string(), owners: z.array(z.object({ birthday: z.string() })) });
  const outputSchema = { type: 'object', properties: { receipt: { type: 'string' } } };

  test.each([
    [['cardNumber'], undefined, 'Did you mean "card_number"?'],
    [['owners.brithday'], undefined, 'Did you mean "birthday"?'],
    [['reciept'], { ...outputSchema, additionalProperties: true }, 'Did you mean "receipt"?'],
    [['iban'], outputSchema, '"secrets" has "iban", which is no field of its schemas. Correct or remove it.'],
  ])('that matches nothing is an error: %j', (secrets, outputSchema, message) => {
    expect(() => define({ inputSchema, outputSchema, secrets })).toThrow(message);
    const parsed = { ...definition, inputSchema: define({ inputSchema }).inputSchema, outputSchema, secrets };
    expect(() => bindTools([parsed], { get_order: { run } })).toThrow(message);
  });

  test.each([
    [['card_number', 'owners.birthday', 'receipt'], outputSchema],
    [['iban'], undefined],
    [['card_number', 'cardNumber'], undefined],
    [['iban'], { type: 'object', properties: { details: { type: 'object' } } }],
    [['x-key'], { type: 'object', patternProperties: { '^x-': { type: 'string' } }, additionalProperties: false }],
  ])('that a field has, or may have, is accepted: %j', (secrets, outputSchema) => {
    expect(define({ inputSchema, outputSchema, secrets }).secrets).toEqual(secrets);
  });
});
