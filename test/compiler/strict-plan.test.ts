import { compileTools } from 'toolcrib';
import { expect, test } from 'vitest';
import { judgeTools } from '../support/dialect-judge.ts';
import { compile, object } from './support.ts';

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const withOptionals = (name, count, more = {}) => ({
  name,
  inputSchema: object(Object.fromEntries(times(count, (i) => [`p${i}`, { type: 'string' }])), { required: [] }),
  ...more,
});
const strictNames = ({ entries }) => entries.filter(({ strict }) => strict).map(({ name }) => name);

test('Anthropic gets both its budgets spent before a tool goes non-strict', () => {
  const compiled = compileTools(
    times(5, (i) => withOptionals(`tool_${i}`, 10)),
    'anthropic',
  );
  expect(judgeTools('anthropic', compiled.tools)).toEqual([]);
  expect(strictNames(compiled)).toEqual(['tool_0', 'tool_1', 'tool_2', 'tool_3']);
  expect(compiled.notes.filter(({ code }) => code === 'not-strict')).toMatchInlineSnapshot(`
    [
      {
        "code": "not-strict",
        "message": "Sent non-strict; its calls are still checked here. Its 10 optional parameters and 0 unions don't fit in what is left of a request's 24 and 16.",
        "pointer": "",
        "tool": "tool_4",
      },
    ]
  `);
  for (const { name } of compiled.entries)
    expect(compiled.decode(compiled.encode(name, { p3: 'x' })).args).toEqual({ p3: 'x' });
});

test('preferred tools come first, then writes, and the list keeps its order', () => {
  const tools = times(25, (i) => withOptionals(`tool_${i}`, 0, { effect: i >= 6 ? 'write' : 'read' }));
  const compiled = compileTools(tools, 'anthropic', { prefer: ['tool_3'] });
  expect(strictNames(compiled)).toEqual(['tool_3', ...tools.slice(6).map(({ name }) => name)]);
  expect(compiled.entries.map(({ name }) => name)).toEqual(tools.map(({ name }) => name));
});

test('a shared definition counts wherever it is used', () => {
  const inputSchema = object(Object.fromEntries(times(3, (i) => [`p${i}`, { $ref: '#/$defs/Part' }])), {
    $defs: { Part: withOptionals('', 12).inputSchema },
  });
  const { tools, strict } = compile(inputSchema, 'anthropic');
  expect([strict, judgeTools('anthropic', tools)]).toEqual([true, []]);
});

test('a plan repeats the choices for a tool, whatever stands beside it now', () => {
  const tools = [withOptionals('a.b', 20), withOptionals('a_b', 20), withOptionals('late', 20)];
  const first = compileTools(tools, 'anthropic');
  const plan = JSON.parse(JSON.stringify(first.plan));
  for (const [i, tool] of tools.entries()) {
    expect(compileTools([withOptionals('new', 1), tool], 'anthropic', { plan }).entries).toEqual([first.entries[i]]);
  }
});

test('strict: false, maxStrict and a schema over the size limits each give a non-strict tool with a note', () => {
  const large = { name: 'large', inputSchema: object({ code: { enum: times(1001, String) } }) };
  const tools = [
    withOptionals('loose', 1, { strict: false }),
    large,
    withOptionals('first', 1),
    withOptionals('second', 1),
  ];
  const compiled = compileTools(tools, 'openai-responses', { maxStrict: 1 });
  expect(compiled.tools.map(({ strict }) => strict)).toEqual([false, false, true, false]);
  expect(compiled.tools[0].parameters).toEqual(tools[0].inputSchema);
  expect(
    compiled.notes.filter(({ code }) => code === 'not-strict').map(({ message }) => message),
  ).toMatchInlineSnapshot(`
    [
      "Sent non-strict; its calls are still checked here. The tool asks for that, with strict: false.",
      "Sent non-strict; its calls are still checked here. It has 1001 enum values, and strict mode takes 1000.",
      "Sent non-strict; its calls are still checked here. The request has reached its limit of strict tools (1).",
    ]
  `);
});

test('more tools than the API takes is an error', () => {
  expect(() =>
    compileTools(
      times(129, (i) => withOptionals(`tool_${i}`, 0)),
      'openai-chat',
    ),
  ).toThrow('at most 128 tools in a request, and there are 129');
});
