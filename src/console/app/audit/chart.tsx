import type { TargetedKeyboardEvent } from 'preact';
import { useState } from 'preact/hooks';
import type { RecordOutcome } from '../../../store/record.ts';
import type { Bar } from '../../activity.ts';
import { Panel } from '../parts.tsx';
import type { Params } from '../route.ts';
import { counted, number, OUTCOMES, timeOf } from '../words.ts';

interface Props {
  bars: Bar[];
  partial: boolean;
  /** Plots this outcome alone. */
  only?: RecordOutcome;
  linkWith(changes: Params): string;
}

const sum = (counts: number[]) => counts.reduce((total, count) => total + count, 0);
const minuteOf = (iso: string) => timeOf(iso).slice(0, 16);
const compact = new Intl.NumberFormat('en', { notation: 'compact' }).format;

/** Calls over time, stacked by outcome. The legend gives the figures: of the bar in focus, or else of them all. */
export function Chart({ bars, partial, only, linkWith }: Props) {
  const [pointed, setPointed] = useState<string>();
  const callsIn = (some: Bar[], outcome: RecordOutcome) => sum(some.map(({ calls }) => calls[outcome] ?? 0));
  const seen = (Object.keys(OUTCOMES) as RecordOutcome[]).filter((outcome) => callsIn(bars, outcome) > 0);
  const plotted = only ? [only] : seen;
  const heightOf = (bar: Bar) => sum(plotted.map((outcome) => bar.calls[outcome] ?? 0));
  const top = roundedUp(Math.max(...bars.map(heightOf)));
  const used = bars.filter((bar) => heightOf(bar) > 0);
  const current = used.find(({ since }) => since === pointed);
  const totalled = current ? [current] : bars;
  const [from, to] = [bars[0]?.since ?? '', bars.at(-1)?.until ?? ''];

  return (
    <Panel
      title="Calls over time"
      aside={
        <p class="faint">
          {counted(sum(totalled.map(heightOf)), 'call')}
          {current ? ` from ${minuteOf(current.since)} to ${minuteOf(current.until)}` : ', repeats included'}
        </p>
      }
    >
      <div class="chart">
        <div class="scale" aria-hidden="true">
          {[top, top / 2, 0].map((tick) => (
            <span key={tick}>{compact(tick)}</span>
          ))}
        </div>
        <div class="bars">
          {bars.map((bar) =>
            heightOf(bar) === 0 ? (
              <span key={bar.since} />
            ) : (
              <a
                key={bar.since}
                href={linkWith({ span: '', since: bar.since, until: bar.until })}
                aria-label={`${counted(heightOf(bar), 'call')} from ${minuteOf(bar.since)}`}
                tabIndex={bar === (current ?? used.at(-1)) ? 0 : -1}
                onKeyDown={moveByArrows}
                onFocus={() => setPointed(bar.since)}
                onBlur={() => setPointed(undefined)}
                onPointerEnter={() => setPointed(bar.since)}
                onPointerLeave={() => setPointed(undefined)}
              >
                {plotted.map((outcome) => {
                  const share = (bar.calls[outcome] ?? 0) / top;
                  return share > 0 && <i key={outcome} class={outcome} style={{ height: `${100 * share}%` }} />;
                })}
              </a>
            ),
          )}
        </div>
        <div class="times">
          <span>{minuteOf(from)}</span>
          <span>{minuteOf(to)}</span>
        </div>
      </div>
      <ul class="legend">
        {seen.map((outcome) => (
          <li key={outcome}>
            <a href={linkWith({ outcome: outcome === only ? '' : outcome })} aria-current={outcome === only}>
              <i class={outcome} /> {OUTCOMES[outcome].label} <b>{number(callsIn(totalled, outcome))}</b>
            </a>
          </li>
        ))}
      </ul>
      {partial && (
        <p class="faint">
          Only the latest {counted(sum(seen.map((outcome) => callsIn(bars, outcome))), 'call')} are counted, here and in
          the rankings. Choose a time to see earlier ones.
        </p>
      )}
    </Panel>
  );
}

/** The next round number that has a whole half. */
function roundedUp(count: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(count, 1)));
  const steps = unit === 1 ? [2, 4, 6, 8, 10] : [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10];
  return steps.map((step) => Math.round(step * unit)).find((round) => round >= count) ?? count;
}

/** The plot is one stop for the Tab key, and the arrow keys move within it. */
function moveByArrows({ key, currentTarget }: TargetedKeyboardEvent<HTMLAnchorElement>): void {
  const links = [...(currentTarget.parentElement?.querySelectorAll('a') ?? [])];
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step) links[links.indexOf(currentTarget) + step]?.focus();
}
