import type { ComponentChildren } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { visibleLine } from '../../schema/visible-text.ts';
import type { RecordOutcome } from '../../store/record.ts';
import type { Effect } from '../../tool/tool.ts';
import { useNow } from './hooks.ts';
import type { Asked } from './requests.ts';
import { outcomeOf, relativeTime, type Tone, timeOf } from './words.ts';

type Parent<Props = unknown> = Props & { children?: ComponentChildren };

export function Badge({ tone, children }: Parent<{ tone: Tone }>) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function OutcomeBadge({ outcome }: { outcome: RecordOutcome }) {
  const { label, tone } = outcomeOf(outcome);
  return <Badge tone={tone}>{label}</Badge>;
}

export function EffectBadge({ effect }: { effect: Effect }) {
  return effect === 'write' ? <Badge tone="wait">Writes</Badge> : <Badge tone="plain">Reads</Badge>;
}

export function Problem({ children }: Parent) {
  return children ? (
    <p class="notice bad" role="alert">
      {children}
    </p>
  ) : null;
}

export function Empty({ title, children }: Parent<{ title: string }>) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** The heading of a page, which also names the browser's tab. */
export function Heading({ title, lead, children }: Parent<{ title: string; lead?: ComponentChildren }>) {
  useLayoutEffect(() => {
    document.title = `${visibleLine(title)} · toolcrib`;
  }, [title]);
  return (
    <header class="heading">
      <div>
        <h1>{title}</h1>
        {lead && <p class="lead">{lead}</p>}
      </div>
      {children}
    </header>
  );
}

export function SearchBox({ label, hint, query, onChange }: SearchProps) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={hint}
      value={query}
      onInput={(event) => onChange(event.currentTarget.value)}
    />
  );
}

interface SearchProps {
  label: string;
  hint: string;
  query: string;
  onChange(query: string): void;
}

export function Panel({ title, aside, children }: Parent<{ title: string; aside?: ComponentChildren }>) {
  return (
    <section class="panel" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** Shows an answer once it has come. One that is being replaced is dimmed. */
export function Loaded<T>({ asked, children }: { asked: Asked<T>; children(answer: T): ComponentChildren }) {
  const { answer, error, loading, retry } = asked;
  return (
    <>
      {error && (
        <div class="row">
          <Problem>{error}</Problem>
          <button type="button" onClick={retry}>
            Try again
          </button>
        </div>
      )}
      {answer === undefined ? (
        loading && <p class="loading">Loading…</p>
      ) : (
        <div class="stack" aria-busy={loading}>
          {children(answer)}
        </div>
      )}
    </>
  );
}

/** Says what is under way. It is always on the page, so that a screen reader hears it change. */
export function Progress({ children }: Parent) {
  return (
    <span class="progress" aria-live="polite">
      {children}
    </span>
  );
}

export function When({ time }: { time: string }) {
  const now = useNow();
  return (
    <time dateTime={time} title={`${timeOf(time)} UTC`}>
      {relativeTime(Date.parse(time) - now)}
    </time>
  );
}

/** Labelled facts. Those with nothing to say are left out. */
export function Facts({ facts }: { facts: [label: string, value: ComponentChildren][] }) {
  return (
    <dl class="pairs">
      {facts.map(
        ([label, value]) =>
          value && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function download(name: string, content: Blob): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  // The browser reads the content only after the click has returned.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
