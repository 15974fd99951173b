import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import fc from 'fast-check';
import { loadTools, readDataFile, readToolFile } from 'toolcrib/files';
import { describe, expect, test } from 'vitest';
import { execute, project } from '../support/cli.ts';
import { withoutHelp } from '../support/help.ts';

const saved = (name, content) => join(project({ [name]: content }), name);

function refusal(name, content) {
  const path = saved(name, content);
  try {
    return loadTools(path);
  } catch (error) {
    return withoutHelp(error.message).replace(path, name);
  }
}

const JSON_TEXT = `{
  "tools": [
    {
      "name": "get_order",
      "description": "See https://shop.example/* for ids, }",
      "input_schema": {
        "type": "object",
        "properties": { "a/b": { "enum": ["no", 2] } }
      }
    }
  ]
}`;
const YAML_TEXT = `# The shop
get_order:
  description: See https://shop.example/* for ids, }
  parameters:
    type: object
    properties:
      a/b:
        enum: [no, 2]
`;
const expected = [
  {
    name: 'get_order',
    description: 'See https://shop.example/* for ids, }',
    inputSchema: { type: 'object', properties: { 'a/b': { enum: ['no', 2] } } },
  },
];

test.each([
  ['clean JSON', 'tools.json', JSON_TEXT],
  ['JSON with a BOM and CRLF', 'tools.JSON', `\ufeff${JSON_TEXT.replaceAll('\n', '\r\n')}`],
  ['JSON with comments', 'tools.json', `// The shop\n${JSON_TEXT.replace('"name"', '/* "name": 1, */ "name"')}`],
  ['JSON with trailing commas', 'tools.jsonc', JSON_TEXT.replace('2]', '2,],')],
  ['JSON with no extension', 'tools', JSON_TEXT],
  ['clean YAML', 'tools.yaml', YAML_TEXT],
  ['YAML with CR alone', 'tools.yaml', YAML_TEXT.replaceAll('\n', '\r')],
  ['YAML with a BOM and CRLF', 'tools.yml', `\ufeff${YAML_TEXT.replaceAll('\n', '\r\n')}`],
])('reads %s', (_, name, text) => {
  expect(loadTools(saved(name, text))).toStrictEqual(expected);
});

test('takes a URL', () => {
  expect(loadTools(pathToFileURL(saved('my tools.json', JSON_TEXT)))).toEqual(expected);
});

test('many tools may share a YAML anchor, and each gets its own copy', () => {
  const rest = Array.from({ length: 300 }, (_, i) => `tool_${i}: { <<: *base, stage: S${i} }`);
  const tools = loadTools(saved('t.yaml', ['first: &base { parameters: { type: object } }', ...rest].join('\n')));
  expect(tools[300]).toMatchObject({ name: 'tool_299', stage: 'S299', inputSchema: { type: 'object' } });
  expect(tools[300].inputSchema).not.toBe(tools[0].inputSchema);
});

test.each(['a.json', 'a.yaml'])('__proto__ is a key like any other in %s', (name) => {
  const { value } = readDataFile(saved(name, '{"__proto__": {"admin": true}}'));
  expect(Object.keys(value)).toEqual(['__proto__']);
  expect(value.admin).toBeUndefined();
});

test('reads any JSON as JSON.parse does', () => {
  const text = JSON.stringify(fc.sample(fc.jsonValue({ stringUnit: 'binary' }), { seed: 1, numRuns: 500 }));
  expect(JSON.stringify(readDataFile(saved('a.json', text)).value)).toBe(text);
});

describe('positions', () => {
  function places(name, text, pointers) {
    const { definitions, positionOf } = readToolFile(saved(name, text));
    return pointers
      .map((pointer) => positionOf(definitions[0], pointer))
      .map(({ line, column }) => `${line}:${column}`);
  }
  const pointers = ['', '/description', '/inputSchema/properties/a~1b/enum/1', '/inputSchema/required', '/effect'];

  test('in JSON, whatever the line endings', () => {
    const found = ['3:5', '5:7', '8:49', '6:7', '3:5'];
    expect(places('t.json', JSON_TEXT, pointers)).toEqual(found);
    expect(places('t.json', `\ufeff${JSON_TEXT.replaceAll('\n', '\r\n')}`, pointers)).toEqual(found);
  });

  test('in YAML', () => {
    expect(places('t.yaml', YAML_TEXT, pointers)).toEqual(['2:1', '3:3', '8:20', '4:3', '2:1']);
  });

  test("in shorthand, and inside Bedrock's envelope", () => {
    const id = ['/inputSchema/properties/id'];
    expect(places('t.yaml', 'name: a\nparameters:\n  id: string', id)).toEqual(['3:3']);
    const bedrock = 'toolSpec:\n name: a\n inputSchema:\n  json:\n   type: object\n   properties:\n    id: {}';
    expect(places('t.yaml', bedrock, id)).toEqual(['7:5']);
  });

  test('of thousands of tools', () => {
    const tools = Object.fromEntries(Array.from({ length: 5000 }, (_, i) => [`tool_${i}`, { description: 'x' }]));
    const { definitions, positionOf } = readToolFile(saved('t.json', tools));
    expect(definitions.map((tool) => positionOf(tool).line)).toEqual(definitions.map((_, i) => 2 + 3 * i));
  });
});

