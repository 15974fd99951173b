// The other tests mean little unless the fakes refuse a bad request.
import { runLoop } from 'toolcrib';
import { expect, test } from 'vitest';
import { fakeApi, modelOver } from '../support/fake-api.ts';
import { call, shop } from '../support/fake-shop.ts';

test.each([
  ['anthropic', 'without tool_result blocks', (body) => body.messages[2].content.pop()],
  ['anthropic', 'bound to a different conversation', (body) => body.tools.shift()],
  ['anthropic', 'should match pattern', (body) => Object.assign(body.tools[0], { name: 'a.b' })],
  ['openai-responses', 'No tool output', (body) => body.input.pop()],
  ['openai-responses', "required 'reasoning' item", (body) => body.input.splice(1, 1)],
  ['openai-responses', 'required', (body) => body.tools[0].parameters.required.pop()],
  ['openai-chat', 'must be followed by tool messages', (body) => body.messages.splice(2, 0, body.messages[0])],
  ['openai-chat', 'JSON object', (body) => Object.assign(body.messages[1].tool_calls[0].function, { arguments: '{' })],
  ['gemini', 'thought_signature', (body) => Object.assign(body.contents[1].parts[1], { thoughtSignature: '' })],
  ['gemini', 'number of function response parts', (body) => body.contents[2].parts.pop()],
  ['bedrock', 'must alternate', (body) => body.messages.unshift(body.messages[0])],
  ['bedrock', 'Expected toolResult', (body) => body.messages[2].content.shift()],
  ['ollama', 'cannot unmarshal', (body) => Object.assign(body.messages[1].tool_calls[0].function, { arguments: '{}' })],
])('the fake of %s refuses with "%s"', async (api, words, spoil) => {
  const fake = fakeApi(api, [{ thinking: true, calls: [call('get_order', 'A'), call('get_order', 'B')] }, 'Done.']);
  async function fetch(url, init) {
    const body = await new Response(init.body).json();
    if (fake.requests.length > 0) spoil(body);
    return fake.fetch(url, { ...init, body: JSON.stringify(body) });
  }
  await expect(runLoop({ model: modelOver(api, fetch), toolbox: shop().toolbox, prompt: 'Go.' })).rejects.toThrow(
    words,
  );
});
