import { afterEach, beforeEach, expect, vi } from 'vitest';

/** A turn is the model's text, or its calls: `[id, name, arguments]`, with an object or raw text for arguments. */
const textOf = (args) => (typeof args === 'string' ? args : JSON.stringify(args));

const replies = {
  messages: (turn) => ({
    id: 'msg_1',
    type: 'message',
    role: 'assistant',
    model: 'fake',
    content: Array.isArray(turn)
      ? turn.map(([id, name, input]) => ({ type: 'tool_use', id, name, input }))
      : [{ type: 'text', text: turn }],
    stop_reason: Array.isArray(turn) ? 'tool_use' : 'end_turn',
    usage: { input_tokens: 1, output_tokens: 1 },
  }),
  responses: (turn) => ({
    id: 'resp_1',
    status: 'completed',
    output: Array.isArray(turn)
      ? turn.map(([id, name, args]) => ({
          type: 'function_call',
          id: `fc_${id}`,
          call_id: id,
          name,
          arguments: textOf(args),
          status: 'completed',
        }))
      : [
          {
            type: 'message',
            id: 'm',
            role: 'assistant',
            content: [{ type: 'output_text', text: turn, annotations: [] }],
          },
        ],
    usage: { input_tokens: 1, output_tokens: 1 },
  }),
  completions: (turn) => ({
    id: crypto.randomUUID(),
    choices: [{ index: 0, ...chatChoice(turn, 'message') }],
  }),
};

function chatChoice(turn, field, finish = 'tool_calls') {
  if (!Array.isArray(turn)) return { [field]: { role: 'assistant', content: turn }, finish_reason: 'stop' };
  const tool_calls = turn.map(([id, name, args], index) => ({
    index,
    id,
    type: 'function',
    function: { name, arguments: textOf(args) },
  }));
  return { [field]: { role: 'assistant', content: null, tool_calls }, finish_reason: finish };
}

/** A `fetch` that plays the turns in the format of the URL it is given, and keeps the requests. Only Chat streams. */
export function fakeModel(turns, { finish } = {}) {
  const requests = [];
  async function fetch(url, init) {
    const request = JSON.parse(init.body);
    const turn = turns[requests.push(request) - 1] ?? 'Done.';
    if (!request.stream) return Response.json(replies[String(url).split('/').at(-1)](turn));
    const chunk = JSON.stringify({ id: 'c', choices: [{ index: 0, ...chatChoice(turn, 'delta', finish) }] });
    return new Response(`data: ${chunk}\n\ndata: [DONE]\n\n`, { headers: { 'content-type': 'text/event-stream' } });
  }
  return { fetch, requests };
}

/** Fails a test in which a framework uses any `fetch` but the injected one, as its tracing would. */
export function forbidOtherRequests() {
  const outside = vi.fn(() => Promise.reject(new Error('This test may not use the network.')));
  beforeEach(() => {
    vi.stubGlobal('fetch', outside);
    for (const name of ['LANGSMITH_TRACING', 'LANGSMITH_TRACING_V2', 'LANGCHAIN_TRACING', 'LANGCHAIN_TRACING_V2']) {
      vi.stubEnv(name, undefined);
    }
  });
  afterEach(() => expect(outside).not.toHaveBeenCalled());
}
