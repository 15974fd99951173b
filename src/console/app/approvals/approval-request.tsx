import { tenantOf } from '../../../gate/caller.ts';
import { changedFields, TOOL_IS_OFF } from '../../card-words.ts';
import { Origins } from '../origins.tsx';
import { Facts } from '../parts.tsx';
import type { Answer } from '../server.ts';
import { CallBudgets } from './call-budgets.tsx';
import { AskedBy, CallArguments, conversationLink } from './card.tsx';
import { Votes } from './votes.tsx';

/** What is asked for, by whom, and why it waits. What is added here must be added to search, in `searchedCards`. */
export function ApprovalRequest({ approval, hints, asks, budgets, ...card }: Answer<'inbox'>['waiting'][number]) {
  const { args, editedArgs, summary, reason, caller, conversationId, notes, waitsFor, erased } = approval;
  const waits = approval.status === 'pending';
  // An edit may still wait for other approvers. Once the call is decided, the card's ending shows it.
  const edited = waits ? editedArgs : undefined;
  const origins = waits ? card.origins : (notes?.origins ?? []).filter(({ from }) => from !== 'edit');
  const why = (
    <>
      {asks.map(({ name, description }) => (
        <p key={name}>
          Rule <code>{name}</code>
          {description && `: ${description}`}
        </p>
      ))}
      {reason && <p>{reason}</p>}
    </>
  );
  return (
    <>
      <CallArguments args={edited ?? args} hints={hints} erased={erased} />
      {edited && (
        <p class="notice wait">
          An approver has changed the arguments. These are the ones that would run. What was changed:{' '}
          {changedFields(approval).join(', ')}.
        </p>
      )}
      {!waits && editedArgs && summary && (
        <p class="faint">These arguments were asked for. The heading describes the changed ones, below.</p>
      )}
      {card.isDisabled && <p class="notice bad">{TOOL_IS_OFF}</p>}
      <Facts
        facts={[
          ['Targets', origins.length > 0 && <Origins key="origins" origins={origins} />],
          ['Asked by', <AskedBy key="by" caller={caller} />],
          ['Why it waits', why],
          [
            waits ? 'Budget' : 'Budget, while it waited',
            budgets.length > 0 && !erased && <CallBudgets key="budgets" budgets={budgets} />,
          ],
          ['Approvals so far', waitsFor && <Votes key="votes" approval={approval} />],
          ['Conversation', conversationLink(conversationId, tenantOf(caller))],
        ]}
      />
    </>
  );
}
