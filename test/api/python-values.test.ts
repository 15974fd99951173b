import { createToolbox, defineTool } from 'toolcrib';
import { expect, test } from 'vitest';

const properties = {
  flag: { type: 'boolean' },
  limit: { type: 'integer' },
  owner: { type: ['integer', 'null'] },
  tags: { type: 'array', items: { type: 'string' } },
  extra: { type: 'object' },
  note: { type: ['string', 'null'] },
};
const echo = defineTool({
  name: 'echo',
  description: 'Echo.',
  effect: 'read',
  inputSchema: { type: 'object', properties },
  run: (args) => args,
});
const send = (args) => createToolbox({ tools: [echo] }).call({ name: 'echo', arguments: args });

test.each([
  [{ flag: 'True' }, { flag: true }],
  [
    { flag: 'False', owner: 'None' },
    { flag: false, owner: null },
  ],
  [{ limit: 'None' }, {}],
  [
    { tags: String.raw`['a', "it's", 'say "None"', 'don\'t', '\xe9\n']` },
    { tags: ['a', "it's", 'say "None"', "don't", 'é\n'] },
  ],
  [{ extra: "{'a': [True, None]}" }, { extra: { a: [true, null] } }],
  ["{'flag': True, 'note': 'True'}", { flag: true, note: 'True' }],
  ['{"flag": False}', { flag: false }],
  [{ note: 'None' }, { note: 'None' }],
])("Python's spelling is read only where the value is otherwise invalid: %j", async (given, args) => {
  expect((await send(given)).result).toEqual(args);
});

test.each([
  { flag: 'Yes' },
  { limit: 'True' },
  { tags: "['it's']" },
  { tags: "['a" },
  "{'flag': True, 'flag': False}",
  "{'limit': 12345678901234567891}",
])('what has no one reading is refused: %j', async (given) => {
  expect((await send(given)).status).toBe('invalid');
});
