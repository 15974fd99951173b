import {
  holdsObject,
  jsonText,
  list,
  must,
  mustBeUnicode,
  mustBeUnique,
  mustPair,
  onlyFields,
  pieces,
  sse,
} from './shared.ts';

const common = {
  keyOf: (headers) => headers.get('authorization')?.replace('Bearer ', ''),
  toolsOf: (body) => body.tools,
  error: (message) => ({ error: { message, type: 'invalid_request_error', param: null, code: null } }),
};

function judgeCall(id, name, args) {
  must(typeof id === 'string' && id, 'Missing required parameter: id');
  must(/^[a-zA-Z0-9_-]+$/.test(name), "Invalid 'name': string does not match pattern");
  // OpenAI takes any text here. vLLM, llama.cpp and others parse it for the chat template.
  must(holdsObject(args), 'arguments must be a JSON object in a string');
  mustBeUnicode(JSON.parse(args));
}

function judgeChoice({ tools, tool_choice: choice }, nameOf) {
  must(!tools || tools.length > 0, "Invalid 'tools': empty array");
  must(!choice || tools, "'tool_choice' is only allowed when 'tools' are specified");
  if (typeof choice === 'object')
    must(
      tools.some((tool) => nameOf(tool) === nameOf(choice)),
      'Tool choice not found',
    );
  else must([undefined, 'auto', 'none', 'required'].includes(choice), "Invalid value for 'tool_choice'");
}

const base64Of = (url) => url?.replace(/^data:image\/\w+;base64,/, '');

export const chat = {
  ...common,
  path: /^\/v1\/chat\/completions$/,

  judge(body) {
    onlyFields(
      body,
      'model messages tools tool_choice stream stream_options parallel_tool_calls reasoning_effort max_completion_tokens',
    );
    judgeChoice(body, (tool) => tool.function.name);
    must(!body.stream_options || body.stream, "'stream_options' is only allowed when 'stream' is enabled");
    const resists = body.tools && /^gpt-5\.6/.test(body.model) && body.reasoning_effort !== 'none';
    must(!resists, 'Function tools with reasoning_effort are not supported');
    for (const [i, message] of body.messages.entries()) {
      must(!('channel' in message), `'messages.${i}' : property 'channel' is unsupported`);
      const afterTool = message.role === 'user' && body.messages[i - 1]?.role === 'tool';
      must(!(afterTool && /mistral/.test(body.model)), "Unexpected role 'user' after role 'tool'");
      const hasImage = list(message.content).some((part) => part.image_url);
      must(!(hasImage && /deepseek/.test(body.model)), 'unknown variant `image_url`, expected `text`');
    }
    let [asked, answered] = [[], []];
    for (const message of [...body.messages, { role: 'user', content: '' }]) {
      if (message.role === 'tool') {
        must(typeof message.content === 'string', 'A tool message holds text only');
        answered.push(message.tool_call_id);
        continue;
      }
      mustPair(
        asked,
        answered,
        "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'",
      );
      [asked, answered] = [list(message.tool_calls).map(({ id }) => id), []];
      must(message.tool_calls?.length !== 0, "Invalid 'tool_calls': empty array");
      must(
        asked.length ||
          message.refusal ||
          typeof (message.content ?? null) === 'string' ||
          list(message.content).length,
        "Invalid value for 'content'",
      );
      for (const { id, function: call } of list(message.tool_calls)) judgeCall(id, call.name, call.arguments);
    }
    mustBeUnique(
      chat.calls(body).map(({ id }) => id),
      'Duplicate tool call id',
    );
  },

  stops: { calls: 'tool_calls', text: 'stop', cut_off: 'length', refused: 'content_filter' },

  respond({ id, text, calls, thinking, stop }) {
    const tool_calls = calls.map(({ id, name, args }, i) => ({
      id,
      type: 'function',
      function: { name, arguments: jsonText(args) },
      ...(thinking && i === 0 && { extra_content: { google: { thought_signature: 'c2lnbmVk' } } }),
    }));
    const message = {
      role: 'assistant',
      content: text || null,
      ...(thinking && { reasoning_content: 'Let me look this up.' }),
      ...(calls.length && { tool_calls }),
    };
    const usage = { prompt_tokens: 10, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 4 } };
    return { id, object: 'chat.completion', choices: [{ index: 0, message, finish_reason: stop }], usage };
  },

  stream({ id, usage, choices: [{ message, finish_reason }] }) {
    const deltas = [
      { role: 'assistant' },
      ...pieces(message.reasoning_content ?? '').map((reasoning_content) => ({ reasoning_content })),
      ...pieces(message.content ?? '').map((content) => ({ content })),
      ...list(message.tool_calls).flatMap((call, index) => [
        { tool_calls: [{ ...call, index, function: { name: call.function.name, arguments: '' } }] },
        ...pieces(call.function.arguments).map((piece) => ({
          tool_calls: [{ index, function: { arguments: piece } }],
        })),
      ]),
    ];
    const chunks = [...deltas.map((delta) => ({ delta, finish_reason: null })), { delta: {}, finish_reason }];
    const events = [
      ...chunks.map((choice) => ({ id, choices: [{ index: 0, ...choice }] })),
      { id, choices: [], usage },
    ];
    return [': a comment\n\n', ...sse(events), 'data: [DONE]\n\n'];
  },

  calls: ({ messages }) =>
    messages
      .flatMap((message) => list(message.tool_calls))
      .map((call) => ({ id: call.id, args: JSON.parse(call.function.arguments) })),
  results: ({ messages }) =>
    messages.flatMap(({ role, tool_call_id: id, content: text }, i) =>
      role === 'tool' ? { id, text, image: base64Of(list(messages[i + 1]?.content)[1]?.image_url?.url) } : [],
    ),
};

