import { bindTools, compileTools, createToolbox } from 'toolcrib';
import { describe, expect, test, vi } from 'vitest';
import { casesOf } from '../support/cases.ts';
import { judgeTools } from '../support/dialect-judge.ts';
import { grammarAccepts, passesOpenAIUnchanged, validatorOf } from '../support/oracles.ts';
import { APIS } from './support.ts';

function toolboxOf(tool) {
  const run = vi.fn(() => 'done');
  return { run, toolbox: createToolbox({ tools: bindTools([tool], { [tool.name]: { effect: 'read', run } }) }) };
}

describe.each(casesOf('schema'))('%s', (_, { tool, valid, invalid }) => {
  test.each(APIS)('is acceptable to %s, and loses nothing', async (api) => {
    const compiled = compileTools([tool], api);
    const [{ schema, strict }] = compiled.entries;
    expect(judgeTools(api, compiled.tools)).toEqual([]);
    expect(strict).toBe(api !== 'gemini' && api !== 'ollama');
    if (api.startsWith('openai')) expect(passesOpenAIUnchanged(schema)).toBe(true);

    const calls = valid.map((args) => compiled.encode(tool.name, args));
    const written = calls.map((call) => call.arguments);
    expect(written.filter(validatorOf(schema))).toEqual(written);
    if (strict) expect(await grammarAccepts(schema, written)).not.toContain(false);
    expect(calls.map((call) => compiled.decode(call).args)).toEqual(valid);
    for (const args of invalid) expect(compiled.decode({ name: tool.name, arguments: args }).args).not.toEqual(args);
  });

  test('lets no invalid value reach the handler', async () => {
    const { run, toolbox } = toolboxOf(tool);
    for (const args of invalid)
      expect((await toolbox.call({ name: tool.name, arguments: args })).status).toBe('invalid');
    expect(run).not.toHaveBeenCalled();
  });
});

test.each(casesOf('arguments'))('%s', async (_, { tool, raw, expect: expected }) => {
  const { run, toolbox } = toolboxOf(tool);
  const outcome = await toolbox.call({ name: tool.name, arguments: raw });
  expect(run.mock.calls.map(([args]) => args)).toEqual(expected.runs ? [expected.runs] : []);
  if (expected.rejected) expect(outcome.text.toLowerCase()).toContain(expected.rejected.toLowerCase());
  for (const api of APIS)
    expect(compileTools([tool], api).decode({ name: tool.name, arguments: raw }).args).toEqual(expected.runs);
});
