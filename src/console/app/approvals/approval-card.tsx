import { useLayoutEffect, useState } from 'preact/hooks';
import type { Approval } from '../../../gate/approvals/types.ts';
import type { WhyNot } from '../../approval-cards.ts';
import type { FieldError } from '../../form-errors.ts';
import type { Draft } from '../form/draft.ts';
import { enterGoesOn } from '../form/inputs.tsx';
import { When } from '../parts.tsx';
import { useTask } from '../requests.ts';
import { type Answer, ask } from '../server.ts';
import { unstore, useTypedState } from '../state.ts';
import { ApprovalEnding, type Attempt, attemptCounted } from './approval-ending.tsx';
import { ApprovalRequest } from './approval-request.tsx';
import { Buttons, Card, DecisionForm, ReasonField, rethrowAsUnknown } from './card.tsx';
import { EditForm } from './edit-form.tsx';

export type ApprovalCardData = Answer<'inbox'>['waiting'][number] & {
  /** It is no longer in the store. */
  removed?: boolean;
};

const WHY_NOT: Record<WhyNot, string> = {
  outdated:
    "The tool has changed or gone since this was asked, so this call can't be approved. Its owner must ask again.",
  voted: 'You have approved this call. It waits for someone else.',
  'own call': 'This is your own call, so someone else must approve it.',
  'not accepted': 'The rules do not accept you as an approver of this call.',
};

interface Typed {
  open?: 'edit' | 'reject' | 'note';
  draft?: Draft;
  /** Of the arguments from which the draft was made. */
  revision?: number;
  reason: string;
  note?: string;
}

export function ApprovalCard({ visitor, ...card }: ApprovalCardData & { visitor: Answer<'visitor'> }) {
  const { approval, description, mayReject } = card;
  const { approvalId: id, revision = 0 } = approval;
  const typedKey = JSON.stringify([visitor.tenant, visitor.id, id]);
  const [typed, setTyped] = useTypedState<Typed>(typedKey, { reason: '' });
  const [touched, setTouched] = useState(false);
  const [errors, setErrors] = useState<FieldError[]>([]);
  const [attempt, setAttempt] = useState<Attempt>();
  const [answered, setAnswered] = useState<{ approval?: Approval }>();
  const [votedOn, setVotedOn] = useState(-1);
  const task = useTask();

  // A decision's answer is ahead of the list until the next poll, and the list is ahead of it from then on.
  const current = card.removed ? undefined : approval.status === 'pending' && answered ? answered.approval : approval;
  const whyNot = votedOn >= revision ? 'voted' : card.whyNot;
  const closed = current?.status !== 'pending';
  const end = { approval: current, visitorId: visitor.id, attempt };
  const ending = closed && <ApprovalEnding {...end} />;
  const counted = attemptCounted(end);
  useLayoutEffect(() => {
    if (counted) setTyped({ reason: '' });
    if (closed) unstore(typedKey);
  }, [closed, counted]);
  // A vote whose answer was lost has counted, and the call waits for others.
  const votedUnanswered = counted && !closed && !task.doing;
  useLayoutEffect(() => {
    if (!votedUnanswered) return;
    setAttempt(undefined);
    task.dismiss();
  }, [votedUnanswered]);

  function decide(decision: Attempt) {
    const sent = { ...decision, revision };
    const { action, edit, reason } = sent;
    // A note is sent only from a form, where it can be seen.
    const note = (typed.open && typed.note?.trim()) || undefined;
    const doing =
      action === 'reject' ? 'Sending your rejection…' : edit ? 'Sending your changes…' : 'Sending your approval…';
    return task.run(doing, async (signal) => {
      setAttempt(sent);
      const request =
        action === 'reject'
          ? ask('reject', { id, reason, note }, signal)
          : ask('approve', { id, args: edit, revision, note }, signal);
      const answer = await request.catch(rethrowAsUnknown);
      const stillWaits = answer.approval?.status === 'pending';
      setAttempt(stillWaits ? undefined : { ...sent, recorded: answer.ok });
      if (!stillWaits) return setAnswered(answer);
      if (answer.ok) {
        setVotedOn(answer.approval?.revision ?? 0);
        return setTyped({ reason: '' });
      }
      setErrors(answer.errors);
      if (answer.errors.length === 0) throw new Error(answer.message);
    });
  }

  function open(form: Typed['open']) {
    task.dismiss();
    setTouched(true);
    setTyped({ ...typed, open: form });
  }
  const formProps = { task, ending, takesFocus: touched, onCancel: () => open(undefined) };
  const noteField = (
    <ReasonField
      label="Private note"
      onKeyDown={enterGoesOn}
      value={typed.note ?? ''}
      onChange={(note) => setTyped({ ...typed, note })}
    >
      Optional. It goes on the record, for your colleagues. Neither the model nor the caller gets it.
    </ReasonField>
  );

  function footer() {
    if (closed && (!typed.open || counted)) return ending;
    if (typed.open === 'edit') {
      const draftRevision = typed.draft ? (typed.revision ?? 0) : revision;
      return (
        <EditForm
          {...{ approval, errors, ...formProps }}
          draft={typed.draft}
          isOvertaken={!closed && draftRevision !== revision}
          onChange={(draft) => setTyped({ ...typed, draft, revision: draftRevision })}
          onChoose={(draft) => setTyped({ ...typed, draft, revision })}
          onErrors={setErrors}
          onSubmit={(edit) => decide({ action: 'approve', edit })}
        >
          {noteField}
        </EditForm>
      );
    }
    if (typed.open === 'note' && (closed || !whyNot)) {
      return (
        <DecisionForm
          key={revision}
          label="Approve with this note"
          onSubmit={() => decide({ action: 'approve' })}
          {...formProps}
        >
          {noteField}
        </DecisionForm>
      );
    }
    if (typed.open === 'reject') {
      const submit = () => decide({ action: 'reject', reason: typed.reason.trim() });
      return (
        <DecisionForm label="Reject this call" danger onSubmit={submit} {...formProps}>
          <ReasonField
            label="Reason"
            required
            value={typed.reason}
            onChange={(reason) => setTyped({ ...typed, reason })}
          >
            The model reads this, and it goes on the record.
          </ReasonField>
          {noteField}
        </DecisionForm>
      );
    }
    if (!visitor.may.includes('approve')) return <p class="faint">You may read approvals, but not decide on them.</p>;
    // New arguments get new buttons, which take no click that was meant for the old ones.
    return (
      <Buttons key={revision} task={task}>
        {!whyNot && (
          <>
            <button type="button" class="primary" onClick={() => decide({ action: 'approve' })}>
              Approve
            </button>
            <button type="button" onClick={() => open('edit')}>
              Edit…
            </button>
          </>
        )}
        {mayReject && (
          <button type="button" onClick={() => open('reject')}>
            Reject…
          </button>
        )}
        {!whyNot && (
          <button type="button" class="link" onClick={() => open('note')}>
            Add a note…
          </button>
        )}
        {whyNot && <p class="faint">{WHY_NOT[whyNot]}</p>}
      </Buttons>
    );
  }

  return (
    <Card
      tool={approval.tool}
      summary={approval.summary}
      description={description}
      closed={closed}
      refocus={touched && !typed.open && !closed}
      aside={
        <>
          Asked <When time={approval.createdAt} />
          {!closed && (
            <>
              {' '}
              · expires <When time={approval.expiresAt} />
            </>
          )}
        </>
      }
      footer={footer()}
    >
      <ApprovalRequest {...card} />
    </Card>
  );
}
