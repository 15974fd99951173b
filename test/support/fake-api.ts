import { once } from 'node:events';
import { serve } from '@hono/node-server';
import * as models from 'toolcrib/models';
import { judgeTools } from './dialect-judge.ts';
import { anthropic } from './fakes/anthropic.ts';
import { bedrock, bedrockClient } from './fakes/bedrock.ts';
import { gemini } from './fakes/gemini.ts';
import { ollama } from './fakes/ollama.ts';
import { chat, responses } from './fakes/openai.ts';
import { must, mustBeUnicode, Refusal } from './fakes/shared.ts';

const FAKES = { anthropic, 'openai-responses': responses, 'openai-chat': chat, gemini, bedrock, ollama };
const FACTORIES = {
  anthropic: models.anthropic,
  'openai-responses': models.openaiResponses,
  'openai-chat': models.openaiChat,
  gemini: models.gemini,
  ollama: models.ollama,
};
export const APIS = Object.keys(FAKES);
export const API_KEY = 'sk-test-0123456789';

/** A toolcrib model of any API that talks to `fetch`. */
export function modelOver(api, fetch, options = {}) {
  if (api === 'bedrock')
    return models.bedrock({ model: 'us.anthropic.claude-haiku-5-5', client: bedrockClient(fetch), ...options });
  const baseURL = `http://127.0.0.1${api.startsWith('openai') ? '/v1' : ''}`;
  return FACTORIES[api]({ model: 'test-model', apiKey: API_KEY, baseURL, fetch, ...options });
}

/** A body that comes in the given chunks. With `hang`, it then stays open. */
export function streamOf(chunks, { type = 'text/event-stream', hang = false } = {}) {
  const rest = chunks[Symbol.iterator]();
  const body = new ReadableStream({
    pull(controller) {
      const { done, value } = rest.next();
      if (!done) controller.enqueue(typeof value === 'string' ? Buffer.from(value) : value);
      else if (!hang) controller.close();
    },
  });
  return new Response(body, { headers: { 'content-type': type } });
}

function fill(fake, { calls = [], stop = calls.length ? 'calls' : 'text', ...turn }) {
  const withIds = calls.map((call, i) => ({ id: `call_${crypto.randomUUID().slice(0, 8)}_${i}`, ...call }));
  return {
    id: `r${crypto.randomUUID().slice(0, 8)}`,
    text: '',
    ...turn,
    calls: withIds,
    stop: fake.stops[stop] ?? stop,
  };
}

/** The response that plays a turn. */
export function responseOf(api, turn) {
  const response = FAKES[api].respond(fill(FAKES[api], turn), { messages: [] });
  turn.change?.(response);
  return response;
}

/**
 * A model API that refuses what the real one refuses, and otherwise plays `script`. A turn is a final text, or
 * `{ text, calls: [{ id, name, args }], thinking, stop, change, edit }`, or a Response, or a function of the request's body that
 * gives one of these. `stop` is `cut_off`, `refused` or the API's own word. `change` alters the whole response before
 * it is sent or streamed, and `edit` the chunks of a stream.
 */
export function fakeApi(api, script) {
  const fake = FAKES[api];
  const requests = [];
  let played = 0;

  async function handle(request) {
    const { pathname, search } = new URL(request.url);
    if (!fake.path.test(pathname + search)) return Response.json(fake.error('Not found'), { status: 404 });
    if (fake.keyOf && fake.keyOf(request.headers) !== API_KEY)
      return Response.json(fake.error('Incorrect API key'), { status: 401 });
    const text = await request.text();
    const body = JSON.parse(text);
    requests.push({ body, text, headers: request.headers });
    try {
      const refusals = judgeTools(api, fake.toolsOf(body) ?? []);
      must(refusals.length === 0, refusals.join('; '));
      mustBeUnicode(body);
      fake.judge(body, pathname);
      must(played < script.length, 'The script is over.');
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return Response.json(fake.error(error.message), { status: 400, headers: fake.errorHeaders });
    }
    const next = script[played++];
    const given = typeof next === 'function' ? await next(body) : next;
    if (given instanceof Response) return given;
    const turn = fill(fake, typeof given === 'string' ? { text: given } : given);
    const response = fake.respond(turn, body);
    turn.change?.(response);
    if (!(fake.streams?.(body) ?? (body.stream || /stream/.test(pathname)))) return Response.json(response);
    const chunks = fake.stream(response, turn);
    return streamOf(turn.edit?.(chunks) ?? chunks, { type: fake.streamType, hang: turn.hang });
  }

  const fetch = (url, init) => handle(new Request(url, init));
  return {
    fetch,
    requests,
    /** Throws what the API would say of a request that a user's own loop made. */
    judge: (body, path = '') => fake.judge(body, path),
    model: (options?) => modelOver(api, fetch, options),
    /** The calls and the results in the last request's history, in one shape for all APIs. */
    calls: () => fake.calls(requests.at(-1).body),
    results: () => fake.results(requests.at(-1).body),
    texts: () => fake.results(requests.at(-1).body).map(({ text }) => text),
    tools: (index = -1) => fake.toolsOf(requests.at(index).body),
    /** Serves it on a loopback port. */
    async listen() {
      const server = serve({ fetch: handle, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false });
      await once(server, 'listening');
      return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
    },
  };
}
