import type { InterruptedWrite } from '../../../gate/approvals/types.ts';
import { Loaded, OutcomeBadge } from '../parts.tsx';
import { useAnswer } from '../requests.ts';
import { linkTo } from '../route.ts';
import { Ending } from './card.tsx';

export const FINDINGS = { applied: 'took effect', not_applied: 'had no effect' } as const;
export type Finding = keyof typeof FINDINGS;

interface Props {
  write: InterruptedWrite;
  visitorId: string;
  /** The last finding that this person sent. */
  sent?: Finding;
  takesFocus: boolean;
}

/** Who settled the write, and how; or how its handler ended after all. */
export function InterruptedEnding({
  write: { tool, caller, tenant, key, startedAt },
  visitorId,
  sent,
  takesFocus,
}: Props) {
  const asked = useAnswer('resolution', { tool, caller, tenant, key, since: startedAt });
  if (!asked.answer) return <Loaded asked={asked}>{() => null}</Loaded>;
  const { record } = asked.answer;
  const own = record?.approver === visitorId;
  const overtaken = sent !== undefined && !(own && record.outcome === sent);
  return (
    <Ending tone={overtaken ? 'wait' : own ? 'good' : 'plain'} takesFocus={takesFocus}>
      <p>
        {overtaken && (
          <b>
            {own
              ? 'You had recorded a finding already, and it stands.'
              : 'Your finding came too late, and was not recorded.'}{' '}
          </b>
        )}
        {!record && 'This write is no longer in doubt.'}
        {record?.kind === 'decision' &&
          `${own ? 'You' : record.approver} recorded that it ${FINDINGS[record.outcome as Finding]}. `}
        {record?.kind === 'late' && (
          <>
            The write ended after all: <OutcomeBadge outcome={record.outcome} />{' '}
          </>
        )}
        {record && <a href={linkTo('record', { seq: String(record.seq) })}>See the record</a>}
      </p>
      {record?.kind === 'decision' && record.reason && <p class="text">Reason: {record.reason}</p>}
      {record?.kind === 'late' && <p class="text">{record.result ?? record.reason}</p>}
    </Ending>
  );
}
