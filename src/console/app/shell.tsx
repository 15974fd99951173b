import type { ComponentChildren } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { ApprovalsPage, InterruptedPage, SuspendedPage } from './approvals/pages.tsx';
import { AuditPage } from './audit/audit-page.tsx';
import { ConversationPage, RecordPage } from './audit/record-pages.tsx';
import { Banners } from './banners.tsx';
import { holdMovedButtons } from './click-guard.ts';
import { Empty } from './parts.tsx';
import { PolicyPage } from './policy/policy-page.tsx';
import { usePolling } from './requests.ts';
import { linkTo, type Page, type Params, type Route, useRoute } from './route.ts';
import { type Answer, ask, type ServerError } from './server.ts';
import { rememberWantedView } from './sign-in.ts';
import { unlessSame } from './state.ts';
import { ToolPage } from './tools/tool-page.tsx';
import { ToolsPage } from './tools/tools-page.tsx';
import { number } from './words.ts';

interface PageProps {
  params: Params;
  visitor: Answer<'visitor'>;
  counts?: Answer<'counts'>;
  onCounts(counts: Answer<'counts'>): void;
}

/** The links of the top bar. */
const SECTIONS = { approvals: 'Approvals', tools: 'Tools', policy: 'Policy', audit: 'Audit' } as const;

const PAGES: Record<Page, { section: keyof typeof SECTIONS; View(props: PageProps): ComponentChildren }> = {
  approvals: { section: 'approvals', View: ApprovalsPage },
  interrupted: { section: 'approvals', View: InterruptedPage },
  suspended: { section: 'approvals', View: SuspendedPage },
  tools: { section: 'tools', View: ToolsPage },
  tool: { section: 'tools', View: ToolPage },
  policy: { section: 'policy', View: PolicyPage },
  audit: { section: 'audit', View: AuditPage },
  record: { section: 'audit', View: RecordPage },
  conversation: { section: 'audit', View: ConversationPage },
};

export function Shell() {
  const [visitor, setVisitor] = useState<Answer<'visitor'>>();
  const [signedOut, setSignedOut] = useState(false);
  usePolling(async (signal) => {
    const now = await ask('visitor', {}, signal).catch((error: ServerError) => {
      if (error.status !== 401) throw error;
    });
    rememberWantedView(!now);
    // Nothing that was loaded for one person may be left for the next.
    if (now && visitor && (now.id !== visitor.id || now.tenant !== visitor.tenant)) return location.reload();
    setSignedOut(!now);
    if (now) setVisitor(unlessSame(now));
  }, []);
  return (
    <>
      {signedOut ? <SignedOut /> : visitor && <App visitor={visitor} />}
      <Banners />
    </>
  );
}

function SignedOut() {
  return (
    <main>
      <Empty title="You are not signed in">
        Open the whole address that <code>toolcrib console</code> printed: it changes at each start. If this console is
        part of your team's own site, sign in there, or <a href={location.href}>load this page again</a>. You will then
        be back where you were, with the edits and reasons that you had typed.
      </Empty>
    </main>
  );
}

function App({ visitor }: { visitor: Answer<'visitor'> }) {
  const route = useRoute();
  const { page, params } = route;
  const { section, View } = Object.hasOwn(PAGES, page) ? PAGES[page as Page] : PAGES.approvals;
  const [counts, setCounts] = useState<Answer<'counts'>>();
  const onCounts = (counts: Answer<'counts'>) => setCounts(unlessSame(counts));
  // The lists of that section get the counts with their cards.
  const getsCounts = section === 'approvals';
  usePolling(async (signal) => (getsCounts ? undefined : onCounts(await ask('counts', {}, signal))), [getsCounts]);
  const open = counts ? counts.waiting + counts.interrupted : 0;

  // A filter or a search changes the address, but not the subject of the page.
  const subject = [page, params.name, params.id, params.seq].join();
  const main = useArrival(route, subject);
  const content = useMemo(
    () => <View key={subject} params={params} visitor={visitor} counts={counts} onCounts={onCounts} />,
    [route, visitor, counts],
  );

  return (
    <>
      <header class="bar">
        <div>
          <span class="brand">toolcrib</span>
          <nav aria-label="Main">
            {Object.entries(SECTIONS).map(([home, label]) => (
              <a key={home} href={linkTo(home as Page)} aria-current={home === section ? 'page' : undefined}>
                {label}
                {home === 'approvals' && open > 0 && <span class="count">{number(open)}</span>}
              </a>
            ))}
          </nav>
          <p class="visitor">
            Signed in as <b>{visitor.id}</b>
            {visitor.tenant !== undefined && (
              <>
                {' '}
                for <b>{visitor.tenant}</b>
              </>
            )}
          </p>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {content}
      </main>
    </>
  );
}

/** As between real pages: a new one begins at its top, and Back returns to where the last one was left. */
function useArrival({ entry, revisited }: Route, subject: string) {
  const main = useRef<HTMLElement>(null);
  const last = useRef(subject);
  useLayoutEffect(() => {
    const isNew = last.current !== subject;
    if (isNew) main.current?.focus({ preventScroll: true });
    if (isNew || revisited) scrollTo(0, revisited ? entry.scrollY : 0);
    holdMovedButtons();
  }, [entry]);
  useEffect(() => {
    last.current = subject;
  });
  return main;
}
