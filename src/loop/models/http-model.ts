import type { RequestHead } from '../../api/request.ts';
import { declarationsOf } from '../../api/wire-tools.ts';
import type { Api } from '../../dialect/entry.ts';
import { millisecondsOf } from '../../gate/time.ts';
import { withHelp } from '../../schema/help.ts';
import type { JsonObject } from '../../schema/json.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import { type Model, ModelError, type ModelRequest, type ModelSettings, SETTINGS } from '../model.ts';
import { type ConnectionOptions, connectionOf, type Vendor, WITHOUT_FETCH_TIMEOUT } from './connection.ts';
import { checkHoldsReply, safeToShow } from './failure.ts';
import { type ResponseForm, responseReader } from './read-response.ts';
import { checkBody, openingOf, requestText, withBody } from './request-body.ts';

export interface ModelOptions extends ModelSettings, ConnectionOptions {
  /** The model's id. */
  model: string;
  /**
   * Adds request fields, such as `max_tokens`.
   *
   * Objects are merged with toolcrib's, and `tools` (a server's own) and `include` are added to its lists.
   */
  body?: object;
}

const OPTIONS = ['model', 'apiKey', 'baseURL', 'fetch', 'body', 'headers', ...SETTINGS];
const FETCH_TIMEOUT_MS = 300_000;

/** What sets one HTTP API apart. */
export interface Endpoint extends Vendor, ResponseForm {
  api: Api;
  /** The options that only this API has. */
  options?: string[];
  /** The path and query, given the base URL's path. */
  path(base: string, stream: boolean): string;
  /** `body` holds the user's own fields, which are added afterwards. */
  request(head: RequestHead, body: JsonObject, base: URL): JsonObject;
  historyField: string;
  /** Corrects what a compatible server says of its response. */
  mend?(response: JsonObject, body: JsonObject): JsonObject;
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
  return withHelp('models', () => modelAt(endpoint, options));
}

function modelAt(endpoint: Endpoint, options: ModelOptions): Model {
  refuseUnknownFields(options, [...OPTIONS, ...(endpoint.options ?? [])], `The ${endpoint.api} model`);
  const { model, dialect, maxRetries, idleTimeout } = options;
  if (!model) throw new TypeError("Name the model: { model: 'MODEL-ID' }.");
  const { base, headers, keys } = connectionOf(endpoint, options);
  const body = checkBody(options.body ?? {});
  const urlFor = (stream: boolean) => urlOf(base, endpoint.path(base.pathname.replace(/\/+$/, ''), stream));
  const urls = { whole: urlFor(false), streamed: urlFor(true) };
  const read = responseReader(endpoint, keys);
  // A fetch of the user's own may bring a dispatcher, which ours must not replace.
  const outwaitsFetch =
    !options.fetch && millisecondsOf(idleTimeout ?? FETCH_TIMEOUT_MS, 'idleTimeout') > FETCH_TIMEOUT_MS;
  const openings = new WeakMap<JsonObject[], { head: RequestHead; text: string }>();

  /** The tools are most of a request, and are serialised only when something beside them changes. */
  function openingFor({ system, tools, toolChoice, listener, container, compiled }: ModelRequest): string {
    const head: RequestHead = { model, system, tools, toolChoice, container, stream: listener !== undefined };
    const last = openings.get(tools);
    const fields = Object.keys(head) as (keyof RequestHead)[];
    if (last && fields.every((field) => last.head[field] === head[field])) return last.text;
    head.hasLooseTool = compiled.entries.some(({ wireName }) => compiled.find(wireName)?.definition.strict === false);
    const request = endpoint.request(dialect?.stringToolChoice ? withStringChoice(head) : head, body, base);
    const text = openingOf(withBody(request, body), endpoint.historyField);
    openings.set(tools, { head, text });
    return text;
  }

  async function send(request: ModelRequest): Promise<JsonObject> {
    const { listener, signal } = request;
    const text = requestText(openingFor(request), request.messages);
    try {
      // A redirect is not followed, since it would carry the key to another host.
      const init: RequestInit = { method: 'POST', headers: { ...headers }, body: text, signal, redirect: 'manual' };
      if (outwaitsFetch) Object.assign(init, WITHOUT_FETCH_TIMEOUT);
      const response = await (options.fetch ?? fetch)(listener ? urls.streamed : urls.whole, init);
      const whole = await read(response, request);
      checkHoldsReply(whole, endpoint.api, keys);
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
