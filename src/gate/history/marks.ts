// A call's id does not tell it from one on another branch of the conversation: some servers repeat ids, and some give none.
import { canonical, isObject, type Json } from '../../schema/json.ts';
import { copyJson } from '../../schema/parse-json.ts';
import { keyedDigest } from '../claims/digest.ts';
import type { ToolCall } from '../types.ts';
import type { Step } from './log.ts';

const known = new WeakMap<ToolCall, { hashKey: string; mark: string }>();

/** Stands for a call as the model wrote it. It is made under a key, since the arguments may hold secrets. */
export function markOf(call: ToolCall, hashKey: string): string {
  return keyedDigest(canonical([call.id ?? '', call.name, objectIn(call.arguments)]), hashKey).slice(0, 24);
}

/** A door gives the same objects at each step of a conversation, so each is hashed once. */
function markOfSeen(call: ToolCall, hashKey: string): string {
  const before = known.get(call);
  if (before?.hashKey === hashKey) return before.mark;
  const mark = markOf(call, hashKey);
  known.set(call, { hashKey, mark });
  return mark;
}

/** Arguments that are no JSON object are `{}` in the messages, since an API would refuse them. */
function objectIn(args: unknown): Json {
  try {
    const reading = copyJson(typeof args === 'string' ? JSON.parse(args) : args);
    return reading.ok && isObject(reading.value) ? reading.value : {};
  } catch {
    return {};
  }
}

/** The steps that are among the calls `seen`. Of equal calls, if there are more steps than were seen, the latest count. */
export function stepsAmong(steps: readonly Step[], seen: readonly ToolCall[], hashKey: string): Step[] {
  const counts = new Map<string | undefined, number>();
  for (const call of seen) {
    const mark = markOfSeen(call, hashKey);
    counts.set(mark, (counts.get(mark) ?? 0) + 1);
  }
  const isSeen = ({ mark }: Step) => {
    const left = counts.get(mark) ?? 0;
    if (left > 0) counts.set(mark, left - 1);
    return left > 0;
  };
  return steps.toReversed().filter(isSeen).reverse();
}

/** Whether at least `count` of the calls `seen` have this step's mark. */
export function hasMarks(seen: readonly ToolCall[], { mark, number }: Step, count: number, hashKey: string): boolean {
  let left = count;
  // A call is mostly at or just after its step's place, and each call that is looked at may have to be hashed.
  for (let i = 0; i < seen.length && left > 0; i++) {
    if (markOfSeen(seen[(number - 1 + i) % seen.length] as ToolCall, hashKey) === mark) left--;
  }
  return left === 0;
}
