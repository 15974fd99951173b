import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { afterEach, beforeEach, expect, vi } from 'vitest';
import { API_KEY, fakeApi, responseOf } from '../support/fake-api.ts';

/**
 * A fake API whose turns are lists of `[id, name, args]`, and then a text. `client` connects an SDK to it.
 * A `lax` one refuses nothing, like the servers that repeat call ids.
 */
export function fakeModel(api, turns, { stop, lax, responseId } = {}) {
  const script = turns.map((calls, i) => ({
    calls: calls.map(([id, name, args]) => ({ id, name, args })),
    stop,
    ...(responseId && { id: `${responseId}-${i}` }),
  }));
  const fake = fakeApi(api, [...script, 'Done.']);
  async function laxFetch(_, init) {
    const played = fake.requests.push({ body: JSON.parse(init.body) });
    return Response.json(responseOf(api, script[played - 1] ?? { text: 'Done.' }));
  }
  const client = { apiKey: API_KEY, baseURL: 'http://127.0.0.1/v1', fetch: lax ? laxFetch : fake.fetch };
  const models = {
    'openai-chat': () => createOpenAI(client).chat('gpt-5'),
    'openai-responses': () => createOpenAI(client).responses('gpt-5'),
    anthropic: () => createAnthropic(client)('claude-sonnet-4-5'),
  };
  return { ...fake, client, own: fake.model, model: models[api](), sent: (index) => fake.requests.at(index).body };
}

/** Fails a test in which a framework uses any `fetch` but the injected one, as its tracing would. */
export function forbidOtherRequests() {
  const outside = vi.fn(() => Promise.reject(new Error('This test may not use the network.')));
  beforeEach(() => {
    vi.stubGlobal('fetch', outside);
    for (const name of ['LANGSMITH_TRACING', 'LANGSMITH_TRACING_V2', 'LANGCHAIN_TRACING', 'LANGCHAIN_TRACING_V2']) {
      vi.stubEnv(name, undefined);
    }
  });
  afterEach(() => expect(outside).not.toHaveBeenCalled());
}
