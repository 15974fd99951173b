import type { JsonObject } from '../../schema/json.ts';
import { claimCall, echoName, echoText, withoutRepeats } from '../echo.ts';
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

/** The items that wait for an answer which only a function call can get from us. Without one, the API refuses the history. */
function otherCallsIn(output: JsonObject[]): JsonObject[] {
  const answered = new Set(output.filter(({ type }) => /_output$/.test(asText(type))).map((item) => item.call_id));
  return output.filter(({ type, call_id, execution }) => {
    if (type === 'mcp_approval_request' || type === 'tool_call') return true;
    const isCall = type !== 'function_call' && asText(type).endsWith('_call');
    return isCall && asText(call_id) !== '' && execution !== 'server' && !answered.has(call_id);
  });
}

/** Commentary is the text of a turn only if the turn has no answer. */
function spokenIn(output: JsonObject[]): { parts: JsonObject[]; isCommentary: boolean } {
  const messages = output.filter((item) => item.type === 'message');
  const answers = messages.filter((item) => item.phase !== 'commentary');
  const isCommentary = answers.length === 0 && messages.length > 0;
  return { parts: (isCommentary ? messages : answers).flatMap((item) => asObjects(item.content)), isCommentary };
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

  read(response, ids, isTool) {
    if (!Array.isArray(response.output)) return undefined;
    const otherCalls = new Set(otherCallsIn(asObjects(response.output)));
    const known = asObjects(response.output).filter((item) => !otherCalls.has(item));
    const output = withoutRepeats(known, (item) => responsesFormat.callsIn(item)[0]);
    const calls: Call[] = [];
    const messages = output.map(asInput).map((item) => {
      if (item.type !== 'function_call') return item;
      const call = claimCall(callOf(item), ids, isTool);
      calls.push(call);
      return { ...item, call_id: call.id, name: echoName(call.name), arguments: echoText(call.arguments) };
    });
    // The API takes reasoning back only with the item that it led to.
    while (messages.at(-1)?.type === 'reasoning') messages.pop();
    const { parts, isCommentary } = spokenIn(output);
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
      thinking: textOf(output.flatMap((item) => (item.type === 'reasoning' ? asObjects(item.content) : []))),
      isCommentary,
      hasOtherContent: output.some(({ type }) => type !== 'message' && type !== 'reasoning'),
      hasOtherCall: otherCalls.size > 0,
      isQueued: reason === 'queued' || reason === 'in_progress',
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

  takeImages(item, note) {
    const parts = item.type === 'function_call_output' ? asObjects(item.output) : [];
    const images = parts.filter((part) => part.type === 'input_image');
    return { rest: { ...item, output: `${textOf(parts)}\n${note}` }, images };
  },

  callsIn: (item) => (item.type === 'function_call' ? [callOf(item)] : []),
  answersIn: (item) => (item.type === 'function_call_output' ? [{ id: asText(item.call_id) }] : []),
};
