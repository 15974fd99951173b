import { useLayoutEffect, useState } from 'preact/hooks';
import type { InterruptedWrite } from '../../../gate/approvals/types.ts';
import { Facts, OutcomeBadge, When } from '../parts.tsx';
import { useTask } from '../requests.ts';
import { linkTo } from '../route.ts';
import { type Answer, ask } from '../server.ts';
import { unstore, useTypedState } from '../state.ts';
import { timeOf } from '../words.ts';
import { AskedBy, Buttons, CallArguments, Card, DecisionForm, ReasonField, rethrowAsUnknown } from './card.tsx';
import { FINDINGS, type Finding, InterruptedEnding } from './interrupted-ending.tsx';

export type InterruptedCardData = Answer<'interrupted'>['writes'][number] & {
  /** It is no longer in doubt. */
  resolved?: boolean;
};

export function InterruptedCard({ visitor, ...card }: InterruptedCardData & { visitor: Answer<'visitor'> }) {
  const { write, maySettle } = card;
  const typedKey = JSON.stringify([visitor.tenant, visitor.id, write.id, write.startedAt]);
  const [typed, setTyped] = useTypedState<{ open?: Finding; reason: string }>(typedKey, { reason: '' });
  const [touched, setTouched] = useState(false);
  const [sent, setSent] = useState<Finding>();
  const [answer, setAnswer] = useState<Answer<'settle'>>();
  const task = useTask();

  const closed = card.resolved === true || answer !== undefined;
  const ending = closed && <InterruptedEnding write={write} visitorId={visitor.id} sent={sent} takesFocus={!!answer} />;
  useLayoutEffect(() => {
    if (answer?.ok) setTyped({ reason: '' });
    if (closed) unstore(typedKey);
  }, [closed, answer]);

  const settle = (finding: Finding) =>
    task.run(`Recording that it ${FINDINGS[finding]}…`, async (signal) => {
      setSent(finding);
      const input = { id: write.id, applied: finding === 'applied', reason: typed.reason.trim() };
      const answer = await ask('settle', input, signal).catch(rethrowAsUnknown);
      if (answer.resolved) return setAnswer(answer);
      setSent(undefined);
      throw new Error(answer.message);
    });

  function open(finding: Finding | undefined) {
    task.dismiss();
    setTouched(true);
    setTyped({ ...typed, open: finding });
  }

  function footer() {
    const finding = typed.open;
    if (closed && (!finding || answer?.ok)) return ending;
    if (finding) {
      return (
        <DecisionForm
          label={`Record that it ${FINDINGS[finding]}`}
          {...{ task, ending }}
          maybeSent={sent !== undefined}
          takesFocus={touched}
          onSubmit={() => settle(finding)}
          onCancel={() => open(undefined)}
        >
          {finding === 'not_applied' && write.late?.status === 'ok' && (
            <p class="notice bad">The tool itself reported later that this write succeeded.</p>
          )}
          <ReasonField
            label="How do you know?"
            value={typed.reason}
            onChange={(reason) => setTyped({ ...typed, reason })}
          >
            This goes on the record, and can't be taken back. Equal writes then stop asking for approval.
          </ReasonField>
        </DecisionForm>
      );
    }
    if (!visitor.may.includes('settle'))
      return <p class="faint">You may read interrupted writes, but not settle them.</p>;
    if (write.running) return <p class="faint">Its handler is still at work. It can be settled once that has ended.</p>;
    if (!maySettle) return <p class="faint">Only someone who may approve this write can settle it.</p>;
    return (
      <Buttons task={task}>
        <button type="button" onClick={() => open('applied')}>
          It took effect…
        </button>
        <button type="button" onClick={() => open('not_applied')}>
          It had no effect…
        </button>
      </Buttons>
    );
  }

  return (
    <Card
      tool={write.tool}
      aside={
        <>
          Started <When time={write.startedAt} />
        </>
      }
      closed={closed}
      refocus={touched && !typed.open && !closed}
      footer={footer()}
    >
      <CallArguments args={write.args} erased={write.erased} />
      <WriteFacts {...write} />
    </Card>
  );
}

function WriteFacts({ tool, caller, tenant, startedAt, handlerKey, reason, late }: InterruptedWrite) {
  return (
    <Facts
      facts={[
        ['Asked by', <AskedBy key="by" caller={{ id: caller, tenant }} />],
        ['Started', `${timeOf(startedAt)} UTC`],
        [
          'What happened',
          <>
            <p>
              The model was told: <span class="text">{reason}</span>
            </p>
            <a href={linkTo('audit', { tool, tenant, caller, since: startedAt })}>See the records from then on</a>
          </>,
        ],
        [
          'It ended later',
          late && (
            <>
              <OutcomeBadge outcome={late.status} /> <span class="text">{late.text}</span>
            </>
          ),
        ],
        [
          'Key',
          <>
            <code>{handlerKey}</code>
            <small>If the tool passes its key on, that system has it too.</small>
          </>,
        ],
      ]}
    />
  );
}
