import { useMemo, useState } from 'preact/hooks';
import { useAnswer, useTask } from '../hooks.ts';
import { download, Empty, Heading, Loaded, Panel, Problem } from '../parts.tsx';
import { linkTo, type Params } from '../route.ts';
import { send } from '../server.ts';
import { Chain } from './chain.tsx';
import { Chart } from './chart.tsx';
import { type Filter, filterOf } from './filter.ts';
import { Filters } from './filters.tsx';
import { Mistakes } from './mistakes.tsx';
import { RecordList } from './records.tsx';

export function AuditPage({ params }: { params: Params }) {
  const [round, setRound] = useState(0);
  const filter = useMemo(() => filterOf(params), [params, round]);
  const linkWith = (changes: Params) => linkTo('audit', { ...params, ...changes });
  const filtered = Object.values(filter).some(Boolean);
  return (
    <div class="stack">
      <Heading title="Audit" lead="Every call and every decision, refusals too. Times are in UTC.">
        <button type="button" onClick={() => setRound(round + 1)}>
          Refresh
        </button>
      </Heading>
      <Chain key={`chain ${round}`} />
      <Filters params={params} onChange={(changes) => location.assign(linkWith(changes))} />
      {(filter.kind ?? 'call') === 'call' && <Activity key={round} filter={filter} linkWith={linkWith} />}
      <Panel title="Records" aside={<Export filter={filter} />}>
        <RecordList key={JSON.stringify([filter, round])} filter={filter}>
          {filtered ? (
            <Empty title="No record matches">
              A tool, a caller and a conversation must be given whole. <a href={linkTo('audit')}>Show all records</a>
            </Empty>
          ) : (
            <Empty title="Nothing is on the record yet">
              Each call appears here, whether it ran or not. If your agent has made some, check that it and the console
              use the same store.
            </Empty>
          )}
        </RecordList>
      </Panel>
    </div>
  );
}

function Activity({ filter, linkWith }: { filter: Filter; linkWith(changes: Params): string }) {
  const { outcome, kind, ...scope } = filter;
  const asked = useAnswer('activity', scope);
  if (asked.answer?.bars.every(({ calls }) => Object.keys(calls).length === 0)) return null;
  return (
    <Loaded asked={asked}>
      {({ bars, partial, tools, fields }) => (
        <>
          <Chart bars={bars} partial={partial} only={outcome} linkWith={linkWith} />
          <Mistakes tools={tools} fields={fields} linkWith={linkWith} />
        </>
      )}
    </Loaded>
  );
}

export function Export({ filter }: { filter: Filter }) {
  const task = useTask();
  // The file is saved only once it is whole: an export that broke off must not pass for the record.
  const save = (format: 'csv' | 'jsonl') =>
    task.run(async () => {
      const response = await send('export', { ...filter, format });
      const content = await response.blob().catch(() => {
        throw new Error(
          'The export broke off, and nothing was saved. Narrow the filters, or use toolcrib audit export.',
        );
      });
      download(`audit.${format}`, content);
    });
  return (
    <>
      <div class="row" aria-busy={task.busy}>
        <span class="faint" role="status">
          {task.busy && 'Exporting…'}
        </span>
        <button type="button" onClick={() => save('csv')}>
          Export CSV
        </button>
        <button type="button" onClick={() => save('jsonl')}>
          Export JSON Lines
        </button>
      </div>
      <Problem>{task.error}</Problem>
    </>
  );
}
