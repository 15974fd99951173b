import { useState } from 'preact/hooks';
import { isObject } from '../../../schema/json.ts';
import { parseJson } from '../../../schema/parse-json.ts';
import { useAnswer, useTask } from '../hooks.ts';
import { download, Problem } from '../parts.tsx';
import { type Answer, ask, type Input } from '../server.ts';
import { counted, timeOf } from '../words.ts';

type Check = Answer<'chain'> & { /** The record of a checkpoint that it was compared with. */ against?: number };

/** Whether the record is as it was written. */
export function Chain() {
  const first = useAnswer('chain', {});
  const [later, setLater] = useState<Check>();
  const task = useTask();
  const check: Check | undefined = later ?? first.answer;
  const checking = task.busy || first.loading;

  async function verify(input: Input<'chain'>) {
    setLater({ ...(await ask('chain', input)), against: input.checkpoint?.seq });
  }
  function compare(input: HTMLInputElement) {
    const [file] = input.files ?? [];
    input.value = '';
    if (file) task.run(async () => verify({ checkpoint: checkpointIn(await file.text()) }));
  }

  if (check?.ok && check.records + check.dropped === 0 && !later) return null;
  return (
    <section class={`chain ${checking || !check ? 'plain' : check.ok ? 'good' : 'bad'}`} aria-label="The chain">
      <p role="status">{checking ? <b>Checking the chain…</b> : check && <Verdict {...check} />}</p>
      <div class="row" aria-busy={checking}>
        <button type="button" class="link" onClick={() => task.run(() => verify({ again: true }))}>
          Check again
        </button>
        {check?.ok && (
          <button
            type="button"
            class="link"
            onClick={() => download('checkpoint.json', new Blob([JSON.stringify({ version: 1, ...check.checkpoint })]))}
          >
            Save a checkpoint
          </button>
        )}
        <label class="link">
          Compare with a checkpoint
          <input type="file" class="unheard" accept=".json" onChange={(event) => compare(event.currentTarget)} />
        </label>
      </div>
      <Problem>{task.error ?? (check ? undefined : first.error?.message)}</Problem>
    </section>
  );
}

function Verdict(check: Check) {
  const { records, dropped, against, checkedAt } = check;
  return (
    <>
      <b>{check.ok ? 'The chain is sound.' : 'The chain is broken.'}</b>{' '}
      {check.ok ? `${counted(records, 'record')}, checked at ${timeOf(checkedAt)}.` : check.problem}
      {check.ok && against !== undefined && ` Up to record ${against}, it is the same as at the checkpoint.`}
      {dropped > 0 && ` This store is in memory, and has dropped ${counted(dropped, 'older record')}.`}
    </>
  );
}

function checkpointIn(text: string): Input<'chain'>['checkpoint'] {
  const reading = parseJson(text);
  if (reading.ok && isObject(reading.value)) {
    const { version, seq, hash } = reading.value;
    if (version === 1 && typeof seq === 'number' && typeof hash === 'string') return { version, seq, hash };
  }
  throw new Error('This file is not a checkpoint that this version of toolcrib can read.');
}
