import type { ComponentChildren } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Asked } from '../hooks.ts';
import { Empty, Heading, Loaded } from '../parts.tsx';
import { linkTo } from '../route.ts';
import type { Answer } from '../server.ts';
import { counted, number } from '../words.ts';
import { ApprovalCard } from './approval-card.tsx';
import { InterruptedCard } from './interrupted-card.tsx';

interface Props {
  inbox: Asked<Answer<'inbox'>>;
  /** Whether the visitor may decide. */
  allowed: boolean;
}

/** An inbox longer than this gets a search box. */
const SHORT_INBOX = 5;

export function ApprovalsPage({ inbox, allowed, query, onQuery }: Props & { query: string; onQuery(q: string): void }) {
  // The box stays once it has come, so that the cards do not move.
  const searchable = useRef(false);
  searchable.current ||= query !== '' || (inbox.answer?.counts.waiting ?? 0) > SHORT_INBOX;
  return (
    <div class="narrow stack">
      <Heading title="Approvals" lead="Calls that wait for a person. None of them has run.">
        <input
          type="search"
          class={searchable.current ? '' : 'unseen'}
          aria-label="Search the waiting calls"
          placeholder="Search by tool, caller or value"
          value={query}
          onInput={(event) => onQuery(event.currentTarget.value)}
        />
      </Heading>
      <Tabs inbox={inbox} current="approvals" />
      <Loaded asked={inbox}>
        {(answer) => (
          <Cards
            key={answer.query}
            items={new Map(answer.waiting.map((item) => [item.approval.approvalId, item]))}
            total={answer.counts.matching}
            card={(item, gone) => <ApprovalCard {...item} gone={gone} allowed={allowed} />}
          >
            {answer.query ? (
              <Empty title="No waiting call matches">Try a part of a tool's name, a caller or an argument.</Empty>
            ) : (
              <Empty title="Nothing is waiting">
                When a rule asks for approval, or a write has no rule that allows it, the call appears here by itself.
              </Empty>
            )}
          </Cards>
        )}
      </Loaded>
    </div>
  );
}

export function InterruptedPage({ inbox, allowed }: Props) {
  return (
    <div class="narrow stack">
      <Heading title="Interrupted writes" lead="Writes that started, and of which nobody knows how they ended." />
      <Tabs inbox={inbox} current="interrupted" />
      <Loaded asked={inbox}>
        {({ interrupted, counts }) => (
          <Cards
            items={new Map(interrupted.map((write) => [write.id, write]))}
            total={counts.interrupted}
            card={(write, gone) => <InterruptedCard write={write} gone={gone} allowed={allowed} />}
          >
            <Empty title="No write is in doubt">
              If a write times out or crashes, it is never run again. It appears here, for someone to find out whether
              it took effect.
            </Empty>
          </Cards>
        )}
      </Loaded>
    </div>
  );
}

function Tabs({ inbox, current }: Pick<Props, 'inbox'> & { current: 'approvals' | 'interrupted' }) {
  const counts = inbox.answer?.counts;
  const tab = (page: typeof current, label: string, count = 0) => (
    <a href={linkTo(page)} aria-current={page === current ? 'page' : undefined}>
      {label}
      {count > 0 && <span class="count">{number(count)}</span>}
    </a>
  );
  return (
    <nav class="tabs" aria-label="Inbox">
      {tab('approvals', 'Waiting', counts?.waiting)}
      {tab('interrupted', 'Interrupted', counts?.interrupted)}
      <a href={linkTo('audit', { kind: 'decision' })}>Past decisions</a>
      <span class="unheard" role="status">
        {counts && `${counted(counts.waiting, 'call')} waiting`}
      </span>
    </nav>
  );
}

interface CardsProps<Item> {
  items: Map<string, Item>;
  total: number;
  card(item: Item, gone: boolean): ComponentChildren;
  /** For when there are none. */
  children: ComponentChildren;
}

/**
 * A card keeps its place after it has left the inbox, and new ones join at the end. Otherwise another person's
 * decision could move a different call's button under the pointer.
 */
function Cards<Item>({ items, total, card, children }: CardsProps<Item>) {
  const [kept, setKept] = useState(new Map<string, Item>());
  for (const [id, item] of items) kept.set(id, item);
  if (kept.size === 0) return <>{children}</>;
  return (
    <>
      {[...kept].map(([id, item]) => (
        <div key={id}>{card(item, !items.has(id))}</div>
      ))}
      <div class="row between">
        <p class="faint">
          {total > items.size && `${number(total - items.size)} more will follow as these are decided.`}
        </p>
        {kept.size > items.size && (
          <button type="button" onClick={() => setKept(new Map())}>
            Clear the decided
          </button>
        )}
      </div>
    </>
  );
}
