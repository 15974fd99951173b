import { Readable } from 'node:stream';
import { crc32 } from 'node:zlib';
import { BedrockRuntime } from '@aws-sdk/client-bedrock-runtime';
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
} from './shared.ts';

const blocksOf = (message, kind) => list(message?.content).flatMap((block) => block[kind] ?? []);
const REDACTED = 'AP8QgA==';

/** One message of AWS's binary event stream. */
export function awsFrame(event, messageType = 'event') {
  const [[name, payload]] = Object.entries(event);
  const fields = { ':message-type': messageType, [`:${messageType}-type`]: name, ':content-type': 'application/json' };
  const headers = Buffer.concat(
    Object.entries(fields).flatMap(([key, value]) => [
      Buffer.of(key.length),
      Buffer.from(key),
      Buffer.of(7, 0, value.length),
      Buffer.from(value),
    ]),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const frame = Buffer.concat([Buffer.alloc(12), headers, body, Buffer.alloc(4)]);
  frame.writeUInt32BE(frame.length, 0);
  frame.writeUInt32BE(headers.length, 4);
  frame.writeUInt32BE(crc32(frame.subarray(0, 8)), 8);
  frame.writeUInt32BE(crc32(frame.subarray(0, -4)), frame.length - 4);
  return frame;
}

/** The real AWS client, with `fetch` in place of its HTTP handler. */
export function bedrockClient(fetch, endpoint = 'http://127.0.0.1') {
  async function handle({ path, method, headers, body }, { abortSignal: signal } = {}) {
    const { 'content-length': _, host: __, ...sent } = headers;
    const response = await fetch(endpoint + path, { method, headers: sent, body, signal });
    return {
      response: {
        statusCode: response.status,
        headers: Object.fromEntries(response.headers),
        body: Readable.fromWeb(response.body),
      },
    };
  }
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
  return new BedrockRuntime({
    region: 'us-east-1',
    endpoint,
    credentials,
    maxAttempts: 1,
    defaultsMode: 'standard',
    requestHandler: { handle },
  });
}

/** The models behind the one API differ in what they take. */
function judgeForModel({ messages, toolConfig, inferenceConfig }, model) {
  const tools = list(toolConfig?.tools);
  const takesStrict = /claude/.test(model) && !/claude-3|fable|opus-4-[178]/.test(model);
  must(takesStrict || !tools.some(({ toolSpec }) => toolSpec?.strict), "This model doesn't support the strict field.");
  must(!/nova/.test(model) || !tools.some((tool) => tool.cachePoint), 'extraneous key [cachePoint] is not permitted');
  const limit = /llama3/.test(model) ? 2048 : /nova-pro/.test(model) ? 10_000 : 64_000;
  must(
    (inferenceConfig?.maxTokens ?? 0) <= limit,
    `The maximum tokens you requested exceeds the model limit of ${limit}`,
  );
  for (const message of messages) {
    const [uses, results] = [blocksOf(message, 'toolUse'), blocksOf(message, 'toolResult')];
    for (const { format, source } of results.flatMap((result) => blocksOf(result, 'image'))) {
      must(/claude|nova-(pro|lite)|llama4/.test(model), "This model doesn't support the image field for toolResult");
      if (typeof source.bytes === 'string') mustBeImage(format, source.bytes);
    }
    const isAlone = (blocks) => [0, message.content.length].includes(blocks.length);
    must(
      !/llama|pixtral/.test(model) || isAlone(results),
      'Conversation blocks and tool result blocks cannot be provided in the same turn.',
    );
    must(
      !/llama/.test(model) || isAlone(uses),
      'Conversation blocks and tool use blocks cannot be provided in the same turn.',
    );
  }
}

export const bedrock = {
  path: /^\/model\/[^/]+\/converse(-stream)?$/,
  toolsOf: (body) => body.toolConfig?.tools.filter((tool) => !tool.cachePoint),
  error: (message) => ({ message }),
  errorHeaders: { 'x-amzn-errortype': 'ValidationException' },
  streamType: 'application/vnd.amazon.eventstream',

  judge(body, path) {
    onlyFields(body, 'messages system toolConfig inferenceConfig additionalModelRequestFields');
    const { messages, system, toolConfig } = body;
    judgeForModel(body, path);
    must(!(toolConfig?.toolChoice && !toolConfig.toolChoice.auto && NO_FORCED_CHOICE.test(path)), FORCED_CHOICE_ERROR);
    must(
      /claude|nova/.test(path) || !/"cachePoint"|"status"/.test(JSON.stringify(body)),
      "This model doesn't support that field",
    );
    for (const [i, message] of messages.entries()) {
      must(
        message.role === (i % 2 ? 'assistant' : 'user'),
        'A conversation must alternate between user and assistant roles',
      );
      must(message.content.length > 0, 'The content field in the Message object is empty');
      for (const text of blocksOf(message, 'text'))
        must(text.trim(), 'The text field in the ContentBlock object is blank');
      for (const { toolUseId, name, input } of blocksOf(message, 'toolUse')) {
        must(toolConfig, 'The toolConfig field must be defined when using toolUse and toolResult content blocks');
        must(
          [toolUseId ?? '', name].every((text) => /^[a-zA-Z0-9_-]{1,64}$/.test(text)),
          'Member must satisfy regular expression pattern',
        );
        must(isRecord(input), 'The format of the value at toolUse.input is invalid');
      }
      for (const { reasoningText, redactedContent } of blocksOf(message, 'reasoningContent')) {
        const intact =
          redactedContent === REDACTED ||
          reasoningText?.signature === sign(system, toolConfig?.tools, messages.slice(0, i));
        must(intact, 'The block is bound to a different conversation');
      }
    }
    for (let i = 0; i <= messages.length; i++) {
      const idsOf = (message, kind) => blocksOf(message, kind).map((block) => block.toolUseId);
      mustPair(idsOf(messages[i - 1], 'toolUse'), idsOf(messages[i], 'toolResult'), 'Expected toolResult blocks');
    }
    mustBeUnique(
      bedrock.calls(body).map(({ id }) => id),
      'The toolUse blocks contain duplicate Ids',
    );
    must(messages.at(-1).role === 'user', 'A conversation must end with a user message');
  },

  stops: { calls: 'tool_use', text: 'end_turn', cut_off: 'max_tokens', refused: 'guardrail_intervened' },

  respond({ text, calls, thinking, stop }, { system, toolConfig, messages }) {
    const thoughts = [
      { reasoningText: { text: 'Let me see.', signature: sign(system, toolConfig?.tools, messages) } },
      { redactedContent: REDACTED },
    ];
    const content = [
      ...(thinking ? thoughts.map((reasoningContent) => ({ reasoningContent })) : []),
      ...(text ? [{ text }] : []),
      ...calls.map(({ id, name, args }) => ({ toolUse: { toolUseId: id, name, input: parsed(args) } })),
    ];
    return {
      output: { message: { role: 'assistant', content } },
      stopReason: stop,
      usage: { inputTokens: 6, cacheReadInputTokens: 4, outputTokens: 5 },
    };
  },

  stream({ output, stopReason, usage }, { calls }) {
    const texts = calls.map(({ args }) => jsonText(args));
    const events = output.message.content.flatMap(({ text, toolUse, reasoningContent }, contentBlockIndex) => {
      const { reasoningText } = reasoningContent ?? {};
      let deltas = [{ reasoningContent }];
      if (text) deltas = pieces(text).map((piece) => ({ text: piece }));
      if (toolUse) deltas = pieces(texts.shift()).map((input) => ({ toolUse: { input } }));
      if (reasoningText)
        deltas = [{ text: reasoningText.text }, { signature: reasoningText.signature }].map((each) => ({
          reasoningContent: each,
        }));
      return [
        ...(toolUse
          ? [{ contentBlockStart: { contentBlockIndex, start: { toolUse: { ...toolUse, input: undefined } } } }]
          : []),
        ...deltas.map((delta) => ({ contentBlockDelta: { contentBlockIndex, delta } })),
        { contentBlockStop: { contentBlockIndex } },
      ];
    });
    return [
      { messageStart: { role: 'assistant' } },
      ...events,
      { messageStop: { stopReason } },
      { metadata: { usage } },
    ].map((event) => awsFrame(event));
  },

  calls: ({ messages }) =>
    messages.flatMap((message) => blocksOf(message, 'toolUse')).map(({ toolUseId: id, input: args }) => ({ id, args })),
  results: ({ messages }) =>
    messages
      .flatMap((message) => blocksOf(message, 'toolResult'))
      .map(({ toolUseId: id, content }) => ({ id, text: content[0].text, image: content[1]?.image.source.bytes })),
};
