import { isObject, type JsonObject } from '../../schema/json.ts';
import { claimId, echoObject, withoutRepeats } from '../echo.ts';
import { asCount, asObject, asObjects, asText, fieldsOf, isCallBlock, optionalId, stopOf, textOf } from '../fields.ts';
import { toolNameOf } from '../tool-name.ts';
import type { Answered, Call, Format, Stop } from '../turn.ts';

export const stops: Record<string, Stop> = {
  stop: 'complete',
  // Not Google's, but its imitators send it.
  function_call: 'complete',
  max_tokens: 'cut_off',
  continuation: 'cut_off',
  malformed_function_call: 'garbled',
  malformed_response: 'garbled',
  unexpected_tool_call: 'garbled',
  too_many_tool_calls: 'garbled',
  missing_thought_signature: 'failed',
};

export const BLOCKED = /SAFETY|RECITATION|PROHIBITED|BLOCKLIST|SPII|LANGUAGE|ESCALATION|ARMOR|PUP_/i;

const callOf = ({ id, name, args }: JsonObject): Call => ({
  ...optionalId(id),
  name: asText(name),
  arguments: args ?? {},
});

/** The result goes as text: a `$ref` key inside an object would be taken for a link to media. */
function responseOf({ id, name, reply: { text, isError, images = [] } }: Answered): JsonObject {
  const taken = images.filter(({ mimeType }) => mimeType !== 'image/gif');
  const said = taken.length < images.length ? `${text}\n[A GIF image was left out.]` : text;
  return {
    ...optionalId(id),
    name,
    response: isError ? { error: said } : { output: said },
    ...(taken.length > 0 && { parts: taken.map(({ mimeType, data }) => ({ inlineData: { mimeType, data } })) }),
  };
}

export const geminiFormat: Format = {
  user: (text) => ({ role: 'user', parts: [{ text }] }),

  read(response, ids, isTool) {
    const [candidate, ...others] = asObjects(response.candidates);
    const blockReason = asText(asObject(response.promptFeedback).blockReason);
    if (!candidate && !blockReason) return undefined;
    const content = asObject(candidate?.content);
    const calls: Call[] = [];
    const parts = withoutRepeats(asObjects(content.parts), (part) => callOf(asObject(part.functionCall)))
      // An empty text is refused, unless it is there to carry a signature.
      .filter((part) => part.text !== '' || part.thoughtSignature)
      .map((part) => {
        if (!isObject(part.functionCall)) return part;
        const functionCall: JsonObject = {
          ...part.functionCall,
          name: toolNameOf(asText(part.functionCall.name), isTool),
        };
        if (functionCall.id) functionCall.id = claimId(ids, functionCall.id);
        calls.push(callOf(functionCall));
        if (functionCall.args !== undefined) functionCall.args = echoObject(functionCall.args);
        return { ...part, functionCall };
      });
    const reason = blockReason || asText(candidate?.finishReason);
    const usage = asObject(response.usageMetadata);
    return {
      id: asText(response.responseId),
      messages: parts.length ? [{ role: 'model', ...content, parts }] : [],
      calls,
      text: textOf(parts.filter((part) => !part.thought)),
      stop: blockReason || BLOCKED.test(reason) ? 'refused' : stopOf(stops, reason),
      reason,
      model: asText(response.modelVersion),
      thinking: textOf(parts.filter((part) => part.thought)),
      hasOtherContent: parts.some(({ text, thought, thoughtSignature, ...rest }) => Object.values(rest).some(Boolean)),
      hasOtherCall:
        parts.some(isCallBlock) || others.some((other) => geminiFormat.callsIn(asObject(other.content)).length > 0),
      usage: {
        inputTokens: asCount(usage.promptTokenCount) + asCount(usage.toolUsePromptTokenCount),
        outputTokens: asCount(usage.candidatesTokenCount) + asCount(usage.thoughtsTokenCount),
        cacheReadTokens: asCount(usage.cachedContentTokenCount),
        cacheWriteTokens: 0,
      },
    };
  },

  results: (calls) => [{ role: 'user', parts: calls.map((call) => ({ functionResponse: responseOf(call) })) }],

  takeImages(message, note) {
    const images: JsonObject[] = [];
    const parts = asObjects(message.parts).map((part) => {
      const { parts: media, response, ...result } = asObject(part.functionResponse);
      if (!media) return part;
      images.push(...asObjects(media));
      return { functionResponse: { ...result, response: { ...asObject(response), note } } };
    });
    return { rest: { ...message, parts }, images };
  },

  callsIn: (message) => fieldsOf(message.parts, 'functionCall').map(callOf),
  answersIn: (message) => fieldsOf(message.parts, 'functionResponse').map(callOf),
  resultsField: 'parts',
};
