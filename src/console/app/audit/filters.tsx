import { useEffect, useState } from 'preact/hooks';
import { linkTo, type Params } from '../route.ts';
import { OUTCOMES } from '../words.ts';
import { KINDS, RECENT } from './filter.ts';

interface Props {
  params: Params;
  onChange(changes: Params): void;
}

export function Filters({ params, onChange }: Props) {
  const span = params.since || params.until ? 'between' : (params.span ?? '');
  const select = (label: string, value: string, options: string[][], choose: (value: string) => void) => (
    <label class="field">
      {label}
      <select value={value} onChange={(event) => choose(event.currentTarget.value)}>
        {options.map(([option, words]) => (
          <option key={option} value={option}>
            {words}
          </option>
        ))}
      </select>
    </label>
  );
  const spans = [['', 'All time'], ...[...RECENT].map(([id, { label }]) => [id, label]), ['between', 'Between…']];
  const outcomes = Object.entries(OUTCOMES).map(([outcome, { label }]) => [outcome, label]);
  const typed = { params, onChange };

  return (
    <search class="filters">
      {select('Time', span, spans, (span) => onChange({ span, since: '', until: '' }))}
      <Typed name="tool" label="Tool" {...typed} />
      <Typed name="caller" label="Caller" {...typed} />
      <Typed name="conversationId" label="Conversation" {...typed} />
      {select('Outcome', params.outcome ?? '', [['', 'Any'], ...outcomes], (outcome) => onChange({ outcome }))}
      {select('Kind', params.kind ?? '', [['', 'Any'], ...Object.entries(KINDS)], (kind) => onChange({ kind }))}
      {span === 'between' && (
        <>
          <Typed name="since" label="From (UTC)" time {...typed} />
          <Typed name="until" label="Until (UTC)" time {...typed} />
        </>
      )}
      {Object.keys(params).length > 0 && <a href={linkTo('audit')}>Clear the filters</a>}
    </search>
  );
}

/** A filter that applies on Enter or on leaving it. It has its own state, or a render would undo the typing. */
function Typed({ name, label, time, params, onChange }: Props & { name: string; label: string; time?: boolean }) {
  const applied = (time ? params[name]?.slice(0, 16) : params[name]) ?? '';
  const [text, setText] = useState(applied);
  useEffect(() => setText(applied), [applied]);
  const apply = (value: string) =>
    onChange(time ? { span: 'between', [name]: value && `${value}:00Z` } : { [name]: value.trim() });
  const kind = time ? ({ type: 'datetime-local', max: '9999-12-31T23:59' } as const) : ({ type: 'text' } as const);
  return (
    <label class={time ? 'field wide' : 'field'}>
      {label}
      <input
        {...kind}
        placeholder="Any"
        autocapitalize="off"
        spellcheck={false}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onChange={(event) => apply(event.currentTarget.value)}
      />
    </label>
  );
}
