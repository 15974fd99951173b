import { isObject, type Json, type JsonObject } from '../../schema/json.ts';
import { claimId, echoName, echoText, withoutRepeats } from '../echo.ts';
import { asCount, asObject, asObjects, asText, dataUrl, stopOf, textOf } from '../fields.ts';
import type { Answered, Call, Format, Stop } from '../turn.ts';

// Calls are found by their presence: compatible servers end them with any of the first eight.
const stops: Record<string, Stop> = {
  tool_calls: 'complete',
  stop: 'complete',
  '': 'complete',
  function_call: 'complete',
  tool_use: 'complete',
  end_turn: 'complete',
  eos: 'complete',
  eos_token: 'complete',
  length: 'cut_off',
  model_length: 'cut_off',
  content_filter: 'refused',
  refusal: 'refused',
  error: 'failed',
};

function callOf(call: JsonObject): Call {
  const { name, arguments: args } = asObject(call.function);
  return { id: asText(call.id), name: asText(name), arguments: args ?? '' };
}

/** Some servers give content as a list of parts. */
export const chatText = (content: Json | undefined): string => asText(content) || textOf(asObjects(content));

/** A tool message holds text only, so images follow the last of them. */
function imagesMessage(calls: Answered[]): JsonObject[] {
  const content = calls.flatMap(({ id, reply: { images } }): JsonObject[] =>
    images
      ? [
          { type: 'text', text: `From the result of tool call ${id}:` },
          ...images.map((image) => ({ type: 'image_url', image_url: { url: dataUrl(image) } })),
        ]
      : [],
  );
  return content.length ? [{ role: 'user', content }] : [];
}

export const chatFormat: Format = {
  user: (text) => ({ role: 'user', content: text }),

  read(response, ids) {
    const [choice] = asObjects(response.choices);
    if (!isObject(choice?.message)) return undefined;
    const { tool_calls: given, ...message } = choice.message;
    const calls: Call[] = [];
    const echoed = withoutRepeats(asObjects(given), callOf).map((each) => {
      const call = { ...callOf(each), id: claimId(ids, each.id) };
      calls.push(call);
      const repaired = { name: echoName(call.name), arguments: echoText(call.arguments) };
      return { type: 'function', ...each, id: call.id, function: { ...asObject(each.function), ...repaired } };
    });
    const text = chatText(message.content) + asText(message.refusal);
    const reason = asText(message.refusal) ? 'refusal' : asText(choice.finish_reason);
    const usage = asObject(response.usage);
    const details = asObject(usage.prompt_tokens_details);
    // The API takes back neither an empty list of calls nor a message with nothing in it.
    const withoutCalls = text ? [{ role: 'assistant', ...message }] : [];
    // Some servers draw response ids from a small range, and then the first call's id tells two turns apart.
    const id = asText(response.id) && `${response.id}:${asText(asObjects(given)[0]?.id)}`;
    return {
      id,
      messages: calls.length ? [{ role: 'assistant', ...message, tool_calls: echoed }] : withoutCalls,
      calls,
      text,
      stop: stopOf(stops, reason),
      reason,
      usage: {
        inputTokens: asCount(usage.prompt_tokens),
        outputTokens: asCount(usage.completion_tokens),
        cacheReadTokens: asCount(details.cached_tokens),
        cacheWriteTokens: asCount(details.cache_write_tokens),
      },
    };
  },

  results: (calls) => [
    ...calls.map(({ id = '', reply }) => ({ role: 'tool', tool_call_id: id, content: reply.text })),
    ...imagesMessage(calls),
  ],

  callsIn: (message) => asObjects(message.tool_calls).map(callOf),
  answersIn: (message) => (message.role === 'tool' ? [{ id: asText(message.tool_call_id) }] : []),
};
