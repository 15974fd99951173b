// Each adapter reads its framework's messages into these entries, and all that the gate learns of them comes from here.

import { IMAGES_LABEL } from '../api/openai-chat/format.ts';
import type { ToolCall } from '../gate/types.ts';
import { sha256 } from '../tool/sha256.ts';
import { asWritten } from './arguments.ts';

/** Every framework gives a call an id, by which it asks about the call later. */
export type FrameworkCall = ToolCall & { id: string };

export type HistoryEntry =
  /** `user` is what the user wrote, and never the text of a result or of the system. */
  { type: 'user' | 'assistant'; text: string } | { type: 'call'; call: FrameworkCall } | { type: 'result'; id: string };

export type History = readonly HistoryEntry[];

/** Tells histories apart by the lengths of their texts. The texts stay out of it, since they may hold secrets. */
export function outlineOf(history: History): string {
  const sizes = history.map((entry) => ('text' in entry ? entry.text.length : entry.type[0]));
  return sha256(sizes.join()).slice(0, 16);
}

/** The calls that have a result. */
export function answeredCalls(history: History): FrameworkCall[] {
  const open = new Map<string, FrameworkCall>();
  const answered: FrameworkCall[] = [];
  for (const entry of history) {
    if (entry.type === 'call') open.set(entry.call.id, entry.call);
    const call = entry.type === 'result' && open.get(entry.id);
    if (call && open.delete(call.id)) answered.push(asWritten(call));
  }
  return answered;
}

/** What the user wrote. The images of results have the user's role too, under a label. */
export const userMessagesIn = (history: History): string[] =>
  history.flatMap((entry) => (entry.type === 'user' && !entry.text.startsWith(IMAGES_LABEL) ? entry.text : []));
