import { isObject, type JsonObject } from '../../schema/json.ts';
import { claimId, echoObject, withoutRepeats } from '../echo.ts';
import { asCount, asObject, asObjects, asText, fieldsOf, optionalId, stopOf, textOf } from '../fields.ts';
import type { Answered, Call, Format, Stop } from '../turn.ts';

const stops: Record<string, Stop> = {
  STOP: 'complete',
  // Not Google's, but its imitators send it.
  FUNCTION_CALL: 'complete',
  MAX_TOKENS: 'cut_off',
  CONTINUATION: 'cut_off',
  MALFORMED_FUNCTION_CALL: 'garbled',
  MALFORMED_RESPONSE: 'garbled',
  UNEXPECTED_TOOL_CALL: 'garbled',
  TOO_MANY_TOOL_CALLS: 'garbled',
  MISSING_THOUGHT_SIGNATURE: 'failed',
};

const BLOCKED = /SAFETY|RECITATION|PROHIBITED|BLOCKLIST|SPII|LANGUAGE|ESCALATION|ARMOR|PUP_/;

const callOf = ({ id, name, args }: JsonObject): Call => ({
  ...optionalId(id),
  name: asText(name),
  arguments: args ?? {},
});

/** The result goes as text: a `$ref` key inside an object would be taken for a link to media. */
function responseOf({ id, name, reply: { text, isError, images } }: Answered): JsonObject {
  return {
    ...optionalId(id),
    name,
    response: isError ? { error: text } : { output: text },
    ...(images && { parts: images.map(({ mimeType, data }) => ({ inlineData: { mimeType, data } })) }),
  };
}

export const geminiFormat: Format = {
  user: (text) => ({ role: 'user', parts: [{ text }] }),

  read(response, ids) {
    const [candidate] = asObjects(response.candidates);
    const blockReason = asText(asObject(response.promptFeedback).blockReason);
    if (!candidate && !blockReason) return undefined;
    const content = asObject(candidate?.content);
    const calls: Call[] = [];
    const parts = withoutRepeats(asObjects(content.parts), (part) => callOf(asObject(part.functionCall)))
      // An empty text is refused, unless it is there to carry a signature.
      .filter((part) => part.text !== '' || part.thoughtSignature)
      .map((part) => {
        if (!isObject(part.functionCall)) return part;
        const functionCall = { ...part.functionCall };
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
      usage: {
        inputTokens: asCount(usage.promptTokenCount),
        outputTokens: asCount(usage.candidatesTokenCount) + asCount(usage.thoughtsTokenCount),
        cacheReadTokens: asCount(usage.cachedContentTokenCount),
        cacheWriteTokens: 0,
      },
    };
  },

  results: (calls) => [{ role: 'user', parts: calls.map((call) => ({ functionResponse: responseOf(call) })) }],

  callsIn: (message) => fieldsOf(message.parts, 'functionCall').map(callOf),
  answersIn: (message) => fieldsOf(message.parts, 'functionResponse').map(callOf),
  resultsField: 'parts',
};
