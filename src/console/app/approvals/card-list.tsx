import type { ComponentChildren } from 'preact';
import { usePolling } from '../requests.ts';
import type { Answer, Input } from '../server.ts';
import { useHistoryState } from '../state.ts';
import { number } from '../words.ts';

const PAGE_SIZE = 50;

/** One kind of card, such as that of an approval. */
export interface CardSource<Card> {
  /** Gives the cards that are new or have changed, by id, and how many more calls match than were sent. */
  load(
    input: Required<Input<'inbox'>>,
    shown: ReadonlyMap<string, Card>,
    signal: AbortSignal,
  ): Promise<{ cards: [string, Card][]; more: number; counts: Answer<'counts'> }>;
  /** Of the button that takes away the cards that are not open. */
  clearLabel?: string;
  /** Whether its call still waits. */
  isOpen(card: Card): boolean;
  /** Whether its call may still change. */
  isWatched(card: Card): boolean;
}

interface Props<Card> {
  source: CardSource<Card>;
  query: string;
  render(card: Card): ComponentChildren;
  onCounts(counts: Answer<'counts'>): void;
  /** For when there are none. */
  children: ComponentChildren;
}

interface Shown<Card> {
  query: string;
  cards: Map<string, Card>;
  more: number;
}

/** A card keeps its place after its call was decided, and new ones join at the end, so that the page holds still. */
export function CardList<Card>({ source, query, render, onCounts, children }: Props<Card>) {
  const [limit, setLimit] = useHistoryState('limit', PAGE_SIZE);
  const [shown, setShown] = useHistoryState<Shown<Card> | undefined>('cards', undefined);
  const [cleared, setCleared] = useHistoryState('cleared', 0);

  usePolling(
    async (signal) => {
      const kept = shown?.query === query ? shown.cards : new Map<string, Card>();
      const watched = [...kept].flatMap(([id, card]) => (source.isWatched(card) ? id : []));
      const { cards, more, counts } = await source.load({ query, limit, watched }, kept, signal);
      if (signal.aborted) return;
      setShown({ query, more, cards: new Map([...kept, ...cards]) });
      onCounts(counts);
    },
    [query, limit, cleared, !shown],
  );

  if (!shown) return <p class="loading">Loading…</p>;
  const open = [...shown.cards].filter(([, card]) => source.isOpen(card));
  const clear = () => {
    setShown({ ...shown, cards: new Map(open) });
    // A poll that is under way would bring the cleared cards back.
    setCleared(cleared + 1);
  };
  return (
    <div class="stack" aria-busy={shown.query !== query}>
      {shown.cards.size === 0 && children}
      {[...shown.cards].map(([id, card]) => (
        <div key={id}>{render(card)}</div>
      ))}
      <div class="row between">
        {shown.more > 0 && (
          <button type="button" onClick={() => setLimit(limit + PAGE_SIZE)}>
            Show {shown.more > PAGE_SIZE ? `${PAGE_SIZE} more of ${number(shown.more)}` : `the other ${shown.more}`}
          </button>
        )}
        {open.length < shown.cards.size && (
          <button type="button" onClick={clear}>
            {source.clearLabel ?? 'Clear the decided'}
          </button>
        )}
      </div>
    </div>
  );
}
