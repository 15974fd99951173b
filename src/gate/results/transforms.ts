import type { Awaitable } from '../../store/store.ts';
import type { Tool } from '../../tool/tool.ts';
import type { Approval } from '../approvals/types.ts';
import type { Basis, Call, Ending } from '../call/call.ts';
import type { Told } from '../checks/check.ts';
import { toldOf } from '../history/told.ts';
import type { Reply } from '../outcome.ts';
import { withoutInjected } from '../policy/injection.ts';
import type { Secrets } from '../secrets/secrets.ts';
import { hideUrlCredentials } from '../secrets/url-credentials.ts';
import type { GateState } from '../state.ts';
import { isThenable, within } from '../time.ts';
import { checkOutput, parseOutput } from './check-output.ts';
import { maskResult } from './mask-result.ts';
import { repliesOf } from './replies.ts';
import { type Result, render, unusableAfter } from './result.ts';

interface TransformInput {
  gate: GateState;
  tool: Tool;
  /** As the handler got them. */
  args: unknown;
  approval: Approval | undefined;
  secrets: Secrets;
}

type Transform = (result: Result, input: TransformInput) => Awaitable<Result>;

const present: Transform = (result, { gate, tool, args }) => {
  if (!tool.present || result.status !== 'ok') return result;
  const shaped = within(tool.present(result.returned?.value, args), gate.timeoutMs, 'present');
  return Promise.resolve(shaped).then((value) => ({ ...result, parts: render(value).parts }));
};

const hideCredentialsInError: Transform = (result, { secrets }) => {
  if (result.status === 'ok') return result;
  const parts = result.parts.map((part) => {
    if (part.type !== 'text' || hideUrlCredentials(part.text) === part.text) return part;
    // Known secrets go first, since one that has lost a piece would no longer be recognised.
    return { ...part, text: hideUrlCredentials(secrets.hideInText(part.text)) };
  });
  return { ...result, parts };
};

/** The model must not go on as if its own arguments had run. */
const tellOfEdit: Transform = (result, { approval, tool }) => {
  if (!approval?.editedArgs || result.status === 'not_run') return result;
  // A handler that fails may say that nothing was run, as when it can't reach its server.
  const change = result.applied ? ', and the tool ran with' : ' to';
  const text = `An approver changed the arguments${change} ${JSON.stringify(withoutInjected(tool, approval.editedArgs))}.`;
  return { ...result, parts: [{ type: 'text', text }, ...result.parts] };
};

/** In this order. After them, `replies.ts` cuts what the model reads, and takes the secrets out of what is kept. */
const TRANSFORMS: Transform[] = [parseOutput, checkOutput, present, hideCredentialsInError, tellOfEdit, maskResult];

interface Ran {
  tool: Tool;
  /** As the handler got them. */
  args: unknown;
  basis: Basis;
  durationMs: number;
  attempts?: number;
}

interface Concluded {
  ending: Ending;
  /** The reply for repeats of the key. */
  kept(): Reply;
  told(): Told;
  applied: boolean | undefined;
}

/** Takes a result through the transforms, whether a handler gave it or a completion did. */
export async function conclude(call: Call, first: Result, ran: Ran): Promise<Concluded> {
  const { gate } = call;
  const { tool, args, basis, durationMs, attempts } = ran;
  const known = basis.secrets ?? call.secrets;
  const input = { gate, tool, args, approval: basis.approval, secrets: known };
  let result = first;
  for (const transform of TRANSFORMS) {
    try {
      const next = transform(result, input);
      result = isThenable(next) ? await next : next;
    } catch (error) {
      // The later transforms get that, so that it is masked too.
      result = unusableAfter(tool, error, result.returned);
    }
  }

  // A secret of which a mask took only a part must still be known by what is left of it.
  const replies = repliesOf(result, tool, known.with(gate.masker.remainsOf(known.spellings)), gate.maxResultLength);
  const { reply, secrets, recordedText } = replies;
  const { thrown, applied } = result;
  const withSecrets = secrets === call.secrets ? basis : { ...basis, secrets };
  let forRepeats: Reply | undefined;
  const kept = () => (forRepeats ??= replies.kept());
  const ending = { reply, basis: withSecrets, recordedText, isMasked: true, thrown, durationMs, attempts };
  return { ending, kept, told: () => toldOf(kept(), result), applied };
}
