import { isObject, type JsonObject } from '../../schema/json.ts';
import { claimId, echoName, echoObject, withoutRepeats } from '../echo.ts';
import { asCount, asObject, asObjects, asText, fieldsOf, stopOf, textOf } from '../fields.ts';
import { toolNameOf } from '../tool-name.ts';
import type { Answered, Call, Format, Stop } from '../turn.ts';

const MAX_NAME_LENGTH = 64;

export const stops: Record<string, Stop> = {
  tool_use: 'complete',
  end_turn: 'complete',
  stop_sequence: 'complete',
  '': 'complete',
  max_tokens: 'cut_off',
  model_context_window_exceeded: 'cut_off',
  content_filtered: 'refused',
  guardrail_intervened: 'refused',
  malformed_tool_use: 'garbled',
  malformed_model_output: 'garbled',
};

/** A server's own tool is answered in the same message. */
export const isOurCall = (toolUse: JsonObject): boolean => toolUse.type !== 'server_tool_use';

const callOf = (toolUse: JsonObject): Call => ({
  id: asText(toolUse.toolUseId),
  name: asText(toolUse.name),
  arguments: toolUse.input ?? {},
});

/** The API takes back no blank text, and no reasoning that was cut before its signature. */
function isEchoed(block: JsonObject, stop: Stop): boolean {
  if (typeof block.text === 'string') return block.text.trim() !== '';
  const { reasoningText } = asObject(block.reasoningContent);
  return !isObject(reasoningText) || stop === 'complete' || asText(reasoningText.signature) !== '';
}

function resultOf({ id = '', reply: { text, isError, images = [] } }: Answered): JsonObject {
  const pictures = images.map(({ mimeType, data }) => ({
    image: { format: mimeType.slice('image/'.length), source: { bytes: data } },
  }));
  const content = [{ text: text.trim() ? text : '(no text)' }, ...pictures];
  return { toolUseId: id, content, ...(isError && { status: 'error' }) };
}

/** Bytes are held as base64, as on the wire. `withBytes` turns a message into what the AWS client takes. */
export const bedrockFormat: Format = {
  user: (text) => ({ role: 'user', content: [{ text }] }),

  read(response, ids, isTool) {
    const { message } = asObject(response.output);
    if (!isObject(message)) return undefined;
    const reason = asText(response.stopReason);
    const stop = stopOf(stops, reason);
    const calls: Call[] = [];
    const content = withoutRepeats(asObjects(message.content), (block) => callOf(asObject(block.toolUse)))
      .filter((block) => isEchoed(block, stop))
      .map((block) => {
        if (!isObject(block.toolUse)) return block;
        const call = callOf(block.toolUse);
        call.name = toolNameOf(call.name, isTool);
        const toolUse: JsonObject = {
          ...block.toolUse,
          name: echoName(call.name).slice(0, MAX_NAME_LENGTH),
          input: echoObject(call.arguments),
        };
        if (isOurCall(toolUse)) {
          toolUse.toolUseId = claimId(ids, call.id);
          calls.push({ ...call, id: toolUse.toolUseId });
        }
        return { ...block, toolUse };
      });
    const usage = asObject(response.usage);
    const cacheReadTokens = asCount(usage.cacheReadInputTokens);
    const cacheWriteTokens = asCount(usage.cacheWriteInputTokens);
    return {
      id: '',
      messages: content.length ? [{ role: 'assistant', ...message, content }] : [],
      calls,
      text: textOf(asObjects(message.content)),
      thinking: textOf(content.map((block) => asObject(asObject(block.reasoningContent).reasoningText))),
      hasOtherContent: content.some((block) => !block.text && !block.reasoningContent),
      stop,
      reason,
      usage: {
        inputTokens: asCount(usage.inputTokens) + cacheReadTokens + cacheWriteTokens,
        outputTokens: asCount(usage.outputTokens),
        cacheReadTokens,
        cacheWriteTokens,
      },
    };
  },

  results: (calls) => [{ role: 'user', content: calls.map((call) => ({ toolResult: resultOf(call) })) }],

  takeImages(message, note) {
    const images: JsonObject[] = [];
    const content = asObjects(message.content).map((block) => {
      const parts = asObjects(asObject(block.toolResult).content);
      if (!parts.some((part) => part.image)) return block;
      images.push(...parts.filter((part) => part.image));
      return { toolResult: { ...asObject(block.toolResult), content: [{ text: `${textOf(parts)}\n${note}` }] } };
    });
    return { rest: { ...message, content }, images };
  },

  callsIn: (message) => fieldsOf(message.content, 'toolUse').filter(isOurCall).map(callOf),
  answersIn: (message) => (message.role === 'user' ? fieldsOf(message.content, 'toolResult').map(callOf) : []),
  resultsField: 'content',
};
