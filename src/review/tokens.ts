import type { ToolDefinition } from '../tool/tool.ts';

/** Roughly what a tokenizer keeps together: a short word, three digits, a few marks, a little of another script. */
const PIECE = /[ _]?(?:[A-Z]?[a-z]{1,10}|[A-Z]{1,4})|\d{1,3}|[\u0080-\u2dff]{1,3}| ?[!-/:-@[-`{-~]{1,4}|\s+|./gsu;

/**
 * Estimates the tokens of a text or JSON value.
 *
 * Each model has its own tokenizer, so this is a guide.
 */
export function estimateTokens(value: unknown): number {
  return (typeof value === 'string' ? value : (JSON.stringify(value) ?? '')).match(PIECE)?.length ?? 0;
}

/**
 * Estimates what a tool adds to each request.
 *
 * It counts the tokens of the definition as JSON. An API adds its own wrapping.
 */
export function estimateToolTokens({ name, description, inputSchema }: ToolDefinition): number {
  return estimateTokens({ name, description, inputSchema });
}
