// A vote is judged first, since rules take time, and then counted in a transaction beside the votes of others.

import { equal, type JsonObject } from '../../schema/json.ts';
import type { Transaction } from '../../store/store.ts';
import { fingerprintOf } from '../../tool/fingerprint.ts';
import type { Claim, StoredApproval } from '../claims/claim.ts';
import { saveClaim } from '../claims/storage.ts';
import { notesAfterEdit } from '../provenance/targets.ts';
import { readPerson } from '../secrets/secrets.ts';
import type { GateState } from '../state.ts';
import { isoTime } from '../time.ts';
import { decisionRecord, reasonOf } from './decision-record.ts';
import { checkEdit } from './edits.ts';
import { asShown } from './read.ts';
import { summaryOf } from './summary.ts';
import { type Approving, type Decided, type Needed, type Refusal, refusal } from './types.ts';
import { afterVote, hasVoted, neededFor } from './votes.ts';
import { acceptanceOf, type Decider, rulesOf, rulesOfEdit, whyNone } from './who-may-decide.ts';

export type Asked = Claim & { approval: StoredApproval };

/** A vote that the rules accept. */
interface AcceptedVote {
  decider: Decider & Approving;
  /** Of the arguments on which it was judged. */
  revision: number;
  /** The rules that it counts for. */
  accepting: string[];
  /** `args` is missing if the edit goes back to the call's own. */
  edit?: { args: JsonObject | undefined; summary: string | undefined; needed: Needed[] };
}

const EDITED = refusal(
  'invalid',
  'Someone has changed the arguments since you saw them. Look at the call again, and give its revision.',
);

export async function prepareVote(
  gate: GateState,
  claim: Asked,
  decider: Decider & Approving,
): Promise<AcceptedVote | Refusal> {
  const { approval } = claim;
  const { revision = 0 } = approval;
  const tool = gate.registry.get(approval.tool);
  if (!tool || fingerprintOf(tool) !== approval.fingerprint) {
    const why = tool ? 'has changed since this was asked. Its caller must ask again' : 'is not available here';
    return refusal('invalid', `The tool "${approval.tool}" ${why}.`);
  }
  if ((decider.revision ?? revision) !== revision) return EDITED;
  const before = await acceptanceOf(gate, claim, decider);
  const why = whyNone(before);
  if (why) return refusal('not_allowed', why);
  // An edit that came from an earlier approval is news to a page that expects one approver, and so shows only `args`.
  if (revision > 0 && !approval.votes?.length && (decider.revision ?? decider.args) === undefined) {
    return refusal(
      'invalid',
      `Someone has edited this call. Look at it again, and approve it as revision ${revision}.`,
    );
  }

  const checked = decider.args === undefined ? undefined : checkEdit(tool, approval.args, decider.args);
  if (checked && !checked.ok) return refusal('invalid', checked.message);
  if (!checked || equal(checked.args, approval.editedArgs ?? approval.args))
    return { decider, revision, accepting: before.accepting };
  const { args } = checked;
  const after = await rulesOfEdit(gate, { tool, claim, args }, decider, before);
  if ('ok' in after) return after;
  const summary = await summaryOf(gate, tool, args);
  const edit = { args: equal(args, approval.args) ? undefined : args, summary, needed: neededFor(after.rules) };
  return { decider, revision, accepting: after.accepting, edit };
}

export function castVote(transaction: Transaction, gate: GateState, before: Asked, vote: AcceptedVote): Decided {
  const { now } = transaction;
  const { decider, revision, accepting, edit } = vote;
  const earlier = before.approval;
  if ((earlier.revision ?? 0) !== revision) return EDITED;
  if (!edit && hasVoted(earlier, decider.by.id)) {
    return refusal('already_decided', `${decider.by.id} has approved this call already. It waits for someone else.`);
  }
  const [by, at, note] = [readPerson(decider.by).stored, isoTime(now), reasonOf(decider.note)];
  const waitsFor = afterVote(edit?.needed ?? earlier.waitsFor ?? neededFor(rulesOf(gate, before)), accepting);
  const isMet = waitsFor.length === 0;
  const { label } = gate.registry.policyOf(earlier.tool);
  const approval: StoredApproval = {
    ...earlier,
    ...(edit && { editedArgs: edit.args, summary: edit.summary, revision: revision + 1 }),
    notes: edit ? notesAfterEdit(label, earlier.notes, edit.args ?? earlier.args) : earlier.notes,
    status: isMet ? 'approved' : 'pending',
    votes: [...(edit ? [] : (earlier.votes ?? [])), { by, at, rules: accepting, ...(note && { note }) }],
    waitsFor: isMet && !earlier.waitsFor ? undefined : waitsFor,
    ownCall: decider.ownCall || (edit ? undefined : earlier.ownCall),
    decision: isMet ? { by, at, note } : undefined,
  };
  const claim = { ...before, approval };
  saveClaim(transaction, claim, gate);
  const record = decisionRecord(gate, claim, { outcome: 'approved', by, note }, now);
  transaction.record(isMet ? record : { ...record, waitsFor: waitsFor.map(({ rule }) => rule) });
  return { ok: true, approval: asShown(approval, now) };
}
