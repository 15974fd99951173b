import { useEffect, useMemo, useState } from 'preact/hooks';

export type Page = 'approvals' | 'interrupted' | 'tools' | 'tool' | 'audit' | 'conversation';
export type Params = Record<string, string | undefined>;

/** The place in the app is in the fragment, so the server needs one route only. Empty parameters are left out. */
export function linkTo(page: Page, params: Params = {}): string {
  const query = new URLSearchParams(Object.entries(params).filter((entry): entry is [string, string] => !!entry[1]));
  return query.size > 0 ? `#/${page}?${query}` : `#/${page}`;
}

export function useRoute(): { page: string; params: Params } {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    follow();
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return useMemo(() => {
    const [, page = 'approvals', query] = /^#\/(\w+)\??(.*)$/.exec(hash) ?? [];
    return { page, params: Object.fromEntries(new URLSearchParams(query)) };
  }, [hash]);
}
