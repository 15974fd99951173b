import { isObject, type Json, type JsonObject } from '../../schema/json.ts';
import { asObject, asText } from '../fields.ts';
import type { StreamListener } from '../request.ts';
import { StreamedArguments } from '../streamed-arguments.ts';
import type { IsTool } from '../turn.ts';
import { accumulate } from './accumulate.ts';

interface OpenCall {
  number: number;
  id: string;
  name: string;
  args: StreamedArguments;
  /** Whether the listener has been told the name, which is whole once the arguments begin. */
  announced?: boolean;
  /** The name came again with no arguments: an idle repeat, or the start of a second call. */
  namedAgain?: boolean;
  /** Such as Gemini's thought signature. */
  extra: JsonObject;
}

interface Fragment {
  id: string;
  name: string;
  text: string;
  hasIndex: boolean;
}

/**
 * One id at one index is one call. But servers leave out the index or the id, or give every call the same one, and
 * some repeat the name in each fragment. Then a new name starts a call, and so do other arguments after whole ones.
 */
function startsCall(open: OpenCall, { id, name, text, hasIndex }: Fragment): boolean {
  if (id && open.id && id !== open.id) return name !== '';
  if (!name || !open.name) return false;
  if (name !== open.name) return open.announced || !(hasIndex || id);
  if ((hasIndex && open.id) || open.args.isEmpty) return false;
  return /^\s*\{/.test(text) && open.args.isWhole && text !== open.args.text;
}

/**
 * Some servers give each fragment a new index. So what never got a name or an id belongs to the call before it, if that
 * still lacks arguments. Only the end of the stream shows this, since a name may come late.
 */
function withStraysJoined(calls: OpenCall[]): OpenCall[] {
  let lacking: OpenCall | undefined;
  return calls.filter((call) => {
    if (lacking && !call.name && !call.id) {
      lacking.args.add(call.args.joined);
      return false;
    }
    lacking = call.args.isEmpty || !call.args.isWhole ? call : undefined;
    return true;
  });
}

/** Puts the `tool_calls` fragments of one choice together. */
export class StreamedCalls {
  readonly #listener: StreamListener | undefined;
  readonly #calls: OpenCall[] = [];
  readonly #byIndex = new Map<Json, OpenCall>();
  readonly #byId = new Map<string, OpenCall>();

  constructor(listener: StreamListener | undefined) {
    this.#listener = listener;
  }

  add({ index, id: givenId, function: part, ...extra }: JsonObject): void {
    const { name: givenName, arguments: args } = asObject(part);
    const id = asText(givenId);
    const text = isObject(args) ? JSON.stringify(args) : asText(args);
    const hasIndex = typeof index === 'number';
    let call = hasIndex ? this.#byIndex.get(index) : this.#calls.at(-1);
    // Where indexes tell nothing, interleaved calls are told apart by their ids.
    if (call ? id !== call.id : !givenName) call = this.#byId.get(id) ?? call;
    const name = asText(givenName) || (call?.namedAgain ? call.name : '');
    if (call) call.namedAgain = name === call.name && !text;
    if (!call || startsCall(call, { id, name, text, hasIndex })) {
      this.#announce(this.#calls.at(-1));
      const number = this.#calls.length;
      call = { number, id: '', name: '', args: new StreamedArguments(), extra: { type: 'function' } };
      this.#calls.push(call);
    }
    if (hasIndex) this.#byIndex.set(index, call);
    if (id && !call.id) this.#byId.set(id, Object.assign(call, { id }));
    // A name, too, may come in pieces, or as all of it so far.
    call.name = name.startsWith(call.name) ? name : call.name + name;
    accumulate(call.extra, extra);
    if (!text) return;
    this.#announce(call);
    const fresh = call.args.add(text);
    this.#listener?.callText(call.number, fresh);
  }

  /** The calls as a whole response has them, and whether each has come to the end of its arguments. */
  finish(takesNoArguments: IsTool): { calls: JsonObject[]; areWhole: boolean } {
    const joined = withStraysJoined(this.#calls);
    const calls = joined.map((call) => {
      this.#announce(call);
      return { id: call.id, ...call.extra, function: { name: call.name, arguments: call.args.text } };
    });
    // A lone `{}` may be the placeholder of arguments that never came.
    const areWhole = joined.every(({ name, args }) => args.isWhole && (!args.isEmpty || takesNoArguments(name)));
    return { calls, areWhole };
  }

  #announce(call: OpenCall | undefined): void {
    if (!call?.name || call.announced) return;
    call.announced = true;
    this.#listener?.callStart(call.number, call.name);
  }
}
