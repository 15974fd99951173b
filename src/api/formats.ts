import type { Api } from '../dialect/entry.ts';
import { isObject, type Json, type JsonObject, nestsDeeper } from '../schema/json.ts';
import { anthropicFormat } from './anthropic/format.ts';
import { bedrockFormat } from './bedrock/format.ts';
import { MAX_ECHO_DEPTH } from './echo.ts';
import { snakeCase } from './fields.ts';
import { geminiFormat } from './gemini/format.ts';
import { leakedCallIn } from './leaked-call.ts';
import { ollamaFormat } from './ollama/format.ts';
import { chatFormat } from './openai-chat/format.ts';
import { responsesFormat } from './openai-responses/format.ts';
import type { CallIds, Format, IsTool, ReadTurn, Turn } from './turn.ts';
import { wellFormed } from './well-formed.ts';

export const formats: Record<Api, Format> = {
  anthropic: anthropicFormat,
  'openai-responses': responsesFormat,
  'openai-chat': chatFormat,
  gemini: geminiFormat,
  bedrock: bedrockFormat,
  ollama: ollamaFormat,
};

const ANNOUNCES_CALLS = /^(tool_calls?|tool_use|function_call)$/;

export interface TurnContext {
  /** The call ids in use. It gains the new ones. */
  ids: CallIds;
  isTool: IsTool;
  /** Whether the model was told to call nothing. */
  toolsOff?: boolean;
  /** The messages that the response follows, as far as they are known. */
  history: readonly JsonObject[];
}

/** Reads a response, or gives `undefined` if it is none of this API. */
export function readTurn(
  api: Api,
  response: unknown,
  { ids, isTool, toolsOff, history }: TurnContext,
): Turn | undefined {
  const turn = isObject(response as Json) ? formats[api].read(response as JsonObject, ids, isTool) : undefined;
  if (!turn) return undefined;
  if (nestsDeeper(turn.messages, MAX_ECHO_DEPTH)) {
    return { ...turn, stop: 'garbled', reason: `nested more than ${MAX_ECHO_DEPTH} levels deep` };
  }
  turn.messages = wellFormed(turn.messages);
  if (turn.stop !== 'complete' || turn.calls.length > 0) return turn;
  const missed = missedCall(turn, toolsOff ? () => false : isTool);
  if (missed) return { ...turn, stop: 'garbled', reason: missed.reason, complaint: complaintText(missed.complaint) };
  const { mayEndEmpty, answersIn } = formats[api];
  if (isEmpty(turn) && !(mayEndEmpty && answersIn(history.at(-1) ?? {}).length > 0)) {
    return { ...turn, stop: 'garbled', reason: EMPTY_REPLY, complaint: EMPTY_COMPLAINT };
  }
  return turn.isCommentary ? { ...turn, stop: 'unfinished' } : turn;
}

/** Some servers leave a model's thinking in its text. */
function isEmpty({ text, hasOtherContent }: ReadTurn): boolean {
  return !hasOtherContent && text.replace(/^\s*<(think(?:ing)?)>.*?(?:<\/\1>|$)/s, '').trim() === '';
}

/** A reply that meant to call a tool is no answer. */
function missedCall(turn: ReadTurn, isTool: IsTool): { reason: string; complaint: string } | undefined {
  const leaked = leakedCallIn(turn.text.trim() || (turn.thinking ?? ''), isTool);
  if (leaked) {
    const complaint = `You wrote a call to ${leaked} as text. Make it as a tool call or, if you meant none, answer in plain words.`;
    return { reason: 'a call written as text', complaint };
  }
  if (turn.hasOtherCall) {
    return { reason: 'a call in an unknown form', complaint: 'Only calls to your function tools can be run here.' };
  }
  if (!ANNOUNCES_CALLS.test(snakeCase(turn.reason))) return undefined;
  return { reason: 'an announced call is missing', complaint: 'Your reply announced a tool call, but held none.' };
}

/** What the model is told when a turn with an unreadable call is left out of the history. */
export const complaintText = (complaint: string): string => `${COMPLAINT} ${complaint}\nTry again.`;

export const COMPLAINT = 'Your last tool call could not be read, and was not run:';

export const EMPTY_REPLY = 'an empty reply';
export const EMPTY_COMPLAINT = 'Your last reply was empty. Do what is left of the task, or give your answer.';
