import type { Json, JsonObject } from '../../schema/json.ts';
import { asObject, asObjects, asText } from '../fields.ts';
import type { Assembler, StreamListener } from '../request.ts';

export function assembleResponses(listener: StreamListener): Assembler {
  const items: JsonObject[] = [];
  /** Each call's number, by its item's id and by its place, since servers leave out one or the other. */
  const calls = new Map<Json | undefined, number>();
  let started = 0;
  let response: JsonObject | undefined;

  return {
    add(event) {
      switch (event.type) {
        case 'response.output_text.delta':
        case 'response.refusal.delta':
          return listener.text(asText(event.delta));
        case 'response.output_item.added': {
          const item = asObject(event.item);
          if (item.type !== 'function_call') return;
          calls.set(item.id, started).set(event.output_index, started);
          return listener.callStart(started++, asText(item.name));
        }
        case 'response.function_call_arguments.delta':
          return listener.callText(calls.get(event.output_index ?? event.item_id) ?? started - 1, asText(event.delta));
        case 'response.output_item.done':
          items.push(asObject(event.item));
          return;
        case 'response.completed':
        case 'response.incomplete':
        case 'response.failed':
          response = { status: event.type.slice('response.'.length), ...asObject(event.response) };
      }
    },
    response() {
      if (!response) return undefined;
      // The last event has the order, but may lack what the items had when done, such as encrypted reasoning.
      const listed = asObjects(response.output);
      if (listed.length < items.length) return { ...response, output: items };
      const reasoning = new Map(items.filter((item) => item.type === 'reasoning').map((item) => [item.id, item]));
      return {
        ...response,
        output: listed.map((item) => (item.type === 'reasoning' && reasoning.get(item.id)) || item),
      };
    },
  };
}
