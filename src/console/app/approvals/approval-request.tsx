import { Facts } from '../parts.tsx';
import { linkTo } from '../route.ts';
import type { Answer } from '../server.ts';
import { Arguments, inBrief } from '../value.tsx';

/** What is asked for, by whom, and why it waits. */
export function ApprovalRequest({ approval, hints, asks }: Answer<'inbox'>['waiting'][number]) {
  const { args, reason, conversationId } = approval;
  // An edit may still wait for other approvers. Once the call is decided, the card's ending shows it.
  const edited = approval.status === 'pending' ? approval.editedArgs : undefined;
  const { id: caller, ...traits } = approval.caller;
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
      <Arguments args={edited ?? args} hints={hints} />
      {edited && <p class="notice wait">An approver has changed the arguments. These are the ones that would run.</p>}
      <Facts
        facts={[
          [
            'Asked by',
            <>
              <a href={linkTo('audit', { caller })}>{caller}</a>
              <small>{inBrief(traits)}</small>
            </>,
          ],
          ['Why it waits', why],
          [
            'Conversation',
            conversationId && <a href={linkTo('conversation', { id: conversationId })}>See the calls that led here</a>,
          ],
        ]}
      />
    </>
  );
}
