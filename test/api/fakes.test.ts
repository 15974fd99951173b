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

const user = (...content) => ({ role: 'user', content });
const mark = (ttl) => ({ cache_control: { type: 'ephemeral', ttl } });
const claude = (fields) => ({ max_tokens: 1, messages: [user({ type: 'text', text: 'Go.' })], ...fields });
const mislabelled = { type: 'image', source: { media_type: 'image/png', data: '/9j/4A==' } };
const toolResult = (...content) => ({ toolResult: { toolUseId: 'a', content } });
const functionResponse = { response: {}, parts: [] };

test.each([
  ['anthropic', 'claude', 'must not come after', claude({ tools: [mark('5m')], ...mark('1h') })],
  ['anthropic', 'claude', 'maximum of 4', claude({ tools: Array(5).fill(mark()) })],
  [
    'anthropic',
    'claude',
    'do not match',
    claude({ messages: [user({ type: 'tool_result', content: [mislabelled] })] }),
  ],
  ['openai-chat', 'mistral', "after role 'tool'", { messages: [{ role: 'tool' }, user()] }],
  ['openai-chat', 'gpt-oss', "'channel' is unsupported", { messages: [{ role: 'assistant', channel: 'analysis' }] }],
  ['openai-responses', 'gpt-4.1', 'Encrypted content', { input: [], include: ['reasoning.encrypted_content'] }],
  ['gemini', 'gemini-2.5-flash', 'Multimodal', { contents: [{ role: 'user', parts: [{ functionResponse }] }] }],
  ['gemini', 'gemini-3-flash', 'include_server_side', { tools: [{ googleSearch: {} }, { functionDeclarations: [] }] }],
  ['bedrock', 'amazon.nova-pro', 'strict', { toolConfig: { tools: [{ toolSpec: { strict: true } }] } }],
  ['bedrock', 'qwen.qwen3', 'image field', { messages: [user(toolResult({ image: {} }))] }],
  ['bedrock', 'meta.llama4', 'in the same turn', { messages: [user(toolResult(), { text: 'Go.' })] }],
])('the fake of %s refuses, for %s, with "%s"', (api, model, words, body) => {
  const named = ['gemini', 'bedrock'].includes(api) ? body : { model, ...body };
  expect(() => fakeApi(api, []).judge(named, model)).toThrow(words);
});

test('the fakes refuse half of a surrogate pair', async () => {
  const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: '\ud83d' }] });
  const response = await fakeApi('ollama', ['Hi.']).fetch('http://127.0.0.1/api/chat', { method: 'POST', body });
  expect(await response.text()).toContain('surrogate');
});
