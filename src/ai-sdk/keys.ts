// The SDK keeps nothing of ours between requests, some servers repeat call ids, and apps prune their histories.
// So a call that runs at once is keyed by the history that led to it. One that waits for approval is resumed with
// another history, so those are numbered in the store, and a resume means the last one asked.
import type { ModelMessage } from 'ai';
import type { Gate } from '../gate/gate.ts';
import type { GateOptions } from '../gate/types.ts';
import type { CompiledList } from '../tool/compiled-list.ts';
import { outlineOf, placeOf } from './history.ts';

/** The options that every call of one conversation has. */
export type ChatOptions = GateOptions & { conversationId: string; compiledList: CompiledList };

/** The key of a call that the model has just made, and that need not wait. */
export function immediateKey(
  { conversationId }: ChatOptions,
  toolCallId: string,
  messages: readonly ModelMessage[],
): string {
  return `${conversationId}:${placeOf(toolCallId, messages)}:${outlineOf(messages)}`;
}

/** The key of the last call that asked for approval at this place, and the one that a new call would get. */
export async function approvalKeys(
  gate: Gate,
  chat: ChatOptions,
  place: string,
): Promise<{ last: string; next: string }> {
  const keyAt = (number: number) => `${chat.conversationId}:${place}:${number}`;
  let known = 0;
  while (await gate.knows(keyAt(known), chat.caller)) known++;
  return { last: keyAt(Math.max(known - 1, 0)), next: keyAt(known) };
}
