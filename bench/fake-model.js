// A turn is the model's text, or a list of calls: { id, name, text }, where `text` is the arguments as JSON.

const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };

const replies = {
  anthropic: (id, calls, text) =>
    withRawInputs(calls, {
      id,
      type: 'message',
      role: 'assistant',
      model: 'fake',
      content: calls?.map(({ id, name }, i) => ({ type: 'tool_use', id, name, input: `<${i}>` })) ?? [
        { type: 'text', text },
      ],
      stop_reason: calls ? 'tool_use' : 'end_turn',
      usage,
    }),
  'openai-responses': (id, calls, text) =>
    JSON.stringify({
      id,
      status: 'completed',
      output: calls?.map(({ id, name, text }) => ({
        type: 'function_call',
        id: `fc_${id}`,
        call_id: id,
        name,
        arguments: text,
        status: 'completed',
      })) ?? [{ type: 'message', id, role: 'assistant', content: [{ type: 'output_text', text, annotations: [] }] }],
      usage,
    }),
  'openai-chat': (id, calls, text) => {
    const tool_calls = calls?.map(({ id, name, text }) => ({
      id,
      type: 'function',
      function: { name, arguments: text },
    }));
    const message = { role: 'assistant', content: text ?? null, tool_calls };
    return JSON.stringify({ id, choices: [{ index: 0, message, finish_reason: calls ? 'tool_calls' : 'stop' }] });
  },
};

/** This API sends arguments as an object. They go in as text, so that a large integer keeps its digits. */
function withRawInputs(calls, reply) {
  return JSON.stringify(reply).replace(/"input":"<(\d+)>"/g, (_, i) => `"input":${calls[i].text}`);
}

/** The bodies of a conversation's responses, written before any clock starts. */
export function script(api, turns) {
  return turns.map((turn, i) =>
    typeof turn === 'string' ? replies[api](`reply_${i}`, undefined, turn) : replies[api](`reply_${i}`, turn),
  );
}

/** A `fetch` that answers with the bodies given to `play`. */
export function fakeModel() {
  let bodies = [];
  const model = {
    requests: 0,
    lastRequest: Buffer.alloc(0),
    play(next) {
      bodies = next;
      model.requests = 0;
    },
    async fetch(_url, { body }) {
      // A real fetch turns the body into bytes. Without that, text that was only joined would cost nothing.
      model.lastRequest = Buffer.from(body);
      return new Response(bodies[model.requests++], { headers: { 'content-type': 'application/json' } });
    },
  };
  return model;
}
