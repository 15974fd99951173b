import { useState } from 'preact/hooks';
import { Empty, Heading, Loaded, Panel } from '../parts.tsx';
import { useAnswer } from '../requests.ts';
import { linkTo, navigate, type Params } from '../route.ts';
import { useHistoryState } from '../state.ts';
import { timeOf } from '../words.ts';
import { Chain } from './chain.tsx';
import { Chart } from './chart.tsx';
import { Export } from './export.tsx';
import { type Filter, filterOf } from './filter.ts';
import { Filters } from './filters.tsx';
import { Mistakes } from './mistakes.tsx';
import { RecordList } from './record-list.tsx';

const trimmed = (params: Params) =>
  Object.fromEntries(Object.entries(params).map(([key, text]) => [key, text?.trim()]));

export function AuditPage({ params }: { params: Params }) {
  const [loadedAt] = useHistoryState('loadedAt', Date.now());
  const [changes, setChanges] = useHistoryState<Params>('typed', {});
  const [refused, setRefused] = useHistoryState<string | undefined>('refused', undefined);
  const [refreshes, setRefreshes] = useState(0);
  const { filter, error } = filterOf(params, loadedAt);

  const wanted = { ...params, ...trimmed(changes) };
  const pending = linkTo('audit', wanted) !== linkTo('audit', params);
  const linkWith = (more: Params) => linkTo('audit', { ...wanted, ...more });

  /** Puts what the form shows in the address, unless it can't be read. */
  function apply(more: Params = {}) {
    const reading = filterOf({ ...wanted, ...more }, Date.now());
    // Back must find this entry with the filters that it had.
    setChanges(reading.filter ? {} : { ...changes, ...more });
    setRefused(reading.error);
    if (reading.filter) navigate(linkWith(more));
    return reading;
  }

  /** An export holds what the form says, and the list then shows the same. */
  function filterToExport(): Filter {
    const reading = pending ? apply() : { filter, error };
    if (!reading.filter) throw new Error(`Nothing was exported. ${reading.error}`);
    return reading.filter;
  }

  return (
    <div class="stack">
      <Heading title="Audit" lead="Every call and every decision, refusals too. Times are in UTC.">
        <div class="row">
          <span class="faint">As of {timeOf(new Date(loadedAt).toISOString())}</span>
          <button
            type="button"
            onClick={() => {
              setRefreshes(refreshes + 1);
              apply();
            }}
          >
            Refresh
          </button>
        </div>
      </Heading>
      <Chain refreshes={refreshes} />
      <Filters
        typed={{ ...params, ...changes }}
        pending={pending}
        applied={filter}
        error={refused ?? error}
        onType={(more) => setChanges({ ...changes, ...more })}
        onApply={apply}
      />
      {filter && (filter.kind ?? 'call') === 'call' && <Activity filter={filter} linkWith={linkWith} />}
      <Panel title="Records" aside={<Export filter={filterToExport} />}>
        {filter && (
          <RecordList filter={filter}>
            {Object.keys(filter).length > 0 ? (
              <Empty title="No record matches">
                A tool, a caller and a conversation must be given whole. <a href={linkTo('audit')}>Show all records</a>
              </Empty>
            ) : (
              <Empty title="Nothing is on the record yet">
                Each call appears here, whether it ran or not. If your agent has made some, check that it and the
                console use the same store.
              </Empty>
            )}
          </RecordList>
        )}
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
