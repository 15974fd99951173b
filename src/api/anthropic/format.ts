import type { JsonObject } from '../../schema/json.ts';
import { claimCall, echoObject, withoutRepeats } from '../echo.ts';
import { asCount, asObject, asObjects, asText, isCallBlock, stopOf, textOf } from '../fields.ts';
import type { Call, Format, Reply, Stop, Usage } from '../turn.ts';

export const stops: Record<string, Stop> = {
  tool_use: 'complete',
  end_turn: 'complete',
  stop_sequence: 'complete',
  pause_turn: 'unfinished',
  compaction: 'unfinished',
  server_timeout: 'cut_off',
  max_tokens: 'cut_off',
  model_context_window_exceeded: 'cut_off',
  refusal: 'refused',
  schema_enforcement_failed: 'garbled',
};

const blocksOf = (message: JsonObject, type: string) => asObjects(message.content).filter((each) => each.type === type);

const callOf = (block: JsonObject): Call => ({
  id: asText(block.id),
  name: asText(block.name),
  arguments: block.input ?? {},
});

/** The API takes back no empty text, and no thinking that was cut before its signature. */
function isEchoed(block: JsonObject, stop: Stop): boolean {
  if (block.type === 'text') return asText(block.text).trim() !== '';
  return block.type !== 'thinking' || stop === 'complete' || asText(block.signature) !== '';
}

/** What a model wrote before it gave way to a fallback model is void, but for its text and its finished searches. */
function withoutAbandoned(blocks: JsonObject[]): JsonObject[] {
  const last = blocks.findLastIndex((block) => block.type === 'fallback');
  if (last < 0) return blocks;
  const answered = new Set(blocks.map((block) => block.tool_use_id));
  const isVoid = ({ type, id }: JsonObject) =>
    /^(tool_use|thinking|redacted_thinking|connector_text)$/.test(asText(type)) ||
    (asText(type).endsWith('_tool_use') && !answered.has(id));
  return blocks.filter((block, place) => place >= last || !isVoid(block));
}

/** The tokens of a compaction are listed apart, and are not in the totals. */
function usageOf(usage: JsonObject): Usage {
  const parts = [usage, ...asObjects(usage.iterations).filter(({ type }) => type === 'compaction')];
  const sum = (field: string) => parts.reduce((total, part) => total + asCount(part[field]), 0);
  const cacheReadTokens = sum('cache_read_input_tokens');
  const cacheWriteTokens = sum('cache_creation_input_tokens');
  const inputTokens = sum('input_tokens') + cacheReadTokens + cacheWriteTokens;
  return { inputTokens, outputTokens: sum('output_tokens'), cacheReadTokens, cacheWriteTokens };
}

function contentOf({ text, images }: Reply) {
  if (!images) return text;
  const sources = images.map(({ mimeType, data }) => ({ type: 'base64', media_type: mimeType, data }));
  return [...(text ? [{ type: 'text', text }] : []), ...sources.map((source) => ({ type: 'image', source }))];
}

export const anthropicFormat: Format = {
  user: (text) => ({ role: 'user', content: text }),

  read(response, ids, isTool) {
    if (!Array.isArray(response.content)) return undefined;
    // While a message streams its reason is null. A terse server leaves the field out.
    const reason = response.stop_reason === undefined ? 'end_turn' : asText(response.stop_reason);
    const stop = stopOf(stops, reason);
    const calls: Call[] = [];
    const content = withoutRepeats(withoutAbandoned(asObjects(response.content)), (block) =>
      block.type === 'tool_use' ? callOf(block) : undefined,
    )
      .filter((block) => isEchoed(block, stop))
      .map((block) => {
        if (block.type === 'tool_use') {
          const call = claimCall(callOf(block), ids, isTool);
          calls.push(call);
          return { ...block, id: call.id, name: call.name || '_', input: echoObject(call.arguments) };
        }
        // The input of a server's tool is still text if it was streamed.
        return typeof block.input === 'string' ? { ...block, input: echoObject(block.input) } : block;
      });
    const { id: containerId, expires_at } = asObject(response.container);
    const explanation = asText(asObject(response.stop_details).explanation);
    return {
      id: asText(response.id),
      messages: content.length ? [{ role: 'assistant', content }] : [],
      calls,
      text: textOf(blocksOf(response, 'text')),
      stop,
      reason: explanation ? `${reason}: ${explanation}` : reason,
      thinking: content.map((block) => asText(block.thinking)).join(''),
      hasOtherCall: content.some(isCallBlock),
      hasOtherContent: content.some(({ type }) => !/^(text|(redacted_)?thinking|fallback)$/.test(asText(type))),
      usage: usageOf(asObject(response.usage)),
      ...(asText(containerId) && { container: { id: asText(containerId), expiresAt: asText(expires_at) } }),
    };
  },

  results: (calls) => [
    {
      role: 'user',
      content: calls.map(({ id = '', reply }) => ({
        type: 'tool_result',
        tool_use_id: id,
        content: contentOf(reply),
        ...(reply.isError && { is_error: true }),
      })),
    },
  ],

  takeImages(message, note) {
    const images = blocksOf(message, 'tool_result').flatMap((result) => blocksOf(result, 'image'));
    const withNotes = (result: JsonObject) =>
      asObjects(result.content).map((block) => (block.type === 'image' ? { type: 'text', text: note } : block));
    const content = asObjects(message.content).map((block) =>
      blocksOf(block, 'image').length > 0 ? { ...block, content: withNotes(block) } : block,
    );
    return { rest: { ...message, content }, images };
  },

  callsIn: (message) => blocksOf(message, 'tool_use').map(callOf),
  answersIn: (message) => blocksOf(message, 'tool_result').map((block) => ({ id: asText(block.tool_use_id) })),
  resultsField: 'content',
  mayEndEmpty: true,
};
