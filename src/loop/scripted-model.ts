import { asObjects, asText } from '../api/fields.ts';
import { chatText } from '../api/openai-chat/format.ts';
import { withHelp } from '../schema/help.ts';
import type { JsonObject } from '../schema/json.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import type { Model, ModelRequest } from './model.ts';

/**
 * A call by the author's names.
 *
 * Arguments given as text are sent as they are, to test what a bad call leads to.
 */
export interface ScriptedCall {
  name: string;
  arguments?: object | string;
}

/**
 * A string is a final reply. `stop` is `'cut_off'` or `'refused'`.
 *
 * A turn that is stopped so runs none of its calls.
 */
export type ScriptedTurn = string | { text?: string; calls?: ScriptedCall[]; stop?: 'cut_off' | 'refused' };

/**
 * What the model was sent.
 *
 * `messages` and `tools` are in Anthropic's format.
 */
export interface ScriptedRequest {
  system: string | undefined;
  messages: JsonObject[];
  tools: JsonObject[];
  /** The latest text from the user. */
  prompt: string;
  /** The results of the turn before, in the order asked. */
  results: { text: string; isError: boolean }[];
}

type Player = (request: ScriptedRequest) => ScriptedTurn | Promise<ScriptedTurn>;

export interface ScriptedModel extends Model {
  readonly requests: ScriptedRequest[];
}

const stopReasons = { cut_off: 'max_tokens', refused: 'refusal' };

/** A misspelt `arguments` or `calls` would make a test pass that tries nothing. */
function checkTurn(turn: ScriptedTurn | Player): void {
  if (typeof turn !== 'object') return;
  refuseUnknownFields(turn, ['text', 'calls', 'stop'], 'A scripted turn');
  for (const call of turn.calls ?? []) refuseUnknownFields(call, ['name', 'arguments'], 'A scripted call');
  if (turn.stop !== undefined && !Object.hasOwn(stopReasons, turn.stop)) {
    throw new TypeError(`A scripted turn has stop: ${JSON.stringify(turn.stop)}. Use 'cut_off' or 'refused'.`);
  }
}

function describe({ system, messages, tools }: ModelRequest): ScriptedRequest {
  const count = messages.length;
  const since = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  const results = since.flatMap(({ content }) => asObjects(content)).filter(({ type }) => type === 'tool_result');
  return {
    system,
    tools,
    // The history only grows, so a long run need not copy it at every step.
    get messages() {
      return messages.slice(0, count);
    },
    prompt: asText(messages.findLast(({ role, content }) => role === 'user' && typeof content === 'string')?.content),
    results: results.map((result) => ({ text: chatText(result.content), isError: result.is_error === true })),
  };
}

/** A call that is wrong has no wire form, and is sent as it is written. */
function wireCall({ compiled }: ModelRequest, { name, arguments: args = {} }: ScriptedCall) {
  const wireName = compiled.wireNameOf(name) ?? name;
  if (typeof args === 'string') return { name: wireName, input: args };
  try {
    return { name: wireName, input: JSON.stringify(compiled.encode(name, args).arguments) };
  } catch {
    return { name: wireName, input: JSON.stringify(args) };
  }
}

/**
 * Makes a model that plays the turns you give it.
 *
 * It plays them in order, or asks one function for each turn. Its calls go through the real compiler and gate. It needs
 * no key and no network.
 */
export function scriptedModel(script: readonly (ScriptedTurn | Player)[] | Player): ScriptedModel {
  if (typeof script !== 'function') withHelp('testing', () => script.forEach(checkTurn));
  const requests: ScriptedRequest[] = [];

  async function send(request: ModelRequest): Promise<unknown> {
    const seen = describe(request);
    const number = requests.push(seen);
    const next = typeof script === 'function' ? script : script[number - 1];
    if (next === undefined) throw new Error(`The script has no turn ${number}. Add one, such as a final text.`);
    const turn = typeof next === 'function' ? await next(seen) : next;
    checkTurn(turn);
    const { text = '', calls = [], stop } = typeof turn === 'string' ? { text: turn } : turn;
    const uses = calls.map((call, i) => ({ type: 'tool_use', id: `call_${number}_${i}`, ...wireCall(request, call) }));
    request.listener?.text(text);
    for (const [i, { name, input }] of uses.entries()) {
      request.listener?.callStart(i, name);
      request.listener?.callText(i, input);
    }
    const ordinary = uses.length ? 'tool_use' : 'end_turn';
    return { content: [{ type: 'text', text }, ...uses], stop_reason: stop ? stopReasons[stop] : ordinary };
  }

  return { api: 'anthropic', id: 'scripted', requests, send };
}
