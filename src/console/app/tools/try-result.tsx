import type { Verdict } from '../../../gate/types.ts';
import { OutcomeBadge } from '../parts.tsx';
import type { Answer } from '../server.ts';
import { duration, repairsOf } from '../words.ts';

type Stage = Exclude<Verdict, { step: 'record' }>;

const STAGES = {
  look_up: 'Look up',
  validate: 'Validate',
  rules: 'Rules',
  approval: 'Approval',
  limits: 'Limits',
  run: 'Run',
} as const;

/** What each stage of the gate made of a call, and the text that a model would read. */
export function TryResult({ status, verdicts, text, redacted }: Answer<'try'>) {
  const steps = Object.keys(STAGES) as (keyof typeof STAGES)[];
  const latest = steps.map((step) => verdicts.findLast((verdict): verdict is Stage => verdict.step === step));
  const reached = latest.findLastIndex(Boolean);
  return (
    <>
      <ol class="stages">
        {steps.map((step, i) => {
          const verdict = latest[i];
          const waits =
            verdict?.step === 'approval' ? verdict.status === 'pending' : step === 'run' && status === 'running';
          const stopped = waits ? 'wait' : 'bad';
          return (
            <li key={step} class={verdict ? (verdict.passed ? 'good' : stopped) : 'plain'}>
              <b>{STAGES[step]}</b>
              <span>{verdict ? wordsFor(verdict, status) : i < reached ? 'Does not apply' : 'Not reached'}</span>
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

function wordsFor(verdict: Stage, ended: Answer<'try'>['status']): string {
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
      if (verdict.limit === 'disabled') return 'The tool is disabled';
      return verdict.passed ? 'Within its limits' : `The limit ${verdict.limit} is reached`;
    case 'run':
      if (ended === 'running') return 'It is suspended, and its work goes on elsewhere';
      if (verdict.replayed) return 'It had run before, and this is that outcome';
      return `${verdict.passed ? 'Ran' : 'Ended badly'} in ${duration(verdict.durationMs ?? 0)}`;
  }
}
