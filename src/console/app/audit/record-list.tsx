import type { ComponentChildren } from 'preact';
import { Loaded, Problem, Progress } from '../parts.tsx';
import { useAnswer, useTask } from '../requests.ts';
import { type Answer, ask } from '../server.ts';
import { useHistoryState } from '../state.ts';
import type { Filter } from './filter.ts';
import { RecordRow } from './record-row.tsx';

interface Props {
  filter: Filter;
  /** The `seq` of a record to open and scroll to. */
  sought?: number;
  /** Oldest first. */
  timeline?: boolean;
  /** For when there are none. */
  children: ComponentChildren;
}

export function RecordList({ filter, sought, timeline, children }: Props) {
  const first = useAnswer('records', { ...filter, around: sought });
  const [extended, setExtended] = useHistoryState<Answer<'records'> | undefined>('more records', undefined);
  return (
    <Loaded asked={first}>
      {(firstPage) => {
        const { records, hasNewer, hasOlder } = extended ?? firstPage;
        if (records.length === 0) return children;
        const older = hasOlder && !first.loading && (
          <More
            label="Show older records"
            load={async (signal) => {
              const page = await ask('records', { ...filter, before: records.at(-1)?.seq }, signal);
              setExtended({ records: [...records, ...page.records], hasNewer, hasOlder: page.hasOlder });
            }}
          />
        );
        const newer = hasNewer && !first.loading && (
          <More
            label="Show newer records"
            load={async (signal) => {
              const page = await ask('records', { ...filter, after: records[0]?.seq }, signal);
              setExtended({ records: [...page.records, ...records], hasNewer: page.hasNewer, hasOlder });
            }}
          />
        );
        return (
          <>
            {sought !== undefined && !records.some(({ seq }) => seq === sought) && (
              <p class="notice wait">Record {sought} is not here. These are the nearest ones.</p>
            )}
            {timeline ? older : newer}
            <ol class={timeline ? 'records timeline' : 'records'}>
              {(timeline ? records.toReversed() : records).map((record) => (
                <RecordRow key={record.seq} record={record} sought={record.seq === sought} />
              ))}
            </ol>
            {timeline ? newer : older}
          </>
        );
      }}
    </Loaded>
  );
}

function More({ label, load }: { label: string; load(signal: AbortSignal): Promise<void> }) {
  const task = useTask();
  return (
    <div class="row">
      <button type="button" onClick={() => task.run('Loading…', load)}>
        {label}
      </button>
      <Progress>{task.doing}</Progress>
      <Problem>{task.error}</Problem>
    </div>
  );
}
