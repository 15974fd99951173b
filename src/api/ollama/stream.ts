import type { JsonObject } from '../../schema/json.ts';
import { asObject, asObjects, asText } from '../fields.ts';
import type { Assembler, StreamListener } from '../request.ts';

export function assembleOllama(listener: StreamListener): Assembler {
  let content = '';
  let thinking = '';
  const calls: JsonObject[] = [];
  let last: JsonObject | undefined;

  return {
    add(chunk) {
      const message = asObject(chunk.message);
      content += asText(message.content);
      thinking += asText(message.thinking);
      listener.text(asText(message.content));
      for (const call of asObjects(message.tool_calls)) {
        const { name, arguments: args } = asObject(call.function);
        listener.callStart(calls.length, asText(name));
        listener.callText(calls.length, JSON.stringify(args ?? {}));
        calls.push(call);
      }
      if (chunk.done) last = chunk;
    },
    hasEnded: () => last !== undefined,
    response() {
      const rest = { ...(thinking && { thinking }), ...(calls.length > 0 && { tool_calls: calls }) };
      return last && { ...last, message: { role: 'assistant', content, ...rest } };
    },
  };
}
