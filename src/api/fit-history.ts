import type { Api } from '../dialect/entry.ts';
import type { JsonObject } from '../schema/json.ts';
import { asObjects } from './fields.ts';
import { formats } from './formats.ts';
import type { HistoryRules } from './model-traits.ts';
import { wellFormed } from './well-formed.ts';

const IMAGE_NOTES = {
  after_results: '[The image follows in the next message.]',
  nowhere: '[The image was left out, since it could not be sent to you.]',
};

/** Stands between two messages that a model doesn't take in a row. */
export const fillerTurn = (api: Api): JsonObject => ({
  role: 'assistant',
  content: api === 'bedrock' ? [{ text: 'OK.' }] : 'OK.',
});

/** Adds a message to a history, in the form that a model with these rules takes. */
export function addFitted(history: JsonObject[], given: JsonObject, api: Api, rules: HistoryRules): void {
  const format = formats[api];
  for (const message of fitted(wellFormed(given), api, rules)) {
    if (!rules.userAfterResults && message.role === 'user' && format.answersIn(message).length === 0) {
      if (format.answersIn(history.at(-1) ?? {}).length > 0) history.push(fillerTurn(api));
    }
    history.push(message);
  }
}

function fitted(message: JsonObject, api: Api, rules: HistoryRules): JsonObject[] {
  if (message.role === 'assistant') return [fittedTurn(message, api, rules)];
  if (rules.images === 'in_results') return [message];
  const { takeImages, resultsField } = formats[api];
  const { rest, images } = takeImages(message, IMAGE_NOTES[rules.images]);
  if (images.length === 0) return [message];
  return rules.images === 'after_results' && resultsField ? [rest, { role: 'user', [resultsField]: images }] : [rest];
}

function fittedTurn(message: JsonObject, api: Api, { textBesideCalls, refusedFields }: HistoryRules): JsonObject {
  if (!textBesideCalls && Array.isArray(message.content) && formats[api].callsIn(message).length > 0) {
    return { ...message, content: asObjects(message.content).filter((block) => block.text === undefined) };
  }
  if (!refusedFields.some((field) => field in message)) return message;
  return Object.fromEntries(Object.entries(message).filter(([field]) => !refusedFields.includes(field)));
}
