import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { FieldError } from '../../form-errors.ts';
import { holdMovedButtons } from '../click-guard.ts';
import { ArgumentsForm } from '../form/arguments-form.tsx';
import { type Draft, draftOf, emptyDraft, fieldAt } from '../form/draft.ts';
import { readDraft } from '../form/read-draft.ts';
import { Panel, Problem, Progress } from '../parts.tsx';
import { useTask } from '../requests.ts';
import { linkTo } from '../route.ts';
import { type Answer, ask, mayHaveHappened } from '../server.ts';
import { useTabState } from '../state.ts';
import { TryResult } from './try-result.tsx';

interface Props {
  tool: Answer<'tool'>;
  visitor: Answer<'visitor'>;
}

interface Sent {
  /** JSON text. */
  args: string;
  key: string;
  result?: Answer<'try'>;
}

// `randomUUID` is missing from pages that are served over plain HTTP.
const newKey = () => crypto.getRandomValues(new BigUint64Array(2)).join('');

export function TryCall({ tool, visitor }: Props) {
  return (
    <Panel title="Try a call">
      {visitor.may.includes('try') ? (
        <CallForm tool={tool} visitor={visitor} />
      ) : (
        <p class="faint">You may read this tool, but not call it from here.</p>
      )}
    </Panel>
  );
}

function CallForm({ tool: { name, fingerprint, form, effect, example }, visitor }: Props) {
  const root = fieldAt(form, 0);
  const initial = (!example && emptyDraft(form, root)) || draftOf(form, root, example ?? {});
  // These may hold secrets, so they stay out of the browser's storage.
  const [draft, setDraft] = useTabState<Draft>(`try draft ${name} ${fingerprint}`, initial);
  const [lastSent, setSent] = useTabState<Sent | undefined>(`try sent ${name}`, undefined);
  const [errors, setErrors] = useState<FieldError[]>([]);
  const task = useTask();
  const resultBox = useRef<HTMLDivElement>(null);
  const [answers, setAnswers] = useState(0);
  useLayoutEffect(() => {
    if (answers === 0) return;
    resultBox.current?.scrollIntoView({ block: 'nearest' });
    holdMovedButtons();
  }, [answers]);

  // A result belongs to the arguments that it was for, and is shown beside no others.
  const reading = readDraft(draft);
  const sent = reading.errors.length === 0 && reading.text === lastSent?.args ? lastSent : undefined;
  const status = sent?.result?.status;
  // The same write keeps its key, so a second click, or one after a lost answer, can't run it again.
  const repeats = sent !== undefined && status !== 'invalid' && (effect === 'write' || status === 'pending');

  function call(key: string) {
    task.dismiss();
    setErrors(reading.errors);
    if (reading.errors.length > 0) return;
    task.run('Calling…', async (signal) => {
      const args = reading.text;
      setSent({ args, key });
      const result = await ask('try', { name, args, key }, signal).catch((error: Error) => {
        if (effect === 'read' || !mayHaveHappened(error)) throw error;
        throw new Error(`${error.message} The write may have run. Repeat the call to find out: it will not run twice.`);
      });
      setSent({ args, key, result });
      setErrors(result.errors);
      setAnswers((count) => count + 1);
    });
  }

  return (
    <div class="columns try">
      <form
        class="form"
        onSubmit={(event) => {
          event.preventDefault();
          call(repeats ? sent.key : newKey());
        }}
      >
        <ArgumentsForm {...{ form, draft, errors }} onChange={setDraft} onErrors={setErrors} />
        <p class={effect === 'write' ? 'notice wait' : 'faint'}>
          This is a real call, made as <b>{visitor.caller}</b> and put on the record.
          {effect === 'write' && ' If the gate lets it through, it changes real data.'}
        </p>
        <div class="row">
          <button type="submit" class="primary">
            {repeats ? 'Repeat the call' : 'Make the call'}
          </button>
          {repeats && status && status !== 'pending' && (
            <button type="button" class="link" onClick={() => setSent(undefined)}>
              Start a new call with these arguments
            </button>
          )}
          <Progress>{task.doing}</Progress>
          <Problem>{task.error}</Problem>
        </div>
      </form>
      <div class="stack result" role="status" ref={resultBox}>
        {lastSent?.result && !sent && <p class="placeholder">These arguments have not been sent.</p>}
        {sent?.result && <TryResult {...sent.result} />}
        {!lastSent?.result && (
          <p class="placeholder">Each stage's verdict appears here, with the text that a model would read.</p>
        )}
        {status === 'pending' && (
          <p class="faint">
            Once it is decided in <a href={linkTo('approvals')}>Approvals</a>, come back and repeat the call.
          </p>
        )}
      </div>
    </div>
  );
}
