import { EMPTY_REPLY } from '../../api/formats.ts';
import type { Asked } from '../../loop/ask-model.ts';
import type { Json } from '../../schema/json.ts';
import { matches, mismatchedKeys } from './match.ts';
import type { ExpectedCall } from './suite.ts';

export const VERDICTS = ['right', 'missed_call', 'false_call', 'wrong_tool', 'wrong_arguments', 'no_answer'] as const;
/**
 * How an answer was scored.
 *
 * - `missed_call`: an expected call is missing, and there is no other in its place.
 * - `false_call`: a call was not expected, and none is missing.
 * - `wrong_tool`: another tool was called in place of the expected one.
 * - `wrong_arguments`: the right tools got invalid or other arguments, or the server could not read the call.
 * - `no_answer`: the request failed, or the reply was cut off. It counts against accuracy.
 */
export type Verdict = (typeof VERDICTS)[number];

/** One answer of the model to one case. */
export interface Trial {
  verdict: Verdict;
  /** Decoded to the author's schema, or as the model wrote them if they are not valid. */
  calls: { tool: string; args: Json }[];
  /** What was wrong with the arguments, or why there was no answer. */
  detail?: string;
}

type ModelCall = Asked['calls'][number];

const toolOf = ({ tool, name }: ModelCall) => tool ?? name;

export function score(expected: readonly ExpectedCall[], { calls: made, stop, reason }: Asked): Trial {
  const calls = made.map((call) => ({
    tool: toolOf(call),
    args: call.decoded.ok ? call.decoded.args : call.arguments,
  }));
  if (reason === EMPTY_REPLY) return { verdict: expected.length ? 'missed_call' : 'right', calls };
  if (stop === 'garbled') {
    return { verdict: expected.length ? 'wrong_arguments' : 'false_call', calls, detail: 'The call was unreadable.' };
  }
  if (stop !== 'complete' && (stop !== 'refused' || made.length)) {
    return { verdict: 'no_answer', calls, detail: `The reply ended with "${reason}".` };
  }

  const sameTool = (want: ExpectedCall, call: ModelCall) => want.tool === toolOf(call);
  const shared = matchCalls(expected, made, sameTool).size;
  const [missed, extra] = [shared < expected.length, shared < made.length];
  if (missed || extra)
    return { verdict: missed && extra ? 'wrong_tool' : missed ? 'missed_call' : 'false_call', calls };

  const pairs = matchCalls(
    expected,
    made,
    (want, call) => sameTool(want, call) && call.decoded.ok && matches(want.args ?? {}, call.decoded.args),
  );
  const wrong = made.find((call) => !pairs.has(call));
  if (!wrong) return { verdict: 'right', calls };
  const want = expected.find((want, i) => ![...pairs.values()].includes(i) && sameTool(want, wrong));
  const detail = wrong.decoded.ok
    ? `Not as expected: ${mismatchedKeys(want?.args ?? {}, wrong.decoded.args).join(', ')}.`
    : wrong.decoded.error.replace(/^.*\n/, '');
  return { verdict: 'wrong_arguments', calls, detail };
}

/** A maximum bipartite matching: as many calls as possible, each with the index of a different expected call. */
function matchCalls(
  expected: readonly ExpectedCall[],
  made: readonly ModelCall[],
  fits: (want: ExpectedCall, call: ModelCall) => boolean,
): Map<ModelCall, number> {
  const pairs = new Map<ModelCall, number>();
  const place = (index: number, tried: Set<ModelCall>): boolean =>
    made.some((call) => {
      if (tried.has(call) || !fits(expected[index] as ExpectedCall, call)) return false;
      const holder = pairs.get(call);
      tried.add(call);
      return (holder === undefined || place(holder, tried)) && Boolean(pairs.set(call, index));
    });
  for (const index of expected.keys()) place(index, new Set());
  return pairs;
}
