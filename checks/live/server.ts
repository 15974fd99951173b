import type { Dialect, Model } from 'toolcrib';
import { anthropic, type ModelOptions, ollama, openaiChat, openaiResponses } from 'toolcrib/models';

/** Enough for one call. A small model that rambles is stopped here. */
const MAX_TOKENS = 150;

const SHAPES = {
  'openai-chat': {
    make: openaiChat,
    prefix: '/v1',
    body: { temperature: 0, max_tokens: MAX_TOKENS, parallel_tool_calls: false },
  },
  'openai-responses': {
    make: openaiResponses,
    prefix: '/v1',
    body: { temperature: 0, max_output_tokens: MAX_TOKENS, parallel_tool_calls: false },
  },
  anthropic: { make: anthropic, prefix: '', body: { temperature: 0, max_tokens: MAX_TOKENS } },
  ollama: { make: ollama, prefix: '', body: { think: false, options: { temperature: 0, num_predict: MAX_TOKENS } } },
};

export type LiveApi = keyof typeof SHAPES;
export const LIVE_APIS = Object.keys(SHAPES) as LiveApi[];

export interface Server {
  /** Without `/v1`. */
  url: string;
  model: string;
  apis: LiveApi[];
  dialect?: Partial<Dialect>;
}

export function modelOf(server: Server, api: LiveApi, options: Partial<ModelOptions> = {}): Model {
  const { make, prefix, body } = SHAPES[api];
  const { url, model, dialect } = server;
  // No retries, so that each refusal is seen; and no key of a vendor goes to a test server.
  const apiKey = process.env.TOOLCRIB_API_KEY ?? '';
  return make({ model, baseURL: url + prefix, body, dialect, apiKey, maxRetries: 0, ...options });
}

/** Ollama's own API has no way to require a call. */
export const forcedChoice = (api: LiveApi) => (api === 'ollama' ? 'auto' : 'required');

/** Ollama is known by a route of its own. Any other server is taken to speak the rest, as llama.cpp's does. */
export async function apisAt(url: string): Promise<LiveApi[]> {
  const isOllama = (await fetch(`${url}/api/version`)).ok;
  return LIVE_APIS.filter((api) => (api === 'ollama') === isOllama);
}
