import { quoteDoubtfulArguments } from '../../api/doubtful-arguments.ts';
import { parseObject } from '../../api/echo.ts';
import type { Assembler, RequestHead, StreamListener } from '../../api/request.ts';
import { declarationsOf } from '../../api/wire-tools.ts';
import type { Api } from '../../dialect/entry.ts';
import type { JsonObject } from '../../schema/json.ts';
import { type Model, ModelError, type ModelRequest, type ModelSettings } from '../model.ts';
import { brokenResponse, failureOf, isFailure, safeToShow } from './failure.ts';
import { checkBody, openingOf, requestText, withBody } from './request-body.ts';
import { type Framing, readBody } from './response-body.ts';

export interface ModelOptions extends ModelSettings {
  model: string;
  /** By default from the vendor's environment variable, which is sent only to the vendor or to this machine. */
  apiKey?: string;
  baseURL?: string;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** The API's own request fields, such as `max_tokens`. */
  body?: object;
  headers?: Record<string, string>;
}

/** What sets one HTTP API apart. */
export interface Endpoint {
  api: Api;
  baseURL: string;
  keyVariable?: string;
  headers(apiKey: string | undefined): Record<string, string>;
  /** The path and query, given the base URL's path. */
  path(base: string, stream: boolean): string;
  request(head: RequestHead): JsonObject;
  historyField: string;
  /** Finds the key of a call's arguments, if they come as an object. */
  argumentsKey?: RegExp;
  framing: Framing;
  assemble(listener: StreamListener): Assembler;
  /** Corrects what a compatible server says of its response. */
  mend?(response: JsonObject, body: JsonObject): JsonObject;
}

function baseOf(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new TypeError(
    'baseURL must start with http:// or https://, and hold no credentials. Pass those as apiKey or headers.',
  );
}

function keyOf({ keyVariable, baseURL }: Endpoint, options: ModelOptions, base: URL): string | undefined {
  const isVendor = base.origin === new URL(baseURL).origin;
  const isLocal = ['localhost', '127.0.0.1', '[::1]'].includes(base.hostname);
  const fromEnvironment = keyVariable && (isVendor || isLocal) ? globalThis.process?.env[keyVariable] : undefined;
  const apiKey = (options.apiKey ?? fromEnvironment)?.trim() || undefined;
  if (!apiKey && keyVariable && isVendor && !options.fetch && !options.headers) {
    throw new TypeError(`There is no API key. Set ${keyVariable}, or pass apiKey.`);
  }
  if (apiKey && /[^ -~]/.test(apiKey))
    throw new TypeError('The API key holds a character that no key has. Copy it again.');
  return apiKey;
}

function urlOf(base: URL, path: string): string {
  const url = new URL(base.origin + path);
  for (const [name, value] of base.searchParams) url.searchParams.set(name, value);
  return url.href;
}

/** llama.cpp reads a named choice as `auto`, so it is sent that tool alone. */
function withStringChoice(head: RequestHead): RequestHead {
  const { tools, toolChoice } = head;
  if (typeof toolChoice === 'string') return head;
  const chosen = tools.filter((tool) => declarationsOf([tool])[0]?.name === toolChoice.name);
  return { ...head, tools: chosen, toolChoice: 'required' };
}

export function httpModel(endpoint: Endpoint, options: ModelOptions): Model {
  const { model, dialect, maxRetries, idleTimeout } = options;
  if (!model) throw new TypeError("Name the model: { model: 'MODEL-ID' }.");
  const base = baseOf(options.baseURL ?? endpoint.baseURL);
  const apiKey = keyOf(endpoint, options, base);
  const body = checkBody(options.body ?? {});
  const urlFor = (stream: boolean) => urlOf(base, endpoint.path(base.pathname.replace(/\/+$/, ''), stream));
  const urls = { whole: urlFor(false), streamed: urlFor(true) };
  const headers = { 'content-type': 'application/json', ...endpoint.headers(apiKey) } as Record<string, string>;
  for (const [name, value] of Object.entries(options.headers ?? {})) headers[name.toLowerCase()] = value;
  const keys = Object.entries(headers).flatMap(
    ([name, value]) => (/key|auth|token/.test(name) && value.replace(/^Bearer /, '').trim()) || [],
  );
  const openings = new WeakMap<JsonObject[], { head: RequestHead; text: string }>();

  /** The tools are most of a request, and are serialised only when something beside them changes. */
  function openingFor({ system, tools, toolChoice, listener }: ModelRequest): string {
    const stream = listener !== undefined;
    const last = openings.get(tools);
    if (last && last.head.system === system && last.head.toolChoice === toolChoice && last.head.stream === stream)
      return last.text;
    const head = { model, system, tools, toolChoice, stream };
    const text = openingOf(
      withBody(endpoint.request(dialect?.stringToolChoice ? withStringChoice(head) : head), body),
      endpoint.historyField,
    );
    openings.set(tools, { head, text });
    return text;
  }

  function parse(text: string): JsonObject | undefined {
    return parseObject(endpoint.argumentsKey ? quoteDoubtfulArguments(text, endpoint.argumentsKey) : text);
  }

  function checked(event: JsonObject | undefined, name?: string): JsonObject {
    if (!event) throw brokenResponse();
    if (name === 'error' || isFailure(event)) throw failureOf(event, { keys });
    return event;
  }

  async function readStream(response: Response, request: ModelRequest, listener: StreamListener): Promise<JsonObject> {
    const assembler = endpoint.assemble(listener);
    // Some servers answer whole when asked to stream, so the text is kept until its first event.
    let unframed: string | undefined = '';
    const feed = endpoint.framing((text, name) => {
      unframed = undefined;
      assembler.add(checked(parse(text), name));
    });
    await readBody(response, request, (piece) => {
      if (unframed !== undefined) unframed += piece;
      feed(piece);
    });
    feed('\n\n');
    return checked(unframed ? parse(unframed) : assembler.response());
  }

  async function readWhole(response: Response, request: ModelRequest): Promise<JsonObject> {
    let text = '';
    await readBody(response, request, (piece) => {
      text += piece;
    });
    const parsed = parse(text);
    if (response.ok && (parsed || /^\s*(\{|$)/.test(text))) return checked(parsed);
    // Gemini's compatible endpoint puts its error in a list.
    const error = parsed ?? parseObject(text.trim().slice(1, -1)) ?? { message: text || 'The server gave no reason.' };
    throw failureOf(error, { status: response.status, headers: response.headers, keys });
  }

  async function send(request: ModelRequest): Promise<JsonObject> {
    const { listener, signal } = request;
    const text = requestText(openingFor(request), request.messages);
    try {
      // A redirect is not followed, since it would carry the key to another host.
      const init: RequestInit = { method: 'POST', headers: { ...headers }, body: text, signal, redirect: 'manual' };
      const response = await (options.fetch ?? fetch)(listener ? urls.streamed : urls.whole, init);
      const streams = listener && response.ok;
      const whole = await (streams ? readStream(response, request, listener) : readWhole(response, request));
      return endpoint.mend?.(whole, body) ?? whole;
    } catch (error) {
      if (error instanceof ModelError) throw error;
      const reason =
        error instanceof Error && error.cause instanceof Error && error.cause.message ? error.cause : error;
      const message = `The connection to ${base.host} failed (${reason instanceof Error ? reason.message : reason}).`;
      throw new ModelError(safeToShow(message, keys), { kind: 'transient' });
    }
  }

  return { api: endpoint.api, id: model, dialect, maxRetries, idleTimeout, send };
}
