import { isObject, type Json, type JsonObject } from '../../schema/json.ts';
import { claimCall, echoName, echoText, withoutRepeats } from '../echo.ts';
import { asCount, asObject, asObjects, asText, dataUrl, isCallBlock, snakeCase, stopOf, textOf } from '../fields.ts';
import { readToolCalls } from '../tool-calls-field.ts';
import type { Answered, Call, Format, Stop, Usage } from '../turn.ts';

// Calls are found by their presence: compatible servers end them with any of the `complete` ones.
export const stops: Record<string, Stop> = {
  tool_calls: 'complete',
  stop: 'complete',
  '': 'complete',
  function_call: 'complete',
  tool_call: 'complete',
  tool_use: 'complete',
  stop_sequence: 'complete',
  end_turn: 'complete',
  eos: 'complete',
  eos_token: 'complete',
  length: 'cut_off',
  model_length: 'cut_off',
  content_filter: 'refused',
  refusal: 'refused',
  safety: 'refused',
  malformed_function_call: 'garbled',
  error: 'failed',
  network_error: 'failed',
  insufficient_system_resource: 'failed',
};

function callOf(call: JsonObject): Call {
  const { name, arguments: args } = asObject(call.function);
  return { id: asText(call.id), name: asText(name), arguments: args ?? '' };
}

/** Some servers give content as a list of parts. */
export const chatText = (content: Json | undefined): string => asText(content) || textOf(asObjects(content));

interface Choice {
  message: Json | undefined;
  calls: JsonObject[];
  hasUnreadableCall: boolean;
  reason: string;
}

function choiceOf({ message, finish_reason }: JsonObject): Choice {
  const calls = readToolCalls(asObject(message).tool_calls);
  return { message, calls: calls ?? [], hasUnreadableCall: !calls, reason: asText(finish_reason) };
}

/** Some servers give images and speech in fields of their own. */
const hasMedia = ({ audio, images, content }: JsonObject) =>
  isObject(audio) ||
  asObjects(images).length > 0 ||
  asObjects(content).some(({ type = 'text' }) => !/text|thinking|reasoning/.test(asText(type)));

/** Some servers fill in the fields of both kinds, and some leave out the type. */
const isFunctionCall = (call: JsonObject) => callOf(call).name !== '' || (call.type ?? 'function') === 'function';

/**
 * Choices are alternatives, and only the first counts. But some gateways split one reply over several: the first
 * announces the calls, and the others hold them.
 */
function partsOfReply(first: Choice, choices: Choice[]): Choice[] {
  const isSplit = first.calls.length === 0 && snakeCase(first.reason) === 'tool_calls';
  return isSplit ? choices.filter((choice) => choice === first || choice.calls.length > 0) : [first];
}

/** Leaves out what servers and SDKs only write. Groq, for one, refuses its own `channel`. */
function asInput({
  tool_calls,
  channel,
  executed_tools,
  annotations,
  index,
  parsed,
  ...message
}: JsonObject): JsonObject {
  return message;
}

function usageOf(usage: JsonObject): Usage {
  const inputTokens = asCount(usage.prompt_tokens);
  const details = asObject(usage.prompt_tokens_details);
  return {
    inputTokens,
    // xAI and Gemini count reasoning only in the total.
    outputTokens: Math.max(asCount(usage.completion_tokens), asCount(usage.total_tokens) - inputTokens),
    cacheReadTokens: asCount(details.cached_tokens),
    cacheWriteTokens: asCount(details.cache_write_tokens),
  };
}

export const IMAGES_LABEL = 'From the result of tool call';

/** A tool message holds text only, so images follow the last of them. */
function imagesMessage(calls: Answered[]): JsonObject[] {
  const content = calls.flatMap(({ id, reply: { images } }): JsonObject[] =>
    images
      ? [
          { type: 'text', text: `${IMAGES_LABEL} ${id}:` },
          ...images.map((image) => ({ type: 'image_url', image_url: { url: dataUrl(image) } })),
        ]
      : [],
  );
  return content.length ? [{ role: 'user', content }] : [];
}

export const chatFormat: Format = {
  user: (text) => ({ role: 'user', content: text }),

  read(response, ids, isTool) {
    const choices = asObjects(response.choices).map(choiceOf);
    const choice = choices[0];
    if (!isObject(choice?.message)) return undefined;
    const message = asInput(choice.message);
    const parts = partsOfReply(choice, choices);
    const given = parts.flatMap((part) => part.calls).filter(isFunctionCall);
    const calls: Call[] = [];
    const echoed = withoutRepeats(given, callOf).map((each) => {
      const call = claimCall(callOf(each), ids, isTool);
      calls.push(call);
      const repaired = { name: echoName(call.name), arguments: echoText(call.arguments) };
      return { type: 'function', ...each, id: call.id, function: { ...asObject(each.function), ...repaired } };
    });
    const text = chatText(message.content) + asText(message.refusal);
    const reasons = asText(message.refusal) ? ['refusal'] : parts.map((part) => part.reason);
    const reason = reasons.find((each) => stopOf(stops, each) !== 'complete') ?? reasons[0] ?? '';
    // The API takes back neither an empty list of calls nor a message with nothing in it.
    const withoutCalls = text ? [{ role: 'assistant', ...message }] : [];
    // Some servers draw response ids from a small range, and then the first call's id tells two turns apart.
    const id = asText(response.id) && `${response.id}:${asText(given[0]?.id)}`;
    return {
      id,
      messages: calls.length ? [{ role: 'assistant', ...message, tool_calls: echoed }] : withoutCalls,
      calls,
      text,
      stop: stopOf(stops, reason),
      reason,
      model: asText(response.model),
      thinking: asText(message.reasoning_content) || asText(message.reasoning),
      hasOtherContent: hasMedia(message),
      hasOtherCall:
        choice.hasUnreadableCall ||
        asObjects(message.content).some(isCallBlock) ||
        asText(asObject(message.function_call).name) !== '' ||
        choices.some((each) => each.calls.length > 0),
      usage: usageOf(asObject(response.usage)),
    };
  },

  results: (calls) => [
    ...calls.map(({ id = '', reply }) => ({ role: 'tool', tool_call_id: id, content: reply.text })),
    ...imagesMessage(calls),
  ],

  takeImages(message, note) {
    const parts = asObjects(message.content);
    const images = asText(parts[0]?.text).startsWith(IMAGES_LABEL) ? parts.filter((part) => part.image_url) : [];
    return { rest: { ...message, content: parts.map((part) => asText(part.text) || note).join('\n') }, images };
  },

  callsIn: (message) => asObjects(message.tool_calls).map(callOf),
  answersIn: (message) => (message.role === 'tool' ? [{ id: asText(message.tool_call_id) }] : []),
};
