import { useState } from 'preact/hooks';
import type { InterruptedWrite } from '../../../gate/approvals/types.ts';
import { useTask } from '../hooks.ts';
import { Facts, When } from '../parts.tsx';
import { linkTo } from '../route.ts';
import { ask } from '../server.ts';
import { Arguments } from '../value.tsx';
import { timeOf } from '../words.ts';
import { Card, Closing, DecisionForm } from './card.tsx';

export function InterruptedCard({
  write,
  gone,
  allowed,
}: {
  write: InterruptedWrite;
  gone: boolean;
  allowed: boolean;
}) {
  const { id, tool, caller, args, startedAt, handlerKey } = write;
  const [finding, setFinding] = useState<'applied' | 'not_applied' | 'back'>();
  const [reason, setReason] = useState('');
  const [mine, setMine] = useState<'counted' | 'late'>();
  const task = useTask();
  const applied = finding === 'applied';
  const effect = applied ? 'took effect' : 'had no effect';

  const settle = () =>
    task.run(async () => {
      const { ok } = await ask('settle', { id, applied, reason: reason.trim() });
      setMine(ok ? 'counted' : 'late');
    });

  function footer() {
    if (mine || gone) {
      return (
        <Closing tone={mine === 'counted' ? 'good' : mine ? 'wait' : 'plain'} focus={mine !== undefined}>
          {mine === 'late' && <b>Your finding came too late, and was not recorded. </b>}
          {mine === 'counted' ? `You recorded that it ${effect}.` : 'This write is no longer in doubt.'}{' '}
          <a href={linkTo('audit', { tool, caller })}>See the record</a>
        </Closing>
      );
    }
    if (!allowed) return <p class="faint">You may read interrupted writes, but not settle them.</p>;
    if (finding && finding !== 'back') {
      return (
        <DecisionForm
          label={`Record that it ${effect}`}
          task={task}
          onSubmit={settle}
          onCancel={() => setFinding('back')}
        >
          <label class="field">
            How do you know?
            <input value={reason} onInput={(event) => setReason(event.currentTarget.value)} />
            <small>This goes on the record, and can't be taken back. Equal writes then stop asking for approval.</small>
          </label>
        </DecisionForm>
      );
    }
    return (
      <div class="row">
        <button type="button" onClick={() => setFinding('applied')}>
          It took effect…
        </button>
        <button type="button" onClick={() => setFinding('not_applied')}>
          It had no effect…
        </button>
      </div>
    );
  }

  return (
    <Card
      tool={tool}
      description="Look in the system that this tool writes to, and record what you find."
      aside={
        <>
          Started <When time={startedAt} />
        </>
      }
      closed={gone || mine !== undefined}
      refocus={finding === 'back'}
      footer={footer()}
    >
      <Arguments args={args} />
      <Facts
        facts={[
          [
            'Asked by',
            <a key="caller" href={linkTo('audit', { caller })}>
              {caller}
            </a>,
          ],
          ['Started', `${timeOf(startedAt)} UTC`],
          [
            'What happened',
            <a key="record" href={linkTo('audit', { tool, caller, span: 'between', since: startedAt })}>
              See the records from then on
            </a>,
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
    </Card>
  );
}
