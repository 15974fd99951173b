import { useEffect, useRef, useState } from 'preact/hooks';
import { isObject } from '../../../schema/json.ts';
import { parseJson } from '../../../schema/parse-json.ts';
import { useNow } from '../hooks.ts';
import { download, Problem } from '../parts.tsx';
import { useTask } from '../requests.ts';
import { linkTo } from '../route.ts';
import { type Answer, ask, type Input } from '../server.ts';
import { counted, relativeTime, timeOf } from '../words.ts';

/** After this long, a check no longer says how the chain is, only how it was. */
const FRESH_MS = 60_000;

type Check = Answer<'chain'> & {
  /** When it began, by this browser's clock. */
  startedAt: number;
  /** The record of a checkpoint that it was compared with. */
  against?: number;
};

/** Whether the record is as it was written. */
export function Chain({ refreshes }: { refreshes: number }) {
  const [check, setCheck] = useState<Check>();
  const task = useTask();
  // Once a checkpoint is given, every check uses it. A check without it would call a rewritten chain sound.
  const given = useRef<Input<'chain'>['checkpoint']>(undefined);
  const age = useNow() - (check?.startedAt ?? 0);

  // A check that fails must not leave the verdict of the one before.
  const verify = (doing: string, input: () => Promise<Input<'chain'>>) =>
    task.run(doing, async (signal) => {
      setCheck(undefined);
      const asked = await input();
      given.current = asked.checkpoint;
      const answer = await ask('chain', asked, signal);
      setCheck({ ...answer, startedAt: Date.now() - answer.ageMs, against: asked.checkpoint?.seq });
    });
  useEffect(() => void verify(CHECKING, async () => ({ checkpoint: given.current })), [refreshes]);

  function compare(input: HTMLInputElement) {
    const [file] = input.files ?? [];
    input.value = '';
    if (file)
      verify(`Comparing the chain with ${file.name}…`, async () => ({ checkpoint: checkpointIn(await file.text()) }));
  }

  const checkpoint = check?.ok && check.checkpoint;
  const tone = check && !check.ok ? (check.pruned ? 'wait' : 'bad') : check && age < FRESH_MS ? 'good' : 'plain';
  return (
    <section class={`chain ${tone}`} aria-label="The chain">
      <p role="status">
        {check ? (
          <Verdict check={check} age={age} />
        ) : (
          <b>{task.error ? 'The chain was not checked.' : (task.doing ?? CHECKING)}</b>
        )}
      </p>
      <div class="row">
        <button
          type="button"
          class="link"
          onClick={() => verify(CHECKING, async () => ({ again: true, checkpoint: given.current }))}
        >
          Check again
        </button>
        <button
          type="button"
          class="link"
          disabled={!checkpoint}
          onClick={() => download('checkpoint.json', new Blob([JSON.stringify({ version: 1, ...checkpoint })]))}
        >
          Save a checkpoint
        </button>
        <label class="link">
          Compare with a checkpoint
          <input
            type="file"
            class="visually-hidden"
            accept=".json"
            onChange={(event) => compare(event.currentTarget)}
          />
        </label>
      </div>
      <Problem>{task.error}</Problem>
    </section>
  );
}

const CHECKING = 'Checking the chain…';

function Verdict({ check, age }: { check: Check; age: number }) {
  const { counts, against, checkedAt } = check;
  if (!check.ok && check.pruned) {
    return (
      <>
        <b>This checkpoint is too old to compare.</b> Its record was pruned. The chain is sound in itself, but nothing
        ties it to the checkpoint.
      </>
    );
  }
  if (!check.ok) {
    return (
      <>
        <b>The chain is broken.</b> {check.problem}{' '}
        {check.seq !== undefined && <a href={linkTo('record', { seq: String(check.seq) })}>See record {check.seq}</a>}
      </>
    );
  }
  return (
    <>
      <b>{age < FRESH_MS ? 'The chain is sound.' : `The chain was sound ${relativeTime(-age)}.`}</b>{' '}
      {counts ? `${counted(counts.records, 'record')}, checked` : 'Checked'} at {timeOf(checkedAt)}.
      {against !== undefined && ` Up to record ${against}, it is the same as at the checkpoint.`}
      {!!counts?.dropped && ` Pruned, or let go by a store in memory: ${counted(counts.dropped, 'older record')}.`}
      {!!counts?.erasures && (
        <>
          {' '}
          It has had <a href={linkTo('audit', { kind: 'erasure' })}>{counted(counts.erasures, 'erasure')}</a>.
        </>
      )}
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
