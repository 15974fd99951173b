import { anthropicRequest } from '../../api/anthropic/request.ts';
import { assembleAnthropic } from '../../api/anthropic/stream.ts';
import { asCount, asObject, asObjects } from '../../api/fields.ts';
import { geminiRequest } from '../../api/gemini/request.ts';
import { assembleGemini } from '../../api/gemini/stream.ts';
import { ollamaRequest } from '../../api/ollama/request.ts';
import { assembleOllama } from '../../api/ollama/stream.ts';
import { chatRequest } from '../../api/openai-chat/request.ts';
import { assembleChat } from '../../api/openai-chat/stream.ts';
import { responsesRequest } from '../../api/openai-responses/request.ts';
import { assembleResponses } from '../../api/openai-responses/stream.ts';
import type { JsonObject } from '../../schema/json.ts';
import type { Model } from '../model.ts';
import { ANTHROPIC_VARIABLES, GEMINI_VARIABLES, OLLAMA_VARIABLES, OPENAI_VARIABLES } from './environment.ts';
import { type Endpoint, httpModel, type ModelOptions } from './http-model.ts';
import { jsonLines, serverSentEvents } from './response-body.ts';

const keyHeader = (name: string, value: string | undefined): Record<string, string> => (value ? { [name]: value } : {});
const bearer = (apiKey: string | undefined) => keyHeader('authorization', apiKey && `Bearer ${apiKey}`);

/**
 * Calls Anthropic's Messages API.
 *
 * `cache: false` leaves out the marks for prompt caching. They end the tools, the system prompt and the history, and
 * `body: { cache_control: { ttl: '1h' } }` lengthens all three. `max_tokens` is 32,000 from Claude 3.7 on, and at most
 * 8,192 for other models.
 *
 * It reads `ANTHROPIC_API_KEY`, `ANTHROPIC_BASE_URL`, `ANTHROPIC_AUTH_TOKEN` and `ANTHROPIC_CUSTOM_HEADERS`. The
 * default `baseURL` is `https://api.anthropic.com`.
 */
export function anthropic(options: ModelOptions & { cache?: boolean }): Model {
  const endpoint: Endpoint = {
    api: 'anthropic',
    baseURL: 'https://api.anthropic.com',
    variables: ANTHROPIC_VARIABLES,
    options: ['cache'],
    headers: (apiKey) => ({ 'anthropic-version': '2023-06-01', ...keyHeader('x-api-key', apiKey) }),
    path: (base) => `${base.replace(/\/v1$/, '')}/v1/messages`,
    request: (head, body) => anthropicRequest(head, body, options.cache ?? true),
    historyField: 'messages',
    framing: serverSentEvents,
    argumentsKey: /"input"\s*:\s*/g,
    assemble: assembleAnthropic,
  };
  return httpModel(endpoint, options);
}

const openai = {
  baseURL: 'https://api.openai.com/v1',
  variables: OPENAI_VARIABLES,
  headers: bearer,
  framing: serverSentEvents,
};

/** llama.cpp reports a response as completed when the output limit has cut it off. */
function withSilentCut(response: JsonObject, { max_output_tokens: limit }: JsonObject): JsonObject {
  const atLimit = typeof limit === 'number' && asCount(asObject(response.usage).output_tokens) >= limit;
  if (!atLimit || response.status !== 'completed') return response;
  return { ...response, status: 'incomplete', incomplete_details: { reason: 'max_output_tokens' } };
}

/**
 * Calls OpenAI's Responses API.
 *
 * The whole history is sent each time, with `store: false` and encrypted reasoning. A `background` job needs `stream`,
 * and is not retried.
 *
 * It reads `OPENAI_API_KEY`, `OPENAI_BASE_URL`, `OPENAI_ORG_ID`, `OPENAI_PROJECT_ID` and `OPENAI_CUSTOM_HEADERS`. The
 * default `baseURL` is `https://api.openai.com/v1`.
 */
export function openaiResponses(options: ModelOptions): Model {
  const endpoint: Endpoint = {
    ...openai,
    api: 'openai-responses',
    path: (base) => `${base}/responses`,
    request: responsesRequest,
    historyField: 'input',
    assemble: assembleResponses,
    mend: withSilentCut,
  };
  const model = httpModel(endpoint, options);
  // A background job goes on when its stream breaks, so a second request would pay for a second job.
  return asObject(options.body as JsonObject).background ? { ...model, maxRetries: options.maxRetries ?? 0 } : model;
}

/**
 * Calls OpenAI's Chat Completions API, or a compatible server.
 *
 * Images in a result follow in a user message. It reads the same variables as `openaiResponses`.
 */
export function openaiChat(options: ModelOptions): Model {
  const endpoint: Endpoint = {
    ...openai,
    api: 'openai-chat',
    path: (base) => `${base}/chat/completions`,
    request: chatRequest,
    historyField: 'messages',
    assemble: assembleChat,
  };
  return httpModel(endpoint, options);
}

/** Only a chunk of a stream is unfinished for want of a reason. A terse server leaves it out of a whole response too. */
function withFinishReason(response: JsonObject): JsonObject {
  const [candidate, ...others] = asObjects(response.candidates);
  return candidate ? { ...response, candidates: [{ finishReason: 'STOP', ...candidate }, ...others] } : response;
}

/**
 * Calls Gemini's generateContent API.
 *
 * Calls are held to their schemas with the `VALIDATED` mode, unless a tool has `strict: false` and `body` has no
 * built-in tool.
 *
 * It reads `GEMINI_API_KEY`, or else `GOOGLE_API_KEY`, and `GOOGLE_GEMINI_BASE_URL`. The default `baseURL` is
 * `https://generativelanguage.googleapis.com`.
 */
export function gemini(options: ModelOptions): Model {
  const endpoint: Endpoint = {
    api: 'gemini',
    baseURL: 'https://generativelanguage.googleapis.com',
    variables: GEMINI_VARIABLES,
    headers: (apiKey) => keyHeader('x-goog-api-key', apiKey),
    path(base, stream) {
      const version = /\/v\d\w*(\/|$)/.test(base) ? '' : '/v1beta';
      const model = encodeURIComponent(options.model.replace(/^models\//, ''));
      return `${base}${version}/models/${model}:${stream ? 'streamGenerateContent?alt=sse' : 'generateContent'}`;
    },
    request: (head, body, base) => geminiRequest(head, body, /aiplatform|\/publishers\//.test(base.href)),
    historyField: 'contents',
    framing: serverSentEvents,
    argumentsKey: /"args"\s*:\s*/g,
    assemble: assembleGemini,
    mend: withFinishReason,
  };
  return httpModel(endpoint, options);
}

/**
 * Calls Ollama's own chat API.
 *
 * It can't force a call, so `'required'` and a named tool choice throw. Its default context is small: raise
 * `options.num_ctx` in `body`.
 *
 * It reads `OLLAMA_HOST`, and `OLLAMA_API_KEY` for ollama.com only. The default `baseURL` is `http://127.0.0.1:11434`.
 */
export function ollama(options: ModelOptions): Model {
  const endpoint: Endpoint = {
    api: 'ollama',
    baseURL: 'http://127.0.0.1:11434',
    variables: OLLAMA_VARIABLES,
    headers: bearer,
    path: (base) => `${base.replace(/\/api$/, '')}/api/chat`,
    request: ollamaRequest,
    historyField: 'messages',
    framing: jsonLines,
    argumentsKey: /"arguments"\s*:\s*/g,
    assemble: assembleOllama,
  };
  return httpModel(endpoint, options);
}
