import { quoteDoubtfulArguments } from '../../api/doubtful-arguments.ts';
import { parseObject } from '../../api/echo.ts';
import { asObject, asObjects, asText } from '../../api/fields.ts';
import type { Assembler, StreamListener } from '../../api/request.ts';
import { toolNameOf } from '../../api/tool-name.ts';
import type { Json, JsonObject } from '../../schema/json.ts';
import type { ModelRequest } from '../model.ts';
import { brokenResponse, failureOf, isFailure } from './failure.ts';
import { type Framing, readBody } from './response-body.ts';

/** How one API writes its responses. */
export interface ResponseForm {
  /** Finds the key of a call's arguments, if they come as an object. */
  argumentsKey?: RegExp;
  framing: Framing;
  assemble(listener: StreamListener): Assembler;
}

const NO_LISTENER: StreamListener = { text() {}, callStart() {}, callText() {} };

const isNothing = (value: Json | undefined) => !value || (Array.isArray(value) && value.length === 0);

function isBlankChoice({ delta, finish_reason }: JsonObject): boolean {
  const fields = asObject(delta);
  for (const key in fields) if (key !== 'role' && !isNothing(fields[key])) return false;
  return !finish_reason;
}

/** Proxies send these while the model behind them has stalled, so they don't count as a sign of life. */
function isKeepAlive(event: JsonObject): boolean {
  if (event.type !== undefined) return /^(ping|keep.?alive|heartbeat)$/i.test(asText(event.type));
  if (!event.choices) return Object.keys(event).length === 0;
  return !event.usage && asObjects(event.choices).every(isBlankChoice);
}

/** Text with a brace that doesn't parse is the rest of a damaged event, and skipping it could change a call. */
const holdsNoObject = (data: string) => /^\s*:/.test(data) || !/[{}]/.test(data);

/** Outside a stream, servers keep a connection alive with blank lines or comments. */
const isContent = (piece: string) => /^\s*[^\s:]/.test(piece);

/** Whether `{}` is all that a call of this tool could hold. */
function takesNoArguments({ compiled }: ModelRequest, name: string): boolean {
  const tool = compiled.find(toolNameOf(name, (each) => compiled.find(each) !== undefined));
  if (!tool) return false;
  const { type, title, description, $schema, required, properties, additionalProperties, ...rest } = asObject(
    tool.definition.inputSchema as Json,
  );
  return !additionalProperties && Object.keys({ ...asObject(properties), ...rest }).length === 0;
}

/** Reads an HTTP response into the API's whole response, or throws a `ModelError` that shows none of `keys`. */
export function responseReader(form: ResponseForm, keys: string[]) {
  function parse(text: string): JsonObject | undefined {
    return parseObject(form.argumentsKey ? quoteDoubtfulArguments(text, form.argumentsKey) : text);
  }

  function checked(body: JsonObject | undefined, lastEvent?: JsonObject): JsonObject {
    if (!body) throw brokenResponse(lastEvent, keys);
    // OpenRouter reports a provider's failure inside the choice, and Responses inside the response.
    const failed = [body, asObjects(body.choices)[0], asObject(body.response)].find((part) => part && isFailure(part));
    if (failed) throw failureOf(failed, { keys });
    return body;
  }

  async function readStream(response: Response, request: ModelRequest): Promise<JsonObject> {
    const assembler = form.assemble(request.listener ?? NO_LISTENER);
    // Some servers answer whole when asked to stream, so the text is kept until its first event.
    let unframed: string | undefined = '';
    let sawDone = false;
    let lastEvent: JsonObject | undefined;
    const hasEnded = () => sawDone || assembler.hasEnded?.() === true;
    const feed = form.framing((data, name) => {
      if (hasEnded()) return;
      unframed = undefined;
      sawDone = data.trim() === '[DONE]';
      const event = sawDone ? undefined : parse(data);
      if (name === 'error') throw failureOf(event ?? { message: data }, { keys });
      if (!event && holdsNoObject(data)) return;
      const sound = checked(event);
      if (name !== 'ping' && !isKeepAlive(sound)) request.onActivity();
      lastEvent = sound;
      assembler.add(sound);
    });
    await readBody(response, request.signal, (piece) => {
      if (unframed !== undefined) unframed += piece;
      feed(piece);
      if (unframed && isContent(piece)) request.onActivity();
      return hasEnded();
    });
    feed('\n\n');
    const whole = unframed ? parse(unframed) : assembler.response(sawDone, (name) => takesNoArguments(request, name));
    return checked(whole, lastEvent);
  }

  async function readWhole(response: Response, request: ModelRequest): Promise<JsonObject> {
    let text = '';
    await readBody(response, request.signal, (piece) => {
      text += piece;
      if (isContent(piece)) request.onActivity();
      return false;
    });
    const parsed = parse(text);
    if (response.ok && (parsed || /^\s*(\{|$)/.test(text))) return checked(parsed);
    // Gemini's compatible endpoint puts its error in a list.
    const error = parsed ?? parseObject(text.trim().slice(1, -1)) ?? { message: text || 'The server gave no reason.' };
    throw failureOf(error, { status: response.status, headers: response.headers, keys });
  }

  return (response: Response, request: ModelRequest): Promise<JsonObject> => {
    // Some servers stream whether or not they are asked to. What is no `Response` is refused when its body is read.
    const isStream = request.listener || response.headers?.get?.('content-type')?.startsWith('text/event-stream');
    return isStream && response.ok ? readStream(response, request) : readWhole(response, request);
  };
}
