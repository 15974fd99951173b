import fc from 'fast-check';
import { compileTools, parseTools } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { withoutHelp } from '../support/help.ts';

const name = 'get_order';
const description = 'Return one order.';
const schema = { type: 'object', properties: { orderId: { type: 'string' } }, required: ['orderId'] };
const definition = { name, description, inputSchema: schema };
const bare = { name, description, parameters: schema };
const names = (value) => parseTools(value).map((tool) => tool.name);

describe.each(
  Object.entries({
    Anthropic: { name, description, input_schema: schema, cache_control: { type: 'ephemeral' } },
    'OpenAI Chat': { type: 'function', function: bare },
    'OpenAI Responses': { type: 'function', ...bare, strict: null },
    MCP: { ...definition, title: 'Order' },
    Gemini: { functionDeclarations: [bare] },
    'Gemini with JSON Schema': { function_declarations: [{ name, description, parametersJsonSchema: schema }] },
    Bedrock: { toolSpec: { name, description, inputSchema: { json: schema } } },
  }),
)('the layout of %s', (_, tool) => {
  test('reads alone, in a list, under tools, and in a request', () => {
    for (const value of [tool, [tool], { tools: [tool] }, { name: 'shop', model: 'm', tools: [tool] }]) {
      expect(parseTools(value)).toEqual([definition]);
    }
  });
});

test.each(
  Object.entries({
    'a JSON-RPC reply': { jsonrpc: '2.0', id: 1, result: { tools: [definition] } },
    "Bedrock's toolConfig": { toolConfig: { tools: [{ toolSpec: definition }, { cachePoint: { type: 'default' } }] } },
    'an object keyed by name': { $schema: 'tools.schema.json', get_order: { description, parameters: schema } },
    'an object keyed by name, under tools': { version: 1, tools: { get_order: { description, parameters: schema } } },
    'an object keyed by some other id': { order: { type: 'function', function: bare } },
  }),
)('reads %s', (_, value) => {
  expect(parseTools(value)).toEqual([definition]);
});

test.each(['anthropic', 'openai-responses', 'openai-chat', 'gemini', 'bedrock', 'ollama'])(
  'reads back what is compiled for %s',
  (api) => {
    expect(parseTools(compileTools([definition], api).tools)).toMatchObject([definition]);
  },
);

test("leaves Gemini's upper-case types for the compiler to read", () => {
  const parameters = { type: 'OBJECT', properties: { orderId: { type: 'STRING' } }, required: ['orderId'] };
  const tools = parseTools({ functionDeclarations: [{ name, parameters }] });
  expect(tools[0].inputSchema).toBe(parameters);
  expect(compileTools(tools, 'anthropic').tools[0].input_schema).toMatchObject(schema);
});

describe('ambiguous layouts', () => {
  test.each(['tools', 'name', 'type', 'function', 'functions', 'result', 'toolSpec', 'parameters', 'description'])(
    'a keyed tool may be named %s',
    (key) => {
      const tool = { description, parameters: schema };
      expect(parseTools({ [key]: tool })).toEqual([{ ...definition, name: key }]);
      expect(names({ [key]: tool, other: tool })).toEqual([key, 'other']);
      expect(names({ tools: { [key]: tool } })).toEqual([key]);
    },
  );

  test('a keyed tool named tools needs no description', () => {
    expect(names({ tools: { parameters: schema } })).toEqual(['tools']);
  });

  test('a keyed tool may be named __proto__', () => {
    expect(names(JSON.parse('{"__proto__":{"description":"x"}}'))).toEqual(['__proto__']);
  });

  test.each(['orderId', 'type', 'description', 'title', 'json'])('a shorthand parameter may be named %s', (key) => {
    expect(parseTools({ name, parameters: { [key]: 'string', count: 'integer' } })[0].inputSchema).toMatchObject({
      type: 'object',
      properties: { [key]: { type: 'string' }, count: { type: 'integer' } },
      required: [key, 'count'],
    });
  });
});

