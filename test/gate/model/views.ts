// What people can read of the gate must agree with the model too.
import { expect } from 'vitest';
import { collect } from '../../support/stores.ts';
import { reaches } from './model.ts';

const sortedBy = (field, items) => items.toSorted((a, b) => a[field].localeCompare(b[field]));

/** The lists that this person works from. Where a door shows buttons, it has just those that would work. */
export function expectLists({ waiting, interrupted }, model, by) {
  const reached = (claims) => claims.filter(({ caller }) => reaches(by, caller));
  const hasButtons = [...waiting, ...interrupted].some((each) => 'hasButton' in each);

  const shown = waiting.map(({ approvalId, args, editedArgs = args, rules, votes = [], notes, hasButton }) => ({
    approvalId,
    args: editedArgs,
    rules: rules.toSorted(),
    votes: votes.map((vote) => vote.by.id),
    origin: originIn(notes, editedArgs),
    hasButton,
  }));
  const expected = reached(model.waiting).map((claim) => {
    const { id, edit = claim.args, asked, votes, source, modelsAccount } = claim.approval;
    return {
      approvalId: id,
      args: edit,
      rules: asked.toSorted(),
      votes: votes.map((voter) => voter.id),
      origin: edit.to && (edit.to === modelsAccount ? (source ?? 'untraced') : 'edit'),
      hasButton: hasButtons ? model.mayApprove(claim, by) : undefined,
    };
  });
  expect(sortedBy('approvalId', shown)).toEqual(sortedBy('approvalId', expected));

  const writes = reached(model.interrupted).map((claim) => ({
    handlerKey: claim.handlerKey,
    args: claim.erased ? {} : claim.run.args,
    hasButton: hasButtons ? model.maySettle(claim, by) : undefined,
  }));
  const listed = interrupted.map(({ handlerKey, args, hasButton }) => ({ handlerKey, args, hasButton }));
  expect(sortedBy('handlerKey', listed)).toEqual(sortedBy('handlerKey', writes));
}

function originIn(notes, { to }) {
  const origin = notes?.origins?.find(({ value }) => value === to);
  return origin && (origin.traced ? origin.from : 'untraced');
}

/** Budgets, disabled tools, suspended calls, and one intent for each run that was not pruned, which says nothing of an erased one. */
export async function expectRecord(toolbox, model) {
  for (const caller of new Set(model.runs.map((run) => run.caller))) {
    expect((await toolbox.budgetUse('budget', { caller })).used).toBe(model.spentBy(caller));
  }
  const switches = (entries) => new Set(entries.map(({ tool, tenant }) => `${tool} for ${tenant}`));
  expect(switches(await toolbox.disabled())).toEqual(switches(model.disabled));
  expect(await toolbox.suspended.list()).toHaveLength(model.suspended.length);
  const intents = await collect(toolbox.audit.records({ kind: 'intent' }));
  expect(intents.map(({ caller, tenant, args, editedArgs = args }) => [tenant, caller, editedArgs])).toEqual(
    model.runs
      .filter(({ pruned }) => !pruned)
      .map(({ caller, args, erased }) => [caller.tenant, ...(erased ? ['', undefined] : [caller.id, args])]),
  );
  expect((await toolbox.audit.verify()).ok).toBe(true);
}