const itemsOf = (body, type) => body.input.filter((item) => item.type === type);

export const responses = {
  ...common,
  path: /^\/v1\/responses$/,

  judge(body) {
    onlyFields(
      body,
      'model input instructions tools tool_choice stream parallel_tool_calls max_output_tokens store include background text',
    );
    must(!(body.include && /^gpt-4/.test(body.model)), 'Encrypted content is not supported with this model.');
    judgeChoice(body, (tool) => tool.name);
    for (const [i, item] of body.input.entries()) {
      must(!('parsed_arguments' in item), `Unknown parameter: 'input[${i}].parsed_arguments'`);
      if (item.type === 'function_call') judgeCall(item.call_id, item.name, item.arguments);
      if (item.type === 'function_call_output') onlyFields(item, 'type call_id output status');
      if (item.type === 'reasoning') {
        must(item.encrypted_content, `Item with id '${item.id}' not found`);
        must(
          body.input[i + 1]?.id,
          `Item '${item.id}' of type 'reasoning' was provided without its required following item`,
        );
      }
      const reasoning = /_after_(.+)/.exec(item.id ?? '')?.[1];
      must(
        !reasoning || itemsOf(body, 'reasoning').some(({ id }) => id === reasoning),
        "Item was provided without its required 'reasoning' item",
      );
    }
    const idsOf = (type) => itemsOf(body, type).map((item) => item.call_id);
    mustPair(idsOf('function_call'), idsOf('function_call_output'), 'No tool output found for function call');
    mustPair(idsOf('custom_tool_call'), idsOf('custom_tool_call_output'), 'No tool output found for custom tool call');
    mustBeUnique(idsOf('function_call'), 'Duplicate call_id');
  },

  stops: { calls: 'completed', text: 'completed', cut_off: 'max_output_tokens', refused: 'content_filter' },

  respond({ id, text, calls, thinking, stop }) {
    const after = thinking ? `_after_rs_${id}` : '';
    const message = {
      type: 'message',
      id: `msg_${id}${after}`,
      role: 'assistant',
      status: 'completed',
      phase: calls.length ? 'commentary' : 'final_answer',
    };
    const output = [
      ...(thinking ? [{ type: 'reasoning', id: `rs_${id}`, summary: [], encrypted_content: 'b3BhcXVl' }] : []),
      ...(text ? [{ ...message, content: [{ type: 'output_text', text, annotations: [] }] }] : []),
      ...calls.map((call, i) => ({
        type: 'function_call',
        id: `fc_${id}_${i}${after}`,
        call_id: call.id,
        name: call.name,
        arguments: jsonText(call.args),
        status: 'completed',
      })),
    ];
    const ending = ['completed', 'failed'].includes(stop)
      ? { status: stop }
      : { status: 'incomplete', incomplete_details: { reason: stop } };
    const usage = { input_tokens: 10, output_tokens: 5, input_tokens_details: { cached_tokens: 4 } };
    return { id, object: 'response', error: null, ...ending, output, usage };
  },

  stream(response) {
    const events = response.output.flatMap((item, output_index) => {
      const at = { item_id: item.id, output_index };
      const { encrypted_content: _, ...opening } = item;
      const [blank, deltas] = {
        reasoning: () => [{}, []],
        custom_tool_call: () => [{}, []],
        message: () => [
          { content: [] },
          [
            { type: 'response.content_part.added', ...at, content_index: 0, part: { ...item.content[0], text: '' } },
            ...pieces(item.content[0].text).map((delta) => ({
              type: 'response.output_text.delta',
              ...at,
              content_index: 0,
              delta,
            })),
          ],
        ],
        function_call: () => [
          { arguments: '' },
          pieces(item.arguments).map((delta) => ({ type: 'response.function_call_arguments.delta', ...at, delta })),
        ],
      }[item.type]();
      return [
        { type: 'response.output_item.added', output_index, item: { ...opening, ...blank } },
        ...deltas,
        { type: 'response.output_item.done', output_index, item },
      ];
    });
    return sse([
      { type: 'response.created', response: { ...response, status: 'in_progress', output: [] } },
      ...events,
      { type: `response.${response.status}`, response },
    ]);
  },

  calls: (body) =>
    itemsOf(body, 'function_call').map((item) => ({ id: item.call_id, args: JSON.parse(item.arguments) })),
  results: (body) =>
    itemsOf(body, 'function_call_output').map(({ call_id: id, output }) => ({
      id,
      text: output[0].text ?? output,
      image: base64Of(output[1]?.image_url),
    })),
};
