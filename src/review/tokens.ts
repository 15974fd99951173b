import type { ToolDefinition } from '../tool/tool.ts';

/** Roughly what a tokenizer keeps together: a short word, three digits, a few marks, a little of another script. */
const PIECE = /[ _]?(?:[A-Z]?[a-z]{1,10}|[A-Z]{1,4})|\d{1,3}|[\u0080-\u2dff]{1,3}| ?[!-/:-@[-`{-~]{1,4}|\s+|./gsu;

/** About how many tokens a text takes, or a value as JSON. Each model has its own tokenizer, so this is a guide. */
export function estimateTokens(value: unknown): number {
  return (typeof value === 'string' ? value : (JSON.stringify(value) ?? '')).match(PIECE)?.length ?? 0;
}

/** About how many tokens a tool adds to each request. */
export function estimateToolTokens({ name, description, inputSchema }: ToolDefinition): number {
  return estimateTokens({ name, description, inputSchema });
}
