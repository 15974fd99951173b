// What a model's id tells about it, where models behind one API differ.
import type { Api } from '../dialect/entry.ts';

/** What a model takes in a history. */
export interface HistoryRules {
  /** Where the images of a result go. On Chat, whose results are text, they are always in a message of their own. */
  images: 'in_results' | 'after_results' | 'nowhere';
  /** Whether the user may speak right after results, with no turn of the model between. */
  userAfterResults: boolean;
  /** Whether a turn with calls may hold text too. */
  textBesideCalls: boolean;
  /** Fields of the model's own messages that the server doesn't take back. */
  refusedFields: readonly string[];
}

const LENIENT: HistoryRules = {
  images: 'in_results',
  userAfterResults: true,
  textBesideCalls: true,
  refusedFields: [],
};

function bedrockImages(model: string): HistoryRules['images'] {
  if (/claude-3-5-haiku|nova-micro/.test(model)) return 'nowhere';
  if (/pixtral|mistral-large-3|ministral-3|-vl\b|kimi-k2\.5|gemma-3/.test(model)) return 'after_results';
  return /claude|nova|llama4|llama3-2-(11|90)b/.test(model) ? 'in_results' : 'nowhere';
}

/** An id that names no vendor, such as the ARN of an application profile, could be any model. */
const namesVendor = (model: string) => /\w\.[a-z]/.test(model);

export function historyRulesOf(api: Api, model: string): HistoryRules {
  if (api === 'openai-chat' && /(mi[sx]|code?s|devs|magis|minis|pix|vox)tral/i.test(model)) {
    return { ...LENIENT, userAfterResults: false };
  }
  if (api === 'gemini' && /gemini-[12]\b|gemma/.test(model)) return { ...LENIENT, images: 'after_results' };
  if (api !== 'bedrock' || !namesVendor(model)) return LENIENT;
  return {
    ...LENIENT,
    images: bedrockImages(model),
    userAfterResults: /claude|nova/.test(model),
    textBesideCalls: !/llama/.test(model),
  };
}

/** The rules that a server's refusal implies, for a model whose id did not tell. */
export function rulesAfterRefusal(rules: HistoryRules, refusal: string): HistoryRules {
  const field = /property '(?:[\w.]*\.)?(\w+)' is unsupported/.exec(refusal)?.[1];
  if (field) return { ...rules, refusedFields: [...rules.refusedFields, field] };
  if (/role 'user' after role 'tool'|tool result blocks cannot be provided/i.test(refusal)) {
    return { ...rules, userAfterResults: false };
  }
  if (/tool use blocks cannot be provided/i.test(refusal)) return { ...rules, textBesideCalls: false };
  const aboutImages = /image|multi-?modal|\bvision|content.{0,20} must be a string/i.test(refusal);
  return aboutImages ? { ...rules, images: 'nowhere' } : rules;
}

/** Bedrock refuses `strict` for most models, some versions of Claude among them. */
export const takesStrictOnBedrock = (model: string): boolean => /claude-(haiku|sonnet|opus)-[45]-[56]\b/.test(model);

/** The first row that matches counts. Thinking counts as output, and an API refuses a limit above the model's own. */
const OUTPUT_LIMITS: [RegExp, number][] = [
  [/anthropic\.claude-3-5|claude-(3-(haiku|sonnet|opus)|v?2|instant)/, 4096],
  [/claude-3-5/, 8192],
  [/claude|opus|sonnet|haiku|fable|mythos/, 32_000],
  [/nova-2|openai\.|deepseek\.|qwen\.|moonshot(ai)?\.|minimax\.|zai\.|xai\./, 8192],
  [/amazon\.nova/, 5000],
  [/meta\.llama3|amazon\.titan/, 2048],
  [/cohere\./, 4000],
];

export const outputLimitOf = (model: string): number | undefined =>
  OUTPUT_LIMITS.find(([family]) => family.test(model))?.[1];

/** A limit must be above the thinking budget among a request's fields, and leave room for the answer. */
export function withRoomToThink(limit: number, thinking: { budget_tokens?: unknown }): number {
  const budget = thinking.budget_tokens;
  return typeof budget === 'number' && budget >= limit ? budget + 4096 : limit;
}
