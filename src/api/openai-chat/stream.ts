import { isObject, type Json, type JsonObject, own, put } from '../../schema/json.ts';
import { parseObject } from '../echo.ts';
import { asObject, asObjects, asText } from '../fields.ts';
import type { Assembler, StreamListener } from '../request.ts';
import { chatText } from './format.ts';

interface OpenCall {
  number: number;
  id: string;
  name: string;
  text: string;
  /** Whether `text` ends in a brace. Looking there for each fragment would copy it each time. */
  closed?: boolean;
  /** The name came again with no arguments: an idle repeat, or the start of a second call. */
  namedAgain?: boolean;
  /** Such as Gemini's thought signature. */
  extra: JsonObject;
}

/** Fields that come whole, and may be repeated in every chunk. Other strings come in pieces. */
const LABELS = new Set(['role', 'type', 'id', 'format', 'channel', 'name']);

/** Adds a delta to what came before, so that fields we don't know, such as `reasoning_content`, are kept too. */
function accumulate(whole: JsonObject, delta: JsonObject): void {
  for (const [key, piece] of Object.entries(delta)) {
    const before = own(whole, key);
    if (piece === null || (piece === '' && before)) continue;
    if (typeof piece === 'string' && typeof before === 'string' && !LABELS.has(key)) put(whole, key, before + piece);
    else if (isObject(piece) && isObject(before)) accumulate(before, piece);
    else if (Array.isArray(piece) && Array.isArray(before)) for (const item of piece) accumulateItem(before, item);
    // Mistral goes from a list of thinking parts to plain text.
    else if (typeof piece === 'string' && Array.isArray(before)) accumulateItem(before, { type: 'text', text: piece });
    else put(whole, key, piece);
  }
}

/** The pieces of one item, as in OpenRouter's `reasoning_details`, share a type and an index. */
function accumulateItem(items: Json[], item: Json): void {
  const last = items.at(-1);
  const continues =
    isObject(item) && isObject(last) && item.type === last.type && item.index === last.index && !('data' in item);
  if (continues && (item.index !== undefined || item.type === 'text')) accumulate(last, item);
  else items.push(item);
}

/**
 * Servers leave out the index or the id, or give every call the same one, and some repeat the name in each fragment.
 * So a fragment starts a call when it has a new id, a new name, or a name and arguments after whole arguments.
 */
function startsCall(open: OpenCall, id: string, name: string, text: string): boolean {
  if (id && open.id && id !== open.id) return name !== '';
  if (!name || !open.name) return false;
  if (name !== open.name) return true;
  return /^\s*\{/.test(text) && isWhole(open);
}

const isWhole = ({ closed, text }: OpenCall) => closed === true && parseObject(text) !== undefined;

export function assembleChat(listener: StreamListener): Assembler {
  const head: JsonObject = {};
  const message: JsonObject = { role: 'assistant', content: null };
  const calls: OpenCall[] = [];
  const byIndex = new Map<Json, OpenCall>();
  const byId = new Map<string, OpenCall>();
  let finishReason = '';

  function addFragment({ index, id: givenId, function: part, ...extra }: JsonObject): void {
    const { name: givenName, arguments: args } = asObject(part);
    const id = asText(givenId);
    const text = isObject(args) ? JSON.stringify(args) : asText(args);
    let call = typeof index === 'number' ? byIndex.get(index) : calls.at(-1);
    // Where indexes tell nothing, interleaved calls are told apart by their ids.
    if (call && id !== call.id) call = byId.get(id) ?? call;
    const name = asText(givenName) || (call?.namedAgain ? call.name : '');
    if (call) call.namedAgain = name === call.name && !text;
    // Some servers end a call by sending all of it again, which must not make a second one.
    if (call && id && id === call.id && text === call.text && isWhole(call)) return;
    if (!call || startsCall(call, id, name, text)) {
      call = { number: calls.length, id: '', name: '', text: '', extra: { type: 'function' } };
      calls.push(call);
    }
    if (typeof index === 'number') byIndex.set(index, call);
    if (id && !call.id) byId.set(id, Object.assign(call, { id }));
    if (name && !call.name) {
      call.name = name;
      listener.callStart(call.number, name);
    }
    accumulate(call.extra, extra);
    call.text += text;
    if (text.trim()) call.closed = text.trimEnd().endsWith('}');
    listener.callText(call.number, text);
  }

  return {
    add(chunk) {
      if (chunk.id) head.id = chunk.id;
      const usage = chunk.usage ?? asObject(chunk.x_groq).usage;
      if (usage) head.usage = usage;
      const choice = asObjects(chunk.choices).find(({ index }) => !index);
      if (!choice) return;
      const { tool_calls: fragments, ...delta } = asObject(choice.delta);
      listener.text(chatText(delta.content) + asText(delta.refusal));
      accumulate(message, delta);
      for (const fragment of asObjects(fragments)) addFragment(fragment);
      // The first reason counts: a later `stop` doesn't undo a `length`.
      finishReason ||= asText(choice.finish_reason);
    },
    response() {
      if (!finishReason) return undefined;
      const toolCalls = calls.map(({ id, name, text, extra }) => ({
        id,
        ...extra,
        function: { name, arguments: text },
      }));
      return { ...head, choices: [{ message: { ...message, tool_calls: toolCalls }, finish_reason: finishReason }] };
    },
  };
}
