import { useEffect, useState } from 'preact/hooks';

export type Page =
  'approvals' | 'interrupted' | 'suspended' | 'tools' | 'tool' | 'policy' | 'audit' | 'record' | 'conversation';
export type Params = Record<string, string | undefined>;

/** The page and its parameters are in this part of the query. A login that redirects keeps a query, but no fragment. */
export const VIEW = 'view';

/** What is kept of one entry of the browser's history, so that Back finds the page as it was left. */
interface Entry {
  state: Map<string, unknown>;
  scrollY: number;
}

export interface Route {
  page: string;
  params: Params;
  entry: Entry;
  /** The person came back or forward to it. */
  revisited: boolean;
}

const MAX_ENTRIES = 30;
const entries = new Map<number, Entry>();
const listeners = new Set<(route: Route) => void>();
let current: Route;

export const currentRoute = () => current;

/** Empty parameters are left out. The parameters of the site that the console is mounted in stay. */
export function linkTo(page: Page, params: Params = {}): string {
  const query = new URLSearchParams(Object.entries(params).filter((entry): entry is [string, string] => !!entry[1]));
  return linkToView(query.size > 0 ? `${page}?${query}` : page);
}

export function linkToView(view: string): string {
  const query = new URLSearchParams(location.search);
  query.set(VIEW, view);
  return `?${query}`;
}

/** Goes to a link of the app. A link to the page itself loads its data again. */
export function navigate(link: string): void {
  if (link === location.search) history.replaceState(null, '', link);
  else history.pushState(null, '', link);
  readAddress();
}

/** Changes the address, but adds no step for Back: for typing in a search box. */
export function replaceAddress(link: string): void {
  history.replaceState(history.state, '', link);
  readAddress();
}

function readAddress(revisited = false): void {
  if (current) current.entry.scrollY = scrollY;
  // People keep links in the form `#/audit?caller=ann`, which release 0.1.0 made.
  const address = location.hash.startsWith('#/') ? linkToView(location.hash.slice(2)) : undefined;
  const id: number = history.state?.id ?? Math.random();
  if (address || !history.state) history.replaceState({ id }, '', address);

  const known = entries.get(id);
  const entry = known ?? { state: new Map(), scrollY: 0 };
  entries.delete(id);
  entries.set(id, entry);
  for (const oldest of [...entries.keys()].slice(0, -MAX_ENTRIES)) entries.delete(oldest);

  const view = new URLSearchParams(location.search).get(VIEW) ?? '';
  const [, page = 'approvals', query] = /^(\w+)\??(.*)$/.exec(view) ?? [];
  current = { page, params: Object.fromEntries(new URLSearchParams(query)), entry, revisited: revisited && !!known };
  for (const listener of listeners) listener(current);
}

export function startRouting(): void {
  history.scrollRestoration = 'manual';
  readAddress();
  addEventListener('popstate', () => readAddress(true));
  addEventListener('click', (event) => {
    const link = (event.target as Element).closest('a')?.getAttribute('href');
    if (!link?.startsWith('?') || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(link);
  });
}

export function useRoute(): Route {
  const [, setRoute] = useState(current);
  useEffect(() => {
    setRoute(current);
    listeners.add(setRoute);
    return () => void listeners.delete(setRoute);
  }, []);
  return current;
}
