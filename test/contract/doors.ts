// One request of an app, through each door. Nothing but `saved`, which is plain data, lasts from one to the next.
import { ChatAnthropic } from '@langchain/anthropic';
import { Command, MemorySaver } from '@langchain/langgraph';
import { ChatOpenAICompletions, ChatOpenAIResponses } from '@langchain/openai';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import {
  Agent,
  OpenAIChatCompletionsModel,
  OpenAIResponsesModel,
  RunState,
  run,
  setTraceProcessors,
} from '@openai/agents';
import {
  convertToModelMessages,
  generateText,
  isStepCount,
  readUIMessageStream,
  streamText,
  toUIMessageStream,
} from 'ai';
import { createAgent } from 'langchain';
import OpenAI from 'openai';
import { runLoop } from 'toolcrib';
import * as aiSdk from 'toolcrib/ai-sdk';
import { gateMiddleware } from 'toolcrib/langchain';
import { mcpHandler } from 'toolcrib/mcp';
import * as agents from 'toolcrib/openai-agents';
import { fakeModel } from '../frameworks/fake-model.ts';
import { connect } from '../support/mcp.ts';

// The SDK still makes its spans, and has nowhere to send them.
setTraceProcessors([]);

export const agentsModel = (api, client) =>
  new (api === 'openai-chat' ? OpenAIChatCompletionsModel : OpenAIResponsesModel)(new OpenAI(client), 'gpt-5');

/** `streaming` is for Anthropic alone: with it, OpenAI's integration downloads a tokenizer. */
export function langchainModel(api, client, streaming = false) {
  const { apiKey, fetch } = client;
  const clientOptions = { fetch, baseURL: 'http://127.0.0.1' };
  if (api === 'anthropic') return new ChatAnthropic({ model: 'claude-sonnet-4-5', apiKey, clientOptions, streaming });
  const Model = api === 'openai-chat' ? ChatOpenAICompletions : ChatOpenAIResponses;
  return new Model({ model: 'gpt-5', apiKey, configuration: client, maxRetries: 0 });
}

const DONE = { paused: false, pending: [] };

async function loop({ toolbox, fake, saved, prompt, options, signal }) {
  const result = await runLoop({ model: fake.own(), toolbox, conversation: saved, prompt, signal, ...options });
  return { saved: result.conversation, paused: result.status === 'paused', pending: result.pending };
}

async function answer({ toolbox, api, fake, saved, prompt, options: { context, ...options } }) {
  const { tools, answer } = toolbox.for(api, options);
  const messages = [...(saved?.messages ?? []), ...(prompt ? [{ role: 'user', content: prompt }] : [])];
  async function ask() {
    const init = { method: 'POST', headers: { authorization: `Bearer ${fake.client.apiKey}` } };
    const body = JSON.stringify({ model: 'gpt-5', messages, tools });
    return (await fake.fetch(`${fake.client.baseURL}/chat/completions`, { ...init, body })).json();
  }
  for (let response = saved?.response ?? (await ask()); ; response = await ask()) {
    const { status, pending, messages: added } = await answer(response, { context, history: messages });
    if (status === 'paused') return { saved: { messages, response }, paused: true, pending };
    messages.push(...added);
    if (status === 'done') return { saved: { messages }, ...DONE };
  }
}

/** MCP has no turns. This client makes the calls one by one, stops at one that waits, and makes that again later. */
async function mcp({ toolbox, turns, saved = { calls: [], told: [] }, options: { caller, context } }) {
  const handler = mcpHandler(toolbox, { authenticate: () => caller, context: () => context, hold: 0 });
  const fetch = (url, init) => handler.fetch(new Request(url, init));
  const client = await connect(
    new StreamableHTTPClientTransport(new URL('http://localhost/'), { fetch }),
    '2026-07-28',
  );
  const calls = [...saved.calls, ...turns.flat()];
  const { told } = saved;
  try {
    for (; calls.length > 0; calls.shift()) {
      const [, name, args] = calls[0];
      const { content, _meta = {} } = await client
        .callTool({ name, arguments: args })
        .catch(({ message }) => ({ content: [{ text: message }] }));
      const { 'toolcrib/status': status, 'toolcrib/approvalId': approvalId } = _meta;
      if (status === 'pending' || status === 'running')
        return { saved: { calls, told }, paused: true, pending: approvalId ? [{ approvalId }] : [] };
      told.push(content[0].text);
    }
    return { saved: { calls, told }, told, ...DONE };
  } finally {
    await handler.close();
  }
}

