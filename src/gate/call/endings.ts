// The endings that more than one stage can come to.
import type { Checked } from '../../dialect/arguments.ts';
import type { Effect } from '../../tool/tool.ts';
import type { Claim } from '../claims/claim.ts';
import type { Reply } from '../outcome.ts';
import type { Ruling } from '../policy/rules.ts';
import type { Basis, Call, Ending } from './call.ts';

export const UNKNOWN_OUTCOME =
  'Its outcome is unknown: it may have taken effect. Do not repeat it: check first, or tell the user.';

export const ABORTED_BEFORE_START: Reply = { status: 'not_run', text: 'This call was cancelled before it started.' };

export function abortedWhileRunning(effect: Effect): Reply {
  return failedOrInterrupted(effect, `This call was ${effect === 'write' ? 'interrupted' : 'cancelled'} while it ran.`);
}

/** The reply to a call whose handler started and did not end well: a read has failed, and a write is in doubt. */
export function failedOrInterrupted(effect: Effect | undefined, text: string): Reply {
  return effect === 'write'
    ? { status: 'interrupted', text: `${text} ${UNKNOWN_OUTCOME}` }
    : { status: 'failed', text };
}

/** An unexpected error is kept from the model, which gets `sentence`, with a reference to the error's record. */
export function unexpected(error: unknown): { thrown: NonNullable<Ending['thrown']>; sentence: string } {
  const reference = crypto.randomUUID().slice(0, 8);
  return { thrown: { error, reference }, sentence: `Reference: ${reference}.` };
}

export function notStarted({ tool, options }: Call, error: unknown): Ending {
  const { thrown, sentence } = unexpected(error);
  // Without the store, nobody can tell whether this key has run before.
  const mayRepeat = options.key !== undefined && tool?.effect === 'write';
  const earlier = mayRepeat ? ' If it was sent before, it may have run then: check before you make it anew.' : '';
  const text = `This call was not started, because it could not be checked or recorded.${earlier} ${sentence}`;
  return { reply: { status: 'not_run', text }, thrown };
}

/** Replaces an ending whose record could not be stored, since no result is handed out without one. */
export function notRecorded(effect: Effect | undefined, error: unknown, basis?: Basis): Ending {
  const { thrown, sentence } = unexpected(error);
  const reply = failedOrInterrupted(effect, `The tool ran, but its outcome could not be recorded. ${sentence}`);
  return { reply, thrown, basis };
}

export function denied(ruling: Ruling & { action: 'deny' }): Ending {
  const { thrown, sentence } = ruling.threw ? unexpected(ruling.threw.error) : {};
  const unknown = ruling.whyNoHistory && `Its rule needs the conversation so far, and ${ruling.whyNoHistory}.`;
  const why = thrown ? `Its permission could not be checked. ${sentence}` : (unknown ?? ruling.rule.reason);
  const text = `This call is not allowed. ${why ?? 'Do not try it again.'}`;
  return { reply: { status: 'denied', cause: 'rule', rule: ruling.rule.name, text }, thrown, basis: { ruling } };
}

export type Fault = Pick<Checked & { ok: false }, 'fields' | 'error' | 'recordedError'>;

export function invalid({ gate, name, caller }: Call, { fields, error, recordedError }: Fault): Ending {
  // An error about the arguments would describe a tool that this caller is not meant to see.
  const rule = gate.registry.hidingRule(name, caller);
  if (rule) return denied({ action: 'deny', rule });
  return { reply: { status: 'invalid', fields, text: error }, recordedText: recordedError };
}

/** A repeat may be refused because a rule or a tool has changed. The model must not conclude that nothing was done. */
export function withEarlierWrite(ending: Ending, claim: Claim | undefined): Ending {
  const { reply, recordedText } = ending;
  if (!claim?.run || claim.effect !== 'write') return ending;
  const note = ' An earlier call with this key did start, and may have taken effect.';
  return { ...ending, reply: { ...reply, text: reply.text + note }, recordedText: recordedText && recordedText + note };
}
