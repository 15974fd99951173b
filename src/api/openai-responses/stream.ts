import type { Json, JsonObject } from '../../schema/json.ts';
import { areEmpty } from '../echo.ts';
import { asObject, asObjects, asText } from '../fields.ts';
import type { Assembler, StreamListener } from '../request.ts';
import { StreamedArguments } from '../streamed-arguments.ts';

export function assembleResponses(listener: StreamListener): Assembler {
  const items: JsonObject[] = [];
  const calls: { item: JsonObject; args: StreamedArguments; whole?: Json }[] = [];
  /** Each call's number, by its item's id and by its place, since servers leave out one or the other. */
  const numbers = new Map<Json | undefined, number>();
  let text = '';
  let inCommentary = false;
  let response: JsonObject | undefined;

  function addArguments(event: JsonObject): void {
    const number = numbers.get(event.output_index ?? event.item_id) ?? calls.length - 1;
    const call = calls[number];
    if (!call) return;
    call.whole = event.arguments;
    listener.callText(number, call.args.add(asText(event.delta)));
  }

  /** Items are whole when they are done and in the last event. A terse server gives them only in pieces. */
  function withPieces(output: JsonObject[]): JsonObject[] {
    const lacks = (type: string) => !output.some((item) => item.type === type);
    const message = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] };
    const pieced = calls.map(({ item, args, whole }): JsonObject => {
      const sent = [whole, args.text, item.arguments];
      return { ...item, arguments: sent.find((each) => !areEmpty(each)) ?? sent.find(Boolean) ?? '' };
    });
    const idOf = (item: JsonObject) => item.call_id ?? item.id;
    const withArguments = (item: JsonObject): JsonObject => {
      if (item.type !== 'function_call' || !areEmpty(item.arguments)) return item;
      const [only, ...others] = pieced.filter((each) => idOf(each) === idOf(item) && each.name === item.name);
      return only?.arguments && others.length === 0 ? { ...item, arguments: only.arguments } : item;
    };
    return [
      ...output.map(withArguments),
      ...(text && lacks('message') ? [message] : []),
      ...(lacks('function_call') ? pieced : []),
    ];
  }

  return {
    add(event) {
      switch (event.type) {
        case 'response.output_text.delta':
          text += asText(event.delta);
          return listener.text(asText(event.delta), inCommentary);
        case 'response.refusal.delta':
          return listener.text(asText(event.delta));
        case 'response.output_item.added': {
          const item = asObject(event.item);
          if (item.type === 'message') inCommentary = item.phase === 'commentary';
          if (item.type !== 'function_call') return;
          numbers.set(item.id, calls.length).set(event.output_index, calls.length);
          listener.callStart(calls.length, asText(item.name));
          calls.push({ item, args: new StreamedArguments() });
          return;
        }
        case 'response.function_call_arguments.delta':
        case 'response.function_call_arguments.done':
          return addArguments(event);
        case 'response.output_item.done':
          items.push(asObject(event.item));
          return;
        case 'response.completed':
        case 'response.incomplete':
        case 'response.failed':
          response = { status: event.type.slice('response.'.length), ...asObject(event.response) };
      }
    },
    hasEnded: () => response !== undefined,
    response() {
      if (!response) return undefined;
      // The last event has the order, but may lack what the items had when done, such as encrypted reasoning.
      const listed = asObjects(response.output);
      const reasoning = new Map(items.filter((item) => item.type === 'reasoning').map((item) => [item.id, item]));
      const whole = (item: JsonObject) => (item.type === 'reasoning' && reasoning.get(item.id)) || item;
      const isListed = listed.length > 0 && listed.length >= items.length;
      return { ...response, output: withPieces(isListed ? listed.map(whole) : items) };
    },
  };
}
