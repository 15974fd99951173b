import { useEffect, useState } from 'preact/hooks';
import type { Approval, Decided } from '../../../gate/approvals/types.ts';
import { ArgumentsForm } from '../arguments-form.tsx';
import { type Draft, draftOf, textOf } from '../draft.ts';
import { useTask } from '../hooks.ts';
import { Facts, Problem, When } from '../parts.tsx';
import { linkTo } from '../route.ts';
import { type Answer, ask } from '../server.ts';
import { Arguments, inBrief } from '../value.tsx';
import { timeOf } from '../words.ts';
import { Card, Closing, DecisionForm, once } from './card.tsx';

type Props = Answer<'inbox'>['waiting'][number] & { gone: boolean; allowed: boolean };

/** How an approval ended, and whether this person's own decision counted, came too late, or was never made. */
interface End {
  approval?: Approval;
  mine?: 'counted' | 'late';
}

export function ApprovalCard({ approval, description, fields, asks, gone, allowed }: Props) {
  const { approvalId: id, tool, caller, args, conversationId } = approval;
  const [step, setStep] = useState<'edit' | 'reject' | 'back'>();
  const [draft, setDraft] = useState<Draft>(() => draftOf(args, fields !== undefined));
  const [reason, setReason] = useState('');
  const [end, setEnd] = useState<End>();
  const task = useTask();

  useEffect(() => {
    if (!gone || end) return;
    ask('approval', { id }).then(
      ({ approval }) => approval?.status !== 'pending' && setEnd((known) => known ?? { approval }),
      // The buttons stay, and using one tells the person what became of the call.
      () => {},
    );
  }, [gone]);

  const decide = (request: () => Promise<Decided>) =>
    task.run(async () => {
      const decided = await request();
      if (decided.ok) return setEnd({ approval: decided.approval, mine: 'counted' });
      if (!['already_decided', 'expired', 'not_found'].includes(decided.code)) throw new Error(decided.message);
      setEnd({ ...(await ask('approval', { id })), mine: 'late' });
    });
  const goTo = (next: typeof step) => {
    task.dismiss();
    setStep(next);
  };

  function footer() {
    if (end) return <Ending {...end} />;
    if (!allowed) return <p class="faint">You may read approvals, but not decide on them.</p>;
    if (step === 'edit') {
      const submit = () => decide(() => ask('approve', { id, args: textOf(draft) }));
      return (
        <DecisionForm label="Approve with these changes" task={task} onSubmit={submit} onCancel={() => goTo('back')}>
          <ArgumentsForm fields={fields} draft={draft} onChange={setDraft} lockSecrets />
        </DecisionForm>
      );
    }
    if (step === 'reject') {
      const submit = () => decide(() => ask('reject', { id, reason: reason.trim() }));
      return (
        <DecisionForm label="Reject this call" danger task={task} onSubmit={submit} onCancel={() => goTo('back')}>
          <label class="field">
            Reason
            <input required pattern=".*\S.*" value={reason} onInput={(event) => setReason(event.currentTarget.value)} />
            <small>The model reads this, and it goes on the record.</small>
          </label>
        </DecisionForm>
      );
    }
    return (
      <>
        <div class="row" aria-busy={task.busy}>
          <button type="button" class="primary" onClick={once(() => decide(() => ask('approve', { id })))}>
            Approve
          </button>
          <button type="button" onClick={() => goTo('edit')}>
            Edit…
          </button>
          <button type="button" onClick={() => goTo('reject')}>
            Reject…
          </button>
        </div>
        <Problem>{task.error}</Problem>
      </>
    );
  }

  const { id: callerId, ...traits } = caller;
  return (
    <Card
      tool={tool}
      description={description}
      closed={end !== undefined}
      refocus={step === 'back'}
      aside={
        <>
          Asked <When time={approval.createdAt} /> · expires <When time={approval.expiresAt} />
        </>
      }
      footer={footer()}
    >
      <Arguments args={args} fields={fields} />
      <Facts
        facts={[
          [
            'Asked by',
            <>
              <a href={linkTo('audit', { caller: callerId })}>{callerId}</a>
              <small>{inBrief(traits)}</small>
            </>,
          ],
          ['Why it waits', <Why key="why" asks={asks} reason={approval.reason} />],
          [
            'Conversation',
            conversationId && <a href={linkTo('conversation', { id: conversationId })}>See the calls that led here</a>,
          ],
        ]}
      />
    </Card>
  );
}

function Why({ asks, reason }: Pick<Props, 'asks'> & { reason?: string }) {
  return (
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
}

function Ending({ approval, mine }: End) {
  const approved = approval?.status === 'approved' || approval?.status === 'used';
  const tone = mine === 'late' ? 'wait' : approved ? 'good' : 'plain';
  return (
    <Closing tone={tone} focus={mine !== undefined}>
      <p>
        {mine === 'late' && <b>Your decision came too late, and was not recorded. </b>}
        {fateOf(approval, mine === 'counted')}
      </p>
      {mine && approval?.editedArgs && <Arguments args={approval.editedArgs} />}
    </Closing>
  );
}

function fateOf(approval: Approval | undefined, own: boolean): string {
  if (!approval) return 'This request was replaced, or is no longer kept.';
  const { status, decision, editedArgs } = approval;
  if (status === 'expired') return 'This request has expired, so the call will not run.';
  if (status === 'cancelled' || !decision) return 'The caller withdrew this call.';
  const did = status === 'rejected' ? 'rejected it' : editedArgs ? 'approved it with changes' : 'approved it';
  if (!own) return `${decision.by.id} ${did} at ${timeOf(decision.at)} UTC.`;
  return `You ${did}. ${status === 'rejected' ? 'It will not run.' : 'It runs when the agent comes back for it.'}`;
}
