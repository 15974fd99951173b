import type { JsonObject } from '../../schema/json.ts';
import { claimId, echoName, echoText, withoutRepeats } from '../echo.ts';
import { asCount, asObject, asObjects, asText, dataUrl, stopOf, textOf } from '../fields.ts';
import type { Call, Format, Reply, Stop } from '../turn.ts';

const stops: Record<string, Stop> = {
  completed: 'complete',
  // Some compatible servers give no status.
  '': 'complete',
  content_filter: 'refused',
  refusal: 'refused',
  failed: 'failed',
  cancelled: 'failed',
  queued: 'failed',
  in_progress: 'failed',
};

const callOf = (item: JsonObject): Call => ({
  id: asText(item.call_id),
  name: asText(item.name),
  arguments: item.arguments ?? '',
});

/** Leaves out what the API only writes, and what its SDK adds. */
function asInput({ created_by: _, parsed_arguments: __, ...item }: JsonObject): JsonObject {
  if (item.type !== 'message') return item;
  return { ...item, content: asObjects(item.content).map(({ parsed: _, ...part }) => part) };
}

function reasonOf(response: JsonObject, output: JsonObject[], refusal: string): string {
  const status = asText(response.status);
  if (status === 'incomplete') return asText(asObject(response.incomplete_details).reason) || status;
  if (refusal) return 'refusal';
  const cut = output.some((item) => item.type === 'function_call' && item.status === 'incomplete');
  return cut && stopOf(stops, status) === 'complete' ? 'incomplete' : status;
}

function outputOf({ text, images }: Reply) {
  if (!images) return text;
  return [{ type: 'input_text', text }, ...images.map((image) => ({ type: 'input_image', image_url: dataUrl(image) }))];
}

export const responsesFormat: Format = {
  user: (text) => ({ role: 'user', content: text }),

  read(response, ids) {
    if (!Array.isArray(response.output)) return undefined;
    const output = withoutRepeats(asObjects(response.output), (item) => responsesFormat.callsIn(item)[0]);
    const calls: Call[] = [];
    const messages = output.map(asInput).map((item) => {
      if (item.type !== 'function_call') return item;
      const call = { ...callOf(item), id: claimId(ids, item.call_id) };
      calls.push(call);
      return { ...item, call_id: call.id, name: echoName(call.name), arguments: echoText(call.arguments) };
    });
    // The API takes reasoning back only with the item that it led to.
    while (messages.at(-1)?.type === 'reasoning') messages.pop();
    const parts = output.flatMap((item) => (item.type === 'message' ? asObjects(item.content) : []));
    const refusal = parts.map((part) => asText(part.refusal)).join('');
    const reason = reasonOf(response, output, refusal);
    const usage = asObject(response.usage);
    const details = asObject(usage.input_tokens_details);
    return {
      id: asText(response.id),
      messages,
      calls,
      text: textOf(parts) + refusal,
      stop: stopOf(stops, reason),
      reason,
      usage: {
        inputTokens: asCount(usage.input_tokens),
        outputTokens: asCount(usage.output_tokens),
        cacheReadTokens: asCount(details.cached_tokens),
        cacheWriteTokens: asCount(details.cache_write_tokens),
      },
    };
  },

  results: (calls) =>
    calls.map(({ id = '', reply }) => ({ type: 'function_call_output', call_id: id, output: outputOf(reply) })),

  callsIn: (item) => (item.type === 'function_call' ? [callOf(item)] : []),
  answersIn: (item) => (item.type === 'function_call_output' ? [{ id: asText(item.call_id) }] : []),
};
