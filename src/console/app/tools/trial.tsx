import { useState } from 'preact/hooks';
import type { Verdict } from '../../../gate/types.ts';
import { ArgumentsForm } from '../arguments-form.tsx';
import { type Draft, draftOf, textOf } from '../draft.ts';
import { useTask } from '../hooks.ts';
import { OutcomeBadge, Panel, Problem } from '../parts.tsx';
import { linkTo } from '../route.ts';
import { type Answer, ask } from '../server.ts';
import { duration, repairsOf } from '../words.ts';

/** A call keeps its key until it has ended, so a repeat after an approval or a lost answer is the same call. */
interface Attempt {
  draft: Draft;
  key?: string;
  tried?: Answer<'try'>;
}

/** By tool. An attempt is still there when the person comes back from approving it. */
const attempts = new Map<string, Attempt>();

export function Trial({ tool, visitor }: { tool: Answer<'tool'>; visitor: Answer<'visitor'> }) {
  const { name, fields, effect, example = {} } = tool;
  const [attempt, setAttempt] = useState(attempts.get(name) ?? { draft: draftOf(example, fields !== undefined) });
  const task = useTask();
  const change = (changes: Partial<Attempt>) => {
    const next = { ...(attempts.get(name) ?? attempt), ...changes };
    attempts.set(name, next);
    setAttempt(next);
  };

  async function call() {
    // `randomUUID` is missing from pages that are served over plain HTTP.
    const { key = crypto.getRandomValues(new BigUint64Array(2)).join(''), draft } = attempt;
    const args = textOf(draft);
    change({ key });
    const tried = await ask('try', { name, args, key });
    change({ tried, ...(!['pending', 'rate_limited'].includes(tried.status) && { key: undefined }) });
  }

  if (!visitor.may.includes('try')) {
    return (
      <Panel title="Try a call">
        <p class="faint">You may read this tool, but not call it from here.</p>
      </Panel>
    );
  }
  const waiting = attempt.key !== undefined && attempt.tried?.status === 'pending';
  return (
    <Panel title="Try a call">
      <div class="columns">
        <form
          class="form"
          onSubmit={(event) => {
            event.preventDefault();
            task.run(call);
          }}
        >
          <ArgumentsForm
            fields={fields}
            draft={attempt.draft}
            onChange={(draft) => change({ draft, key: undefined })}
          />
          <p class={effect === 'write' ? 'notice wait' : 'faint'}>
            This is a real call, made as <b>{visitor.caller}</b> and put on the record.
            {effect === 'write' && ' If the gate lets it through, it changes real data.'}
          </p>
          <Problem>{task.error}</Problem>
          <div class="row" aria-busy={task.busy}>
            <button type="submit" class="primary" onClick={(event) => event.detail > 1 && event.preventDefault()}>
              {waiting ? 'Repeat the call' : 'Make the call'}
            </button>
          </div>
        </form>
        <div class="stack" role="status" aria-busy={task.busy}>
          {attempt.tried ? (
            <Result {...attempt.tried} />
          ) : (
            <p class="placeholder">Each stage's verdict appears here, with the text that a model would read.</p>
          )}
          {waiting && (
            <p class="faint">
              Decide on it in <a href={linkTo('approvals')}>Approvals</a>, then come back and repeat the call.
            </p>
          )}
        </div>
      </div>
    </Panel>
  );
}

type Stage = Exclude<Verdict, { step: 'record' }>;

const STAGES = {
  look_up: 'Look up',
  validate: 'Validate',
  rules: 'Rules',
  approval: 'Approval',
  limits: 'Limits',
  run: 'Run',
} as const;

function Result({ status, verdicts, text, redacted }: Answer<'try'>) {
  const steps = Object.keys(STAGES) as (keyof typeof STAGES)[];
  const heard = steps.map((step) => verdicts.findLast((verdict): verdict is Stage => verdict.step === step));
  const reached = heard.findLastIndex(Boolean);
  return (
    <>
      <ol class="stages">
        {steps.map((step, i) => {
          const verdict = heard[i];
          const stopped = verdict?.step === 'approval' && verdict.status === 'pending' ? 'wait' : 'bad';
          return (
            <li key={step} class={verdict ? (verdict.passed ? 'good' : stopped) : 'plain'}>
              <b>{STAGES[step]}</b>
              <span>{verdict ? wordsFor(verdict) : i < reached ? 'Does not apply' : 'Not reached'}</span>
            </li>
          );
        })}
      </ol>
      <figure>
        <figcaption>
          What the model reads <OutcomeBadge outcome={status} />
        </figcaption>
        <pre>{text}</pre>
        {redacted && <small>What may be a secret is hidden here. The model gets it in full.</small>}
      </figure>
    </>
  );
}

function wordsFor(verdict: Stage): string {
  switch (verdict.step) {
    case 'look_up':
      return verdict.passed ? 'The tool exists' : 'There is no such tool';
    case 'validate': {
      const { passed, fields, repairs } = verdict;
      if (!passed) return fields?.some(Boolean) ? `Wrong: ${fields.join(', ')}` : 'The arguments are wrong';
      const repaired = repairsOf(repairs);
      return repaired ? `Valid, after repairing ${repaired}` : 'The arguments are valid';
    }
    case 'rules': {
      const did = { allow: 'allows it', ask: 'asks for approval', deny: 'denies it' }[verdict.action];
      return verdict.rule ? `Rule ${verdict.rule} ${did}` : 'No rule matches, and a read may run';
    }
    case 'approval': {
      const { status, passed, approver, editedArgs } = verdict;
      if (passed) return `Approved by ${approver}${editedArgs ? ', with changes' : ''}`;
      return status === 'pending' ? 'Waiting for a person' : `It was ${status}${approver ? ` by ${approver}` : ''}`;
    }
    case 'limits':
      return verdict.passed ? 'Within its limits' : `The limit ${verdict.limit} is reached`;
    case 'run':
      if (verdict.replayed) return 'It had run before, and this is that outcome';
      return `${verdict.passed ? 'Ran' : 'Ended badly'} in ${duration(verdict.durationMs ?? 0)}`;
  }
}
