import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { ApprovalsPage, InterruptedPage } from './approvals/pages.tsx';
import { AuditPage } from './audit/audit-page.tsx';
import { ConversationPage } from './audit/conversation-page.tsx';
import { useAnswer } from './hooks.ts';
import { Empty, Loaded } from './parts.tsx';
import { linkTo, type Page, useRoute } from './route.ts';
import type { Answer } from './server.ts';
import { ToolPage } from './tools/tool-page.tsx';
import { ToolsPage } from './tools/tools-page.tsx';
import { number } from './words.ts';

const POLL_MS = 1500;

const SECTIONS: [label: string, home: Page, below: Page][] = [
  ['Approvals', 'approvals', 'interrupted'],
  ['Tools', 'tools', 'tool'],
  ['Audit', 'audit', 'conversation'],
];

export function Shell() {
  const visitor = useAnswer('visitor', {});
  if (visitor.answer) return <App visitor={visitor.answer} />;
  return <main>{visitor.error?.status === 401 ? <SignedOut /> : <Loaded asked={visitor}>{() => null}</Loaded>}</main>;
}

function SignedOut() {
  return (
    <Empty title="You are not signed in">
      Open the whole address that <code>toolcrib console</code> printed: it changes at each start. If this console is
      part of your team's own site, sign in there and load this page again.
    </Empty>
  );
}

function App({ visitor }: { visitor: Answer<'visitor'> }) {
  const { page, params } = useRoute();
  const [query, setQuery] = useState('');
  const inbox = useAnswer('inbox', { query }, POLL_MS);
  const open = inbox.answer ? inbox.answer.counts.waiting + inbox.answer.counts.interrupted : 0;

  // As after a real navigation, a new page begins at its top, for the eye and for the keyboard.
  const main = useRef<HTMLElement>(null);
  const place = [page, params.name, params.id].join();
  const lastPlace = useRef(place);
  useEffect(() => {
    if (lastPlace.current === place) return;
    lastPlace.current = place;
    main.current?.focus();
    scrollTo(0, 0);
  }, [place]);

  // These pages are not drawn again each time that the inbox is polled.
  const still = useMemo(() => {
    if (page === 'tools') return <ToolsPage params={params} />;
    if (page === 'tool') return <ToolPage key={params.name} params={params} visitor={visitor} />;
    if (page === 'audit') return <AuditPage params={params} />;
    if (page === 'conversation') return <ConversationPage key={params.id} id={params.id ?? ''} />;
  }, [page, params]);

  function content() {
    if (inbox.error?.status === 401) return <SignedOut />;
    if (still) return still;
    if (page === 'interrupted') return <InterruptedPage inbox={inbox} allowed={visitor.may.includes('settle')} />;
    return <ApprovalsPage inbox={inbox} allowed={visitor.may.includes('approve')} query={query} onQuery={setQuery} />;
  }

  return (
    <>
      <header class="bar">
        <div>
          <span class="brand">toolcrib</span>
          <nav aria-label="Main">
            {SECTIONS.map(([label, home, below]) => (
              <a key={home} href={linkTo(home)} aria-current={page === home || page === below ? 'page' : undefined}>
                {label}
                {home === 'approvals' && open > 0 && <span class="count">{number(open)}</span>}
              </a>
            ))}
          </nav>
          <p class="visitor">
            Signed in as <b>{visitor.id}</b>
          </p>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {content()}
      </main>
    </>
  );
}
