// An approval that needs one person has no `waitsFor`, and one of 0.1.0 has no `votes` either.
import type { RunContext } from '../../tool/tool.ts';
import type { StoredApproval } from '../claims/claim.ts';
import type { Candidate } from '../policy/approvers.ts';
import type { NamedRule } from '../policy/types.ts';
import type { Needed } from './types.ts';

export const neededFor = (rules: readonly NamedRule[]): Needed[] =>
  rules.map(({ name, approvals = 1 }) => ({ rule: name, approvals }));

/** What a new approval waits for, unless that is just one person. */
export function waitsForAtFirst(rules: readonly NamedRule[]): Needed[] | undefined {
  return rules.length > 1 || (rules[0]?.approvals ?? 1) > 1 ? neededFor(rules) : undefined;
}

/** What is still needed after a vote that counts for these rules. */
export function afterVote(needed: readonly Needed[], rules: readonly string[]): Needed[] {
  return needed
    .map(({ rule, approvals }) => ({ rule, approvals: approvals - (rules.includes(rule) ? 1 : 0) }))
    .filter(({ approvals }) => approvals > 0);
}

/** Those who have approved the arguments that would run. */
export function votersOf({ votes, decision, ownCall }: StoredApproval): Candidate[] {
  const people = votes ?? (decision ? [decision] : []);
  return people.map(({ by }) => ({ by, ownCall }));
}

export const hasVoted = ({ votes = [] }: StoredApproval, id: string) => votes.some(({ by }) => by.id === id);

/** What a handler is told of its call's approval. */
export function forHandler(approval: StoredApproval): RunContext['approval'] {
  return { approvalId: approval.approvalId, by: structuredClone(votersOf(approval).map(({ by }) => by)) };
}
