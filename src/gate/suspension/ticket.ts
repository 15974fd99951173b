// A ticket names its claim, and the store has only its hash. What only its holder may read is encrypted under it.
import type { Json, JsonObject } from '../../schema/json.ts';
import { sha256 } from '../../tool/sha256.ts';
import { decrypt, encrypt } from '../encryption.ts';
import { isToolContent, isToolError, type ToolContent, ToolError, toolContent } from '../results/content.ts';
import { describeError } from '../results/describe-error.ts';
import type { HandlerEnd } from '../results/result.ts';
import { toJson } from '../results/to-json.ts';

export interface Ticket {
  /** What completes the call if it is suspended. */
  text: string;
  /** Its hash, which is the id of the stored run. */
  runId: string;
}

/** `claimedAt` is given if the claim is being stored only now, so that whoever misses it knows to wait a moment. */
export function newTicket(claimId: string, claimedAt?: number): Ticket {
  const secret = crypto.randomUUID() + (claimedAt === undefined ? '' : `.${Math.round(claimedAt)}`);
  return { text: `${claimId}.${secret}`, runId: hashOf(secret) };
}

export function readTicket(ticket: unknown): { claimId: string; runId: string; claimedAt: number } | undefined {
  const [, claimId, secret, claimedAt] = /^([\da-f]{32})\.([\da-f-]{36}(?:\.(\d{1,15}))?)$/.exec(String(ticket)) ?? [];
  return claimId && secret ? { claimId, runId: hashOf(secret), claimedAt: Number(claimedAt ?? 0) } : undefined;
}

/** Every write pays for this, so the secret is short enough for one block of the hash. */
const hashOf = (secret: string) => sha256(secret).slice(0, 32);

/** What a completion needs and the store must not hold: the whole arguments, and the secrets to keep off the record. */
export interface Confidential {
  args: JsonObject;
  secrets: readonly string[];
}

export const encryptConfidential = (ticket: string, value: Confidential) => encrypt(ticket, 'call', value);
export const decryptConfidential = (ticket: string, text: string) => decrypt<Confidential>(ticket, 'call', text);

/** A completion as JSON. */
export type Answer =
  | { type: 'value'; value?: Json }
  | { type: 'content'; content: ToolContent }
  | { type: 'refusal'; message: string; mayHaveApplied: boolean }
  | { type: 'error'; description: string };

export const encryptAnswer = (ticket: string, answer: Answer) => encrypt(ticket, 'answer', answer);
export const decryptAnswer = (ticket: string, text: string) => decrypt<Answer>(ticket, 'answer', text);

export function answerOfResult(result: unknown): Answer {
  if (result instanceof Error) return answerOfError(result);
  if (!isToolContent(result)) return { type: 'value', value: result === undefined ? undefined : toJson(result) };
  return { type: 'content', content: toJson({ blocks: result.blocks, data: result.data }) as never };
}

export function answerOfError(error: unknown): Answer {
  if (typeof error === 'string') return { type: 'refusal', message: error, mayHaveApplied: false };
  if (isToolError(error)) return { type: 'refusal', message: error.message, mayHaveApplied: error.mayHaveApplied };
  return { type: 'error', description: describeError(error) };
}

/** The answer as if the handler itself had ended with it. */
export function endOfAnswer(answer: Answer): HandlerEnd {
  switch (answer.type) {
    case 'value':
      return { threw: false, value: answer.value };
    case 'content':
      return { threw: false, value: toolContent(answer.content.blocks, answer.content.data) };
    case 'refusal':
      return { threw: true, error: new ToolError(answer.message, { mayHaveApplied: answer.mayHaveApplied }) };
    case 'error':
      return { threw: true, error: Object.assign(new Error(answer.description), { stack: answer.description }) };
  }
}
