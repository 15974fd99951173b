// A user's own loop on each vendor's SDK. A test runs these, and another checks their types.
import Anthropic from '@anthropic-ai/sdk';
import { BedrockRuntimeClient, ConverseCommand, type Message } from '@aws-sdk/client-bedrock-runtime';
import { type Content, FunctionCallingConfigMode, GoogleGenAI } from '@google/genai';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import { type ChatRequest, Ollama } from 'ollama';
import OpenAI from 'openai';
import type { Api, Toolbox } from 'toolcrib';

type Loop = (setting: { toolbox: Toolbox; url: string; apiKey: string }) => Promise<string>;

const model = 'claude-test';
const prompt = 'Print the label for A.';

export const loops: Record<Api, Loop> = {
  async anthropic({ toolbox, url, apiKey }) {
    const client = new Anthropic({ baseURL: url, apiKey, authToken: null });
    const api = toolbox.for('anthropic');
    const messages: Anthropic.MessageParam[] = [{ role: 'user', content: prompt }];
    for (let streams = true; ; streams = !streams) {
      const request = { model, max_tokens: 1024, messages, tools: api.tools };
      const response = await (streams
        ? client.messages.stream(request).finalMessage()
        : client.messages.create(request));
      const answer = await api.answer(response);
      messages.push(...answer.messages);
      if (answer.status !== 'continue') return answer.text;
    }
  },

  async 'openai-responses'({ toolbox, url, apiKey }) {
    const client = new OpenAI({ baseURL: `${url}/v1`, apiKey });
    const api = toolbox.for('openai-responses');
    const input: OpenAI.Responses.ResponseInput = [{ role: 'user', content: prompt }];
    for (let streams = true; ; streams = !streams) {
      const request = { model, input, tools: api.tools };
      const response = await (streams
        ? client.responses.stream(request).finalResponse()
        : client.responses.create(request));
      const answer = await api.answer(response);
      input.push(...answer.messages);
      if (answer.status !== 'continue') return answer.text;
    }
  },

  async 'openai-chat'({ toolbox, url, apiKey }) {
    const client = new OpenAI({ baseURL: `${url}/v1`, apiKey });
    const api = toolbox.for('openai-chat');
    const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: 'user', content: prompt }];
    for (let streams = true; ; streams = !streams) {
      const request = { model, messages, tools: api.tools };
      const { completions } = client.chat;
      const response = await (streams
        ? completions.stream(request).finalChatCompletion()
        : completions.create(request));
      const answer = await api.answer(response);
      messages.push(...answer.messages);
      if (answer.status !== 'continue') return answer.text;
    }
  },

  async gemini({ toolbox, url, apiKey }) {
    const client = new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: url } });
    const api = toolbox.for('gemini');
    const contents: Content[] = [{ role: 'user', parts: [{ text: prompt }] }];
    const toolConfig = { functionCallingConfig: { mode: FunctionCallingConfigMode.VALIDATED } };
    for (;;) {
      const response = await client.models.generateContent({
        model,
        contents,
        config: { tools: api.tools, toolConfig },
      });
      const answer = await api.answer(response);
      contents.push(...answer.messages);
      if (answer.status !== 'continue') return answer.text;
    }
  },

  async bedrock({ toolbox, url, apiKey }) {
    const credentials = { accessKeyId: 'test', secretAccessKey: apiKey };
    const requestHandler = new NodeHttpHandler();
    const client = new BedrockRuntimeClient({
      endpoint: url,
      region: 'us-east-1',
      defaultsMode: 'standard',
      credentials,
      requestHandler,
    });
    const api = toolbox.for('bedrock');
    const messages: Message[] = [{ role: 'user', content: [{ text: prompt }] }];
    for (;;) {
      const response = await client.send(
        new ConverseCommand({ modelId: model, messages, toolConfig: { tools: api.tools } }),
      );
      const answer = await api.answer(response, { key: crypto.randomUUID() });
      messages.push(...answer.messages);
      if (answer.status !== 'continue') return answer.text;
    }
  },

  async ollama({ toolbox, url }) {
    const client = new Ollama({ host: url });
    const api = toolbox.for('ollama');
    const messages: ChatRequest['messages'] = [{ role: 'user', content: prompt }];
    for (;;) {
      const response = await client.chat({ model, messages, tools: api.tools });
      const answer = await api.answer(response, { key: crypto.randomUUID() });
      messages.push(...answer.messages);
      if (answer.status !== 'continue') return answer.text;
    }
  },
};
