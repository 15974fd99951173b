import type { Awaitable } from '../../store/store.ts';
import type { Tool } from '../../tool/tool.ts';
import type { Approval } from '../approvals/types.ts';
import { withoutInjected } from '../policy/injection.ts';
import type { Secrets } from '../secrets/secrets.ts';
import { hideUrlCredentials } from '../secrets/url-credentials.ts';
import type { GateState } from '../state.ts';
import { isThenable, within } from '../time.ts';
import { checkOutput, parseOutput } from './check-output.ts';
import { maskResult } from './mask-result.ts';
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
  const text = `An approver changed the arguments, and the tool ran with ${JSON.stringify(withoutInjected(tool, approval.editedArgs))}.`;
  return { ...result, parts: [{ type: 'text', text }, ...result.parts] };
};

/** In this order. After them, `replies.ts` cuts what the model reads, and takes the secrets out of what is kept. */
const TRANSFORMS: Transform[] = [parseOutput, checkOutput, present, hideCredentialsInError, tellOfEdit, maskResult];

/** A transform that throws makes the result unusable, and the later ones get that. */
export async function transform(first: Result, input: TransformInput): Promise<Result> {
  let result = first;
  for (const step of TRANSFORMS) {
    try {
      const next = step(result, input);
      result = isThenable(next) ? await next : next;
    } catch (error) {
      result = unusableAfter(input.tool, error, result.returned);
    }
  }
  return result;
}
