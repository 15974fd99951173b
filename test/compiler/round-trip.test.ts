import fc from 'fast-check';
import { compileTools, dialects } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { judgeTools } from '../support/dialect-judge.ts';
import { passesOpenAIUnchanged, validatorOf } from '../support/oracles.ts';
import { mutated, sampleValue, seeded } from '../support/sample-values.ts';

const SEED = Number(process.env.SEED ?? 20270102);
const RUNS = Number(process.env.RUNS ?? 80);

const key = fc.constantFrom(
  'a',
  'b',
  'c',
  'kind',
  'page[size]',
  'page_size',
  'key',
  'other_fields',
  'option_1',
  'fields_to_change',
  'say "x"',
  '__proto__',
  'x-1',
);
const some = (record) => fc.record(record, { requiredKeys: [] });
const joined = (...parts) => fc.tuple(...parts).map((all) => Object.assign({}, ...all));
const member = fc.constantFrom('a', 'A', 'b', 'say "hi"\n', '<null>', 'null', '42', 1, 1.5, true, null, [1], { a: 1 });

const leaf = fc.oneof(
  joined(
    fc.constant({ type: 'string' }),
    some({ maxLength: fc.constant(7), pattern: fc.constantFrom('^[a-z<>]*$', 'a', '^(?!a).*$') }),
  ),
  joined(
    fc.record({ type: fc.constantFrom('integer', 'number') }),
    some({ minimum: fc.constant(1), multipleOf: fc.constant(2) }),
  ),
  fc.record({
    type: fc.constantFrom(
      'string',
      'boolean',
      'null',
      'object',
      'array',
      ['string', 'null'],
      ['integer', 'string'],
      ['object', 'null'],
    ),
  }),
  fc.record({ enum: fc.uniqueArray(member, { minLength: 1, maxLength: 4 }) }),
  fc.record({ const: member }),
  fc.constantFrom({}, true, { type: 'integer', nullable: true }, { type: 'string', format: 'uri' }),
);

function schemas(refs) {
  return fc.letrec((tie) => {
    const properties = fc.uniqueArray(fc.tuple(key, tie('any')), { maxLength: 3, selector: ([name]) => name });
    const listed = properties.chain((entries) =>
      fc
        .subarray(entries.map(([name]) => name))
        .map((required) => ({ properties: Object.fromEntries(entries), required })),
    );
    const rarely = (part) => fc.oneof({ weight: 5, arbitrary: fc.constant({}) }, { weight: 1, arbitrary: part });
    const several = (part) => fc.array(part, { minLength: 1, maxLength: 3 });
    return {
      object: joined(
        fc.constantFrom({ type: 'object' }, { type: 'object' }, { type: 'object' }, {}),
        listed,
        rarely(fc.constant({ additionalProperties: false })),
        rarely(fc.record({ additionalProperties: tie('any') })),
        rarely(fc.record({ patternProperties: fc.record({ '^x-': tie('any') }) })),
        rarely(
          fc.record(
            { if: fc.record({ required: several(key) }), then: listed, else: listed },
            { requiredKeys: ['if', 'then'] },
          ),
        ),
        rarely(fc.record({ anyOf: several(fc.record({ required: fc.tuple(key) })) })),
        rarely(fc.record({ oneOf: several(listed) })),
      ),
      any: fc.oneof(
        { maxDepth: 2, depthIdentifier: 'schema' },
        leaf,
        leaf,
        tie('object'),
        joined(fc.record({ $ref: fc.constantFrom(...refs) }), rarely(fc.constant({ description: 'A part.' }))),
        fc.record({ type: fc.constant('array'), items: tie('any') }),
        joined(
          fc.record({ type: fc.constant('array'), prefixItems: several(tie('any')) }),
          some({ items: fc.oneof(fc.constant(false), leaf), minItems: fc.nat(2) }),
        ),
        fc.record({ anyOf: several(tie('any')) }),
        fc.record({ anyOf: several(tie('object')) }),
        fc.record({ oneOf: several(tie('any')) }),
        fc.record({ allOf: several(tie('object')) }),
      ),
    };
  });
}

const { object } = schemas(['#', '#/$defs/Tree', '#/$defs/Leaf']);
const inputSchemas = joined(
  fc.oneof(object, object, fc.record({ anyOf: fc.tuple(object, object) })),
  fc.record({ type: fc.constant('object'), $defs: fc.record({ Tree: object, Leaf: leaf }) }),
).map((schema) => JSON.stringify(schema));

const TARGETS = [
  ...['anthropic', 'openai-responses', 'gemini', 'ollama'].map((api) => [api, api, {}]),
  ['anthropic, non-strict', 'anthropic', { maxStrict: 0 }],
  [
    'anthropic, with few optionals to spend',
    'anthropic',
    { dialect: { requestLimits: { tools: 20, optionals: 1, unions: 16 } } },
  ],
  ['openai, non-strict', 'openai-chat', { maxStrict: 0 }],
  ['llama.cpp', 'openai-chat', { dialect: dialects.llamaCpp }],
  ['azure', 'openai-chat', { dialect: dialects.azure }],
];

describe.each(TARGETS)('generated schemas on %s', (_, api, options) => {
  test('are acceptable, and the law holds in both directions', () => {
    const tried = { forth: 0, back: 0 };
    const law = fc.property(inputSchemas, fc.nat(), (text, seed) => {
      const inputSchema = JSON.parse(text);
      const compiled = compileTools([{ name: 'tool', inputSchema }], api, options);
      const isValid = validatorOf(inputSchema);
      const random = seeded(seed);
      const samples = Array.from({ length: 8 }, () => sampleValue(inputSchema, random)).filter(isValid);
      const [entry] = compiled.entries;
      if (!entry) {
        expect(compiled.notes[0].message).toMatch(/^No value can satisfy/);
        expect(samples).toEqual([]);
        return;
      }
      // The judge knows OpenAI's rules, which llama.cpp doesn't apply.
      if (options.dialect !== dialects.llamaCpp) expect(judgeTools(api, compiled.tools)).toEqual([]);
      if (entry.strict && api.startsWith('openai')) expect(passesOpenAIUnchanged(entry.schema)).toBe(true);
      const fitsWire = validatorOf(entry.schema);
      const roundTrip = (args) => {
        const call = compiled.encode('tool', args);
        expect(fitsWire(call.arguments), JSON.stringify([args, call.arguments, entry.schema])).toBe(true);
        expect(JSON.parse(JSON.stringify(compiled.decode(call))), JSON.stringify([call, entry.schema])).toEqual({
          ok: true,
          name: 'tool',
          args,
        });
      };

      for (const args of samples) {
        try {
          compiled.encode('tool', args);
        } catch (error) {
          // The first line is a heading, and the last names a page.
          for (const line of error.message.split('\n').slice(1, -1)) expect(line).toMatch(/unknown field|may be more/);
          expect(error.message).toMatch(/unknown field/);
          continue;
        }
        roundTrip(args);
        tried.forth++;
      }
      const written = Array.from({ length: 4 }, () => sampleValue(entry.schema, random));
      for (const wire of [...written, ...written.map((value) => mutated(value, random))]) {
        const decoded = compiled.decode({ name: 'tool', arguments: wire });
        if (!decoded.ok) continue;
        expect(isValid(decoded.args), JSON.stringify(decoded.args)).toBe(true);
        roundTrip(decoded.args);
        tried.back++;
      }
    });
    fc.assert(law, { seed: SEED, numRuns: RUNS, endOnFailure: true });
    expect(tried.forth).toBeGreaterThan(RUNS);
    expect(tried.back).toBeGreaterThan(RUNS);
  });
});
