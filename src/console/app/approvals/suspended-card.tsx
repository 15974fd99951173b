import type { SuspendedCall } from '../../../gate/suspension/types.ts';
import { Facts, Loaded, OutcomeBadge, When } from '../parts.tsx';
import { useAnswer } from '../requests.ts';
import { linkTo } from '../route.ts';
import { AskedBy, CallArguments, Card, conversationLink, Ending } from './card.tsx';

export interface SuspendedCardData {
  call: SuspendedCall;
  ended?: boolean;
}

export function SuspendedCard({ call, ended = false }: SuspendedCardData) {
  const { tool, caller, tenant, conversationId, args, erased, startedAt, expiresAt } = call;
  const waits = (
    <p class="notice plain" role="status">
      <span>
        It waits for its result, and expires <When time={expiresAt} />.
      </span>
    </p>
  );
  return (
    <Card
      tool={tool}
      aside={
        <>
          Started <When time={startedAt} />
        </>
      }
      closed={ended}
      footer={ended ? <SuspendedEnding call={call} /> : waits}
    >
      <CallArguments args={args} erased={erased} />
      <Facts
        facts={[
          ['Asked by', <AskedBy key="by" caller={{ id: caller, tenant }} />],
          ['Conversation', conversationLink(conversationId, tenant)],
        ]}
      />
    </Card>
  );
}

function SuspendedEnding({ call: { tool, caller, tenant, key, startedAt } }: { call: SuspendedCall }) {
  const asked = useAnswer('completion', { tool, caller, tenant, key, since: startedAt });
  if (!asked.answer) return <Loaded asked={asked}>{() => null}</Loaded>;
  const { record } = asked.answer;
  const inDoubt = !record || record.outcome === 'expired' || record.outcome === 'interrupted';
  return (
    <Ending tone="plain" takesFocus={false}>
      {record ? (
        <p>
          It has ended: <OutcomeBadge outcome={record.outcome} />{' '}
          <a href={linkTo('record', { seq: String(record.seq) })}>See the record</a>
        </p>
      ) : (
        <p>It no longer waits, and no result is on the record.</p>
      )}
      {inDoubt && record?.effect !== 'read' && (
        <p>
          A write with no known outcome is listed under <a href={linkTo('interrupted')}>Interrupted</a>.
        </p>
      )}
    </Ending>
  );
}
