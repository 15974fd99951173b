import { isObject } from '../../schema/json.ts';
import { clip } from '../../schema/rule-text.ts';

// A server may ask its client's user something in the middle of a call. No user is at hand here, and a model must not
// answer in their place, so every question is declined and the model is told.

export const DECLINE = { action: 'decline' } as const;

const MAX_QUOTED = 3;
const MAX_LENGTH = 500;

/** What a request asks the user, or `undefined` if it is for something else, such as sampling. */
export function questionOf(request: unknown): string | undefined {
  if (!isObject(request) || request.method !== 'elicitation/create') return undefined;
  const { message, url } = isObject(request.params) ? request.params : ({} as Record<string, unknown>);
  return clip([message, url].filter((part) => typeof part === 'string').join(' '), MAX_LENGTH);
}

/** The server needs something of its client that can't even be declined. */
export class UnanswerableRequest extends Error {}

/** The answers to the requests of the 2026 revision, which come as part of a result. Adds each to `questions`. */
export function declineAll(requests: object, questions: string[]): Record<string, typeof DECLINE> {
  return Object.fromEntries(
    Object.entries(requests).map(([key, request]) => {
      const question = questionOf(request);
      if (question === undefined) throw new UnanswerableRequest();
      questions.push(question);
      return [key, DECLINE];
    }),
  );
}

/** What the model reads of declined questions. An empty one stands for a question that may not be quoted. */
export function describeQuestions(questions: readonly string[]): string {
  if (questions.length === 0) return '';
  const quoted = [...new Set(questions)].filter(Boolean).slice(0, MAX_QUOTED);
  const asked = quoted.length
    ? `The tool asked its user: ${quoted.map((question) => JSON.stringify(question)).join(', ')}.`
    : 'While this call ran, the server asked its user a question, perhaps for another call.';
  return `${asked} Nobody can be asked here, so that was declined. Tell the user.`;
}
