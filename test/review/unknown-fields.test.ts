import { diffTools, evaluate, lintTools, loadCases } from 'toolcrib/review';
import { scriptedModel } from 'toolcrib/testing';
import { expect, test } from 'vitest';

const tools = [{ name: 'get_order', description: 'Get an order.', inputSchema: { type: 'object' } }];
const run = (options) =>
  evaluate({ model: scriptedModel([]), tools, cases: [{ prompt: 'Hi', calls: [] }], ...options });

test.each([
  ['lintTools', 'api', () => lintTools(tools, { api: ['anthropic'] })],
  ['diffTools', 'overMCP', () => diffTools(tools, tools, { overMCP: true })],
  ['loadCases', 'answer', () => loadCases('cases.yaml', { answer: 'answers.json' })],
  ['evaluate', 'repeat', () => run({ repeat: 3 })],
  ['A case', 'sytem', () => run({ cases: [{ prompt: 'Hi', calls: [], sytem: 'Be brief.' }] })],
  ['An expected call', 'arg', () => run({ cases: [{ prompt: 'Hi', calls: [{ tool: 'get_order', arg: {} }] }] })],
  ['An alias', 'arguments', () => run({ aliases: { find: { tool: 'get_order', arguments: {} } } })],
])('%s refuses the unknown field %s', async (what, field, call) => {
  await expect(async () => call()).rejects.toThrow(`${what} has the unknown field "${field}".`);
});
