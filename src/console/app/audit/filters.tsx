import { Problem } from '../parts.tsx';
import { linkTo, type Params } from '../route.ts';
import { OUTCOMES, timeOf } from '../words.ts';
import { asTyped, type Filter, KINDS, RECENT } from './filter.ts';

interface Props {
  /** The parameters of the address, and over them what has been typed since. */
  typed: Params;
  /** Some of what was typed is not applied yet. */
  pending: boolean;
  applied?: Filter;
  error?: string;
  onType(changes: Params): void;
  onApply(changes?: Params): void;
}

/** What is typed applies on Enter or Apply, and a choice from a list at once. */
export function Filters({ typed, pending, applied, error, onType, onApply }: Props) {
  const span = typed.since || typed.until ? 'between' : (typed.span ?? '');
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
  const input = (label: string, name: string, isTime = false) => (
    <label class={isTime ? 'field wide' : 'field'}>
      {label}
      <input
        type="text"
        placeholder={isTime ? 'YYYY-MM-DD, or YYYY-MM-DD hh:mm' : 'Any'}
        autocapitalize="off"
        spellcheck={false}
        value={isTime ? asTyped(typed[name]) : (typed[name] ?? '')}
        onInput={({ currentTarget }) => onType({ [name]: currentTarget.value, ...(isTime && { span: 'between' }) })}
      />
    </label>
  );
  const spans = [['', 'All time'], ...[...RECENT].map(([id, { label }]) => [id, label]), ['between', 'Between…']];
  const outcomes = Object.entries(OUTCOMES).map(([outcome, { label }]) => [outcome, label]);

  return (
    <search>
      <form
        class="filters"
        onSubmit={(event) => {
          event.preventDefault();
          onApply();
        }}
      >
        {select('Time', span, spans, (span) => onApply({ span, since: '', until: '' }))}
        {input('Tool', 'tool')}
        {input('Tenant', 'tenant')}
        {input('Caller', 'caller')}
        {input('Conversation', 'conversationId')}
        {select('Outcome', typed.outcome ?? '', [['', 'Any'], ...outcomes], (outcome) => onApply({ outcome }))}
        {select('Kind', typed.kind ?? '', [['', 'Any'], ...Object.entries(KINDS)], (kind) => onApply({ kind }))}
        {span === 'between' && input('From (UTC)', 'since', true)}
        {span === 'between' && input('Until (UTC)', 'until', true)}
        <div class="row">
          <button type="submit">Apply</button>
          <p class={pending ? 'unapplied' : 'faint'}>
            {pending ? 'What you typed is not applied yet.' : applied && spanInWords(applied)}
          </p>
          {Object.values(typed).some(Boolean) && <a href={linkTo('audit')}>Clear the filters</a>}
          <Problem>{error}</Problem>
        </div>
      </form>
    </search>
  );
}

function spanInWords({ since, until }: Filter): string | undefined {
  const ends = [since && `from ${timeOf(since)}`, until && `before ${timeOf(until)}`].filter(Boolean);
  return ends.length > 0 ? `Records ${ends.join(' and ')}.` : undefined;
}
