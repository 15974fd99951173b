import type { ToolChoice } from '../api/request.ts';
import type { Entry } from '../dialect/entry.ts';
import { inWords } from '../gate/time.ts';
import { addHelp } from '../schema/help.ts';
import { type Model, ModelError } from './model.ts';

const ADVICE_BY_WORDS: [RegExp, string][] = [
  [
    /reasoning_effort are not supported/,
    "Use openaiResponses for this model, or add body: { reasoning_effort: 'none' }.",
  ],
  [
    /bound to a different conversation/,
    'Keep the system prompt, the tools and the earlier messages of a conversation unchanged.',
  ],
  [/as a background job/, "Remove background from the model's body, or run with stream: true."],
  [/encrypted content is not supported|\binclude['"`:]/i, "Add include: undefined to the model's body."],
  [/quota|credit balance|spend(ing)? limit|usage limit/i, "Check the account's quota and billing."],
  [/input length exceeds the context length/, "For Ollama, raise options.num_ctx in the model's body."],
  [
    /context.(length|window|size)|prompt is too long|input is too long/i,
    'Start a new conversation, or offer fewer tools.',
  ],
  [/api.key/i, "Check the model's apiKey."],
];

const ADVICE_BY_STATUS: Record<number, string> = {
  401: "Check the model's apiKey.",
  403: 'Check that these credentials may use this model.',
  404: "Check the model's name and baseURL.",
  429: 'Try again later.',
  413: 'Start a new conversation, or make the results of tools smaller.',
};

/** APIs point at a tool by its place in the list, or by its wire name. */
function toolAtFault(message: string, entries: readonly Entry[]): Entry | undefined {
  const place = /function_?declarations\[(\d+)/i.exec(message) ?? /\btools(?:\.|\[)(\d+)/.exec(message);
  if (place) return entries[Number(place[1])];
  const wireName = /(?:function|tool) ['"`]([^'"`]+)/i.exec(message)?.[1];
  return entries.find((entry) => entry.wireName === wireName);
}

function adviceFor(
  { message, kind, status = 0, retryAfterMs }: ModelError,
  entries: readonly Entry[],
  choice: ToolChoice,
) {
  const forced = choice !== 'auto' && choice !== 'none';
  if (forced && status === 400 && /tool.?choice/i.test(message)) {
    return "This model doesn't allow a forced tool choice. Use toolChoice 'auto': strict tools still hold each call to its schema.";
  }
  if (kind === 'too_strict' && entries.some((entry) => entry.strict))
    return "This conversation's tool list is fixed. Start a new one, which will use fewer strict tools.";
  if (kind === 'transient') return `Try again ${retryAfterMs ? `in ${inWords(retryAfterMs)}` : 'later'}.`;
  const tool = toolAtFault(message, entries);
  if (tool) return `The API points at the tool "${tool.name}". Run \`toolcrib lint\` on it, or give it strict: false.`;
  const byWords = ADVICE_BY_WORDS.find(([words]) => words.test(message));
  const otherwise = status >= 500 ? 'Try again later.' : "Check the model's name, baseURL and body.";
  return byWords?.[1] ?? ADVICE_BY_STATUS[status] ?? otherwise;
}

/** The same failure, with the model's name and what to do about it. */
export function withAdvice(error: ModelError, model: Model, entries: readonly Entry[], choice: ToolChoice): ModelError {
  const what = `The request to ${model.api}:${model.id} failed${error.status ? ` with status ${error.status}` : ''}`;
  return addHelp(new ModelError(`${what}: ${error.message}\n${adviceFor(error, entries, choice)}`, error), 'models');
}
