import { createToolbox, defineTool, memoryStore } from 'toolcrib';
import { expect, test } from 'vitest';

const secret = { type: 'string', writeOnly: true };
const schema = { type: 'object', patternProperties: { '^(a+)+\\1$': secret } };
const value = { [`${'a'.repeat(40)}!`]: 'hunter2' };

function toolboxWith(more) {
  const tool = defineTool({
    name: 'save',
    description: '',
    effect: 'write',
    inputSchema: {},
    run: () => value,
    ...more,
  });
  return createToolbox({ tools: [tool], store: memoryStore(), rules: [{ tools: 'save', action: 'allow' }] });
}

test.each([
  ['arguments', { inputSchema: schema }, value],
  ['a result', { outputSchema: schema }, {}],
])('a key in %s that is too costly to match is taken for that of a secret', async (_, more, args) => {
  const toolbox = toolboxWith(more);
  const { text } = await toolbox.call({ name: 'save', arguments: args });
  const records = await toolbox.audit.list({ kind: 'call' });
  expect(records, text).toHaveLength(1);
  expect(JSON.stringify(records)).not.toContain('hunter2');
});