test('a fault is named, with its line and column', () => {
  expect([
    refusal('t.json', '[\n  { "name": "a"\n    "description": "b" }\n]'),
    refusal('t.json', "[{ 'name': 'a' }]"),
    refusal('t.json', '[{ "name": "a" }'),
    refusal('t.json', '{ "name": "a" }\n{ "name": "b" }'),
    refusal('t.json', '{ "name": "a",\n  "effect": "write",\n  "effect": "read" }'),
    refusal('t.json', '[\n  { "name": "a", "effect": "readonly" }\n]'),
    refusal('t.json', ''),
    refusal('t.json', Buffer.from('\ufeff[]', 'utf16le')),
    refusal('t.yaml', 'a:\n  description: Use this when: asked'),
    refusal('t.yaml', 'a: {}\na: {}'),
    refusal('t.yaml', 'a: {}\n---\nb: {}'),
    refusal('t.yaml', 'a: !include other.yaml'),
    refusal('t.yaml', 'a: {}\nb: *missing'),
    refusal('t.yaml', ''),
  ]).toMatchInlineSnapshot(`
    [
      "t.json:3:5: Expected a comma.",
      "t.json:1:4: This is not JSON. Keys and text go in straight double quotes, and comments start with //.",
      "t.json:1:17: Expected a closing ].",
      "t.json:2:1: Expected the end of the file. Put several values in a list.",
      "t.json:3:3: The key "effect" is repeated. Keep one.",
      "t.json:2:18: [0].effect: Expected "read" or "write".",
      "t.json:1:1: Expected a value.",
      "Can't read t.json. It is not UTF-8 text. Save it as UTF-8.",
      "t.yaml:2:29: Bad indentation of a mapping entry. Put text that holds ": " in quotes.",
      "t.yaml:2:1: This key is repeated. Keep one.",
      "t.yaml:2:1: A second document starts here. Put everything in one.",
      "t.yaml:1:4: Unresolved tag: !include. Put text that starts with "!" in quotes.",
      "t.yaml:2:4: The alias *missing has no anchor &missing before it.",
      "t.yaml:1:1: Expected a tool definition, a list of them, or an object keyed by tool name.",
    ]
  `);
  expect(() => loadTools('missing.json')).toThrow("Can't read missing.json. There is no such file.");
});

test.each(['```yaml\na: {}\n```', 'a:\u00a0b\n# c\nd: {}'])(
  'what is pasted into YAML by mistake is named: %j',
  (text) => {
    expect(refusal('t.yaml', text)).toMatch(/^t\.yaml:\d+:\d+: This is not YAML\. Look here/);
  },
);

test('files that would exhaust the stack or memory are refused', () => {
  const deep = `${'['.repeat(20_000)}${']'.repeat(20_000)}`;
  const levels = Array.from({ length: 12 }, (_, i) => `a${i + 1}: &a${i + 1} [${`*a${i},`.repeat(9)}]`);
  expect(refusal('t.json', deep)).toMatch('nested more than 256 levels');
  expect(refusal('t.yaml', deep)).toMatch('nested more than 256 levels');
  expect(refusal('t.yaml', 'a: &a { parameters: *a }')).toMatch('This alias refers to the value that holds it.');
  expect(refusal('t.yaml', ['a0: &a0 [x]', ...levels].join('\n'))).toMatch(/alias/);
  expect(refusal('t.yaml', `a: &a ${'x'.repeat(100_000)}\nb: [${'*a,'.repeat(500)}]`)).toMatch('too much data');
});

test('YAML keys stay as they are written, and values follow the core schema', () => {
  const text = `
    007: 007
    1.0: [yes, ~, 0x1f, 1e3, '1', !!str 2, 2027-01-31]
    base: &base { a: 1, b: 1 }
    more: { b: 2, <<: [*base, { a: 3, c: 3 }], c: 4, '<<': 5 }
    empty:
  `;
  expect(readDataFile(saved('a.yaml', text)).value).toStrictEqual({
    '007': 7,
    '1.0': ['yes', null, 31, 1000, '1', '2', '2027-01-31'],
    base: { a: 1, b: 1 },
    more: { b: 2, a: 1, c: 4, '<<': 5 },
    empty: null,
  });
});

test('within 256 MB of heap, 8 MB of YAML is read, and a file that would not fit is refused', async () => {
  const fields = [1, 2, 3, 4, 5, 6].map(
    (n) => `    f${n}:\n      type: string\n      description: ${'word '.repeat(10)}\n`,
  );
  const tool = (_, i) => `tool_${i}:\n  description: Return one order.\n  parameters:\n${fields.join('')}`;
  const cwd = project({
    'tools.yaml': Array.from({ length: 14_000 }, tool).join(''),
    'dense.yaml': `[${'a: b,'.repeat(1.6e6)}]`,
    'dense.json': `[${'{},'.repeat(6e6)}]`,
    'main.js': `
      import { readToolFile } from 'toolcrib/files';
      for (const name of ['tools.yaml', 'dense.yaml', 'dense.json']) {
        try {
          const { definitions, positionOf } = readToolFile(name);
          console.log(definitions.length, positionOf(definitions.at(-1)).line);
        } catch (error) {
          console.log(error.message);
        }
      }`,
  });
  const { stdout } = await execute(process.execPath, ['--max-old-space-size=256', 'main.js'], { cwd });
  const refused = expect.stringContaining('too many values for the memory that is left');
  expect(withoutHelp(stdout).trim().split('\n')).toEqual([`14000 ${13_999 * 21 + 1}`, refused, refused]);
});
