import {
  FORCED_CHOICE_ERROR,
  isRecord,
  jsonText,
  list,
  must,
  mustBeImage,
  mustBeUnique,
  mustPair,
  NO_FORCED_CHOICE,
  onlyFields,
  parsed,
  pieces,
  sign,
  sse,
} from './shared.ts';

const blocks = (message, type) => list(message?.content).filter((block) => block.type === type);

function judgeMessage(message, i, { system, tools, messages }) {
  must(['user', 'assistant'].includes(message.role), `messages.${i}.role: Unexpected role`);
  must(message.content.length > 0, `messages.${i}: all messages must have non-empty content`);
  for (const { text } of blocks(message, 'text')) must(text.trim(), 'text content blocks must be non-empty');
  for (const { id, input } of blocks(message, 'tool_use')) {
    must(/^[a-zA-Z0-9_-]+$/.test(id ?? ''), 'tool_use.id: String should match pattern');
    must(isRecord(input), 'tool_use.input: Input should be a valid dictionary');
  }
  for (const { signature } of blocks(message, 'thinking')) {
    must(signature, 'thinking.signature: Field required');
    must(signature === sign(system, tools, messages.slice(0, i)), 'The block is bound to a different conversation');
  }
  const results = blocks(message, 'tool_result');
  for (const result of results) onlyFields(result, 'type tool_use_id content is_error cache_control');
  for (const { source } of results.flatMap((result) => blocks(result, 'image')))
    mustBeImage(source.media_type, source.data);
  const abandoned = list(message.content).slice(
    0,
    list(message.content).findLastIndex(({ type }) => type === 'fallback') + 1,
  );
  must(
    !abandoned.some(({ type }) => /^tool_use|thinking/.test(type)),
    'This block cannot come before the final fallback block',
  );
  must(
    results.every((result, place) => message.content[place] === result),
    'tool_result blocks must come first',
  );
}

function judgeCacheMarks({ tools, system, messages, cache_control }) {
  const inOrder = [
    ...list(tools),
    ...list(system),
    ...messages.flatMap(({ content }) => list(content)),
    { cache_control },
  ];
  const lives = inOrder.flatMap((block) => (block.cache_control ? (block.cache_control.ttl ?? '5m') : []));
  must(lives.length <= 4, 'A maximum of 4 blocks with cache_control may be provided');
  must(!/5m.*1h/.test(lives.join()), "a ttl='1h' cache_control block must not come after a ttl='5m' one");
}

export const anthropic = {
  path: /^\/v1\/messages$/,
  keyOf: (headers) =>
    headers.get('anthropic-version') &&
    (headers.get('x-api-key') ?? headers.get('authorization')?.replace('Bearer ', '')),
  toolsOf: (body) => body.tools,
  error: (message) => ({ type: 'error', error: { type: 'invalid_request_error', message } }),

  judge(body) {
    onlyFields(
      body,
      'model max_tokens messages system tools tool_choice stream cache_control thinking metadata container fallbacks',
    );
    must(body.max_tokens > 0, 'max_tokens: Field required');
    const { messages, tool_choice: choice } = body;
    must(
      body.max_tokens > (body.thinking?.budget_tokens ?? 0),
      'max_tokens must be greater than thinking.budget_tokens',
    );
    must(!/claude-3-haiku/.test(body.model) || body.max_tokens <= 4096, 'max_tokens: above the maximum for this model');
    judgeCacheMarks(body);
    const fromCode = blocks(messages.at(-2), 'tool_use').some(({ caller }) =>
      caller?.type.startsWith('code_execution'),
    );
    must(!fromCode || body.container, 'container_id is required when there are pending tool uses');
    must(!choice || (body.tools && ['auto', 'none', 'any', 'tool'].includes(choice.type)), 'tool_choice: Invalid');
    must(!(['any', 'tool'].includes(choice?.type) && NO_FORCED_CHOICE.test(body.model)), FORCED_CHOICE_ERROR);
    must(choice?.type !== 'tool' || body.tools.some(({ name }) => name === choice.name), 'Tool not found');
    for (const [i, message] of messages.entries()) judgeMessage(message, i, body);
    for (let i = 0; i <= messages.length; i++) {
      const asked = blocks(messages[i - 1], 'tool_use').map(({ id }) => id);
      const answered = blocks(messages[i], 'tool_result').map((result) => result.tool_use_id);
      mustPair(asked, answered, 'tool_use ids were found without tool_result blocks immediately after');
    }
    mustBeUnique(
      messages.flatMap((message) => blocks(message, 'tool_use').map(({ id }) => id)),
      'tool_use ids must be unique',
    );
    const last = messages.at(-1);
    must(
      last.role === 'user' || blocks(last, 'server_tool_use').length,
      'This model does not support assistant message prefill',
    );
  },

  stops: { calls: 'tool_use', text: 'end_turn', cut_off: 'max_tokens', refused: 'refusal' },

  respond({ id, text, calls, thinking, stop }, { system, tools, messages }) {
    const thoughts = [
      { type: 'thinking', thinking: '', signature: sign(system, tools, messages) },
      { type: 'redacted_thinking', data: 'b3BhcXVl' },
    ];
    const uses = calls.map(({ id, name, args }) => ({
      type: 'tool_use',
      id,
      name,
      input: parsed(args),
      caller: { type: 'direct' },
    }));
    const content = [...(thinking ? thoughts : []), ...(text ? [{ type: 'text', text }] : []), ...uses];
    const usage = { input_tokens: 6, cache_read_input_tokens: 4, output_tokens: 5 };
    return { id, type: 'message', role: 'assistant', content, stop_reason: stop, usage };
  },

  stream({ content, stop_reason, usage, ...message }, { calls }) {
    const texts = calls.map(({ args }) => jsonText(args));
    const events = content.flatMap((block, index) => {
      const [opening, deltas] = {
        text: () => [{ text: '' }, pieces(block.text).map((text) => ({ type: 'text_delta', text }))],
        thinking: () => [{ signature: '' }, [{ type: 'signature_delta', signature: block.signature }]],
        redacted_thinking: () => [{}, []],
        fallback: () => [{}, []],
        tool_use: () => [
          { input: {} },
          pieces(texts.shift()).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
        ],
      }[block.type]();
      return [
        { type: 'content_block_start', index, content_block: { ...block, ...opening } },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ];
    });
    return sse([
      { type: 'message_start', message: { ...message, content: [], usage: { ...usage, output_tokens: 1 } } },
      { type: 'ping' },
      ...events,
      {
        type: 'message_delta',
        delta: { stop_reason },
        usage: { input_tokens: null, output_tokens: usage.output_tokens },
      },
      { type: 'message_stop' },
    ]);
  },

  calls: ({ messages }) =>
    messages.flatMap((message) => blocks(message, 'tool_use')).map(({ id, input }) => ({ id, args: input })),
  results: ({ messages }) =>
    messages
      .flatMap((message) => blocks(message, 'tool_result'))
      .map(({ tool_use_id: id, content }) => ({
        id,
        text: content[0].text ?? content,
        image: content[1]?.source?.data,
      })),
};