async function aiSdkMessages({ toolbox, api, fake, saved = [], prompt, options, signal }) {
  const { settingsFor, resume } = aiSdk.gatedTools(toolbox, api, options);
  const before = await resume(prompt ? [...saved, { role: 'user', content: prompt }] : saved, { signal });
  if (before.status === 'paused') return { saved: before.messages, paused: true, pending: before.pending };
  const { messages } = before;
  const result = await generateText({
    ...settingsFor(fake.model),
    messages,
    stopWhen: isStepCount(9),
    abortSignal: signal,
  });
  const paused = result.finalStep.content.some(({ type }) => type === 'tool-approval-request');
  return { saved: [...messages, ...result.responseMessages], paused };
}

/** As with `useChat`: the browser keeps UI messages, which are all that it is sent. */
async function aiSdkChat({ toolbox, api, fake, saved = [], prompt, options }) {
  const { tools, settingsFor, resume } = aiSdk.gatedTools(toolbox, api, options);
  const chat = prompt
    ? [...saved, { id: `m${saved.length}`, role: 'user', parts: [{ type: 'text', text: prompt }] }]
    : saved;
  const { status, messages, pending } = await resume(await convertToModelMessages(chat, { tools }));
  if (status === 'paused') return { saved, paused: true, pending };
  const { stream } = streamText({ ...settingsFor(fake.model), messages, stopWhen: isStepCount(9) });
  let message = prompt ? undefined : chat.pop();
  for await (message of readUIMessageStream({
    message,
    stream: toUIMessageStream({ stream }),
    terminateOnError: true,
  }));
  return { saved: [...chat, message], paused: message.parts.some(({ state }) => state === 'approval-requested') };
}

async function openaiAgents({ toolbox, api, fake, saved, prompt, options, signal, stream }) {
  const { settingsFor, resume } = agents.gatedTools(toolbox, api, options);
  const agent = new Agent({ name: 'bank', ...settingsFor(agentsModel(api, fake.client)) });
  const state = saved && (await RunState.fromString(agent, saved));
  const input = prompt ? [...(state?.history ?? []), { role: 'user', content: prompt }] : state;
  const { status, pending } = await resume(input, { signal });
  if (status === 'paused') return { saved, paused: true, pending };
  const result = await run(agent, input, { stream, signal, toolNotFoundBehavior: 'return_error_to_model' });
  if (stream) for await (const _ of result);
  return { saved: result.state.toString(), paused: result.interruptions.length > 0 };
}

async function langchain({ toolbox, api, fake, saved, prompt, options, signal, stream }) {
  const checkpointer = Object.assign(new MemorySaver(), saved);
  const model = langchainModel(api, fake.client, stream);
  const agent = createAgent({ model, middleware: [gateMiddleware(toolbox, api, options)], checkpointer });
  const input = prompt ? { messages: prompt } : new Command({ resume: true });
  const { __interrupt__: interrupts = [] } = await agent.invoke(input, { configurable: { thread_id: 'a' }, signal });
  return {
    saved: { storage: checkpointer.storage, writes: checkpointer.writes },
    paused: interrupts.length > 0,
    pending: interrupts.flatMap(({ value }) => value.pending),
  };
}

/**
 * `request(toolbox, turns, { saved, prompt, ...options })` has the model play `turns` and then end. With `saved` and no
 * `prompt` it resumes. It gives `saved`, `paused`, perhaps `pending`, and in `told` each result that the model was sent.
 */
function door(send, api, fixed = {}) {
  async function request(
    toolbox,
    turns,
    { saved, prompt = saved ? undefined : 'Go.', stop, responseId, signal, ...given } = {},
  ) {
    const fake = fakeModel(api, turns, { stop, responseId });
    const options = { caller: { id: 'ann' }, conversationId: 'chat-1', ...given };
    const sent = await send({
      toolbox,
      api,
      fake,
      turns,
      saved: structuredClone(saved),
      prompt,
      options,
      signal,
      ...fixed,
    });
    return { told: fake.requests.length > 0 ? fake.texts() : [], fake, ...sent };
  }
  return { request, api };
}

export const ADAPTERS = {
  'AI SDK': door(aiSdkMessages, 'anthropic'),
  'AI SDK, a chat in a stream': door(aiSdkChat, 'openai-chat'),
  'OpenAI Agents': door(openaiAgents, 'openai-responses'),
  'OpenAI Agents, a stream of Chat': door(openaiAgents, 'openai-chat', { stream: true }),
  LangChain: door(langchain, 'openai-chat'),
  'LangChain, Responses': door(langchain, 'openai-responses'),
  'LangChain, a stream of Anthropic': door(langchain, 'anthropic', { stream: true }),
};

export const DOORS = {
  loop: door(loop, 'openai-chat'),
  answer: door(answer, 'openai-chat'),
  MCP: door(mcp, 'openai-chat'),
  ...ADAPTERS,
};
