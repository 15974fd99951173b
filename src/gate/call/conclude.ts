import type { Tool } from '../../tool/tool.ts';
import { toldOf } from '../history/told.ts';
import type { Reply } from '../outcome.ts';
import { repliesOf } from '../results/replies.ts';
import type { Result } from '../results/result.ts';
import { transform } from '../results/transforms.ts';
import type { GateState } from '../state.ts';
import type { Basis, Call, Ending } from './call.ts';

interface Ran extends Pick<Ending, 'durationMs' | 'attempts'> {
  tool: Tool;
  /** As the handler got them. */
  args: unknown;
  basis: Basis;
}

/** Takes a result through the transforms, whether a handler gave it or a completion did. */
export async function conclude(gate: GateState, call: Call, first: Result, ran: Ran) {
  const { tool, args, basis, durationMs, attempts } = ran;
  const known = basis.secrets ?? call.secrets;
  const result = await transform(first, { gate, tool, args, approval: basis.approval, secrets: known });

  // A secret of which a mask took only a part must still be known by what is left of it.
  const replies = repliesOf(result, tool, known.with(gate.masker.remainsOf(known.spellings)), gate.maxResultLength);
  const { reply, secrets, recordedText } = replies;
  const ending: Ending = {
    reply,
    basis: secrets === call.secrets ? basis : { ...basis, secrets },
    recordedText,
    thrown: result.thrown,
    durationMs,
    attempts,
  };
  let forRepeats: Reply | undefined;
  const kept = () => (forRepeats ??= replies.kept());
  return { ending, kept, told: () => toldOf(kept(), result), applied: result.applied };
}
