import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { Activity } from '../../activity.ts';
import { Panel } from '../parts.tsx';
import { linkTo, type Params } from '../route.ts';
import { counted, number } from '../words.ts';

const FIRST_ROWS = 5;

const percent = new Intl.NumberFormat('en', { style: 'percent', maximumSignificantDigits: 2 }).format;

/** What the model gets wrong most often, which tells whose descriptions to improve. */
export function Mistakes({
  tools,
  fields,
  linkWith,
}: Pick<Activity, 'tools' | 'fields'> & { linkWith(changes: Params): string }) {
  return (
    <div class="columns">
      <Ranking
        title="Tools most often called wrongly"
        none="No call had wrong arguments, or named a tool that does not exist."
        rows={tools.map(({ tool, wrong, calls }) => ({
          wrong,
          name: <a href={linkWith({ tool, outcome: '' })}>{tool}</a>,
          figure: `${number(wrong)} of ${number(calls)} · ${percent(wrong / calls)}`,
        }))}
      />
      <Ranking
        title="Fields most often wrong"
        none="No field was wrong. Those that are will be listed here: theirs are the descriptions to improve."
        rows={fields.map(({ tool, field, wrong }) => ({
          wrong,
          name: (
            <>
              {field} <span class="faint">in</span> <a href={linkTo('tool', { name: tool })}>{tool}</a>
            </>
          ),
          figure: counted(wrong, 'time'),
        }))}
      />
    </div>
  );
}

interface RankingProps {
  title: string;
  none: string;
  rows: { name: ComponentChildren; figure: string; wrong: number }[];
}

function Ranking({ title, none, rows }: RankingProps) {
  const [all, setAll] = useState(false);
  const most = rows[0]?.wrong ?? 1;
  const toggle = rows.length > FIRST_ROWS && (
    <button type="button" class="link" onClick={() => setAll(!all)}>
      {all ? 'Show fewer' : `Show ${rows.length - FIRST_ROWS} more`}
    </button>
  );
  return (
    <Panel title={title} aside={toggle}>
      {rows.length === 0 && <p class="faint">{none}</p>}
      <ol class="ranking">
        {rows.slice(0, all ? undefined : FIRST_ROWS).map(({ name, figure, wrong }, place) => (
          <li key={place} style={{ '--share': `${(100 * wrong) / most}%` }}>
            <span>{name}</span>
            <span class="faint">{figure}</span>
          </li>
        ))}
      </ol>
    </Panel>
  );
}