describe('fields', () => {
  const own = { effect: 'write', strict: false, secrets: ['pin'], stage: 'PAY', alwaysLoaded: true };

  test('are carried over, and unknown ones are not', () => {
    const examples = [{ orderId: 'A-1' }];
    const tool = { ...bare, ...own, input_examples: examples, output_schema: schema, run: 'code' };
    expect(parseTools(tool)).toEqual([{ ...definition, ...own, examples, outputSchema: schema }]);
  });

  test('count on either side of an envelope', () => {
    expect(parseTools({ type: 'function', function: bare, ...own })).toEqual([{ ...definition, ...own }]);
  });

  test("OpenAI's strict: false is kept to", () => {
    const tools = parseTools({ type: 'function', function: { ...bare, strict: false } });
    expect(compileTools(tools, 'openai-chat').entries[0].strict).toBe(false);
  });

  test('readOnlyHint is shown, and sets no effect', () => {
    expect(parseTools({ ...definition, annotations: { readOnlyHint: true } })).toEqual([
      { ...definition, readOnlyHint: true },
    ]);
  });

  test('with no description and no schema, a tool takes no arguments', () => {
    expect(parseTools([{ name, description: null, parameters: null }])).toEqual([
      { name, description: '', inputSchema: { type: 'object', properties: {} } },
    ]);
  });
});

test.each([[{ type: 'object', properties: { a: { $ref: '#/nowhere' } } }], ['oops'], [[1]], [{ orderId: 'strng' }]])(
  'the broken schema %j is left for the compiler to set aside',
  (inputSchema) => {
    const { entries, notes } = compileTools(parseTools([{ name: 'broken', inputSchema }, definition]), 'anthropic');
    expect(entries.map((entry) => entry.name)).toEqual([name]);
    expect(notes).toContainEqual(expect.objectContaining({ tool: 'broken', code: 'set-aside' }));
  },
);

test.each([
  { type: 'web_search_20250305', name: 'web_search', max_uses: 3 },
  { type: 'image_generation', input_fidelity: 'high' },
  { googleSearch: {} },
  { systemTool: { name: 'nova_grounding' } },
])("leaves a provider's own tool out of a saved request: %j", (builtIn) => {
  expect(parseTools({ model: 'm', tools: [builtIn, definition] })).toEqual([definition]);
});

test('says where and why it refuses', () => {
  const refusal = (value) => {
    try {
      return parseTools(value);
    } catch (error) {
      return withoutHelp(error.message);
    }
  };
  expect(
    [
      '[]',
      [definition, 'get_weather'],
      { tools: [{ description }] },
      { mcpServers: { files: { command: 'serve' } } },
      { jsonrpc: '2.0', id: 1, error: { code: -32601 } },
      [{ name, inputschema: schema }],
      { get_order: { description, ...schema } },
      [{ ...definition, parameters: {} }],
      [{ ...definition, effect: 'readonly' }],
      [{ ...definition, secrets: 'pin' }],
      [{ ...definition, secret: ['pin'] }],
      [{ type: 'custom', name: 'sql', description: 'Run SQL.', format: { type: 'text' } }],
    ].map(refusal),
  ).toMatchInlineSnapshot(`
    [
      "Expected a tool definition, a list of them, or an object keyed by tool name.",
      "[1]: Expected a tool definition: an object with a name, a description and an inputSchema.",
      "tools[0]: This tool has no name. Give it one.",
      "mcpServers: Expected a tool definition, with a description and an inputSchema.",
      "This JSON-RPC message holds no result of tools/list.",
      "[0].inputschema: Unknown field. Put the schema of the arguments under inputSchema.",
      "get_order.properties: Unknown field. Put the schema of the arguments under inputSchema.",
      "[0].parameters: This differs from [0].inputSchema. Keep one of the two.",
      "[0].effect: Expected "read" or "write".",
      "[0].secrets: Expected a list of field names.",
      "[0].secret: Unknown field. Did you mean secrets?",
      "[0]: A tool of type "custom" has no JSON Schema. Give it an inputSchema, or keep it out of this list.",
    ]
  `);
});

test('any JSON gives definitions or a clear error', () => {
  const key = fc.constantFrom('tools', 'name', 'function', 'type', 'toolSpec', 'parameters', 'result', '__proto__');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(key, fc.constant(null), fc.boolean()),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(key, tie('value'), { maxKeys: 3 }),
    ),
  }));
  const check = (input) => {
    let tools = [];
    try {
      tools = parseTools(input);
    } catch (error) {
      expect(error.name).toBe('LayoutError');
    }
    for (const tool of tools) expect(tool).toMatchObject({ name: expect.any(String), description: expect.any(String) });
  };
  fc.assert(fc.property(value, check), { seed: 1, numRuns: 2000 });
});
