import type { Api } from '../dialect/entry.ts';
import { isObject, type Json, nestsDeeper } from '../schema/json.ts';
import { anthropicFormat } from './anthropic/format.ts';
import { bedrockFormat } from './bedrock/format.ts';
import { MAX_ECHO_DEPTH } from './echo.ts';
import { geminiFormat } from './gemini/format.ts';
import { ollamaFormat } from './ollama/format.ts';
import { chatFormat } from './openai-chat/format.ts';
import { responsesFormat } from './openai-responses/format.ts';
import type { Format, Turn } from './turn.ts';

export const formats: Record<Api, Format> = {
  anthropic: anthropicFormat,
  'openai-responses': responsesFormat,
  'openai-chat': chatFormat,
  gemini: geminiFormat,
  bedrock: bedrockFormat,
  ollama: ollamaFormat,
};

/** Reads a response, or gives `undefined` if it is none of this API. `ids` holds the call ids in use. */
export function readTurn(api: Api, response: unknown, ids: Set<string>): Turn | undefined {
  const turn = isObject(response as Json) ? formats[api].read(response as Record<string, Json>, ids) : undefined;
  if (!turn || !nestsDeeper(turn.messages, MAX_ECHO_DEPTH)) return turn;
  return { ...turn, stop: 'garbled', reason: `nested more than ${MAX_ECHO_DEPTH} levels deep` };
}
