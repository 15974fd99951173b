import { createOpenAI } from '@ai-sdk/openai';
import { generateText, isStepCount, jsonSchema, streamText, tool } from 'ai';
import { inputOf, strictTools } from 'toolcrib/ai-sdk';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { fakeModel, forbidOtherRequests } from './fake-model.ts';
import { FIND_AS_MEANT, FIND_AS_WRITTEN } from './shop.ts';

forbidOtherRequests();

const inputSchema = z.object({
  town: z.string().refine((town) => town !== 'Atlantis', 'No such town'),
  limit: z.number().int().min(1).default(10),
  tags: z.record(z.string(), z.string()).optional(),
});
const PARSED = { ...FIND_AS_MEANT, limit: 10 };
const PROMPT = [{ role: 'user', content: 'Go.' }];

function settingsFor(tools, written = FIND_AS_WRITTEN) {
  const { model, sent } = fakeModel('openai-chat', [[['call_1', 'find', written]]]);
  return { sent, settings: { model, tools, messages: PROMPT, stopWhen: isStepCount(3) } };
}

const compiled = (fields) => strictTools({ find: tool({ inputSchema, ...fields }) }, 'openai-chat');

test('the schema is strict, execute gets the parsed input, and the model gets back what it wrote', async () => {
  const execute = vi.fn(() => 'Found.');
  const { settings, sent } = settingsFor(compiled({ execute }));
  await generateText(settings);

  expect(sent(0).tools[0].function).toMatchObject({
    strict: true,
    parameters: { required: ['town', 'limit', 'tags'], additionalProperties: false },
  });
  expect(execute).toHaveBeenCalledExactlyOnceWith(PARSED, expect.objectContaining({ toolCallId: 'call_1' }));
  expect(JSON.parse(sent(1).messages[1].tool_calls[0].function.arguments)).toEqual(FIND_AS_WRITTEN);
});

test.each([
  ['a bound of a plain JSON Schema', { limit: 0 }, 'limit'],
  ['a value that would need a repair', { limit: '5' }, 'exactly as the schema says: limit'],
])('%s is refused', async (_, wrong, told) => {
  const execute = vi.fn();
  const plain = jsonSchema({ type: 'object', properties: { limit: { type: 'integer', minimum: 1 } } });
  const { settings, sent } = settingsFor(compiled({ inputSchema: plain, execute }), wrong);
  await generateText(settings);

  expect(sent(1).messages.at(-1).content).toContain(told);
  expect(execute).not.toHaveBeenCalled();
});

test("the schema's own refinement is enforced before anyone is asked to approve", async () => {
  const [execute, needsApproval] = [vi.fn(), vi.fn()];
  const { settings, sent } = settingsFor(compiled({ execute, needsApproval }), {
    ...FIND_AS_WRITTEN,
    town: 'Atlantis',
  });
  await generateText(settings);

  expect(sent(1).messages.at(-1).content).toContain('No such town');
  expect([execute.mock.calls, needsApproval.mock.calls]).toEqual([[], []]);
});

test("a tool's hooks get the parsed input, also after a resume", async () => {
  const seen = {};
  const tools = compiled({
    needsApproval: (input) => Boolean(Object.assign(seen, { needsApproval: input })),
    onInputAvailable: ({ input }) => void Object.assign(seen, { onInputAvailable: input }),
    execute: (input) => Object.assign(seen, { execute: input }),
    toModelOutput: ({ input }) => ({ type: 'text', value: input.tags.size }),
  });
  const { settings, sent } = settingsFor(tools);
  const first = await generateText(settings);
  const { approvalId } = first.content.find(({ type }) => type === 'tool-approval-request');
  const response = { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] };
  await generateText({ ...settings, messages: structuredClone([...PROMPT, ...first.responseMessages, response]) });

  expect(seen).toEqual({ needsApproval: PARSED, onInputAvailable: PARSED, execute: PARSED });
  expect(sent(1).messages.at(-1).content).toBe('large');
});

test('inputOf gives toolApproval the parsed input', async () => {
  const execute = vi.fn();
  const tools = compiled({ execute });
  const find = async (input) => ((await inputOf(tools.find, input)).tags.size === 'large' ? 'denied' : undefined);
  const { steps } = await generateText({ ...settingsFor(tools).settings, toolApproval: { find } });

  expect(steps[0].content.at(-1)).toMatchObject({ type: 'tool-approval-response', approved: false });
  expect(execute).not.toHaveBeenCalled();
});

async function* search({ town }) {
  yield 'Looking.';
  yield town;
}

test.each([
  ['a generator streams', search, ['Looking.', 'Whitby', 'Whitby']],
  ['a function that returns an iterable gives its last value', (input) => search(input), ['Whitby']],
])('%s', async (_, execute, expected) => {
  const outputs = [];
  for await (const part of streamText(settingsFor(compiled({ execute })).settings).stream) {
    if (part.type === 'tool-result') outputs.push(part.output);
  }
  expect(outputs).toEqual(expected);
});

test('other settings are kept, and examples are written as the model would', async () => {
  const kept = {
    providerOptions: { anthropic: { cacheControl: { type: 'ephemeral' } } },
    metadata: { team: 'orders' },
  };
  const tools = compiled({
    ...kept,
    description: () => 'Today.',
    inputExamples: [{ input: FIND_AS_MEANT }],
    execute() {},
  });

  expect(tools.find).toMatchObject({ ...kept, inputExamples: [{ input: FIND_AS_WRITTEN }] });
  expect(tools.find.description({})).toBe('Today.');
  expect(compiled({ strict: false, execute() {} }).find.strict).toBe(false);
});

test('provider tools, client tools and tools that cannot be read stay as they are', () => {
  const tools = {
    web: createOpenAI({ apiKey: 'none' }).tools.webSearch({}),
    client: tool({ inputSchema }),
    broken: tool({
      inputSchema: jsonSchema({ type: 'object', properties: { a: { $ref: '#/nowhere' } } }),
      execute() {},
    }),
  };
  const strict = strictTools(tools, 'openai-responses');
  for (const name of Object.keys(tools)) expect(strict[name]).toBe(tools[name]);
});

test('a schema that is a promise is refused', () => {
  const later = jsonSchema(Promise.resolve({ type: 'object' }));
  expect(() => compiled({ inputSchema: later, execute() {} })).toThrowErrorMatchingInlineSnapshot(
    `
    [TypeError: The schema of "find" is a promise. Await it before you make the tool.
    See node_modules/toolcrib/docs/frameworks.md]
  `,
  );
});
