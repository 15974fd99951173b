import type { JsonObject } from '../../schema/json.ts';
import { asObject, asText } from '../fields.ts';
import type { Assembler, StreamListener } from '../request.ts';
import { StreamedToolCalls } from '../tool-calls-field.ts';

export function assembleOllama(listener: StreamListener): Assembler {
  let content = '';
  let thinking = '';
  const calls: JsonObject[] = [];
  let last: JsonObject | undefined;
  const field = new StreamedToolCalls((call) => {
    const { name, arguments: args } = asObject(call.function);
    listener.callStart(calls.length, asText(name));
    listener.callText(calls.length, JSON.stringify(args ?? {}));
    calls.push(call);
  });

  return {
    add(chunk) {
      const message = asObject(chunk.message);
      content += asText(message.content);
      thinking += asText(message.thinking);
      listener.text(asText(message.content));
      field.add(message.tool_calls);
      if (chunk.done) last = chunk;
    },
    hasEnded: () => last !== undefined,
    response() {
      const tool_calls = field.finish() || calls;
      const rest = { ...(thinking && { thinking }), ...(tool_calls.length > 0 && { tool_calls }) };
      return last && { ...last, message: { role: 'assistant', content, ...rest } };
    },
  };
}
