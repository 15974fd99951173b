// What each recording says, by a reading that shares nothing with src/: the vendor's SDK. Where an SDK gives a stream's
// events but doesn't put them together, a few lines here do.
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import OpenAI from 'openai';
import { bedrockClient } from '../../test/support/fakes/bedrock.ts';

const settings = (fetch) => ({ apiKey: 'test', baseURL: 'http://127.0.0.1', fetch, maxRetries: 0 });
const call = (id, name, args) => ({
  id,
  name,
  args: typeof args === 'string' ? JSON.parse(args || '{}') : (args ?? {}),
});

async function anthropic(fetch, streamed) {
  const { messages } = new Anthropic({ ...settings(fetch), authToken: null });
  const request = { model: 'm', max_tokens: 1, messages: [] };
  const { content } = await (streamed ? messages.stream(request).finalMessage() : messages.create(request));
  return {
    text: content.map((block) => block.text ?? '').join(''),
    calls: content.filter(({ type }) => type === 'tool_use').map(({ id, name, input }) => call(id, name, input)),
  };
}

async function responses(fetch, streamed) {
  const client = new OpenAI(settings(fetch)).responses;
  const request = { model: 'm', input: [] };
  const { output, output_text } = await (streamed ? client.stream(request).finalResponse() : client.create(request));
  const calls = output.filter(({ type }) => type === 'function_call');
  return { text: output_text, calls: calls.map((item) => call(item.call_id, item.name, item.arguments)) };
}

async function chat(fetch, streamed) {
  const { completions } = new OpenAI(settings(fetch)).chat;
  const request = { model: 'm', messages: [] };
  let text = '';
  const calls = [];
  // The SDK's own accumulator loses fragments that have no index. In these recordings, each call starts with an id.
  const parts = streamed ? await completions.create({ ...request, stream: true }) : [await completions.create(request)];
  for await (const { choices } of parts) {
    const { content, tool_calls } = choices[0]?.delta ?? choices[0]?.message ?? {};
    text += content ?? '';
    for (const fragment of tool_calls ?? []) {
      if (fragment.id) calls.push([fragment.id, fragment.function.name, '']);
      calls.at(-1)[2] += fragment.function.arguments ?? '';
    }
  }
  return { text, calls: calls.map((each) => call(...each)) };
}

function setAt(args, { jsonPath, stringValue, numberValue, boolValue }) {
  const steps = jsonPath.match(/[^$.[\]]+/g);
  const last = steps.at(-1);
  let parent = args;
  for (const [i, step] of steps.slice(0, -1).entries()) parent = parent[step] ??= /^\d+$/.test(steps[i + 1]) ? [] : {};
  parent[last] = stringValue === undefined ? (numberValue ?? boolValue ?? null) : (parent[last] ?? '') + stringValue;
}

async function gemini(fetch, streamed) {
  const { models } = new GoogleGenAI({
    apiKey: 'test',
    vertexai: false,
    httpOptions: { baseUrl: 'http://127.0.0.1', fetch },
  });
  const request = { model: 'm', contents: 'Go.' };
  let text = '';
  const calls = [];
  for await (const chunk of streamed
    ? await models.generateContentStream(request)
    : [await models.generateContent(request)]) {
    for (const part of chunk.candidates[0].content.parts) text += part.thought ? '' : (part.text ?? '');
    for (const { id, name, args, partialArgs = [] } of chunk.functionCalls ?? []) {
      if (name) calls.push(call(id, name, args));
      for (const piece of partialArgs) setAt(calls.at(-1).args, piece);
    }
  }
  return { text, calls };
}

async function bedrock(fetch, streamed) {
  const client = bedrockClient(fetch);
  const request = { modelId: 'm', messages: [] };
  const blocks = streamed ? [] : (await client.converse(request)).output.message.content;
  for await (const { contentBlockStart, contentBlockDelta } of streamed
    ? (await client.converseStream(request)).stream
    : []) {
    const { toolUse } = contentBlockStart?.start ?? {};
    const { delta = {} } = contentBlockDelta ?? {};
    if (toolUse) blocks.push({ toolUse: { ...toolUse, input: '' } });
    if (delta.toolUse) blocks.at(-1).toolUse.input += delta.toolUse.input;
    if (delta.text) blocks.push(delta);
  }
  const uses = blocks.flatMap(({ toolUse }) => toolUse ?? []).filter(({ type }) => type !== 'server_tool_use');
  return {
    text: blocks.map(({ text = '' }) => text).join(''),
    calls: uses.map((use) => call(use.toolUseId, use.name, use.input)),
  };
}

export const readers = { anthropic, 'openai-responses': responses, 'openai-chat': chat, gemini, bedrock };
