import { isRecord, list, must, parsed, pieces } from './shared.ts';

export const ollama = {
  path: /^\/api\/chat$/,
  toolsOf: (body) => body.tools,
  error: (error) => ({ error }),
  streams: (body) => body.stream !== false,
  streamType: 'application/x-ndjson',

  judge({ model, messages }) {
    must(model, 'model is required');
    for (const { content = '', tool_calls } of messages) {
      must(
        typeof content === 'string',
        'json: cannot unmarshal into Go struct field ChatRequest.messages.content of type string',
      );
      for (const call of list(tool_calls))
        must(isRecord(call.function.arguments), 'json: cannot unmarshal string into Go struct field .arguments');
    }
  },

  stops: { calls: 'stop', text: 'stop', cut_off: 'length' },

  respond({ text, calls, thinking, stop }) {
    const tool_calls = calls.map(({ id, name, args }, index) => ({
      id,
      function: { index, name, arguments: parsed(args) },
    }));
    const message = {
      role: 'assistant',
      content: text,
      ...(thinking && { thinking: 'Let me look this up.' }),
      ...(calls.length && { tool_calls }),
    };
    return { message, done: true, done_reason: stop, prompt_eval_count: 10, eval_count: 5 };
  },

  stream({ message, ...last }) {
    const parts = [
      ...pieces(message.thinking ?? '').map((thinking) => ({ thinking })),
      ...pieces(message.content).map((content) => ({ content })),
      ...list(message.tool_calls).map((call) => ({ tool_calls: [call] })),
    ];
    const blank = { role: 'assistant', content: '' };
    const lines = [
      ...parts.map((part) => ({ message: { ...blank, ...part }, done: false })),
      { message: blank, ...last },
    ];
    return lines.map((line) => `${JSON.stringify(line)}\n`);
  },

  calls: ({ messages }) =>
    messages
      .flatMap((message) => list(message.tool_calls))
      .map((call) => ({ id: call.id, args: call.function.arguments })),
  results: ({ messages }) =>
    messages
      .filter(({ role }) => role === 'tool')
      .map((message) => ({ id: message.tool_call_id, text: message.content, image: message.images?.[0] })),
};
