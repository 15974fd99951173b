import { Facts } from '../parts.tsx';
import { linkTo } from '../route.ts';
import type { Answer } from '../server.ts';
import { Arguments, inBrief } from '../value.tsx';

/** What is asked for, by whom, and why it waits. */
export function ApprovalRequest({ approval, hints, asks }: Answer<'inbox'>['waiting'][number]) {
  const { args, reason, conversationId } = approval;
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
      <Arguments args={args} hints={hints} />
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
