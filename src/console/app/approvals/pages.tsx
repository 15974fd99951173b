import type { ComponentChildren } from 'preact';
import { Empty, Heading, SearchBox } from '../parts.tsx';
import { linkTo, type Params, replaceAddress } from '../route.ts';
import { type Answer, ask } from '../server.ts';
import { counted, number } from '../words.ts';
import { ApprovalCard, type ApprovalCardData } from './approval-card.tsx';
import { CardList, type CardSource } from './card-list.tsx';
import { InterruptedCard, type InterruptedCardData } from './interrupted-card.tsx';
import { SuspendedCard, type SuspendedCardData } from './suspended-card.tsx';

interface Props {
  params: Params;
  visitor: Answer<'visitor'>;
  counts?: Answer<'counts'>;
  onCounts(counts: Answer<'counts'>): void;
}

const APPROVALS: CardSource<ApprovalCardData> = {
  async load(input, shown, signal) {
    const { waiting, others, total, counts } = await ask('inbox', input, signal);
    const changed = others.map(({ id, approval, isDisabled, card: fresh }) => {
      const card: ApprovalCardData = fresh ?? { ...(shown.get(id) as ApprovalCardData), isDisabled };
      return approval ? { ...card, approval } : { ...card, removed: true };
    });
    return {
      cards: [...waiting, ...changed].map((card) => [card.approval.approvalId, card]),
      more: total - waiting.length,
      counts,
    };
  },
  isOpen: ({ approval, removed }) => !removed && approval.status === 'pending',
  isWatched: ({ approval, removed }) => !removed && (approval.status === 'pending' || approval.status === 'approved'),
};

const INTERRUPTED: CardSource<InterruptedCardData> = {
  async load(input, shown, signal) {
    const { writes, resolved, total, counts } = await ask('interrupted', input, signal);
    const changed = resolved.map((id) => ({ ...(shown.get(id) as InterruptedCardData), resolved: true }));
    return { cards: [...writes, ...changed].map((card) => [card.write.id, card]), more: total - writes.length, counts };
  },
  isOpen: ({ resolved }) => !resolved,
  isWatched: ({ resolved }) => !resolved,
};

const SUSPENDED: CardSource<SuspendedCardData> = {
  async load(input, shown, signal) {
    const { calls, ended, more, counts } = await ask('suspended', input, signal);
    const changed = ended.map((id) => ({ ...(shown.get(id) as SuspendedCardData), ended: true }));
    const cards = [...calls.map((call) => ({ call })), ...changed];
    return { cards: cards.map((card) => [card.call.id, card]), more, counts };
  },
  clearLabel: 'Clear the ended',
  isOpen: ({ ended }) => !ended,
  isWatched: ({ ended }) => !ended,
};

export function ApprovalsPage({ params: { q: query = '' }, visitor, counts, onCounts }: Props) {
  return (
    <Inbox page="approvals" title="Approvals" lead="Calls that run only if a person agrees." {...{ query, counts }}>
      <CardList
        source={APPROVALS}
        query={query}
        onCounts={onCounts}
        render={(card) => <ApprovalCard {...card} visitor={visitor} />}
      >
        {query ? (
          <Empty title="No waiting call matches">{SEARCH_ADVICE}</Empty>
        ) : (
          <Empty title="Nothing is waiting">
            When a rule asks for approval, or a write has no rule that allows it, the call appears here by itself.
          </Empty>
        )}
      </CardList>
    </Inbox>
  );
}

export function InterruptedPage({ params: { q: query = '' }, visitor, counts, onCounts }: Props) {
  const lead = 'Nobody knows how these ended. Look in the system that was written to, and record what you find.';
  return (
    <Inbox page="interrupted" title="Interrupted writes" {...{ lead, query, counts }}>
      <CardList
        source={INTERRUPTED}
        query={query}
        onCounts={onCounts}
        render={(card) => <InterruptedCard {...card} visitor={visitor} />}
      >
        {query ? (
          <Empty title="No interrupted write matches">{SEARCH_ADVICE}</Empty>
        ) : (
          <Empty title="No write is in doubt">
            If a write times out or crashes, it is never run again. It appears here, for someone to find out whether it
            took effect.
          </Empty>
        )}
      </CardList>
    </Inbox>
  );
}

export function SuspendedPage({ params: { q: query = '' }, counts, onCounts }: Props) {
  const lead = 'Their work goes on elsewhere: in a queue, in a browser or with a person.';
  return (
    <Inbox page="suspended" title="Suspended calls" {...{ lead, query, counts }}>
      <CardList source={SUSPENDED} query={query} onCounts={onCounts} render={(card) => <SuspendedCard {...card} />}>
        {query ? (
          <Empty title="No suspended call matches">{SEARCH_ADVICE}</Empty>
        ) : (
          <Empty title="No call is suspended">
            When a tool hands its work on, the call appears here until its result arrives or it expires.
          </Empty>
        )}
      </CardList>
    </Inbox>
  );
}

const SEARCH_ADVICE = "Try fewer words, or a part of a tool's name, a caller or an argument.";

const TABS = [
  { page: 'approvals', label: 'Waiting', count: 'waiting' },
  { page: 'interrupted', label: 'Interrupted', count: 'interrupted' },
  { page: 'suspended', label: 'Suspended', count: 'suspended' },
] as const;

interface InboxProps extends Pick<Props, 'counts'> {
  page: (typeof TABS)[number]['page'];
  title: string;
  lead: string;
  query: string;
  children: ComponentChildren;
}

function Inbox({ page, title, lead, query, counts, children }: InboxProps) {
  return (
    <div class="narrow stack">
      <Heading title={title} lead={lead}>
        <SearchBox
          label="Search these calls"
          hint="Search by tool, caller or value"
          query={query}
          onChange={(q) => replaceAddress(linkTo(page, { q }))}
        />
      </Heading>
      <nav class="tabs" aria-label="Inbox">
        {TABS.map((tab) => (
          <a key={tab.page} href={linkTo(tab.page)} aria-current={tab.page === page ? 'page' : undefined}>
            {tab.label}
            {!!counts?.[tab.count] && <span class="count">{number(counts[tab.count])}</span>}
          </a>
        ))}
        <a href={linkTo('audit', { kind: 'decision' })}>Past decisions</a>
        <span class="visually-hidden" role="status">
          {counts && `${counted(counts.waiting, 'call')} waiting`}
        </span>
      </nav>
      {children}
    </div>
  );
}
