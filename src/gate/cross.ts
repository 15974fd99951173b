import { claimIdOf, claimIn, claimRow } from './claims.ts';
import { consider } from './consider.ts';
import type { Outcome } from './outcome.ts';
import type { End, Passage } from './passage.ts';
import { UNKNOWN_OUTCOME } from './standing.ts';
import { isThenable } from './time.ts';
import { validate } from './validate.ts';
import { withdraw } from './withdraw.ts';

/** The way of a call. Whatever happens on it, the call ends in one record and one outcome. */
export async function cross(passage: Passage): Promise<Outcome> {
  const { site, options, facts } = passage;
  let end: End;
  try {
    const call = validate(passage);
    const withdrawn = options.withdraw && (await withdraw(passage, options.withdraw));
    end = withdrawn ?? ('status' in call ? call : await consider(call));
    if (passage.named && !passage.started && !end.recorded && !facts.replayed)
      end = await withEarlierWrite(passage, end);
  } catch (error) {
    end = passage.started ? withheld(passage, error) : notStarted(passage, error);
  }

  try {
    const recording =
      end.recorded ||
      options.probe ||
      site.store().transact([], (transaction) => transaction.record(passage.entryFor(end, 'call', transaction.now)));
    if (isThenable(recording)) await recording;
  } catch (error) {
    end = end.status === 'ok' || end.status === 'failed' ? withheld(passage, error) : { error, ...end };
  }
  if (options.onVerdict) {
    passage.say({ step: 'record', passed: end.status === 'ok', status: end.status, text: passage.safeTextOf(end) });
  }
  return outcomeOf(passage, end);
}

function notStarted(passage: Passage, error: unknown): End {
  const text = `This call was not started, because it could not be checked or recorded. ${passage.refer(error)}`;
  return { status: 'not_run', text, error };
}

/** No result is handed out without its record. */
function withheld(passage: Passage, error: unknown): End {
  const text = `The tool ran, but its outcome could not be recorded. ${passage.refer(error)}`;
  return passage.facts.effect === 'write'
    ? { status: 'interrupted', text: `${text} ${UNKNOWN_OUTCOME}`, error }
    : { status: 'failed', text, error };
}

/** A repeat may be refused because a rule or a tool has changed. The model must not conclude that nothing was done. */
async function withEarlierWrite(passage: Passage, end: End): Promise<End> {
  if (end.status === 'interrupted') return end;
  const claim = claimIn(await passage.site.store().get(claimRow(claimIdOf(passage.caller.id, passage.key))));
  if (!claim?.run || claim.effect !== 'write') return end;
  const note = ' An earlier call with this key did start, and may have taken effect.';
  return { ...end, text: end.text + note, safeText: end.safeText && end.safeText + note };
}

function outcomeOf({ facts, key }: Passage, end: End): Outcome {
  const { text, content = [{ type: 'text', text }] } = end;
  // Spelt out for the usual case, since copying the rest of an object is slow.
  if (end.status === 'ok' && end.data === undefined) {
    return { status: 'ok', tool: facts.tool, key, text, content, result: end.result };
  }
  const { safeText, recorded, ...told } = end;
  return { ...told, tool: facts.tool, key, content };
}
